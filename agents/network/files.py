"""Learned policies as safetensors files.

The architecture "mlp" is a stack of linear layers, `layers.N.weight` (outputs by inputs) and `layers.N.bias`.
The architecture "seats" is the network of `agents.network.layers`. The architecture "module" is a user's.
Tensors named `training.*` are a trainer's own.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from agents.network.arithmetic import Floats
from agents.network.in_engine import InEngine
from agents.network.layers import MESSAGE, layer_shapes
from agents.network.naming import relabelled
from agents.network.players import MlpPlayer, Player, SeatsPlayer
from agents.network.provenance import Provenance, describe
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


def save_policy(
    path: Path, layers: Sequence[tuple[Floats, Floats]], activation: str, rules: Ruleset, encoder: str, greedy: bool
) -> Path:
    """Write an MLP's `(weight, bias)` pairs to `path`, or into it if it is not a .safetensors name."""
    tensors = {
        f"layers.{number}.{name}": tensor
        for number, layer in enumerate(layers)
        for name, tensor in zip(("weight", "bias"), layer, strict=True)
    }
    return write_policy(path, tensors, rules, encoder, "mlp", activation=activation, greedy=json.dumps(greedy))


def write_policy(
    path: Path, tensors: Mapping[str, Floats], rules: Ruleset, encoder: str, architecture: str, **more: str
) -> Path:
    path = user_path(path if path.suffix == ".safetensors" else path / POLICY_FILE)
    metadata = {"format": FORMAT, "format_version": str(FORMAT_VERSION), "architecture": architecture}
    metadata |= describe(rules, encoder)
    arrays = {  # a module may have counters, which stay whole
        name: np.require(tensor, np.float32 if tensor.dtype.kind == "f" else None, "C")
        for name, tensor in tensors.items()
    }
    with writing(path, _POLICY) as scratch:
        scratch.write_bytes(_in_order(safetensors.numpy.save(arrays, metadata | more)))
    return path


def _in_order(data: bytes) -> bytes:
    """Safetensors writes the metadata in a random order, and the same policy should be the same file."""
    end = 8 + int.from_bytes(data[:8], "little")
    header = json.dumps(json.loads(data[8:end]), sort_keys=True, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    return len(header).to_bytes(8, "little") + header + data[end:]


def playing(tensors: Mapping[str, Floats]) -> dict[str, Floats]:
    """Those that are not a trainer's own."""
    return {name: array for name, array in tensors.items() if not name.startswith(TRAINING_PREFIX)}


def read_policy(path: Path, rules: Ruleset) -> tuple[dict[str, Floats], dict[str, str]]:
    """The tensors and metadata of a policy for this game."""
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
    return tensors, metadata


def load_policy(path: Path, name: str, rules: Ruleset) -> ArrayAgent:
    path = path / POLICY_FILE if path.is_dir() else path
    tensors, metadata = read_policy(path, rules)
    architecture = metadata.get("architecture", "mlp")
    if architecture == "sb3":
        raise ValueError(f"{path} is for resuming an SB3 run. Its policy is the {POLICY_FILE} beside it.")
    if architecture == "module":
        network = metadata["network"] if metadata.get("network", "").isidentifier() else "Class"
        raise ValueError(
            f"{path} holds the weights of a network of your own, and opening a file never runs code. Name its class "
            f"too: FILE.py:{network}@{name}, or agents.own_network({network}, {name!r}) in Python."
        )
    _check_choice(path, "architecture", architecture, ("mlp", "seats"))
    player, provenance = (_mlp_player if architecture == "mlp" else _seats_player)(path, tensors, metadata, rules)
    player.greedy = metadata.get("greedy") == "true"
    provenance.check_edition()
    provenance.warn_of_changes()
    return ArrayAgent(name, metadata["encoder"], player, InEngine if isinstance(player, SeatsPlayer) else None)


def _check_choice(path: Path, key: str, value: str | None, valid: Sequence[str]) -> None:
    if value not in valid:
        raise ValueError(f"{path} has the {key} {value!r}, which is not one of {', '.join(valid)}.")


def _mlp_player(
    path: Path, tensors: dict[str, Floats], metadata: dict[str, str], rules: Ruleset
) -> tuple[Player, Provenance]:
    """Compiled code checks no bounds, so the shapes must chain."""
    _check_choice(path, "activation", metadata.get("activation"), ACTIVATIONS)
    widths: list[int] = []
    for number in range(count := max(len(tensors) // 2, 1)):
        weight, bias = (tensors.get(f"layers.{number}.{name}") for name in ("weight", "bias"))
        if weight is None or bias is None or weight.ndim != 2 or bias.shape != weight.shape[:1]:
            raise ValueError(f"{path}: layer {number} is missing or has the wrong shape.")
        if widths and weight.shape[1] != widths[-1]:
            raise ValueError(f"{path}: layer {number} does not fit the one before it.")
        widths += [weight.shape[1], len(bias)]
    provenance = Provenance(path, metadata, (widths[0], widths[-1]), rules)
    labels = (names.mlp_labels(metadata["encoder"], count) for names in (provenance.names, provenance.needed))
    tensors = relabelled(tensors, *labels)
    layers = [
        (
            _finite(path, f"layer {number}", tensors[f"layers.{number}.weight"].T),
            _finite(path, f"layer {number}", tensors[f"layers.{number}.bias"]),
        )
        for number in range(count)
    ]
    return MlpPlayer(layers, metadata["activation"]), provenance


def _seats_player(
    path: Path, tensors: dict[str, Floats], metadata: dict[str, str], rules: Ruleset
) -> tuple[Player, Provenance]:
    weights, provenance = seats_weights(path, tensors, metadata, rules, metadata["encoder"])
    return SeatsPlayer(weights, Wiring(rules, metadata["encoder"])), provenance


def seats_weights(
    path: Path, tensors: dict[str, Floats], metadata: dict[str, str], rules: Ruleset, encoder: str
) -> tuple[dict[str, Floats], Provenance]:
    """A self-play network's weights, laid out for these rules and this encoder."""
    provenance = Provenance(path, metadata, (metadata.get("inputs"), metadata.get("actions")), rules)
    seat_width, width = (tensors[name].size if name in tensors else 0 for name in ("seat.bias", "table.bias"))
    old = provenance.names.seats_labels(metadata["encoder"], seat_width)
    weights = {}
    shapes = layer_shapes(Wiring(rules, encoder), max(seat_width, MESSAGE), max(width, 1))
    if metadata.get("role_head") == "false":
        del shapes["role_head"]
    for layer, shape in shapes.items():
        for name, needed in ((f"{layer}.weight", shape), (f"{layer}.bias", shape[1:])):
            stored = tuple(len(old[name, axis]) if (name, axis) in old else size for axis, size in enumerate(needed))
            if name not in tensors or tensors[name].shape != stored:
                raise ValueError(f"{path}: {name} is missing or has the wrong shape.")
            weights[name] = _finite(path, name, tensors[name])
    return relabelled(weights, old, provenance.needed.seats_labels(encoder, seat_width)), provenance


def _finite(path: Path, name: str, tensor: Floats) -> Floats:
    if not np.isfinite(tensor).all():
        raise ValueError(f"{path}: {name} has weights that are not finite.")
    return np.ascontiguousarray(tensor, np.float32)
