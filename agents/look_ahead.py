"""Search with a network: try its likelier moves in determinizations, play on a little with it, and ask its value."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from agents.determinizing import determinize, fits_of
from agents.insight import policy_output
from agents.network.arithmetic import Floats, sample
from agents.network.fused import head
from agents.network.in_engine import InEngine, NetworkData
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

Doubles: TypeAlias = NDArray[np.float64]

BUDGET = 1000
"""Forward passes of the network for each move. The determinization that exceeds it is the last."""

_ONLY_AGENT = 0  # the network's index in its `InEngine`


class Tuning(NamedTuple):
    """The search's constants. Their values, in this order, are part of its fingerprint."""

    depth: int = 6  # decisions, after which a rollout ends at the seat's next one, where its value was learned
    least_prob: float = 0.001  # of a move that is worth a try
    most_candidates: int = 5
    worlds_at_once: int = 8  # determinizations between one pruning of the candidates and the next
    # The prior on a move's gain: its mean for each unit of the move's logit, and its standard deviation.
    prior_slope: float = 0.004
    prior_spread: float = 0.06
    clear_gain: float = 0.002  # that a move needs to replace the network's own


class LookAhead:
    """A bot that improves on a network's sampled move by short rollouts.

    It is given a resampled game like any other bot, so it cannot see the true state. It keeps nothing between moves,
    so one object serves all seats.

    Args:
        rules: The game.
        network: A self-play network with a role head.
        budget: Forward passes of the network for each move.

    Attributes:
        spent: The forward passes that the last move took.
    """

    tuning = Tuning()

    def __init__(self, rules: Ruleset, network: ArrayAgent, budget: int = BUDGET) -> None:
        self.budget = budget
        self.spent = 0
        self._rules = rules.public
        self._network = network
        self._in_engine = InEngine(self._rules, {_ONLY_AGENT: network})
        self._network_data = self._in_engine.data()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process builds it again, because its kernel cannot be pickled."""
        return type(self), (self._rules, self._network, self.budget)

    def act(self, turn: Turn) -> int:
        """Return the network's sampled move, unless the search finds a clearly better one."""
        output = policy_output(self._network, self._rules, turn.world.states, np.zeros(1, np.int64))
        assert output is not None
        assert output.roles is not None
        probs = output.probs[0]
        fits = fits_of(output.roles[0])
        sampled = int(sample(output.probs, turn.rng.random(1))[0])

        actions = self._candidates(probs, sampled)
        prior = self.tuning.prior_slope * np.log(probs[actions] / probs[sampled])
        values = np.empty((0, len(actions)))  # by determinization and action
        gains = np.zeros(len(actions))
        self.spent = 0
        while len(actions) > 1 and self.spent < self.budget:
            values = np.concatenate([values, self._roll_out(turn, fits, actions)])
            gains, errors = self._posterior(values, prior)
            best = gains.argmax()
            may_be_best = gains + errors >= gains[best] - errors[best]
            if may_be_best.sum() == 1:
                break
            may_be_best[0] = True  # the gains are measured against the sampled move, so it stays
            actions = actions[may_be_best]
            values = values[:, may_be_best]
            prior = prior[may_be_best]
            gains = gains[may_be_best]
        if gains.max() > self.tuning.clear_gain:
            return int(actions[gains.argmax()])
        return sampled

    def _candidates(self, probs: Floats, sampled: int) -> Ints:
        """The sampled move, and then the likeliest others."""
        likeliest = np.argsort(-probs, kind="stable")[: self.tuning.most_candidates].tolist()
        others = [action for action in likeliest if action != sampled and probs[action] >= self.tuning.least_prob]
        return np.array([sampled, *others])

    def _posterior(self, values: Doubles, prior: Doubles) -> tuple[Doubles, Doubles]:
        """Each move's gain on the first, shrunk towards the prior by how noisy it is, and its standard error."""
        gains = values - values[:, :1]
        prior_variance = self.tuning.prior_spread**2
        variance_of_mean = (gains.var(0) + prior_variance) / len(gains)
        weight_of_data = prior_variance / (prior_variance + variance_of_mean)
        errors = np.sqrt(weight_of_data * variance_of_mean)
        errors[0] = 0
        return prior + weight_of_data * (gains.mean(0) - prior), errors

    def _roll_out(self, turn: Turn, fits: Doubles, actions: Ints) -> Doubles:
        """The seat's expected return, by determinization and action. In each, all actions meet the same luck."""
        worlds = determinize(self._rules, turn, fits, self.tuning.worlds_at_once)
        rollouts = _Rollouts(
            worlds=worlds,
            seeds=turn.rng.integers(MAX_SEED, size=len(worlds)),
            actions=actions,
            depth=self.tuning.depth,
            budget=self.budget - self.spent,
            states=np.zeros(1, worlds.dtype),
            streams=Rng.array(MAX_SEATS),
        )
        values = np.empty((len(worlds), len(actions)))
        roll_out = _rollout_kernel(self._rules.engine.apply, self._in_engine.think)
        worlds_done, spent = roll_out(rollouts, self._network_data, values)
        self.spent += spent
        return values[:worlds_done]


class _Rollouts(NamedTuple):
    """A rollout for each action in each determinization."""

    worlds: Structs
    seeds: Ints  # of the seats' random streams, for each determinization
    actions: Ints
    depth: int
    budget: int
    # Working memory: the game of the rollout in progress, and its seats' streams.
    states: Structs
    streams: Structs


@cache
def _rollout_kernel(apply: Callable[[Any, int], None], think: Callable[..., int]) -> Callable[..., tuple[int, int]]:
    """Build the kernel that plays `_Rollouts`, around one game's kernels."""

    @kernel
    def play_on(rollouts: _Rollouts, seat: int, network: NetworkData) -> int:
        """Play until the game ends, or the seat decides again at the full depth. Return the number of passes."""
        state = rollouts.states[0]
        passes = 0
        while state.mover != NO_SEAT:
            action = state.legal[0]
            if state.legal_count > 1:
                action = think(rollouts.states, 0, _ONLY_AGENT, rollouts.streams[state.mover], network)
                passes += 1
                if state.mover == seat and passes >= rollouts.depth:
                    break
            apply(state, action)
        return passes

    @kernel
    def roll_out(rollouts: _Rollouts, network: NetworkData, values: Doubles) -> tuple[int, int]:
        """Fill `values` until the budget is spent. Return the numbers of determinizations done and of passes."""
        worlds = rollouts.worlds
        seat = worlds[0].mover
        state = rollouts.states[0]
        work = network.works[0]
        spent = 0
        for world in range(len(worlds)):
            for index in range(len(rollouts.actions)):
                rollouts.states[0] = worlds[world]
                for each_seat in range(state.seats):
                    seed_stream(rollouts.streams[each_seat], rollouts.seeds[world], each_seat)
                apply(state, rollouts.actions[index])
                spent += play_on(rollouts, seat, network)
                if state.mover == NO_SEAT:
                    values[world, index] = state.returns[seat]
                    spent += 1  # so that rollouts which end at once use up the budget too
                else:  # the last pass was for this seat, and its features are still in `work`
                    values[world, index] = head(network.weights, work.net.value_head, 0, work, TABLE_2)
            if spent >= rollouts.budget:
                return world + 1, spent
        return len(worlds), spent

    return roll_out
