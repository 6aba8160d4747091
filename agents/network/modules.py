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
from agents.network.files import TRAINING_PREFIX, read_policy
from agents.network.provenance import Provenance
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.checks import whole_number
from tabletop.inputs.users_code import users_code
from tabletop.sim.encoders import EncoderChoice, make_encoder


class ModuleOutputs(NamedTuple):
    logits: torch.Tensor
    value: torch.Tensor
    state: torch.Tensor


def build(network: Any, options: Mapping[str, Any], rules: Ruleset, encoder: EncoderChoice) -> torch.nn.Module:
    """A copy of a module, or a new one of a class."""
    if isinstance(network, torch.nn.Module):
        return copy.deepcopy(network).cpu()
    if not (inspect.isclass(network) and issubclass(network, torch.nn.Module)):
        raise ValueError(f"A network is a torch.nn.Module or a subclass of it, not {network!r}.")
    sizes = math.prod(make_encoder(rules, encoder).buffers(0)[0].shape[1:]), len(rules.actions)
    try:
        inspect.signature(network).bind(*sizes, **options)
    except TypeError as error:
        more = "".join(f", {name}=" for name in options)
        raise ValueError(f"The network is built as {network.__name__}(inputs, actions{more}), but: {error}.") from None
    return network(*sizes, **options)


def state_size(module: torch.nn.Module) -> int:
    """Of one seat's recurrent state. A module without memory has 0."""
    return whole_number(f"{type(module).__name__}.state_size", getattr(module, "state_size", 0), 0, 2**20)


def run(module: torch.nn.Module, observations: torch.Tensor, state: torch.Tensor, actions: int) -> ModuleOutputs:
    """Outputs `[step, row]` for observations `[step, row, input]`, from the state `[row, number]` before the first."""
    name, lead, is_recurrent = type(module).__name__, tuple(observations.shape[:2]), state.shape[1] > 0
    inputs = (observations, state) if is_recurrent else (observations.flatten(0, 1),)
    given = users_code(f"The network {name}", lambda: module(*inputs))
    rows = lead if is_recurrent else (math.prod(lead),)
    shapes = {"logits": (*rows, actions), "values": rows} | ({"state": tuple(state.shape)} if is_recurrent else {})
    if not isinstance(given, tuple | list) or len(given) != len(shapes) or not all(map(torch.is_tensor, given)):
        raise ValueError(f"The network {name} must return {len(shapes)} tensors: {', '.join(shapes)}.")
    for (what, shape), tensor in zip(shapes.items(), given, strict=True):
        if tensor.shape != shape and (what, tensor.shape) != ("values", (*shape, 1)):
            raise ValueError(f"The network {name} must give {what} in shape {shape}, and gave {tuple(tensor.shape)}.")
    return ModuleOutputs(given[0].reshape(*lead, actions), given[1].reshape(lead), given[2] if is_recurrent else state)


class Stepper:
    """A module that plays, with the recurrent state of each slot."""

    def __init__(self, module: torch.nn.Module) -> None:
        self.module = module.eval()
        self.states = np.zeros((0, state_size(module)), np.float32)

    def states_of(self, slots: NDArray[np.int64], is_first: NDArray[np.bool_]) -> Floats:
        if (missing := int(slots.max()) + 1 - len(self.states)) > 0:
            self.states = np.pad(self.states, ((0, missing), (0, 0)))
        self.states[slots[is_first]] = 0
        return self.states[slots]

    @torch.no_grad()
    def step(
        self, observations: NDArray[Any], slots: NDArray[np.int64], before: Floats, actions: int
    ) -> tuple[Floats, Floats]:
        """Logits and values."""
        outputs = run(self.module, torch.from_numpy(observations).float()[None], torch.tensor(before), actions)
        self.states[slots] = outputs.state.numpy()
        return outputs.logits[0].float().numpy(), outputs.value[0].float().numpy()


def weights_of(module: torch.nn.Module) -> dict[str, Floats]:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in module.state_dict().items()}


def set_weights(module: torch.nn.Module, weights: Mapping[str, Floats]) -> None:
    module.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


def load_module(
    path: Path, network: Any, rules: Ruleset, custom: EncoderChoice | None = None
) -> tuple[torch.nn.Module, EncoderChoice]:
    """The user's network with a file's weights, and the encoder that it was trained on."""
    tensors, metadata = read_policy(path, rules)
    if metadata.get("architecture") != "module":
        raise ValueError(f"{path} holds one of the built-in networks, so name it without a class.")
    if "custom_encoder" in metadata and custom is None:
        raise ValueError(f"{path} was trained on the custom encoder {metadata['custom_encoder']}: give it as encoder=.")
    encoder = custom if "custom_encoder" in metadata and custom is not None else metadata["encoder"]
    provenance = Provenance(path, metadata, (metadata.get("inputs"), metadata.get("actions")), rules)
    provenance.check_edition()
    if provenance.names != provenance.needed:
        raise ValueError(f"The game's inputs or actions have changed since {path}, and a module cannot be refitted.")
    provenance.warn_of_changes()
    with torch.random.fork_rng(devices=[]):
        module = build(network, json.loads(metadata.get("network_options", "{}")), rules, encoder)
    try:
        set_weights(module, {name: each for name, each in tensors.items() if not name.startswith(TRAINING_PREFIX)})
    except RuntimeError as error:
        cause = re.sub(r"\s+", " ", str(error).partition(":")[2]).strip()
        raise ValueError(
            f"{path} holds a {metadata.get('network')}, whose weights do not fit {type(module).__name__}: {cause}"
        ) from None
    return module, encoder
