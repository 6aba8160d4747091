"""Learned policies as safetensors files.

The architecture "mlp" is a stack of linear layers, `layers.N.weight` (outputs by inputs) and `layers.N.bias`.
The architecture "seats" is the network of `agents.network.layers`. The architecture "module" is a user's.
Tensors named `training.*` are a trainer's own.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from agents.network.arithmetic import Floats
from agents.network.in_engine import InEngine
from agents.network.layers import MESSAGE, layer_shapes
from agents.network.naming import Labels, Size, relabelled
from agents.network.players import MlpPlayer, Player, SeatsPlayer
from agents.network.provenance import Provenance, describe
from agents.network.upgrading import upgraded
from agents.network.wiring import Wiring
from tabletop.core.layout import ENCODERS
from tabletop.core.ruleset import Ruleset, game_of
from tabletop.inputs.files import user_path
from tabletop.inputs.outputs import Kind, has_near_start, writing
from tabletop.play.lineup import ArrayAgent

POLICY_FILE = "policy.safetensors"
FORMAT = "renegade-policy"
FORMAT_VERSION = 1
TRAINING_PREFIX = "training."
ACTIVATIONS = ("relu", "tanh")
_POLICY = Kind("a policy", lambda path: has_near_start(path, f'"format":"{FORMAT}"', 10**7))


class StoredPolicy(NamedTuple):
    """What a policy file holds."""

    tensors: dict[str, Floats]
    metadata: dict[str, str]


def save_policy(
    path: Path,
    layers: Sequence[tuple[Floats, Floats]],
    activation: str,
    rules: Ruleset,
    encoder: str,
    greedy: bool,
    **more: str,
) -> Path:
    """Write an MLP as a policy file.

    Args:
        path: A .safetensors name, or a folder to write `policy.safetensors` into.
        layers: Each layer's weight, outputs by inputs, and bias.
        activation: One of `ACTIVATIONS`.
        rules: The game that it was trained on.
        encoder: The name of its encoder.
        greedy: Whether it makes its likeliest move. Otherwise it samples.
        **more: Further metadata.

    Returns:
        The file's path.
    """
    tensors = {}
    for number, (weight, bias) in enumerate(layers):
        tensors[f"layers.{number}.weight"] = weight
        tensors[f"layers.{number}.bias"] = bias
    return write_policy(path, tensors, rules, encoder, "mlp", activation=activation, greedy=json.dumps(greedy), **more)


def write_policy(
    path: Path, tensors: Mapping[str, Floats], rules: Ruleset, encoder: str, architecture: str, **more: str
) -> Path:
    """Write a policy file of any architecture.

    Args:
        path: A .safetensors name, or a folder to write `policy.safetensors` into.
        tensors: The weights, by name.
        rules: The game that it was trained on.
        encoder: The name of its encoder.
        architecture: How the tensors are to be read.
        **more: Further metadata.

    Returns:
        The file's path.
    """
    path = user_path(path if path.suffix == ".safetensors" else path / POLICY_FILE)
    metadata = {"format": FORMAT, "format_version": str(FORMAT_VERSION), "architecture": architecture}
    metadata |= describe(rules, encoder) | more
    arrays = {name: _storable(tensor) for name, tensor in tensors.items()}
    with writing(path, _POLICY) as scratch:
        scratch.write_bytes(_with_sorted_header(safetensors.numpy.save(arrays, metadata)))
    return path


def _storable(tensor: Floats) -> Floats:
    dtype = np.float32 if tensor.dtype.kind == "f" else None  # a module may have counters, which stay integers
    return np.require(tensor, dtype, "C")


def _with_sorted_header(contents: bytes) -> bytes:
    """Safetensors writes the metadata in a random order, and the same policy should be the same file."""
    # The format is the header's length in 8 bytes, the header as JSON padded to a multiple of 8, and the tensors.
    header_end = 8 + int.from_bytes(contents[:8], "little")
    header = json.dumps(json.loads(contents[8:header_end]), sort_keys=True, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    return len(header).to_bytes(8, "little") + header + contents[header_end:]


def without_training_tensors(tensors: Mapping[str, Floats]) -> dict[str, Floats]:
    """Return the tensors that are needed to play, without a trainer's own."""
    return {name: array for name, array in tensors.items() if not name.startswith(TRAINING_PREFIX)}


def read_policy(path: Path, rules: Ruleset) -> StoredPolicy:
    """Read a policy file's tensors and metadata. The metadata of a file from an earlier release is upgraded.

    Raises:
        ValueError: If the file is not a policy for the game of `rules`.
    """
    if path.suffix == ".zip":
        raise ValueError(f"{path} is an SB3 archive, which holds pickles. Export the model with agents.save_sb3.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118  (it is not a dict)
    except (safetensors.SafetensorError, TypeError) as error:
        raise ValueError(f"{path} is damaged or cut short, or is not a safetensors file: {error}") from None
    if metadata.get("format") != FORMAT:
        raise ValueError(f"{path} is not a renegade-rl policy.")
    if metadata.get("format_version") != str(FORMAT_VERSION):
        raise ValueError(f"{path} has format version {metadata.get('format_version')}: upgrade renegade-rl to read it.")
    if game_of(metadata.get("env_id", "")) != rules.name:
        raise ValueError(f"{path} is a policy for {metadata.get('env_id')}, not for {rules.env_id}.")
    _check_choice(path, "encoder", metadata.get("encoder"), ENCODERS)
    return StoredPolicy(tensors, upgraded(metadata, tensors, rules))


def read_metadata(path: Path) -> dict[str, str]:
    """Read a file's metadata alone, as it is stored. It is empty if the file is missing or damaged."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            return file.metadata() or {}
    except (OSError, safetensors.SafetensorError):
        return {}


def load_policy(path: Path, name: str, rules: Ruleset) -> ArrayAgent:
    """Load a policy file as an agent. It warns if the game has changed since the training.

    Args:
        path: The file, or a folder that holds `policy.safetensors`.
        name: The agent's name in results.
        rules: The game that it is to play.

    Raises:
        ValueError: If the file is damaged, is for another game or edition, or is not one of the built-in networks.
    """
    if path.is_dir():
        path = path / POLICY_FILE
    tensors, metadata = read_policy(path, rules)
    _check_architecture(path, name, metadata)
    encoder = metadata["encoder"]
    player: Player
    if metadata["architecture"] == "mlp":
        player, provenance = _mlp_player(path, tensors, metadata, rules)
        fuse = None
    else:
        weights, provenance = seats_weights(path, tensors, metadata, rules, encoder)
        player = SeatsPlayer(weights, Wiring(rules, encoder))
        fuse = InEngine
    player.greedy = metadata.get("greedy") == "true"
    provenance.check_edition()
    provenance.warn_of_changes()
    return ArrayAgent(name, encoder, player, fuse)


def _check_architecture(path: Path, name: str, metadata: Mapping[str, str]) -> None:
    architecture = metadata.get("architecture")
    if architecture == "sb3":
        raise ValueError(
            f"{path} is a checkpoint for resuming an SB3 run. The run's policy is the {POLICY_FILE} beside it."
        )
    if architecture == "module":
        network = metadata["network"] if metadata.get("network", "").isidentifier() else "Class"
        raise ValueError(
            f"{path} holds the weights of a network of your own, and opening a file never runs code. Name its class "
            f"too: FILE.py:{network}@{name}, or agents.own_network({network}, {name!r}) in Python. For a run "
            "that began from agents.torch_policy, give that module in place of the class."
        )
    _check_choice(path, "architecture", architecture, ("mlp", "seats"))


def _check_choice(path: Path, key: str, value: str | None, valid: Sequence[str]) -> None:
    if value not in valid:
        raise ValueError(f"{path} has the {key} {value!r}, which is not one of {', '.join(valid)}.")


def _mlp_player(
    path: Path, tensors: dict[str, Floats], metadata: dict[str, str], rules: Ruleset
) -> tuple[MlpPlayer, Provenance]:
    _check_choice(path, "activation", metadata.get("activation"), ACTIVATIONS)
    layer_count = max(len(tensors) // 2, 1)
    provenance = Provenance(path, metadata, _checked_mlp_size(path, tensors, layer_count), rules)
    old_labels = provenance.names.mlp_labels(metadata["encoder"], layer_count)
    new_labels = provenance.needed.mlp_labels(metadata["encoder"], layer_count)
    tensors = relabelled(tensors, old_labels, new_labels)
    layers = []
    for number in range(layer_count):
        weight = _finite(path, f"layer {number}", tensors[f"layers.{number}.weight"].T)
        bias = _finite(path, f"layer {number}", tensors[f"layers.{number}.bias"])
        layers.append((weight, bias))
    return MlpPlayer(layers, metadata["activation"]), provenance


def _checked_mlp_size(path: Path, tensors: Mapping[str, Floats], layer_count: int) -> Size:
    """Compiled code checks no bounds, so each layer must take as many inputs as the one before it gives."""
    sizes: list[int] = []
    for number in range(layer_count):
        weight = tensors.get(f"layers.{number}.weight")
        bias = tensors.get(f"layers.{number}.bias")
        if weight is None or bias is None or weight.ndim != 2 or bias.shape != weight.shape[:1]:
            raise ValueError(f"{path}: layer {number} is missing or has the wrong shape.")
        outputs, inputs = weight.shape
        if sizes and inputs != sizes[-1]:
            raise ValueError(f"{path}: layer {number} does not fit the one before it.")
        sizes += [inputs, outputs]
    return Size(inputs=sizes[0], actions=sizes[-1])


def seats_weights(
    path: Path, tensors: dict[str, Floats], metadata: dict[str, str], rules: Ruleset, encoder: str
) -> tuple[dict[str, Floats], Provenance]:
    """Check a self-play network's weights, and lay them out for a game and an encoder.

    Args:
        path: The policy's file, for messages.
        tensors: From `read_policy`.
        metadata: From `read_policy`.
        rules: The game that it is to play.
        encoder: The encoder that it is to read, which need not be the one that it was trained on.

    Returns:
        The weights, and how that game differs from the one of the training.
    """
    provenance = Provenance(path, metadata, Size.stated_in(metadata), rules)
    seat_width = np.size(tensors.get("seat.bias", ()))
    width = np.size(tensors.get("table.bias", ()))
    old_labels = provenance.names.seats_labels(metadata["encoder"], seat_width)
    new_labels = provenance.needed.seats_labels(encoder, seat_width)
    shapes = layer_shapes(Wiring(rules, encoder), max(seat_width, MESSAGE), max(width, 1))
    if metadata.get("role_head") == "false":
        shapes.pop("role_head", None)
    weights = {}
    for layer, (inputs, outputs) in shapes.items():
        for name, shape in {f"{layer}.weight": (inputs, outputs), f"{layer}.bias": (outputs,)}.items():
            if name not in tensors or tensors[name].shape != _stored_shape(name, shape, old_labels):
                raise ValueError(f"{path}: {name} is missing or has the wrong shape.")
            weights[name] = _finite(path, name, tensors[name])
    return relabelled(weights, old_labels, new_labels), provenance


def _stored_shape(name: str, needed: tuple[int, ...], old_labels: Labels) -> tuple[int, ...]:
    """An axis that depends on the game has the length that it had in training."""
    shape = list(needed)
    for axis in range(len(shape)):
        if (name, axis) in old_labels:
            shape[axis] = len(old_labels[name, axis])
    return tuple(shape)


def _finite(path: Path, name: str, tensor: Floats) -> Floats:
    if not np.isfinite(tensor).all():
        raise ValueError(f"{path}: {name} has weights that are not finite.")
    return np.ascontiguousarray(tensor, np.float32)
