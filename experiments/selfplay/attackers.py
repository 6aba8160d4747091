"""The exploiters of a run with the objective "robust".

A table holds off only attackers like those that it has met. They therefore train one after another, from
varied starts, and all are kept. The learner mostly meets those that have lately gained most against it,
because whatever it learns in order to punish a weak attacker gives a strong one something to exploit.
"""

import dataclasses

import numpy as np

from agents.network.arithmetic import Floats
from agents.network.layers import Weights, fresh_weights
from experiments.selfplay.exploiter import RETURN, Collect, Exploiter, mean_return
from experiments.selfplay.networks import BuiltInNetwork
from experiments.selfplay.opponents import EXPLOITER, SELF
from experiments.selfplay.rollouts import Rival, Rollout
from experiments.selfplay.settings import IMITATION, OWN_STARTS, Settings
from experiments.selfplay.transfer import warm_start
from experiments.training.loop import with_prefix, without_prefix

_SNAPSHOTS_PER_ATTACKER = 4
_TEMPERATURE = 0.03  # an attacker that gains this much more than another is drawn e times as often
_SHARE_OF_UNIFORM_DRAWS = 0.15  # so that a weakness which has come back is noticed
_WEIGHT_OF_LATEST_GAIN = 0.3
_LARGEST_MINIBATCH = 1024  # an attacker has only one seat, so its rollouts are small
_IMITATION_STEPS = 600_000
_PRESENT = -1  # as an index of the gains


class Attackers(Exploiter):
    """The attacker that is training now, and snapshots of it and of all earlier ones."""

    def __init__(self, settings: Settings, network: BuiltInNetwork) -> None:
        super().__init__(settings, network)
        self._collectors = network.collectors
        self._shapes = network.collectors[network.rules.players].shapes
        self._steps = 0  # of the present attacker
        self._number = 0  # of the attackers that have finished
        self._snapshots: list[Weights] = []
        self._gains = np.zeros(1, np.float32)  # running estimates: each snapshot's, and then the present attacker's
        self._playing = _PRESENT  # the one that the learner's batch meets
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
            start = self._start()
            if self.learner is None:
                self.learner = self._new_learner(self._start_weights(start, target, batch_rng))
            imitating = start == IMITATION and self._steps < min(_IMITATION_STEPS, self._settings.exploiter_steps // 5)
            # Each anneals over its own life. A best response finds much of its gain only once its steps are small.
            life_remaining = 1 - self._steps / self._settings.exploiter_steps
            steps = self._learn(collect, iteration * batches + batch, target, life_remaining, imitating, batch_rng)
            if steps:
                self._note_gain(_PRESENT, self.metrics[RETURN])
            self._count(steps, self.learner.weights())

    def _start(self) -> str:
        """The present attacker's entry of `exploiter_starts`."""
        starts = self._settings.exploiter_starts
        return starts[self._number % len(starts)]

    def _own_settings(self) -> Settings:
        # An attacker that talks gives itself away. Those that start as the learner keep its prior, and so blend in.
        prior = self._settings.action_prior if self._start() == SELF else {}
        minibatch = min(self._settings.minibatch, _LARGEST_MINIBATCH)
        return dataclasses.replace(super()._own_settings(), action_prior=prior, minibatch=minibatch)

    def _start_weights(self, start: str, target: Weights, rng: np.random.Generator) -> Weights:
        if start == EXPLOITER and self._snapshots:
            return self._snapshots[_draw_by_gain(self._gains[:_PRESENT], rng)]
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
            self._gains = np.append(self._gains, self._gains[_PRESENT])
        if self._steps >= lifetime:
            self.learner = None
            self._steps = 0
            self._number += 1

    def as_opponent(self, rng: np.random.Generator) -> Rival | None:
        self._playing = _draw_by_gain(self._gains, rng)
        if self._playing < len(self._snapshots):
            return Rival(self._snapshots[self._playing])
        if self.learner is None:  # it has just finished, and is the last snapshot
            return Rival(self._snapshots[-1])
        return Rival(self.learner.weights())

    def note_result(self, rollout: Rollout) -> None:
        marks = self._collectors[rollout.players].critic.opponent_marks
        is_defence = rollout.observations[:, marks].sum(axis=1) == 1
        if is_defence.any():
            defenders = rollout.players - 1
            shared_return = mean_return(rollout.episode[is_defence], rollout.value_target[is_defence])
            self._note_gain(self._playing, -defenders * shared_return)

    def _note_gain(self, attacker: int, gain: float) -> None:
        self._gains[attacker] += _WEIGHT_OF_LATEST_GAIN * (gain - self._gains[attacker])

    def after_snapshot(self) -> None:
        """An attacker ends by its own steps alone."""

    def state(self) -> dict[str, Floats]:
        tensors = with_prefix(super().state(), "present.")
        tensors["counts"] = np.array([self._steps, self._number])
        tensors["gains"] = self._gains
        for index, weights in enumerate(self._snapshots):
            tensors |= with_prefix(weights, f"snapshot.{index}.")
        return tensors

    def restore(self, state: Weights, learners_weights: Weights) -> None:
        self._steps, self._number = state["counts"].tolist()
        self._gains = state["gains"].copy()
        super().restore(without_prefix(state, "present."), learners_weights)
        self._snapshots = []
        for index in range(len(self._gains) - 1):
            weights = without_prefix(state, f"snapshot.{index}.")
            # The layers' order decides how a sum of their gradients is rounded.
            self._snapshots.append({name: weights[name] for name in learners_weights})


def _draw_by_gain(gains: Floats, rng: np.random.Generator) -> int:
    if rng.random() < _SHARE_OF_UNIFORM_DRAWS:
        return int(rng.integers(len(gains)))
    odds = np.exp((gains - gains.max()) / _TEMPERATURE)
    return int(rng.choice(len(odds), p=odds / odds.sum()))
