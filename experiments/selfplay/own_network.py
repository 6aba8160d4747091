"""Self-play with a user's own torch module: how it plays, how it is cut into minibatches, and how it is stored."""

import copy
import dataclasses
import json
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from agents.batching import checked_logits
from agents.bots import Maker, load_class, python_agent
from agents.lineups import make_lineup
from agents.names import code_named
from agents.network import modules
from agents.network.arithmetic import Floats, masked_softmax, sample
from agents.network.files import playing, write_policy
from agents.network.layers import Weights
from agents.own_networks import ModulePlayer, own_network
from experiments.selfplay.learner import Learner, Predictions, take
from experiments.selfplay.rollouts import Rollout, RolloutCollector, Steps
from experiments.selfplay.settings import Settings
from experiments.selfplay.trainer import Trainer
from experiments.selfplay.transfer import file_named
from experiments.training.optimiser import Optimiser
from experiments.training.torch_setup import torch_seed, usable_device
from tabletop.core.engine import Ints
from tabletop.core.state import NO_SEAT
from tabletop.play.asking import draw_uniforms
from tabletop.play.lineup import Agent
from tabletop.play.standalone import StandaloneAgent
from tabletop.sim.encoders import Encoder, make_encoder


class ModuleCollector(RolloutCollector):
    """All games go on side by side, and the module is asked once a round."""

    needs_python = True

    def __init__(self, settings: Settings, players: int, module: torch.nn.Module) -> None:
        self._stepper = modules.Stepper(copy.deepcopy(module))
        super().__init__(settings, players)

    def _set_up_network(self) -> None:
        self._teacher = StandaloneAgent(make_lineup(self.rules, "heuristic"), self.settings.games_at_once)
        self._encoder = compact_encoder(self.settings, self.rules.players)
        self._frozen = {}

    def _frozen_agent(self, name: str) -> Agent:
        module = copy.deepcopy(self._stepper.module)
        self._frozen[name] = ModulePlayer(module, self.settings.encoder, type(module).__name__)
        return python_agent(self._frozen[name])

    def _play(self, rows: Ints, weights: Weights, frozen: Mapping[str, Weights], imitating: bool) -> Steps | None:
        modules.set_weights(self._stepper.module, weights)
        for name, player in self._frozen.items():
            modules.set_weights(player.stepper.module, {**weights, **frozen[name]})  # an MLP's file has no critic
        self._stepper.states[:] = 0
        arena, steps = self._arena, []
        while len(rows):
            arena.advance(rows)
            movers = arena.tables.states["mover"][rows].astype(np.int64)
            rows, movers = rows[movers != NO_SEAT], movers[movers != NO_SEAT]
            if (
                asked := (arena.tables.seating[rows, movers] == arena.tables.learner)
                & (arena.tables.states["legal_count"][rows] > 1)
            ).any():
                steps.append(self._decide(rows[asked], movers[asked], imitating))
        return Steps._make(map(np.concatenate, zip(*steps, strict=True))) if steps else None

    def _decide(self, rows: Ints, seats: Ints, imitating: bool) -> Steps:
        arena, scale, name = self._arena, self._encoder.scale, type(self._stepper.module).__name__
        observations, masks = self._encoder.many(arena.tables.states, rows, seats)
        owners = rows * self.rules.players + seats
        states = self._stepper.states_of(owners, np.zeros(len(rows), np.bool_))
        floats = observations.copy() if scale is None else observations * scale
        logits, values = self._stepper.step(floats, owners, states, masks.shape[1])
        if not np.isfinite(values).all():
            raise ValueError(f"The network {name} gave NaN or inf among its values.")
        probs = masked_softmax(checked_logits(logits, masks, name), masks)
        actions = arena.tables.actions[rows] = sample(probs, draw_uniforms(arena.tables.streams, rows, seats))
        old_probs = probs[np.arange(len(rows)), actions]
        if imitating:
            taught = self._teacher.actions(arena.tables.states, rows, arena.tables.seeds, 0, arena.bot_games.game)
            actions = np.where(self.known_actions[taught] & self.known_actions[actions], actions, taught)
        tallies = self.rules.tallies(arena.tables.states)[rows, seats] if self._shaping else np.zeros(0)
        return Steps(observations, masks, states, owners, actions, old_probs, values.copy(), tallies)


def compact_encoder(settings: Settings, players: int | None = None) -> Encoder:
    return make_encoder(
        settings.rules(players), settings.encoder, np.uint8 if isinstance(settings.encoder, str) else None
    )


class _Sequences(NamedTuple):
    decisions: Rollout  # without observations and states
    observations: torch.Tensor  # [step, sequence, input], padded at the ends
    states: torch.Tensor  # [sequence, number]: before the first step
    real: torch.Tensor  # where the decisions lie among the padding


class ModuleLearner(Learner):
    """A recurrent module learns through short sequences of a seat's decisions, from the states that it had in play."""

    def __init__(self, settings: Settings, module: torch.nn.Module) -> None:
        self.settings, self.device, self.pass_seconds = settings, usable_device(settings.device), 0.0
        self.module = module.to(self.device).train()
        self.parameters = {name: each for name, each in self.module.named_parameters() if each.requires_grad}
        if not self.parameters:
            raise ValueError(f"The network {type(module).__name__} has no parameters to train.")
        self.optimiser = Optimiser(self.parameters)
        scale = compact_encoder(settings).scale
        self._scale = torch.tensor(1.0 if scale is None else scale, device=self.device)

    def weights(self) -> dict[str, Floats]:
        return modules.weights_of(self.module)

    def _minibatches(self, rollout: Rollout, rng: np.random.Generator) -> Iterator[_Sequences]:
        whole, nothing = self._on_device(rollout), torch.zeros(len(rollout.owner), 0, device=self.device)
        sequences = _sequences(rollout.owner, self.settings.sequence_length if rollout.states.size else 1)
        count = min(max(len(rollout.owner) // self.settings.minibatch, 1), len(sequences))
        for _ in range(self.settings.epochs):
            for some in np.array_split(rng.permutation(sequences), count):
                rows = some.T[(some >= 0).any(0)]
                indices = np.where(rows >= 0, rows, rows[0]), np.flatnonzero(rows >= 0)
                padded, real = (torch.from_numpy(each).to(self.device, non_blocking=True) for each in indices)
                decisions = take(whole._replace(observations=nothing, states=nothing), padded.flatten()[real])
                yield _Sequences(
                    decisions, whole.observations[padded].float() * self._scale, whole.states[padded[0]], real
                )

    def _backward(self, batch: _Sequences, ent_coef: float, imitating: bool) -> Mapping[str, Any]:
        return self._backward_from(batch.decisions, self._predict_sequences(batch), ent_coef, imitating)

    def _predict_sequences(self, batch: _Sequences) -> Predictions:
        outputs = modules.run(self.module, batch.observations, batch.states, batch.decisions.masks.shape[1])
        logits, values = (each.flatten(0, 1).index_select(0, batch.real) for each in outputs[:2])
        return Predictions(logits.clamp(min=-1e9), values)

    def set_weights(self, weights: Mapping[str, Floats]) -> None:
        modules.set_weights(self.module, playing(weights))


def _sequences(owners: Ints, length: int) -> Ints:
    """Each seat's decisions, cut into rows of this length. They are padded with -1."""
    order = np.argsort(owners, kind="stable")
    steps = (np.arange(len(order)) - np.searchsorted(owners[order], owners[order])) % length
    numbers = np.cumsum(steps == 0) - 1
    sequences = np.full((numbers[-1] + 1, length), -1)
    sequences[numbers, steps] = order
    return sequences


class ModuleTrainer(Trainer):
    def _build(self) -> Callable[[int], RolloutCollector]:
        settings = self.settings
        with torch_seed(np.random.default_rng(settings.seed)):
            module, file = self._first_module()
        own = dataclasses.replace(settings, network=settings.as_data()["network"])  # a worker needs one module alone
        make = partial(_collector, Maker(copy.deepcopy(module), file), own)
        self.collectors = {size: make(size) for size in set(settings.table_sizes)}
        for each in self.collectors.values():
            each.known_actions[:] = settings.start_from is not None
        self._module, self.learner = module, ModuleLearner(settings, module)
        return make

    def _new_learner(self, settings: Settings, weights: Weights) -> Learner:
        learner = ModuleLearner(settings, copy.deepcopy(self._module))
        learner.set_weights(weights)
        return learner

    def _first_module(self) -> tuple[torch.nn.Module, Path | None]:
        """With the file that holds its class."""
        settings, (network, file) = self.settings, _network_named(self.settings.network)
        module = modules.build(network, settings.network_options, self.rules, settings.encoder)
        if settings.start_from is not None:
            path = file_named(settings.start_from, self.rules)
            module, encoder = modules.load_module(path, module, self.rules, settings.encoder)
            if encoder != settings.encoder:
                raise ValueError(f"To start from {settings.start_from}, set encoder = {encoder!r}.")
        return module, file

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
        self._take_up(tensors)


def _collector(module: Maker, settings: Settings, players: int) -> ModuleCollector:
    return ModuleCollector(settings, players, module())


def _network_named(network: Any) -> tuple[Any, Path | None]:
    if not isinstance(network, str):
        return network, None
    name = code_named(network)
    if name is None or name.weights is not None:
        raise ValueError(f"Name the network as file.py:Class, with --network or as `network`; not as {network!r}.")
    if not name.file.is_file():
        raise ValueError(f"There is no file {name.file} with the network. Say where it is, by --network or `network`.")
    return load_class(name.file, name.class_name), name.file
