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
from tabletop.play.arena import Arena
from tabletop.play.lineup import CompiledAgent, Lineup
from tabletop.play.turn import Turn

BUDGET = 20_000
"""Simulated decisions for each move. The batch of rollouts that passes it is the last."""

_MOST_CANDIDATES = 11  # of the heuristic's move; more are thinned at random
_ROLLOUTS_AT_ONCE = 24
# Before any rollout, a candidate is taken to win this much less often than the heuristic's move, plus or minus this.
_PRIOR_GAIN, _PRIOR_SPREAD = -0.02, 0.04


class Search:
    """A bot. It is given a resampled game like any other, so it cannot see the true state."""

    def __init__(self, rules: Ruleset, budget: int = BUDGET) -> None:
        self.budget, self._rules, self._heuristics = budget, rules.public, heuristics_of(rules)
        self._heuristic = CompiledAgent("heuristic", self._heuristics.weights_type.array())
        self._arena = Arena(Lineup(self._rules, self._heuristics, [self._heuristic], {}, {}), _ROLLOUTS_AT_ONCE)
        self.spent = 0  # simulated decisions, on the last move

    def act(self, turn: Turn) -> int:
        usual = self._usual_move(turn)
        others = [action for action in turn.legal_actions if action != usual]
        candidates = turn.rng.permutation(others)[:_MOST_CANDIDATES]
        probs, at_first = self.beliefs(turn), len(candidates)
        totals, squares, scores = np.zeros((3, at_first))
        determinizations = self.spent = 0
        while len(candidates) and self.spent < self.budget:
            wins = self._roll_out(turn, probs, np.append(candidates, usual))
            gains = wins[:, :-1] - wins[:, -1:]
            determinizations += len(gains)
            totals, squares = totals + gains.sum(0), squares + (gains**2).sum(0)
            scores = _expected_gains(totals, squares, determinizations)
            # The field narrows to one candidate as the budget is spent.
            best = np.argsort(-scores, kind="stable")[: math.ceil(at_first ** (1 - 1.2 * self.spent / self.budget))]
            candidates, totals, squares, scores = candidates[best], totals[best], squares[best], scores[best]
        return int(candidates[0]) if len(candidates) and scores[0] > 0 else usual

    def _usual_move(self, turn: Turn) -> int:
        heuristics, stream = self._heuristics, Rng.array(counter=turn.rng.integers(MAX_SEED))
        weights, scratch = heuristics.weights_type.array()[0], heuristics.scratch_type.array()[0]
        return int(heuristics.choose(mirror(turn.world.states), weights, scratch, stream[0]))

    def beliefs(self, turn: Turn) -> NDArray[np.float64]:
        """How well each role fits each seat's public behaviour, with 1 for the best fit."""
        probs = role_beliefs(self._heuristic, self._rules, turn.world.states, np.zeros(1, np.int64))
        assert probs is not None
        return fits_of(probs[0])

    def determinizations(self, turn: Turn, fits: NDArray[np.float64], count: int) -> Structs:
        """Resampled games, each as likely as the product of its roles' fits."""
        return determinize(self._rules, turn, fits, count)

    def _roll_out(self, turn: Turn, fits: NDArray[np.float64], actions: Ints) -> NDArray[np.float64]:
        """The seat's share of the win, by determinization and action. In each, all actions meet the same luck."""
        count, arena = _ROLLOUTS_AT_ONCE // len(actions), self._arena
        rows = np.arange(count * len(actions))
        seeds = turn.rng.integers(MAX_SEED, size=count)
        arena.take_up(self.determinizations(turn, fits, count), rows // len(actions), seeds.repeat(len(actions)))
        arena.actions[rows] = np.tile(actions, count)
        arena.play(rows)
        self.spent += int(arena.decisions[rows].sum())
        return np.reshape(arena.states["win_shares"][rows, turn.seat], (count, -1))


def _expected_gains(
    totals: NDArray[np.float64], squares: NDArray[np.float64], determinizations: int
) -> NDArray[np.float64]:
    """Each candidate's mean gain, shrunk towards the prior by how noisy it is."""
    variance = ((squares + 1) / (determinizations + 2) - (totals / (determinizations + 2)) ** 2) / determinizations
    return _PRIOR_GAIN + (totals / determinizations - _PRIOR_GAIN) * _PRIOR_SPREAD**2 / (_PRIOR_SPREAD**2 + variance)
