"""A scripted player is a list of rules that rank the legal moves. It reads the `flat` observation and nothing else.

All its arithmetic is on whole numbers, so it plays alike on every machine.
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tabletop.core.engine import Ints, Mask
from tabletop.core.layout import Observation
from tabletop.core.ruleset import Ruleset

Array: TypeAlias = NDArray[Any]

NEVER = -1000  # the rank of a move that no rule applies to


class Rule(NamedTuple):
    """A rank for some of the legal moves. Of the rules that apply to a move, the first counts."""

    applies: Array  # by legal move
    rank: Array | int


class Seen:
    """What the movers of many games know. Each piece of the observation is an attribute, with a row for each game.

    Args:
        rules: The game.
        observations: A `flat` observation for each game.
        draws: A uniform random number for each game.
    """

    def __init__(self, rules: Ruleset, observations: Observation, draws: NDArray[np.float64]) -> None:
        self.players = rules.players
        self.rows = np.arange(len(draws))
        self.layout = rules.layout()
        self.roles_dealt = tuple(sorted(rules.roles(rules.blank)[0].tolist()))
        self._observations = observations
        self._draws = draws

    def __getattr__(self, name: str) -> Array:
        """Decode a piece when it is first read, without the places at which nobody sits."""
        axes = self.layout.pieces[name].shape.split(" x ")
        occupied = [slice(self.players if axis.endswith("seats") else None) for axis in axes if axis]
        piece: Array = self.layout.decode_piece(self._observations, name)[:, *occupied]
        setattr(self, name, piece)
        return piece

    def pick(self, weights: Array) -> Array:
        """Choose a column of each row at random, in proportion to its weight."""
        cumulative = weights.cumsum(1)
        draws = self._draws * 2**16 % 1  # their later digits, since the first ones break ties between moves
        thresholds = draws * cumulative[:, -1]
        picked: Array = (cumulative <= thresholds[:, None]).sum(1)
        return picked


class Script(ABC):
    """The `decide` of a scripted agent."""

    def __init__(self, rules: Ruleset) -> None:
        self._rules = rules

    @abstractmethod
    def rules_for(self, observations: Observation, draws: NDArray[np.float64], rows: Ints, actions: Ints) -> list[Rule]:
        """Rank the legal moves of many games, which are given as one flat list.

        Args:
            observations: A `flat` observation for each game.
            draws: A uniform random number for each game.
            rows: The game of each legal move.
            actions: The action of each legal move.
        """

    def __call__(self, observations: Observation, masks: Mask, draws: NDArray[np.float64]) -> Ints:
        """Choose, in each game, one of the moves with the highest rank."""
        rows, actions = masks.nonzero()
        ranks = np.full(len(rows), NEVER)
        for rule in reversed(self.rules_for(observations, draws, rows, actions)):  # so the first is written last
            np.copyto(ranks, rule.rank, where=rule.applies)

        first_move_of_game = np.searchsorted(rows, np.arange(len(masks)))
        highest_rank = np.maximum.reduceat(ranks, first_move_of_game)
        best_moves = np.flatnonzero(ranks == highest_rank[rows])

        ties = np.bincount(rows[best_moves])  # by game
        first_tie = ties.cumsum() - ties
        drawn_tie = (draws * ties).astype(np.int64)
        chosen: Ints = actions[best_moves[first_tie + drawn_tie]]
        return chosen
