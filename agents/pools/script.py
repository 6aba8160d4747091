"""A scripted player is a list of rules that rank the legal moves. It reads the `flat` observation and nothing else.

All its arithmetic is on whole numbers, so it plays alike on every machine.
"""

from abc import ABC, abstractmethod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tabletop.core.engine import Ints, Mask
from tabletop.core.layout import Observation
from tabletop.core.ruleset import Ruleset

Array: TypeAlias = NDArray[Any]
Rule: TypeAlias = tuple[Array, Array | int]
"""Which moves it is about, and their rank. The first rule that is about a move counts."""

NEVER = -1000


class Seen:
    """What the movers of many games know: each piece of the observation by its name, with a row for each game."""

    def __init__(self, rules: Ruleset, observations: Observation, draws: NDArray[np.float64]) -> None:
        self.players, self.rows, self.layout = rules.players, np.arange(len(draws)), rules.layout()
        self._observations, self._draws = observations, draws
        self.roles_dealt = tuple(sorted(rules.roles(rules.blank)[0].tolist()))

    def __getattr__(self, name: str) -> Array:
        axes = self.layout.pieces[name].shape.split(" x ")
        seated = [slice(self.players if axis.endswith("seats") else None) for axis in axes if axis]
        piece: Array = self.layout.decode_piece(self._observations, name)[:, *seated]
        setattr(self, name, piece)
        return piece

    def pick(self, weights: Array) -> Array:
        """A column of each row, at random by its weight."""
        ends = weights.cumsum(1)
        dice = self._draws * 2**16 % 1  # the draws' first digits break ties between moves
        picked: Array = (ends <= (dice * ends[:, -1])[:, None]).sum(1)
        return picked


class Script(ABC):
    def __init__(self, rules: Ruleset) -> None:
        self._rules = rules

    @abstractmethod
    def rules_for(self, observations: Observation, draws: NDArray[np.float64], rows: Ints, actions: Ints) -> list[Rule]:
        """For the legal moves, each of which is a row and an action."""

    def __call__(self, observations: Observation, masks: Mask, draws: NDArray[np.float64]) -> Ints:
        """In each game, one of the moves with the highest rank."""
        rows, actions = masks.nonzero()
        ranks = np.full(len(rows), NEVER)
        for about, rank in reversed(self.rules_for(observations, draws, rows, actions)):
            np.copyto(ranks, rank, where=about)
        highest = np.maximum.reduceat(ranks, np.searchsorted(rows, np.arange(len(masks))))
        best = np.flatnonzero(ranks == highest[rows])
        ties = np.bincount(rows[best])
        chosen: Ints = actions[best[ties.cumsum() - ties + (draws * ties).astype(np.int64)]]
        return chosen
