"""Collecting one rollout in other processes, or on a Ray cluster. Each worker plays some of the batch's games."""

import uuid
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from agents.network.layers import Weights
from experiments.selfplay.rollouts import Rival, Rollout, RolloutCollector, joined
from experiments.training.torch_setup import torch_seed, torch_threads
from experiments.workers import Workers

_collectors: dict[tuple[str, int], RolloutCollector] = {}  # in a worker: those of the latest run, by table size


class RolloutWorkers:
    """`make(players)` gives a collector, and is sent to the workers."""

    def __init__(self, make: Callable[[int], RolloutCollector], count: int, ray: str | None) -> None:
        self._make, self._count, self._run = make, count, uuid.uuid4().hex
        self.pool = Workers(count) if ray is None else Workers(ray=ray)

    def collect(
        self,
        own: RolloutCollector,
        batch: int,
        weights: Weights,
        past: Weights,
        imitating: bool,
        rng: np.random.Generator,
        rival: Rival | None = None,
    ) -> Rollout | None:
        games = own.settings.games_at_once
        ends = sorted({games * part // self._count for part in range(self._count + 1)})
        shared = self._make, (self._run, own.rules.players), own.known_actions, (batch, weights, past, imitating, rng)
        jobs = ((*shared, slice(*part), rival) for part in pairwise(ends))
        found = [each for each in self.pool.map(_collect, jobs) if each]
        return joined(found) if found else None


def _collect(
    make: Callable[[int], RolloutCollector],
    key: tuple[str, int],
    known_actions: np.typing.NDArray[np.bool_],
    batch: tuple[int, Weights, Weights, bool, np.random.Generator],
    games: slice,
    rival: Rival | None,
) -> Rollout | None:
    if key not in _collectors:
        for old in [each for each in _collectors if each[0] != key[0]]:
            del _collectors[old]
        _collectors[key] = make(key[1])
        _collectors[key].buffers = next(iter(_collectors.values())).buffers
    collector = _collectors[key]
    collector.known_actions = known_actions.copy()
    with torch_threads(1), torch_seed(np.random.default_rng([collector.settings.seed, batch[0], games.start])):
        return collector.collect(*batch, games, rival)
