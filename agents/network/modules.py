"""Users' own torch modules as policies. Importing this module needs torch.

A policy file of the architecture "module" holds a `state_dict`. The class is always given by the user.
"""

import copy
import inspect
import json
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from agents.network.arithmetic import Floats
from agents.network.files import read_policy, without_training_tensors
from agents.network.naming import Size
from agents.network.provenance import Provenance
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.checks import whole_number
from tabletop.inputs.users_code import users_code
from tabletop.sim.encoders import EncoderChoice, make_encoder

_MAX_STATE_SIZE = 2**20


class ModuleOutputs(NamedTuple):
    """What a module gives for some steps of some rows."""

    logits: torch.Tensor  # [step, row, action]
    value: torch.Tensor  # [step, row]
    state: torch.Tensor  # [row, number], after the last step


def build(network: object, options: Mapping[str, Any], rules: Ruleset, encoder: EncoderChoice) -> torch.nn.Module:
    """Make a module of our own from what a user has given.

    Args:
        network: A module, which is copied, or a class, which is called as `network(inputs, actions, **options)`.
        options: Further arguments for a class.
        rules: The game, which gives the number of actions.
        encoder: The encoder, which gives the number of inputs.

    Raises:
        ValueError: If `network` is neither, or the class does not take those arguments.
    """
    if isinstance(network, torch.nn.Module):
        return copy.deepcopy(network).cpu()
    if not (inspect.isclass(network) and issubclass(network, torch.nn.Module)):
        raise ValueError(f"A network is a torch.nn.Module or a subclass of it, not {network!r}.")
    observations, _ = make_encoder(rules, encoder).buffers(0)
    inputs = math.prod(observations.shape[1:])
    actions = len(rules.actions)
    try:
        inspect.signature(network).bind(inputs, actions, **options)
    except TypeError as error:
        more = "".join(f", {name}=" for name in options)
        raise ValueError(f"The network is built as {network.__name__}(inputs, actions{more}), but: {error}.") from None
    return network(inputs, actions, **options)


def state_size(module: torch.nn.Module) -> int:
    """Return the length of one seat's recurrent state, which is 0 for a module without memory."""
    return whole_number(f"{type(module).__name__}.state_size", getattr(module, "state_size", 0), 0, _MAX_STATE_SIZE)


def run(module: torch.nn.Module, observations: torch.Tensor, state: torch.Tensor, actions: int) -> ModuleOutputs:
    """Call a user's module, whether or not it is recurrent, and check what it returns.

    Args:
        module: The user's network.
        observations: Indexed `[step, row, input]`.
        state: The recurrent state `[row, number]` before the first step. It has no columns if there is none.
        actions: The game's number of actions.

    Raises:
        ValueError: If the module returns anything but tensors of the right shapes.
    """
    who = f"The network {type(module).__name__}"
    steps, rows = observations.shape[:2]
    is_recurrent = state.shape[1] > 0
    if is_recurrent:
        outputs = users_code(who, lambda: module(observations, state))
        _check_outputs(who, outputs, logits=(steps, rows, actions), values=(steps, rows), state=tuple(state.shape))
        logits, values, next_state = outputs
    else:
        outputs = users_code(who, lambda: module(observations.flatten(0, 1)))
        _check_outputs(who, outputs, logits=(steps * rows, actions), values=(steps * rows,))
        logits, values = outputs
        next_state = state
    return ModuleOutputs(logits.reshape(steps, rows, actions), values.reshape(steps, rows), next_state)


def _check_outputs(who: str, outputs: object, **shapes: tuple[int, ...]) -> None:
    if not isinstance(outputs, tuple | list) or len(outputs) != len(shapes) or not all(map(torch.is_tensor, outputs)):
        raise ValueError(f"{who} must return {len(shapes)} tensors: {', '.join(shapes)}.")
    for (name, shape), tensor in zip(shapes.items(), outputs, strict=True):
        is_column_of_values = name == "values" and tensor.shape == (*shape, 1)
        if tensor.shape != shape and not is_column_of_values:
            raise ValueError(f"{who} must give {name} in shape {shape}, and gave {tuple(tensor.shape)}.")


class Stepper:
    """Plays a module one step at a time, and keeps a recurrent state for each slot (a seat of a game in progress)."""

    def __init__(self, module: torch.nn.Module) -> None:
        self.module = module.eval()
        self.states = np.zeros((0, state_size(module)), np.float32)

    def states_of(self, slots: NDArray[np.int64], is_first: NDArray[np.bool_]) -> Floats:
        """Return these slots' states, after zeroing those that are at their first decision of a game."""
        missing = int(slots.max()) + 1 - len(self.states)
        if missing > 0:
            self.states = np.pad(self.states, ((0, missing), (0, 0)))
        self.states[slots[is_first]] = 0
        return self.states[slots]

    @torch.no_grad()
    def step(
        self, observations: NDArray[Any], slots: NDArray[np.int64], before: Floats, actions: int
    ) -> tuple[Floats, Floats]:
        """Run one decision for each slot, and keep the new states.

        Args:
            observations: A row for each slot.
            slots: Whose decisions they are.
            before: The slots' states, from `states_of`.
            actions: The game's number of actions.

        Returns:
            The logits and the values.
        """
        one_step = torch.from_numpy(observations).float()[None]
        outputs = run(self.module, one_step, torch.tensor(before), actions)
        self.states[slots] = outputs.state.numpy()
        return outputs.logits[0].float().numpy(), outputs.value[0].float().numpy()


def weights_of(module: torch.nn.Module) -> dict[str, Floats]:
    """Return a copy of a module's `state_dict`, as NumPy arrays."""
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in module.state_dict().items()}


def set_weights(module: torch.nn.Module, weights: Mapping[str, Floats]) -> None:
    """Load a `state_dict` of NumPy arrays into a module."""
    module.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


def load_module(
    path: Path, network: object, rules: Ruleset, custom: EncoderChoice | None = None
) -> tuple[torch.nn.Module, EncoderChoice]:
    """Build a user's network, and load a policy file's weights into it.

    Args:
        path: A policy file of the architecture "module".
        network: The module or its class, as for `build`.
        rules: The game that it is to play.
        custom: The user's own encoder, if it was trained on one.

    Returns:
        The module, and the encoder that it was trained on.

    Raises:
        ValueError: If the file does not fit the network or the game, or its custom encoder is not given.
    """
    tensors, metadata = read_policy(path, rules)
    if metadata.get("architecture") != "module":
        raise ValueError(f"{path} holds one of the built-in networks, so name it without a class.")
    encoder = _training_encoder(path, metadata, custom)
    provenance = Provenance(path, metadata, Size.stated_in(metadata), rules)
    provenance.check_edition()
    if not provenance.has_same_layout():
        raise ValueError(
            f"The game's inputs or actions have changed since {path} was trained, and a module of your own cannot be "
            "adapted to them."
        )
    provenance.warn_of_changes()
    with torch.random.fork_rng(devices=[]):  # initialising it must not use up the user's random numbers
        module = build(network, json.loads(metadata.get("network_options", "{}")), rules, encoder)
    try:
        set_weights(module, without_training_tensors(tensors))
    except RuntimeError as error:
        _, _, details = str(error).partition(":")
        cause = re.sub(r"\s+", " ", details).strip()
        raise ValueError(
            f"{path} holds a {metadata.get('network')}, whose weights do not fit {type(module).__name__}: {cause}"
        ) from None
    return module, encoder


def _training_encoder(path: Path, metadata: Mapping[str, str], custom: EncoderChoice | None) -> EncoderChoice:
    if "custom_encoder" not in metadata:
        return metadata["encoder"]
    if custom is None:
        raise ValueError(f"{path} was trained on the custom encoder {metadata['custom_encoder']}: give it as encoder=.")
    return custom
