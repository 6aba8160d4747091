"""Self-play with a user's own torch module: how it plays, how it is cut into minibatches, and how it is stored."""

import copy
import json
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from agents.batching import checked_logits
from agents.bots import load_class, python_agent
from agents.names import parse_name
from agents.network import modules
from agents.network.arithmetic import Floats, masked_softmax
from agents.network.files import TRAINING_PREFIX, write_policy
from agents.network.layers import Outputs, Weights
from agents.own_networks import ModulePlayer, own_network
from experiments.selfplay.learner import Learner
from experiments.selfplay.rollouts import Evaluation, Rollout, RolloutCollector
from experiments.selfplay.settings import PAST, Settings
from experiments.selfplay.trainer import Trainer
from experiments.selfplay.transfer import file_named
from experiments.training.optimiser import Optimiser
from experiments.training.torch_setup import torch_seed, usable_device
from tabletop.core.engine import Ints
from tabletop.play.lineup import Agent
from tabletop.sim.encoders import make_encoder


class ModuleInputs(NamedTuple):
    """In a rollout, a row for each decision. In a minibatch, the observations are sequences, padded at their ends."""

    observations: Any  # [step, sequence, input]
    legal: Any  # [decision, action]
    state: Any  # [sequence, number]: before its first step
    is_real: Any = None  # [step, sequence]


class ModuleCollector(RolloutCollector):
    def __init__(self, settings: Settings, players: int, module: torch.nn.Module) -> None:
        self._stepper = modules.Stepper(copy.deepcopy(module))
        self._past_player = ModulePlayer(copy.deepcopy(module), settings.encoder, PAST)
        super().__init__(settings, players)

    def _set_up_network(self) -> Agent:
        self._encoder = make_encoder(self.rules, self.settings.encoder)
        self._action_of = self._logit_index_of = np.arange(len(self.rules.actions))
        return python_agent(self._past_player)

    def _take_weights(self, weights: Weights, past: Weights) -> None:
        modules.set_weights(self._stepper.module, weights)
        modules.set_weights(self._past_player.stepper.module, past)
        self._stepper.states[:] = 0

    def _evaluate(self, rows: Ints, seats: Ints) -> Evaluation:
        observations, masks = self._encoder.many(self._arena.states, rows, seats)
        slots, started = rows * self.rules.players + seats, time.perf_counter()
        state = self._stepper.states_of(slots, np.zeros(len(rows), np.bool_))
        logits, value = self._stepper.step(observations.copy(), slots, state, masks.shape[1])
        self.forward_seconds += time.perf_counter() - started
        name, nothing = type(self._stepper.module).__name__, np.zeros((len(rows), 0), np.float32)
        if not np.isfinite(value).all():
            raise ValueError(f"The network {name} gave NaN or inf among its values.")
        probs = masked_softmax(checked_logits(logits, masks, name), masks)
        return Evaluation(probs, value.copy(), ModuleInputs(observations, masks, state, masks[:, :0]), nothing, nothing)


class ModuleLearner(Learner):
    """A recurrent module learns through short sequences of a seat's decisions, from the states that it had in play."""

    def __init__(self, settings: Settings, module: torch.nn.Module) -> None:
        self.settings, self.device, self.pass_seconds = settings, usable_device(settings.device), 0.0
        self.module = module.to(self.device).train()
        self.parameters = {name: each for name, each in self.module.named_parameters() if each.requires_grad}
        if not self.parameters:
            raise ValueError(f"The network {type(module).__name__} has no parameters to train.")
        self.optimiser = Optimiser(self.parameters)

    def weights(self) -> dict[str, Floats]:
        return modules.weights_of(self.module)

    def _minibatches(self, rollout: Rollout, rng: np.random.Generator) -> Iterator[Rollout]:
        inputs = rollout.inputs
        sequences = rng.permutation(
            _sequences(rollout.owner, self.settings.sequence_length if inputs.state.size else 1)
        )
        count = min(max(len(rollout.owner) // self.settings.minibatch, 1), len(sequences))
        for some in np.array_split(sequences, count):
            rows = some.T[(some >= 0).any(0)]
            is_real = rows >= 0
            padded = self._take(inputs.observations, np.where(is_real, rows, rows[0])).float()
            legal, state = self._take(inputs.legal, rows[is_real]), self._take(inputs.state, rows[0])
            own = ModuleInputs(padded, legal, state, torch.from_numpy(is_real).to(self.device))
            yield self._take(rollout._replace(inputs=None), rows[is_real])._replace(inputs=own)

    def _forward(self, inputs: ModuleInputs) -> Outputs:
        logits, value, _ = modules.run(self.module, inputs.observations, inputs.state, inputs.legal.shape[1])
        return Outputs(logits[inputs.is_real].clamp(min=-1e9), value[inputs.is_real], None, None)

    def restore(self, tensors: Mapping[str, Floats]) -> None:
        own = {name: array for name, array in tensors.items() if not name.startswith(TRAINING_PREFIX)}
        modules.set_weights(self.module, own)
        self.optimiser.restore(tensors)


def _sequences(owners: Ints, length: int) -> Ints:
    """Each seat's decisions, cut into rows of this length. They are padded with -1."""
    order = np.argsort(owners, kind="stable")
    steps = (np.arange(len(order)) - np.searchsorted(owners[order], owners[order])) % length
    numbers = np.cumsum(steps == 0) - 1
    sequences = np.full((numbers[-1] + 1, length), -1)
    sequences[numbers, steps] = order
    return sequences


class ModuleTrainer(Trainer):
    def _build(self) -> None:
        settings, self._network = self.settings, _network_named(self.settings.network)
        with torch_seed(np.random.default_rng(settings.seed)):
            module = modules.build(self._network, settings.network_options, self.rules, settings.encoder)
        if settings.start_from is not None:
            module, encoder = modules.load_module(file_named(settings.start_from), module, self.rules, settings.encoder)
            if encoder != settings.encoder:
                raise ValueError(f"To start from {settings.start_from}, set encoder = {encoder!r}.")
        self.collectors = {size: ModuleCollector(settings, size, module) for size in set(settings.table_sizes)}
        for each in self.collectors.values():
            each.known_actions[:] = settings.start_from is not None
        self._module, self.learner = module, ModuleLearner(settings, module)

    def write_policy(self, path: Path) -> Any:
        return own_network(self._module, super().write_policy(path), encoder=self.settings.encoder)

    def _write(self, path: Path, tensors: Weights) -> None:
        settings = self.settings
        notes = {"network": type(self._module).__name__, "network_options": json.dumps(settings.network_options)}
        if not isinstance(settings.encoder, str):
            notes["custom_encoder"] = settings.as_data()["encoder"]
        write_policy(path, tensors, self.rules, settings.encoder_name, "module", **notes, **self.notes())

    def restore(self) -> None:
        tensors, _ = self.read_checkpoint()
        modules.load_module(self.folder.checkpoint, self._module, self.rules, self.settings.encoder)  # for its checks
        self.learner.restore(tensors)


def _network_named(network: Any) -> Any:
    if not isinstance(network, str):
        return network
    name = parse_name(network, None)
    if name.kind != "bot" or name.file is None:
        raise ValueError(f"Name the network as file.py:Class, with --network or as `network`; not as {network!r}.")
    return load_class(name.file, name.detail)
