"""Collecting one rollout in other processes, or on a Ray cluster. Each worker plays some of the batch's games."""

import uuid
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.network.layers import Weights
from experiments.selfplay.rollouts import Rival, Rollout, RolloutCollector, concatenate_rollouts
from experiments.training.torch_setup import torch_seed, torch_threads
from experiments.workers import Workers


class _Request(NamedTuple):
    """What every worker is told about one batch."""

    # Which collector plays it.
    make_collector: Callable[[int], RolloutCollector]
    run_id: str
    players: int
    known_actions: NDArray[np.bool_]
    # The arguments of `RolloutCollector.collect`.
    iteration: int
    weights: Weights
    past: Weights
    imitating: bool
    rng: np.random.Generator
    rival: Rival | None


class RolloutWorkers:
    """Shares each batch's games out among worker processes.

    Args:
        make: `make(players)` returns a collector. It is pickled and sent to the workers.
        count: The number of parts that a batch is cut into, and of local processes.
        ray: The address of a Ray cluster to use in place of local processes.

    Attributes:
        pool: The workers.
    """

    def __init__(self, make: Callable[[int], RolloutCollector], count: int, ray: str | None) -> None:
        self._make_collector = make
        self._count = count
        self._run_id = uuid.uuid4().hex
        self.pool = Workers(count) if ray is None else Workers(ray=ray)

    def collect(
        self,
        own: RolloutCollector,
        iteration: int,
        weights: Weights,
        past: Weights,
        imitating: bool,
        rng: np.random.Generator,
        rival: Rival | None = None,
    ) -> Rollout | None:
        """Have the workers play the batch that `own`, this process's collector, would play.

        The other arguments and the result are those of `RolloutCollector.collect`.
        """
        request = _Request(
            make_collector=self._make_collector,
            run_id=self._run_id,
            players=own.rules.players,
            known_actions=own.known_actions,
            iteration=iteration,
            weights=weights,
            past=past,
            imitating=imitating,
            rng=rng,
            rival=rival,
        )
        jobs = [(request, games) for games in _even_slices(own.settings.games_at_once, self._count)]
        parts = [part for part in self.pool.map(_collect_part, jobs) if part is not None]
        return concatenate_rollouts(parts) if parts else None


def _even_slices(length: int, count: int) -> list[slice]:
    """Cut `range(length)` into `count` slices of about the same length, and leave out any that are empty."""
    bounds = [length * index // count for index in range(count + 1)]
    return [slice(start, stop) for start, stop in pairwise(bounds) if start < stop]


# The rest of this file runs in a worker.

_collectors_by_run: dict[str, dict[int, RolloutCollector]] = {}  # of the latest run alone, by table size


def _collect_part(request: _Request, games: slice) -> Rollout | None:
    collector = _cached_collector(request)
    collector.known_actions = request.known_actions.copy()  # what a worker receives may be read-only
    torch_rng = np.random.default_rng([collector.settings.seed, request.iteration, games.start])
    with torch_threads(1), torch_seed(torch_rng):
        return collector.collect(
            request.iteration,
            request.weights,
            request.past,
            request.imitating,
            request.rng,
            games,
            request.rival,
        )


def _cached_collector(request: _Request) -> RolloutCollector:
    """A collector is slow to make, so a worker keeps it until another run begins."""
    if request.run_id not in _collectors_by_run:
        _collectors_by_run.clear()
    collectors = _collectors_by_run.setdefault(request.run_id, {})
    if request.players not in collectors:
        collectors[request.players] = request.make_collector(request.players)
        first_collector = next(iter(collectors.values()))
        collectors[request.players].buffers = first_collector.buffers
    return collectors[request.players]
