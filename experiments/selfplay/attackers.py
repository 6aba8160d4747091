"""The exploiters of a run with the objective "robust".

In a symmetric, constant-sum game, a policy is an equilibrium exactly when no single deviant wins more than its share at
a table of that policy. So the run plays a two-sided zero-sum game: the learner takes every seat but one, and is paid
minus the return of the attacker in that seat.

A table holds off only attackers like those that it has met. They therefore train for long, one after another, from
varied starts, and all are kept.
"""

import dataclasses
from itertools import count

import numpy as np

from agents.network.arithmetic import Floats
from agents.network.layers import Weights, fresh_weights
from experiments.selfplay.exploiter import Collect, Exploiter
from experiments.selfplay.networks import BuiltInNetwork
from experiments.selfplay.rollouts import Rival
from experiments.selfplay.settings import EXPLOITER, IMITATION, OWN_STARTS, SELF, Settings
from experiments.selfplay.transfer import warm_start
from experiments.training.loop import with_prefix, without_prefix

_SNAPSHOTS_PER_ATTACKER = 4
_SHARE_OF_EARLIER_ATTACKERS = 0.5  # of the learner's batches
_IMITATION_STEPS = 600_000


class Attackers(Exploiter):
    """The attacker that is training now, and snapshots of it and of all earlier ones."""

    def __init__(self, settings: Settings, network: BuiltInNetwork) -> None:
        super().__init__(settings, network)
        self._shapes = network.collectors[network.rules.players].shapes
        self._steps = 0  # of the present attacker
        self._number = 0  # of the attackers that have finished
        self._snapshots: list[Weights] = []
        for start in settings.exploiter_starts:  # report a wrong one now, and not hours into the run
            if start not in OWN_STARTS:
                self._start_weights(start, {}, np.random.default_rng(0))

    def is_due(self, iteration: int) -> bool:
        return True

    def train(
        self, collect: Collect, iteration: int, target: Weights, progress_remaining: float, rng: np.random.Generator
    ) -> None:
        batches = self._settings.exploiter_batches
        for batch, batch_rng in enumerate(rng.spawn(batches)):
            starts = self._settings.exploiter_starts
            start = starts[self._number % len(starts)]
            if self.learner is None:
                self.learner = self._new_learner(self._start_weights(start, target, batch_rng))
            imitating = start == IMITATION and self._steps < min(_IMITATION_STEPS, self._settings.exploiter_steps // 5)
            steps = self._learn(collect, iteration * batches + batch, target, progress_remaining, imitating, batch_rng)
            self._count(steps, self.learner.weights())

    def _start_weights(self, start: str, target: Weights, rng: np.random.Generator) -> Weights:
        if start == EXPLOITER and self._snapshots:
            return self._snapshots[rng.integers(len(self._snapshots))]
        if start in (SELF, EXPLOITER):
            return target
        fresh = fresh_weights(self._shapes, rng)
        if start == IMITATION:
            return fresh
        return warm_start(dataclasses.replace(self._settings, start_from=start), fresh).weights

    def _count(self, steps: int, weights: Weights) -> None:
        """Count a batch of the present attacker. Take a snapshot if one is due, and retire it when it has finished."""
        lifetime = self._settings.exploiter_steps
        snapshots_before = self._steps * _SNAPSHOTS_PER_ATTACKER // lifetime
        self._steps += steps
        if self._steps * _SNAPSHOTS_PER_ATTACKER // lifetime > snapshots_before:
            self._snapshots.append(weights)
        if self._steps >= lifetime:
            self.learner = None
            self._steps = 0
            self._number += 1

    def as_opponent(self, rng: np.random.Generator) -> Rival | None:
        wants_earlier = rng.random() < _SHARE_OF_EARLIER_ATTACKERS or self.learner is None
        if wants_earlier and self._snapshots:
            return Rival(self._snapshots[rng.integers(len(self._snapshots))])
        return super().as_opponent(rng)

    def after_snapshot(self) -> None:
        """An attacker ends by its own steps alone."""

    def state(self) -> dict[str, Floats]:
        tensors = with_prefix(super().state(), "present.")
        tensors["counts"] = np.array([self._steps, self._number])
        for index, weights in enumerate(self._snapshots):
            tensors |= with_prefix(weights, f"snapshot.{index}.")
        return tensors

    def restore(self, state: Weights, learners_weights: Weights) -> None:
        super().restore(without_prefix(state, "present."), learners_weights)
        self._steps, self._number = state["counts"].tolist()
        self._snapshots = []
        for index in count():
            weights = without_prefix(state, f"snapshot.{index}.")
            if not weights:
                break
            # The layers' order decides how a sum of their gradients is rounded.
            self._snapshots.append({name: weights[name] for name in learners_weights})
