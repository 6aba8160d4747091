"""Rollouts: a batch of whole games under the present network, with each decision's advantage and value target.

No game is left unfinished, so a run's whole state is its weights, its optimiser and the number of the batch.
"""

import time
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.games import heuristics_of
from agents.names import make_agent
from agents.network.arithmetic import Floats, masked_softmax, sample
from agents.network.layers import NUMPY, Weights, forward
from agents.network.players import SeatsPlayer
from agents.network.wiring import Wiring
from experiments.selfplay.critic import PrivilegedCritic, privileged_value
from experiments.selfplay.settings import PAST, SELF, Settings
from experiments.training.runs import TRAINING_DEALS
from tabletop.core.engine import Ints, deal_seeds
from tabletop.core.rng import Rng
from tabletop.core.state import NO_SEAT
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs
from tabletop.play.arena import Arena
from tabletop.play.lineup import Agent, ArrayAgent, Lineup
from tabletop.sim.encoders import make_encoder
from tabletop.sim.rewards import Shaping


def _blas_linear(inputs: Floats, weight: Floats, bias: Floats) -> Floats:
    outputs: Floats = inputs.reshape(-1, len(weight)) @ weight
    outputs += bias
    return outputs.reshape(*inputs.shape[:-1], -1)


_BLAS = NUMPY._replace(linear=_blas_linear)  # faster, and in training a row may be rounded by its batch


class Rollout(NamedTuple):
    """NumPy's arrays or torch's, with a row for each of the learner's decisions."""

    inputs: Any  # the network's own
    secrets: Any  # [decision, place, feature]
    hidden_roles: Any  # [decision, place, role]: the true role, where the mover did not know it
    logit_index: Any  # of the action that was taken, or in imitation of the teacher's
    old_prob: Any  # that the network gave to its action
    advantage: Any  # normalised over the rollout
    value_target: Any  # the lambda-return
    owner: Any = None  # the game and the seat, as one number. Each one's decisions are in order.


class Evaluation(NamedTuple):
    """What the network makes of some decisions, and what its update will need of them."""

    probs: Floats  # by logit
    value: Floats
    inputs: Any
    secrets: Floats
    hidden_roles: Floats


class _Step(NamedTuple):
    """One decision in each of some games."""

    owner: Ints  # the game and the seat, as one number
    value: Floats
    tallies: Structs
    hidden_roles: Floats
    logit_index: Ints
    old_prob: Floats
    inputs: Any
    secrets: Floats


class RolloutCollector:
    """The games of one table size."""

    def __init__(self, settings: Settings, players: int) -> None:
        self.settings, self.rules = settings, settings.rules(players)
        self.forward_seconds = 0.0  # in the learner's own network, during the last batch
        # What a policy to start from has learned, imitation leaves alone.
        self.known_actions = np.zeros(len(self.rules.actions), np.bool_)
        self._shaping = Shaping(self.rules, settings.reward)
        self._heuristics = heuristics_of(self.rules)
        past = self._set_up_network()
        opponents = [past if name in (SELF, PAST) else make_agent(name, self.rules) for name in settings.opponents]
        self._arena = Arena(Lineup(self.rules, self._heuristics, opponents, {}, {}), settings.games_at_once)

    def _set_up_network(self) -> Agent:
        """Give the agent that plays as an earlier snapshot."""
        self.wiring, self.critic = Wiring(self.rules, self.settings.encoder_name), PrivilegedCritic(self.rules)
        self._action_of, self._logit_index_of = self.wiring.action_of, self.wiring.logit_index_of
        self._oracle = make_encoder(self.rules, "oracle")  # the flat pieces come first, and the wiring reads no others
        self._past = SeatsPlayer({}, self.wiring)
        return ArrayAgent(PAST, self.settings.encoder_name, self._past)

    def _take_weights(self, weights: Weights, past: Weights) -> None:
        self._weights, self._past.weights = weights, past

    def _evaluate(self, rows: Ints, seats: Ints) -> Evaluation:
        observations, masks = self._oracle.many(self._arena.states, rows, seats)
        inputs, secrets = self.wiring.inputs(observations, masks), observations.take(self.critic.secrets, 1)
        started, weights = time.perf_counter(), self._weights
        outputs = forward(weights, inputs, _BLAS)
        value = privileged_value(weights, outputs, secrets, _BLAS) if self.settings.hidden_critic else outputs.value
        self.forward_seconds += time.perf_counter() - started
        hidden_roles = observations.take(self.critic.roles, 1) - observations.take(self.wiring.known_roles, 1)
        return Evaluation(masked_softmax(outputs.logits, inputs.legal), value, inputs, secrets, hidden_roles)

    def collect(
        self, batch: int, weights: Weights, past: Weights, imitating: bool, rng: np.random.Generator
    ) -> Rollout | None:
        """Play batch number `batch`. In a tiny one the learner may never have a choice."""
        arena, rows = self._arena, np.arange(self.settings.games_at_once)
        self._take_weights(weights, past)
        self.forward_seconds = 0.0
        arena.deal(rows, deal_seeds(TRAINING_DEALS + self.settings.seed, rows + batch * len(rows)))
        self._seat_agents(rng)
        steps = []
        while len(rows):
            arena.advance(rows)
            movers = arena.states["mover"][rows].astype(np.int64)
            rows, movers = rows[movers != NO_SEAT], movers[movers != NO_SEAT]
            asked = arena.seating[rows, movers] == arena.learner
            if asked.any():
                steps.append(self._decide(rows[asked], movers[asked], imitating, rng))
        return self._with_advantages(_joined(steps)) if steps else None

    def _seat_agents(self, rng: np.random.Generator) -> None:
        """The learner takes every seat of one role, as in an evaluation, and one kind of opponent the others."""
        arena, role, shares = self._arena, self.settings.role, np.array(list(self.settings.opponents.values()))
        roles, games = self.rules.roles(arena.states), len(arena.states)
        opponents = rng.choice(len(shares), games, p=shares / shares.sum())
        if isinstance(role, str):
            is_learner = roles == self.rules.role_number(role)
        elif role is None and self.rules.role_names:
            is_learner = roles == rng.choice(np.unique(roles), (games, 1))
        else:
            seats = rng.integers(self.rules.players, size=(games, 1)) if role is None else np.full((games, 1), role)
            is_learner = np.arange(self.rules.players) == seats
        is_learner |= np.array([name == SELF for name in self.settings.opponents])[opponents, None]
        arena.seating[:] = np.where(is_learner, arena.learner, opponents[:, None])

    def _decide(self, rows: Ints, seats: Ints, imitating: bool, rng: np.random.Generator) -> _Step:
        probs, value, inputs, secrets, hidden_roles = self._evaluate(rows, seats)
        sampled = sample(probs, rng.random(len(rows)))
        self._arena.actions[rows] = self._action_of[sampled]
        return _Step(
            owner=rows * self.rules.players + seats,
            value=value,
            tallies=self.rules.tallies(self._arena.states)[rows, seats] if self._shaping else np.zeros(0),
            hidden_roles=hidden_roles,
            # Imitation is DAgger: the network makes its own moves, and so learns to recover from its own mistakes.
            logit_index=self._logit_index_of[self._teacher_actions(rows, rng)] if imitating else sampled,
            old_prob=probs[np.arange(len(rows)), sampled],
            inputs=inputs,
            secrets=secrets,
        )

    def _teacher_actions(self, rows: Ints, rng: np.random.Generator) -> Ints:
        heuristics, actions = self._heuristics, np.empty_like(rows)
        tools = heuristics.weights_type.array(), heuristics.scratch_type.array(), Rng.array(counter=rng.integers(2**63))
        _teacher(heuristics.choose)(self._arena.states, rows, *tools, actions)
        own = self._arena.actions[rows]
        return np.where(self.known_actions[actions] & self.known_actions[own], own, actions)

    def _with_advantages(self, steps: _Step) -> Rollout:
        """Advantages run along each seat's own decisions. A game's end, truncation included, is final."""
        order = np.argsort(steps.owner, kind="stable")
        owners, states = steps.owner[order], self._arena.states
        is_last = np.append(owners[1:] != owners[:-1], True)
        # A game that nobody wins counts as lost, or whoever is behind would learn to stall.
        returns = np.where(states["win_shares"].any(1, keepdims=True), states["returns"], -1.0)
        rewards = np.where(is_last, returns[:, : self.rules.players].flatten()[owners], 0.0)
        if self._shaping:
            before = steps.tallies[order]
            after = np.roll(before, -1)
            after[is_last] = self.rules.tallies(states).flatten()[owners[is_last]]
            rewards += self._shaping.bonus(before, after)
        advantage, value_error = np.empty((2, len(order)), np.float32)
        advantage[order] = compute_advantages(rewards, steps.value[order], is_last, self.settings.gae_lambda)
        value_error[order] = compute_advantages(rewards, steps.value[order], is_last, self.settings.value_lambda)
        return Rollout(
            inputs=steps.inputs,
            secrets=steps.secrets,
            hidden_roles=steps.hidden_roles,
            logit_index=steps.logit_index,
            old_prob=steps.old_prob,
            advantage=(advantage - advantage.mean()) / (advantage.std() + np.float32(1e-8)),
            value_target=steps.value + value_error,
            owner=steps.owner,
        )


def _joined(parts: list[Any]) -> Any:
    """Join arrays, or named tuples of them."""
    if isinstance(parts[0], tuple):
        return type(parts[0])(*(_joined(list(field)) for field in zip(*parts, strict=True)))
    return np.concatenate(parts)


def compute_advantages(
    rewards: NDArray[np.float64], values: Floats, is_last: NDArray[np.bool_], gae_lambda: float
) -> Floats:
    """Generalised advantage estimates, without discounting, of episodes that lie end to end."""
    out = np.empty(len(values), np.float32)
    _fill_advantages(rewards, values, is_last, gae_lambda, out)
    return out


@kernel
def _fill_advantages(
    rewards: NDArray[np.float64], values: Floats, is_last: NDArray[np.bool_], gae_lambda: float, out: Floats
) -> None:
    for index in range(len(values) - 1, -1, -1):
        future = 0.0 if is_last[index] else values[index + 1] + gae_lambda * out[index + 1]
        out[index] = rewards[index] + future - values[index]


@cache
def _teacher(choose: Callable[[Any, Any, Any, Rng], int]) -> Callable[..., None]:
    @kernel
    def teach(states: Structs, rows: Ints, weights: Structs, scratches: Structs, rngs: Structs, actions: Ints) -> None:
        for index in range(len(rows)):
            actions[index] = choose(states[rows[index]], weights[0], scratches[0], rngs[0])

    return teach
