"""Rollouts: a batch of whole games under the present network, with each decision's advantage and value target.

No game is left unfinished, so a run's whole state is its weights, its optimiser and the number of the batch.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from agents.games import heuristics_of
from agents.names import make_agent
from agents.network.arithmetic import Floats
from agents.network.in_engine import InEngine
from agents.network.layers import Weights, fresh_weights, layer_shapes
from agents.network.packing import Packing
from agents.network.players import SeatsPlayer
from agents.network.wiring import Wiring
from agents.restricting import constraints_from
from experiments.selfplay.advantages import compute_advantages
from experiments.selfplay.critic import PrivilegedCritic
from experiments.selfplay.fused_rollouts import Recorder
from experiments.selfplay.settings import EXPLOITER, OWN_OPPONENTS, PAST, SELF, Settings
from experiments.training.runs import TRAINING_DEALS
from tabletop.core.engine import Ints, deal_seeds
from tabletop.core.state import NO_SEAT
from tabletop.jit.structs import Structs
from tabletop.jit.threads import on_threads
from tabletop.play.arena import Arena
from tabletop.play.lineup import Agent, ArrayAgent, Lineup
from tabletop.sim.rewards import Shaping

_GAMES_A_JOB = 32  # of a thread
_EXPLOITERS_BATCHES = 2**40  # added to their numbers, so that their deals are their own


class Rollout(NamedTuple):
    """NumPy's arrays or torch's, with a row for each of the learner's decisions."""

    observations: Any  # compact. For the built-in network they are the oracle's, whose secrets only the losses read.
    masks: Any
    states: Any  # of a recurrent network, before the decision
    owner: Any  # the game and the seat, as one number. Each one's decisions are in order.
    action: Any  # that was taken, or in imitation the teacher's
    old_prob: Any  # that the network gave to its action
    advantage: Any
    value_target: Any  # the lambda-return
    players: int


class Steps(NamedTuple):
    """The same decisions before the games' results are known."""

    observations: Any
    masks: Any
    states: Floats
    owner: Ints
    action: Ints
    old_prob: Floats
    value: Floats
    tallies: Structs


class Rival(NamedTuple):
    """The network in the seats that the settings give to "exploiter"."""

    weights: Weights
    is_target: bool = False  # the two have changed places: the exploiter learns, at a table of this one alone


class RolloutCollector:
    """The games of one table size. What it collects does not depend on its `threads`."""

    def __init__(self, settings: Settings, players: int) -> None:
        self.settings, self.rules, self.threads = settings, settings.rules(players), 1
        # What a policy to start from has learned, imitation leaves alone.
        self.known_actions = np.zeros(len(self.rules.actions), np.bool_)
        self.buffers: dict[object, list[Any]] = {}  # by job and shape; a run's collectors share these large arrays
        self._shaping = Shaping(self.rules, settings.reward)
        self._set_up_network()
        bans = constraints_from(settings.allow)  # the learner's earlier selves keep to them too
        frozen = {
            name: replace(self._frozen_agent(name), constraints=bans if name in settings.opponents else ())
            for name in {PAST, EXPLOITER} & {PAST, *settings.opponents}
        }
        opponents = [
            frozen.get(name, frozen[PAST]) if name in OWN_OPPONENTS else make_agent(name, self.rules)
            for name in settings.opponents
        ]
        self._arena = Arena(
            Lineup(self.rules, heuristics_of(self.rules), opponents, {}, {}),
            settings.games_at_once,
            learners_constraints=bans,
        )

    @property
    def needs_python(self) -> bool:
        return self._arena.needs_python

    def collect(
        self,
        batch: int,
        weights: Weights,
        past: Weights,
        imitating: bool,
        rng: np.random.Generator,
        games: slice = slice(None),
        rival: Rival | None = None,
    ) -> Rollout | None:
        """Play batch number `batch`, or some of its games. In a tiny one the learner may never have a choice."""
        arena, rows = self._arena, np.arange(self.settings.games_at_once)[games]
        rival = rival or Rival(weights)
        batch += _EXPLOITERS_BATCHES * rival.is_target
        arena.deal(rows, deal_seeds(TRAINING_DEALS + self.settings.seed, rows + batch * self.settings.games_at_once))
        self._seat_agents(rows, rng, rival.is_target)
        steps = self._play(rows, weights, {PAST: past or weights, EXPLOITER: rival.weights}, imitating)
        return self._with_advantages(steps) if steps and len(steps.owner) else None

    def _seat_agents(self, rows: Ints, rng: np.random.Generator, exploits: bool) -> None:
        """The learner takes every seat of one role, as in an evaluation, and one kind of opponent the others.

        In a mixed game it is sure of one such seat alone, and each other seat is drawn apart. The draws are made for
        the whole batch, so that they do not depend on which games are played here.
        """
        arena, settings, players = self._arena, self.settings, self.rules.players
        names, shares = list(settings.opponents), np.array(list(settings.opponents.values()))
        role, roles, games = settings.role, self.rules.roles(arena.tables.states)[rows], len(arena.tables.states)
        opponents = rng.choice(len(shares), games, p=shares / shares.sum())[rows, None]
        if isinstance(role, str):
            is_learner = roles == self.rules.role_number(role)
        elif role is None and self.rules.role_names:
            is_learner = roles == rng.choice(np.unique(roles[0]), (games, 1))[rows]
        else:
            seats = rng.integers(players, size=(games, 1)) if role is None else np.full((games, 1), role)
            is_learner = np.arange(players) == seats[rows]
        if exploits:
            opponents = np.full_like(opponents, names.index(EXPLOITER))
        elif settings.mixing:
            is_mixed = rng.random((games, 1))[rows] < settings.mixing
            apart = rng.choice(len(shares), (games, players), p=shares / shares.sum())[rows]
            opponents = np.where(is_mixed, apart, opponents)
            if role is None:
                chosen = (is_learner * (1 + rng.random((games, players))[rows])).argmax(1, keepdims=True)
                is_learner &= ~is_mixed | (np.arange(players) == chosen)
        if settings.exploiter_alone and not exploits:
            is_learner ^= np.array([name == EXPLOITER for name in names])[opponents].all(1, keepdims=True)
        is_learner |= np.array([name == SELF for name in names])[opponents]
        arena.tables.seating[rows] = np.where(is_learner, arena.tables.learner, opponents)  # `learner` marks a seat

    def _set_up_network(self) -> None:
        settings, self._recorders, self._frozen = self.settings, list[Recorder](), dict[str, Any]()
        self.wiring = Wiring(self.rules, settings.encoder_name)
        self.critic = PrivilegedCritic(self.rules, settings.encoder_name)
        shapes = layer_shapes(self.wiring, settings.seat_width, settings.width)
        self.shapes = shapes | (self.critic.layer_shapes(settings.seat_width) if settings.hidden_critic else {})
        self._packing = Packing(self.wiring, fresh_weights(self.shapes, np.random.default_rng(0)))

    def _frozen_agent(self, name: str) -> Agent:
        """A network like the learner's that only plays. Each batch sets its weights."""
        shapes = layer_shapes(self.wiring, self.settings.seat_width, self.settings.width)
        self._frozen[name] = SeatsPlayer(fresh_weights(shapes, np.random.default_rng(0)), self.wiring)
        return ArrayAgent(name, self.settings.encoder_name, self._frozen[name], InEngine)

    def _play(self, rows: Ints, weights: Weights, frozen: Mapping[str, Weights], imitating: bool) -> Steps | None:
        arena, recorders, packed = self._arena, self._recorders, self._packing.pack(weights)[0]
        for name, player in self._frozen.items():
            player.set_weights(frozen[name])
        arena.tables.load_networks()
        jobs = [rows[start : start + _GAMES_A_JOB] for start in range(0, len(rows), _GAMES_A_JOB)]
        while len(recorders) < len(jobs):
            room = self.buffers.setdefault((len(recorders), self.critic.layout.size, len(self.rules.actions)), [])
            recorders.append(Recorder(arena, self._packing, self.critic, bool(self._shaping), room))
        for recorder in recorders:
            recorder.count = 0
        known = self.known_actions if imitating else self.known_actions[:0]
        while len(rows):
            on_threads(
                lambda job: recorders[job].play(jobs[job], packed, self.settings.hidden_critic, known),
                len(jobs),
                self.threads,
            )
            rows = rows[arena.tables.states["mover"][rows] != NO_SEAT]
            arena.advance(rows)  # asks the opponents that play outside the engine
        arrays = list(zip(*(recorder.arrays() for recorder in recorders[: len(jobs)]), strict=True))
        decisions, observations, masks, tallies = (_joined(parts, self.threads) for parts in arrays)
        columns = (decisions[name].copy() for name in ("owner", "action", "old_prob", "value"))
        steps = Steps._make([observations, masks, np.zeros((len(masks), 0), np.float32), *columns, tallies])
        if self.needs_python:  # a job's games then took turns, and the order must not depend on the jobs
            order = np.argsort(steps.owner // self.rules.players, kind="stable")
            steps = Steps._make(array[order] for array in steps)
        return steps

    def _with_advantages(self, steps: Steps) -> Rollout:
        """Advantages run along each seat's own decisions. A game's end, truncation included, is final."""
        order = np.argsort(steps.owner, kind="stable")
        owners, values, states = steps.owner[order], steps.value[order], self._arena.tables.states
        is_last = np.append(owners[1:] != owners[:-1], True)
        # A game that nobody wins counts as lost, or whoever is behind would learn to stall.
        returns = np.where(states["win_shares"].any(1, keepdims=True), states["returns"], -1.0)
        rewards = np.where(is_last, returns[:, : self.rules.players].flatten()[owners], 0.0)
        if self._shaping:
            before = steps.tallies[order]
            after = np.roll(before, -1)
            after[is_last] = self.rules.tallies(states).flatten()[owners[is_last]]
            rewards += self._shaping.bonus(before, after)
        advantage, value_target = np.empty((2, len(order)), np.float32)
        advantage[order] = compute_advantages(rewards, values, is_last, self.settings.gae_lambda)
        value_target[order] = values + compute_advantages(rewards, values, is_last, self.settings.value_lambda)
        return Rollout(*steps[:6], advantage, value_target, self.rules.players)


def _joined(parts: Sequence[Any], threads: int = 1) -> Any:
    """`np.concatenate`, as bytes, which is quick for structs too."""
    ends = np.cumsum([0, *map(len, parts)])
    whole = np.empty((ends[-1], *parts[0].shape[1:]), parts[0].dtype)

    def copy(part: int) -> None:
        whole[ends[part] : ends[part + 1]].view(np.uint8)[:] = parts[part].view(np.uint8)

    on_threads(copy, len(parts), threads if whole.nbytes > 2**22 else 1)
    return whole


def joined(rollouts: Sequence[Rollout]) -> Rollout:
    """The rollouts of a batch's parts as one."""
    arrays = zip(*(rollout[:-1] for rollout in rollouts), strict=True)
    return rollouts[0] if len(rollouts) == 1 else Rollout._make([*map(np.concatenate, arrays), rollouts[0].players])
