"""What the trainer needs from a kind of network, and the built-in kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from agents.network.files import StoredPolicy, seats_weights, write_policy
from agents.network.layers import Weights, fresh_weights
from experiments.selfplay.fused_learner import FusedLearner
from experiments.selfplay.learner import Learner
from experiments.selfplay.rollouts import RolloutCollector
from experiments.selfplay.settings import Settings
from experiments.selfplay.transfer import warm_start
from experiments.training.runs import RunFolder
from experiments.training.torch_setup import usable_device


class NetworkKind(ABC):
    """A kind of network: how it plays, how it learns, and how it is stored.

    Args:
        settings: The run's.
        resumed: The run's folder, if it has a checkpoint. `start_from` is then not read: the trainer restores the run.
    """

    make_collector: Callable[[int], RolloutCollector]
    """Makes the collector for a number of players. It can be sent to other processes."""
    collectors: dict[int, RolloutCollector]
    """This process's collectors, by the number of players."""
    learner: Learner
    """The run's learner, which starts with the initial weights."""

    def __init__(self, settings: Settings, resumed: RunFolder | None) -> None:
        self.settings = settings
        self.resumed = resumed
        self.rules = settings.rules()

    @abstractmethod
    def new_learner(self, settings: Settings, weights: Weights) -> Learner:
        """Make another learner of this kind, with these weights and a fresh optimiser."""

    @abstractmethod
    def write_tensors(self, path: Path, tensors: Weights, metadata: dict[str, str]) -> None:
        """Write a checkpoint or a policy, with the run's metadata and the network's own."""

    def write_policy(self, path: Path, weights: Weights, metadata: dict[str, str]) -> Any:
        """Write a policy, and return it as an agent that a match accepts."""
        self.write_tensors(path, weights, metadata)
        return path

    @abstractmethod
    def check_checkpoint(self, path: Path, checkpoint: StoredPolicy) -> None:
        """Raise a `ValueError` unless a checkpoint's weights fit this network and this game."""


class BuiltInNetwork(NetworkKind):
    """The network of `agents/network/layers.py`. On the CPU, it plays and learns in kernels, on `threads` threads."""

    def __init__(self, settings: Settings, resumed: RunFolder | None, threads: int) -> None:
        super().__init__(settings, resumed)
        self._threads = threads
        self.make_collector = partial(RolloutCollector, settings)
        self.collectors = {players: self.make_collector(players) for players in set(settings.table_sizes)}
        any_collector = self.collectors[self.rules.players]

        weights = fresh_weights(any_collector.shapes, np.random.default_rng(settings.seed))
        known_actions = np.zeros(len(self.rules.actions), np.bool_)
        if settings.start_from is not None and resumed is None:
            weights, known_actions = warm_start(settings, weights)
        self.learner = self.new_learner(settings, weights)

        for collector in self.collectors.values():
            collector.known_actions = known_actions
            collector.threads = threads
            collector.buffers = any_collector.buffers  # they are large, and only one collector works at a time

    def new_learner(self, settings: Settings, weights: Weights) -> Learner:
        if settings.fused and usable_device(settings.device).type == "cpu":
            return FusedLearner(settings, weights, self._threads)
        return Learner(settings, weights)

    def write_tensors(self, path: Path, tensors: Weights, metadata: dict[str, str]) -> None:
        write_policy(path, tensors, self.rules, self.settings.encoder_name, "seats", **metadata)

    def check_checkpoint(self, path: Path, checkpoint: StoredPolicy) -> None:
        encoder = self.settings.encoder_name
        _, provenance = seats_weights(path, checkpoint.tensors, checkpoint.metadata, self.rules, encoder)
        if not provenance.has_same_layout():
            raise ValueError(f"The game's inputs or actions have changed since {path}. Give it as start_from instead.")
        provenance.warn_of_changes()
