"""Search by rollouts: try each move in determinizations of what the seat knows, and let the heuristic play them out."""

import math

import numpy as np
from numpy.typing import NDArray

from agents.determinizing import determinize, fits_of
from agents.games import heuristics_of
from agents.insight import role_beliefs
from tabletop.core.engine import Ints
from tabletop.core.rng import Rng
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.checks import MAX_SEED
from tabletop.jit.structs import Structs, mirror
from tabletop.play.lineup import CompiledAgent, Lineup
from tabletop.play.tables import Tables
from tabletop.play.turn import Turn

BUDGET = 20_000
"""Simulated decisions for each move. The batch of rollouts that passes it is the last."""

_MOST_CANDIDATES = 11  # besides the heuristic's move; more are thinned at random
_ROLLOUTS_AT_ONCE = 24
_NARROWING = 1.2  # above 1, so that the last part of the budget tests one candidate alone
# Before any rollout, a candidate is taken to win a little less often than the heuristic's move.
_PRIOR_GAIN = -0.02
_PRIOR_SPREAD = 0.04


class Search:
    """A bot. It is given a resampled game like any other, so it cannot see the true state.

    Attributes:
        spent: The simulated decisions that its last move took.
    """

    def __init__(self, rules: Ruleset, budget: int = BUDGET) -> None:
        self.budget = budget
        self.spent = 0
        self._rules = rules.public
        self._heuristics = heuristics_of(rules)
        self._heuristic = CompiledAgent("heuristic", self._heuristics.weights_type.array())
        self._tables = Tables(Lineup(self._rules, self._heuristics, [self._heuristic]), _ROLLOUTS_AT_ONCE)

    def act(self, turn: Turn) -> int:
        """The heuristic's move, unless the rollouts show that another wins more."""
        usual = self._heuristics_move(turn)
        others = [action for action in turn.legal_actions if action != usual]
        candidates = turn.rng.permutation(others)[:_MOST_CANDIDATES]
        first_count = len(candidates)
        fits = self.beliefs(turn)

        # For each candidate: its gains over the usual move, their squares, and the estimate that follows.
        totals = np.zeros(first_count)
        squares = np.zeros(first_count)
        scores = np.zeros(first_count)
        determinizations = 0
        self.spent = 0
        while len(candidates) and self.spent < self.budget:
            wins = self._roll_out(turn, fits, np.append(candidates, usual))
            gains = wins[:, :-1] - wins[:, -1:]
            determinizations += len(gains)
            totals = totals + gains.sum(0)
            squares = squares + (gains**2).sum(0)
            scores = _expected_gains(totals, squares, determinizations)

            # The field narrows to one candidate as the budget is spent.
            kept_count = math.ceil(first_count ** (1 - _NARROWING * self.spent / self.budget))
            best = np.argsort(-scores, kind="stable")[:kept_count]
            candidates = candidates[best]
            totals = totals[best]
            squares = squares[best]
            scores = scores[best]
        return int(candidates[0]) if len(candidates) and scores[0] > 0 else usual

    def beliefs(self, turn: Turn) -> NDArray[np.float64]:
        """How well each role fits each seat's public behaviour, with 1 for the best fit."""
        probs = role_beliefs(self._heuristic, self._rules, turn.world.states, np.zeros(1, np.int64))
        assert probs is not None
        return fits_of(probs[0])

    def determinizations(self, turn: Turn, fits: NDArray[np.float64], count: int) -> Structs:
        """Resampled games, each as likely as the product of its roles' fits."""
        return determinize(self._rules, turn, fits, count)

    def _heuristics_move(self, turn: Turn) -> int:
        (rng,) = Rng.array(counter=turn.rng.integers(MAX_SEED))
        (weights,) = self._heuristics.weights_type.array()
        (scratch,) = self._heuristics.scratch_type.array()
        return int(self._heuristics.choose(mirror(turn.world.states), weights, scratch, rng))

    def _roll_out(self, turn: Turn, fits: NDArray[np.float64], actions: Ints) -> NDArray[np.float64]:
        """The seat's share of the win, by determinization and action. In each, all actions meet the same luck."""
        count = _ROLLOUTS_AT_ONCE // len(actions)
        seeds = turn.rng.integers(MAX_SEED, size=count)
        worlds = self.determinizations(turn, fits, count)

        rows = np.arange(count * len(actions))
        world_of_row = rows // len(actions)
        self._tables.copy_games(worlds, world_of_row, seeds[world_of_row])
        self._tables.actions[rows] = np.tile(actions, count)
        self._tables.run(rows)
        self.spent += int(self._tables.move_counts[rows].sum())
        return np.reshape(self._tables.states["win_shares"][rows, turn.seat], (count, len(actions)))


def _expected_gains(totals: NDArray[np.float64], squares: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    """Each candidate's mean gain over `count` rollouts, shrunk towards the prior by how noisy it is."""
    # Two made-up rollouts keep the variance above zero where all the real ones agree.
    mean_square = (squares + 1) / (count + 2)
    squared_mean = (totals / (count + 2)) ** 2
    variance_of_mean = (mean_square - squared_mean) / count
    surprise = totals / count - _PRIOR_GAIN
    return _PRIOR_GAIN + surprise * _PRIOR_SPREAD**2 / (_PRIOR_SPREAD**2 + variance_of_mean)
