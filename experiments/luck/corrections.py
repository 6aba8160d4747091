"""How much of each seat's result was luck.

A game is cut into stretches at each choice of a seat that cannot be asked again, such as a person's. All that happens
within a stretch is the luck of the cards, or a move of an agent that can be asked again for free. A stretch's luck is
the value of the state at its end, minus the mean value at the ends of some alternatives. Those are drawn just as the
real stretch was, so the luck has a mean of zero whatever the value function is. A better one only explains more.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from agents.network.arithmetic import Floats
from agents.network.hashes import file_hash
from experiments.luck.alternatives import Alternatives, Circumstances
from experiments.luck.values import Shares, ValueFunction, read_weights, shipped_file
from tabletop.core.engine import Ints
from tabletop.core.ruleset import Json, Ruleset
from tabletop.jit.structs import Structs
from tabletop.play.replaying import FinishedGames, Replay, decisions_of
from tabletop.play.turn import one_way_seed

SAMPLES = 32
"""Alternatives for each stretch. Their own noise gives back about 1/32 of the variance that is removed."""
_ALTERNATIVES_AT_ONCE = 1024  # their states fit the CPU's cache
_LUCK_KEY = -2  # keeps these random numbers apart from every seat's and from the constraints'


class LuckMeter:
    """Measures luck under one set of rules.

    Args:
        rules: The game.
        weights: Those of a value network. By default it is the shipped one.
        samples: How many alternatives each stretch has.

    Raises:
        ValueError: If no value network ships for the game.
    """

    def __init__(self, rules: Ruleset, weights: Mapping[str, Floats] | None = None, samples: int = SAMPLES) -> None:
        self._rules = rules
        self._samples = samples
        self._games_at_once = max(_ALTERNATIVES_AT_ONCE // samples, 1)
        self._values = ValueFunction(weights or read_weights(shipped_file(rules), rules), rules)

    def measure(self, games: FinishedGames, circumstances: Sequence[Circumstances]) -> Shares:
        """By game and seat, the luck that is to be subtracted from the win share. It depends on that game alone."""
        alternatives = Alternatives(self._rules, circumstances, min(len(games), self._games_at_once) * self._samples)
        # Halved, so that counting on from one cannot overflow.
        first_seeds = np.array([one_way_seed(seed, _LUCK_KEY) // 2 for seed in games.seeds.tolist()])
        luck = np.zeros((len(games), self._rules.players))

        for rows in self._in_batches(np.arange(len(games))):
            seeds = self._seeds_from(first_seeds[rows])
            ends = alternatives.from_start(games.openings, rows.repeat(self._samples), seeds)
            luck[rows] -= self._mean_values(ends)

        decisions = decisions_of(games)
        cuts = decisions[alternatives.is_kept[decisions["row"], decisions["seat"]] & (decisions["choices"] > 1)]
        replay = Replay(games)
        for indices, _ in replay.visit(cuts["row"], cuts["step"]):
            for batch in self._in_batches(cuts[indices]):
                rows = batch["row"].astype(np.int64)
                luck[rows] += self._values(replay.states, rows)  # one stretch has ended here, and the next begins
                seeds = self._seeds_from(first_seeds[rows] + (batch["step"] + 1) * self._samples)
                actions = batch["action"].astype(np.int64).repeat(self._samples)
                ends = alternatives.from_move(replay.states, rows.repeat(self._samples), actions, seeds)
                luck[rows] -= self._mean_values(ends)

        results = self._values(replay.finish(), np.arange(len(games)))  # the last stretch ends with the game
        return luck + results

    def _in_batches(self, entries: Structs) -> Iterator[Structs]:
        for first in range(0, len(entries), self._games_at_once):
            yield entries[first : first + self._games_at_once]

    def _seeds_from(self, first_seeds: Ints) -> Ints:
        """A run of seeds for each stretch, one for each of its alternatives."""
        return (first_seeds[:, None] + np.arange(self._samples)).flatten()

    def _mean_values(self, ends: Structs) -> Shares:
        """By stretch and seat. The ends of a stretch's alternatives lie together."""
        values = self._values(ends, np.arange(len(ends)))
        means: Shares = values.reshape(-1, self._samples, self._rules.players).mean(axis=1)
        return means


def luck_settings(rules: Ruleset) -> Json:
    """What decides the adjusted results, for the header of a file."""
    return {"value_network": file_hash(shipped_file(rules)), "samples": SAMPLES}
