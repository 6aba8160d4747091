"""Playing a batch of whole games with the present network, and working out what each decision was worth.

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
from agents.network.arithmetic import Floats, chances_of, sample
from agents.network.layers import NUMPY, Weights, forward
from agents.network.players import SeatsPlayer
from agents.network.wiring import Inputs, Wiring
from experiments.runs import TRAINING_DEALS
from experiments.selfplay.critic import Secrets, informed_value
from experiments.selfplay.settings import PAST, SELF, Settings
from tabletop.arena import Arena
from tabletop.encoders import make_encoder
from tabletop.engine import Ints, deal_seeds
from tabletop.kernels import kernel
from tabletop.lineup import ArrayAgent, Lineup
from tabletop.records import Records
from tabletop.rewards import Shaping
from tabletop.rng import Rng
from tabletop.state import NO_SEAT


def _blas_linear(inputs: Floats, weight: Floats, bias: Floats) -> Floats:
    outputs: Floats = inputs.reshape(-1, len(weight)) @ weight
    outputs += bias
    return outputs.reshape(*inputs.shape[:-1], -1)


_BLAS = NUMPY._replace(linear=_blas_linear)  # faster, and in training a row may be rounded by its batch


class Experience(NamedTuple):
    """NumPy's arrays or torch's, with a row for each of the learner's decisions."""

    inputs: Inputs
    secrets: Any  # [decision, place, feature]
    hidden_roles: Any  # [decision, place, role]: the true role, where the mover did not know it
    column: Any  # the move that was made, or in imitation the heuristic's
    chance: Any  # that the network gave to its move
    advantage: Any
    target: Any  # for the value


class _Step(NamedTuple):
    """One decision in each of some games."""

    owner: Ints  # the game and the seat, as one number
    value: Floats
    tallies: Records
    hidden_roles: Floats
    column: Ints
    chance: Floats
    inputs: Inputs
    secrets: Floats


class Tables:
    """The games of one table size."""

    def __init__(self, settings: Settings, players: int) -> None:
        self.settings, self.rules = settings, settings.rules(players)
        self.wiring, self.secrets = Wiring(self.rules, settings.encoder), Secrets(self.rules)
        self.forward_seconds = 0.0  # in the learner's own network, during the last batch
        # What a policy to start from has learned, imitation leaves alone.
        self.known_actions = np.zeros(len(self.rules.actions), np.bool_)
        self._oracle = make_encoder(self.rules, "oracle")  # the flat pieces come first, and the wiring reads no others
        self._shaping = Shaping(self.rules, settings.reward)
        self._past = SeatsPlayer({}, self.wiring)
        self._heuristics = heuristics_of(self.rules)
        opponents = [
            ArrayAgent(name, settings.encoder, self._past) if name in (SELF, PAST) else make_agent(name, self.rules)
            for name in settings.opponents
        ]
        self._arena = Arena(Lineup(self.rules, self._heuristics, opponents, {}, {}), settings.games_at_once)

    def play(
        self, batch: int, weights: Weights, past: Weights, imitating: bool, rng: np.random.Generator
    ) -> Experience | None:
        """Play batch number `batch`. In a tiny one the learner may never have a choice."""
        arena, rows = self._arena, np.arange(self.settings.games_at_once)
        self._past.weights, self.forward_seconds = past, 0.0
        arena.deal(rows, deal_seeds(TRAINING_DEALS + self.settings.seed, rows + batch * len(rows)))
        self._seat_agents(rng)
        steps = []
        while len(rows):
            arena.advance(rows)
            movers = arena.states["mover"][rows].astype(np.int64)
            rows, movers = rows[movers != NO_SEAT], movers[movers != NO_SEAT]
            asked = arena.seating[rows, movers] == arena.learner
            if asked.any():
                steps.append(self._decide(rows[asked], movers[asked], weights, imitating, rng))
        return self._judge(_joined(steps)) if steps else None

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
        is_learner |= (np.array(list(self.settings.opponents))[opponents] == SELF)[:, None]
        arena.seating[:] = np.where(is_learner, arena.learner, opponents[:, None])

    def _decide(self, rows: Ints, seats: Ints, weights: Weights, imitating: bool, rng: np.random.Generator) -> _Step:
        states, wiring = self._arena.states, self.wiring
        observations, masks = self._oracle.many(states, rows, seats)
        inputs, secrets = wiring.inputs(observations, masks), observations.take(self.secrets.all, 1)
        started = time.perf_counter()
        outputs = forward(weights, inputs, _BLAS)
        value = informed_value(weights, outputs, secrets, _BLAS) if self.settings.hidden_critic else outputs.value
        self.forward_seconds += time.perf_counter() - started
        chances = chances_of(outputs.logits, inputs.legal)
        columns = sample(chances, rng.random(len(rows)))
        self._arena.actions[rows] = wiring.action_of[columns]
        return _Step(
            owner=rows * self.rules.players + seats,
            value=value,
            tallies=self.rules.tallies(states)[rows, seats] if self._shaping else np.zeros(0),
            hidden_roles=observations.take(self.secrets.roles, 1) - observations.take(wiring.known_roles, 1),
            # Even in imitation the network makes its own moves, and so learns to recover from its own mistakes.
            column=wiring.column_of[self._advice(rows, rng)] if imitating else columns,
            chance=chances[np.arange(len(rows)), columns],
            inputs=inputs,
            secrets=secrets,
        )

    def _advice(self, rows: Ints, rng: np.random.Generator) -> Ints:
        heuristics, actions = self._heuristics, np.empty_like(rows)
        tools = heuristics.weights_type.array(), heuristics.mind_type.array(), Rng.array(counter=rng.integers(2**63))
        _adviser(heuristics.choose)(self._arena.states, rows, *tools, actions)
        own = self._arena.actions[rows]
        return np.where(self.known_actions[actions] & self.known_actions[own], own, actions)

    def _judge(self, played: _Step) -> Experience:
        """Advantages run along each seat's own decisions. A game's end, truncation included, is final."""
        order = np.argsort(played.owner, kind="stable")
        owners, states = played.owner[order], self._arena.states
        is_last = np.append(owners[1:] != owners[:-1], True)
        # A game that nobody wins counts as lost, or whoever is behind would learn to stall.
        returns = np.where(states["win_shares"].any(1, keepdims=True), states["returns"], -1.0)
        rewards = np.where(is_last, returns[:, : self.rules.players].flatten()[owners], 0.0)
        if self._shaping:
            before = played.tallies[order]
            after = np.roll(before, -1)
            after[is_last] = self.rules.tallies(states).flatten()[owners[is_last]]
            rewards += self._shaping.bonus(before, after)
        advantage, surprise = np.empty((2, len(order)), np.float32)
        advantage[order] = advantages(rewards, played.value[order], is_last, self.settings.gae_lambda)
        surprise[order] = advantages(rewards, played.value[order], is_last, self.settings.value_lambda)
        return Experience(
            inputs=played.inputs,
            secrets=played.secrets,
            hidden_roles=played.hidden_roles,
            column=played.column,
            chance=played.chance,
            advantage=(advantage - advantage.mean()) / (advantage.std() + np.float32(1e-8)),
            target=played.value + surprise,
        )


def _joined(parts: list[Any]) -> Any:
    """Join arrays, or named tuples of them."""
    if isinstance(parts[0], tuple):
        return type(parts[0])(*(_joined(list(field)) for field in zip(*parts, strict=True)))
    return np.concatenate(parts)


def advantages(rewards: NDArray[np.float64], values: Floats, is_last: NDArray[np.bool_], decay: float) -> Floats:
    """Generalised advantage estimates, without discounting, of episodes that lie end to end."""
    out = np.empty(len(values), np.float32)
    _fill_advantages(rewards, values, is_last, decay, out)
    return out


@kernel
def _fill_advantages(
    rewards: NDArray[np.float64], values: Floats, is_last: NDArray[np.bool_], decay: float, out: Floats
) -> None:
    for index in range(len(values) - 1, -1, -1):
        future = 0.0 if is_last[index] else values[index + 1] + decay * out[index + 1]
        out[index] = rewards[index] + future - values[index]


@cache
def _adviser(choose: Callable[[Any, Any, Any, Rng], int]) -> Callable[..., None]:
    @kernel
    def advise(states: Records, rows: Ints, weights: Records, minds: Records, rngs: Records, actions: Ints) -> None:
        for index in range(len(rows)):
            actions[index] = choose(states[rows[index]], weights[0], minds[0], rngs[0])

    return advise
