"""Search with a network: try its likelier moves in determinizations, play on a little with it, and ask its value."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.determinizing import determinize, fits_of
from agents.insight import policy_output
from agents.network.arithmetic import sample
from agents.network.fused import head
from agents.network.in_engine import InEngine
from agents.network.packing import TABLE_2
from tabletop.core.engine import Ints
from tabletop.core.rng import Rng, seed_stream
from tabletop.core.ruleset import Ruleset
from tabletop.core.state import MAX_SEATS, NO_SEAT
from tabletop.inputs.checks import MAX_SEED
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs
from tabletop.play.lineup import ArrayAgent
from tabletop.play.turn import Turn

BUDGET = 1000
"""Passes of the network for each move. The determinization that passes it is the last."""


class Tuning(NamedTuple):
    depth: int = 6  # decisions, after which a line ends at the seat's next one, where its value was learned
    least_prob: float = 0.001  # of a move that is worth a try
    most_candidates: int = 5
    worlds_at_once: int = 8
    # Before any look, a move is taken to be worth this much return for each unit of its logit, plus or minus this.
    prior_slope: float = 0.004
    prior_spread: float = 0.06
    clear_gain: float = 0.002


class LookAhead:
    """A bot. It is given a resampled game like any other, so it cannot see the true state.

    It keeps nothing between moves, so one object serves all seats.
    """

    tuning = Tuning()

    def __init__(self, rules: Ruleset, network: ArrayAgent, budget: int = BUDGET) -> None:
        self.budget, self._rules, self._network = budget, rules.public, network
        self._in_engine = InEngine(self._rules, {0: network})
        self._data = self._in_engine.data()
        self.spent = 0  # on the last move

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._rules, self._network, self.budget)

    def act(self, turn: Turn) -> int:
        found = policy_output(self._network, self._rules, turn.world.states, np.zeros(1, np.int64))
        assert found is not None
        assert found.roles is not None
        probs, usual, self.spent = found.probs[0], int(sample(found.probs, turn.rng.random(1))[0]), 0
        likeliest = np.argsort(-probs, kind="stable")[: self.tuning.most_candidates].tolist()
        actions = np.array(
            [usual, *(each for each in likeliest if each != usual and probs[each] >= self.tuning.least_prob)]
        )
        prior = self.tuning.prior_slope * np.log(probs[actions] / probs[usual])
        fits, values, gains = fits_of(found.roles[0]), np.empty((0, len(actions))), np.zeros(len(actions))
        while len(actions) > 1 and self.spent < self.budget:
            values = np.concatenate([values, self._values(turn, fits, actions)])
            gains, doubts = self._posterior(values, prior)
            best = gains.argmax()
            is_open = gains + doubts >= gains[best] - doubts[best]
            if is_open.sum() == 1:
                break
            is_open[0] = True
            actions, values, prior, gains = actions[is_open], values[:, is_open], prior[is_open], gains[is_open]
        return int(actions[gains.argmax()]) if gains.max() > self.tuning.clear_gain else usual

    def _posterior(self, values: NDArray[np.float64], prior: NDArray[np.float64]) -> tuple[Any, Any]:
        """Each move's gain on the first, shrunk towards the prior by how noisy it is, and how far off it may be."""
        gains = values - values[:, :1]
        noise = (gains.var(0) + self.tuning.prior_spread**2) / len(gains)
        trust = self.tuning.prior_spread**2 / (self.tuning.prior_spread**2 + noise)
        doubts = np.sqrt(trust * noise)
        doubts[0] = 0
        return prior + trust * (gains.mean(0) - prior), doubts

    def _values(self, turn: Turn, fits: NDArray[np.float64], actions: Ints) -> NDArray[np.float64]:
        """The seat's expected return, by determinization and action. In each, all actions meet the same luck."""
        rules, think, data = self._rules, self._in_engine.think, self._data
        worlds = determinize(rules, turn, fits, self.tuning.worlds_at_once)
        values, seeds = np.empty((len(worlds), len(actions))), turn.rng.integers(MAX_SEED, size=len(worlds))
        room = np.zeros(1, worlds.dtype), Rng.array(MAX_SEATS)
        limits = self.tuning.depth, self.budget - self.spent
        done, spent = _looker(rules.engine.apply, think)(worlds, seeds, actions, limits, data, room, values)
        self.spent += spent
        return values[:done]


@cache
def _looker(apply: Callable[[Any, int], None], think: Callable[..., int]) -> Callable[..., tuple[int, int]]:
    @kernel
    def look_ahead(
        worlds: Structs,
        seeds: Ints,
        actions: Ints,
        limits: tuple[int, int],
        data: Any,
        room: Any,
        values: NDArray[np.float64],
    ) -> tuple[int, int]:
        """Gives the numbers of determinizations and of passes."""
        (states, streams), (weights, work), (depth, budget), spent = room, (data[3], data[6][0]), limits, 0
        state, seat = states[0], worlds[0].mover
        for world in range(len(worlds)):
            for index in range(len(actions)):
                states[0] = worlds[world]
                for each in range(state.seats):
                    seed_stream(streams[each], seeds[world], each)
                apply(state, actions[index])
                first = spent
                while state.mover != NO_SEAT:
                    action = state.legal[0]
                    if state.legal_count > 1:
                        action = think(states, 0, 0, streams[state.mover], data)
                        spent += 1
                        if state.mover == seat and spent - first >= depth:
                            break
                    apply(state, action)
                is_over = state.mover == NO_SEAT
                values[world, index] = (
                    state.returns[seat] if is_over else head(weights, work.net.value_head, 0, work, TABLE_2)
                )
                spent += is_over
            if spent >= budget:
                return world + 1, spent
        return len(worlds), spent

    return look_ahead
