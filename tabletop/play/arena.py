"""Agents playing games. Compiled agents and our networks move inside the engine, and Python steps in for others."""

from collections.abc import Callable, Sequence
from enum import auto
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabletop.core.engine import Ints, random_action
from tabletop.core.events import ARCHIVE_AFTER
from tabletop.core.moves import Move
from tabletop.core.rng import Rng, seed_stream, uniform
from tabletop.core.state import NO_SEAT
from tabletop.jit.kernels import Code, kernel
from tabletop.jit.structs import Structs, copy_of, mirror
from tabletop.play.asking import Asker
from tabletop.play.bans import Bans
from tabletop.play.lineup import Agent, ArrayAgent, Ban, BatchAgent, CompiledAgent, Lineup, PythonAgent
from tabletop.play.turn import one_way_seed
from tabletop.sim.archive import Archive
from tabletop.sim.encoders import EncoderChoice
from tabletop.sim.game import Game

NO_ACTION = -1
_FIRST_SEAT_STREAM = 16
_NEVER = 2**62
_FIRST_ROOM = 256  # for a game's moves; it doubles when it is full


class Control(Code):
    RANDOM = auto()
    HEURISTIC = auto()
    NETWORK = auto()
    OUTSIDE = auto()


@kernel
def _seed_seats(streams: Structs, rows: Ints, seeds: Ints) -> None:
    """Each seat has a stream apart from the deal's, so that changing one agent changes nobody else's luck."""
    for index in range(len(rows)):
        for seat in range(streams.shape[1]):
            seed_stream(streams[rows[index], seat], seeds[index], _FIRST_SEAT_STREAM + seat)


@kernel
def _copy_states(states: Structs, sources: Ints, copies: Structs) -> None:
    for index in range(len(sources)):
        copies[index] = states[sources[index]]


@kernel
def _no_network(states: Structs, row: int, agent: int, rng: Rng, data: Any) -> int:
    return NO_ACTION


@cache
def _runner(
    apply: Callable[[Any, int], None], choose: Callable[[Any, Any, Any, Rng], int], think: Callable[..., int]
) -> Callable[..., None]:
    @kernel
    def run(rows: Ints, tables: Any) -> None:
        """Make each game's waiting action, and play on until an outside agent has a real choice or `made` is full."""
        states, actions, seating, controls, weights, streams, pause_at, decisions, made = tables[:9]
        has_bans, is_narrowed, scratches, networks = tables[9:]
        room = made.shape[1]
        for index in range(len(rows)):
            row = rows[index]
            state, action = states[row], actions[row]
            actions[row] = NO_ACTION
            while state.mover != NO_SEAT:
                if action == NO_ACTION:
                    agent, rng = seating[row, state.mover], streams[row, state.mover]
                    if state.log.count >= pause_at[row]:
                        break
                    if state.legal_count == 1:
                        action = state.legal[0]
                    elif has_bans[agent] and not is_narrowed[row]:
                        break
                    elif controls[agent] == Control.HEURISTIC:
                        action = choose(state, weights[agent], scratches[0], rng)
                    elif controls[agent] == Control.RANDOM:
                        action = random_action(state, rng)
                    elif controls[agent] == Control.NETWORK:
                        action = think(states, row, agent, rng, networks)
                    else:
                        break
                if room:
                    made[row, decisions[row], 0], made[row, decisions[row], 1] = state.mover, action
                apply(state, action)
                action, is_narrowed[row] = NO_ACTION, False
                decisions[row] += 1
                if decisions[row] == room:
                    break

    return run


def _control(agent: Agent) -> Control:
    if isinstance(agent, CompiledAgent):
        return Control.RANDOM if agent.weights is None else Control.HEURISTIC
    return Control.NETWORK if isinstance(agent, ArrayAgent) and agent.fuse else Control.OUTSIDE


class Arena:
    """Tables at which a lineup plays. A seat given to `learner` stops its game until `actions` holds its choice.

    Forced moves are made here, so that no agent is asked about them. With `keeps_moves`, `moves` gives them all.
    """

    def __init__(self, lineup: Lineup, size: int, keeps_moves: bool = False, learners_bans: Sequence[Ban] = ()) -> None:
        self.lineup = lineup
        self.rules = rules = lineup.rules
        self.learner = len(lineup.agents)
        self.states = np.zeros(size, rules.state_type.DTYPE)
        self.seeds = np.zeros(size, np.int64)
        self.seating = np.zeros((size, rules.players), np.int64)
        self.actions = np.full(size, NO_ACTION, np.int64)
        self.decisions = np.zeros(size, np.int64)  # in each game so far, forced ones included
        self.bot_calls = np.zeros((size, rules.players), np.int64)
        self.fallbacks = np.zeros((size, rules.players), np.int64)  # the calls that a bot answered with a `Fallback`
        self._made = np.zeros((size, _FIRST_ROOM if keeps_moves else 0, 2), np.int16)  # each move's seat and action
        self.streams = np.zeros((size, rules.players), Rng.DTYPE)
        self._controls = np.array([*map(_control, lineup.agents), Control.OUTSIDE], np.int64)
        self._weights = lineup.heuristics.weights_type.array(len(lineup.agents))
        for index, agent in enumerate(lineup.agents):
            if isinstance(agent, CompiledAgent) and agent.weights is not None:
                self._weights[index] = agent.weights[0]
        # Python bots may read every event so far, so their games pause to archive the ring before it overflows.
        self._is_bot = np.array([*(isinstance(agent, PythonAgent) for agent in lineup.agents), False])
        self._has_bots = bool(self._is_bot.any())
        self._pause_at = np.full(size, _NEVER, np.int64)
        self._earlier: dict[int, Archive] = {}
        self._generators: dict[int, dict[int, np.random.Generator]] = {}
        self._askers = {
            index: Asker(agent, lineup, size)
            for index, agent in enumerate(lineup.agents)
            if _control(agent) == Control.OUTSIDE
        }
        bound = [*((agent.bans, agent.name) for agent in lineup.agents), (learners_bans, "the learner")]
        self._bans = {index: Bans(bans, name, rules, size) for index, (bans, name) in enumerate(bound) if bans}
        self.has_bans = np.array([bool(bans) for bans, _ in bound])
        self.is_narrowed = np.zeros(size, np.bool_)  # the mover's bans have been applied to this decision
        self.bans_lifted = np.zeros((size, rules.players), np.int64)
        self.last_asked: Ints = np.zeros(0, np.int64)  # the tables, so that a bot's fault can be placed
        self.fuse_networks()

    def fuse_networks(self) -> None:
        """Call this again after a network's weights have changed."""
        agents = enumerate(self.lineup.agents)
        fused = {index: agent for index, agent in agents if isinstance(agent, ArrayAgent) and agent.fuse}
        self._networks = next((agent.fuse(self.rules, fused) for agent in fused.values() if agent.fuse), None)
        self._own_memory = self.working_memory()

    @property
    def asks_python(self) -> bool:
        """Whether any agent plays outside the engine, or has a ban."""
        return bool(self._askers or self._bans)

    @property
    def runner(self) -> Callable[..., None]:
        """The kernel `run(rows, tables)`."""
        think = self._networks.think if self._networks else _no_network
        return _runner(self.rules.engine.apply, self.lineup.heuristics.choose, think)

    def working_memory(self) -> tuple[Any, ...]:
        """Each thread that calls the runner needs its own."""
        return self.lineup.heuristics.scratch_type.array(), self._networks.data() if self._networks else ()

    def tables(self, memory: tuple[Any, ...]) -> tuple[Any, ...]:
        """All that the runner works on."""
        seats = self.seating, self._controls, self._weights, self.streams
        return (
            self.states,
            self.actions,
            *seats,
            self._pause_at,
            self.decisions,
            self._made,
            self.has_bans,
            self.is_narrowed,
            *memory,
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_networks", "_own_memory")}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        self.fuse_networks()

    def deal(self, rows: Ints, seeds: Ints, positions: Structs | None = None) -> None:
        """`positions` has a state for each row to go on from."""
        if positions is None:
            self.rules.engine.start_many(self.states, rows, self.rules.blank, seeds)
        else:
            self.rules.engine.start_each(self.states, rows, positions, seeds)
        self._seat(rows, seeds)

    def take_up(self, states: Structs, sources: Ints, seeds: Ints) -> None:
        """Start the first tables from copies of `states[sources]`. The seeds are for the agents' own streams."""
        _copy_states(states, sources, self.states)
        self._seat(np.arange(len(sources)), seeds)

    def _seat(self, rows: Ints, seeds: Ints) -> None:
        _seed_seats(self.streams, rows, seeds)
        self.seeds[rows] = seeds
        self.seating[rows] = self.lineup.seating(self.states)[rows]
        self.actions[rows] = NO_ACTION
        self.decisions[rows] = 0
        for asker in self._askers.values():
            asker.forget(rows)
        for bans in self._bans.values():
            bans.forget(rows, seeds)
            self.is_narrowed[rows], self.bans_lifted[rows] = False, 0
        if self._has_bots:
            self._pause_at[rows] = ARCHIVE_AFTER
            self.bot_calls[rows] = self.fallbacks[rows] = 0
            for row in rows.tolist():
                self._earlier[row], self._generators[row] = Archive(), {}

    def play(self, rows: Ints) -> None:
        """Play these games until each is over or waits for the learner."""
        while len(rows):
            rows = self.advance(rows)

    def advance(self, rows: Ints) -> Ints:
        """One round of `play`, in which each batched agent is asked once. Give the games that have further to go.

        Python bots play a game on as far as they can, so without a batched agent they see whole games in order.
        """
        self._run(rows)
        if self._bans:
            self._narrow(rows)
        if self._has_bots:
            is_paused = self.states["log"]["count"][rows] >= self._pause_at[rows]
            for row in rows[is_paused | self._is_bot[self.seating[rows, self.states["mover"][rows]]]].tolist():
                self._play_with_bots(row)
        movers = self.states["mover"][rows].astype(np.int64)
        agents = self.seating[rows, movers]
        asked = (movers != NO_SEAT) & (agents != self.learner)
        is_forced = self.states["legal_count"][rows] == 1 if self._bans else False  # a ban has left one move
        waiting: Ints = rows[asked | is_forced]
        if self._bans:
            asked &= np.logical_not(is_forced)
        rows, movers, agents = rows[asked], movers[asked], agents[asked]
        for index, asker in self._askers.items():
            if (theirs := agents == index).any():
                self._ask_batch(asker, rows[theirs], movers[theirs])
        return waiting

    def game(self, row: int, encoder: EncoderChoice = "flat") -> Game:
        """A copy of a game with all its events, in an arena that has a Python bot."""
        return Game(self.rules, copy_of(self.states[row : row + 1]), encoder, self._earlier[row])

    def play_opening(self, rows: Ints, events: int) -> None:
        """Let compiled agents play these games until they have had so many events, and no further."""
        self._pause_at[rows] = events
        self._run(rows)

    def actions_made(self, row: int) -> NDArray[np.int16]:
        """The seat and the action of each decision of a game so far."""
        return self._made[row, : self.decisions[row]]

    def all_actions(self) -> NDArray[np.int16]:
        """By table and decision. A row's end is stale beyond that game's `decisions`."""
        return self._made[:, :, 1].copy()

    def moves(self, row: int) -> list[tuple[int, Move]]:
        """Each move of a game so far, with its seat."""
        return [(seat, self.rules.move(action, seat)) for seat, action in self.actions_made(row).tolist()]

    def _run(self, rows: Ints) -> None:
        self._run_compiled(rows)
        while self._made.size and (self.decisions[rows] == self._made.shape[1]).any():
            self._made = np.concatenate([self._made, np.zeros_like(self._made)], axis=1)
            self._run_compiled(rows)

    def _run_compiled(self, rows: Ints) -> None:
        self.runner(rows, self.tables(self._own_memory))

    def _narrow(self, rows: Ints) -> None:
        rows = rows[(self.states["legal_count"][rows] > 1) & ~self.is_narrowed[rows]]
        agents = self.seating[rows, self.states["mover"][rows]]
        for index, bans in self._bans.items():
            if len(theirs := rows[agents == index]):
                self.last_asked, self.is_narrowed[theirs] = theirs, True
                lifted = bans.narrow(self.states, theirs, self.seeds)
                self.bans_lifted[lifted, self.states["mover"][lifted]] += 1

    def _play_with_bots(self, row: int) -> None:
        """Play one game until it is over, or waits for the learner or a batched agent."""
        rows, state = np.array([row], np.int64), mirror(self.states, row)
        self.last_asked = rows
        while (seat := state.mover) != NO_SEAT:
            if state.log.count >= self._pause_at[row]:
                self._earlier[row] = self._earlier[row].up_to_date(state.log)
                self._pause_at[row] = self._earlier[row].count + ARCHIVE_AFTER
            elif self.has_bans[agent := self.seating[row, seat]] and not self.is_narrowed[row]:
                self._narrow(rows)
            elif self._is_bot[agent] and state.legal_count == 1:
                self.actions[row] = state.legal[0]
            elif self._is_bot[agent]:
                self._ask_bot(self._askers[agent], row, seat)
            else:
                return
            self._run(rows)
        for asker in self._askers.values():  # a bot may hold much memory
            asker.forget(rows)

    def _ask_batch(self, asker: Asker, rows: Ints, seats: Ints) -> None:
        if isinstance(asker.agent, BatchAgent) and (new := asker.is_new[rows, seats]).any():
            firsts = zip(self.seeds[rows[new]].tolist(), seats[new].tolist(), strict=True)
            self.streams["counter"][rows[new], seats[new]] = [one_way_seed(*first) for first in firsts]
        self.last_asked = rows
        self.actions[rows] = asker.ask(self.states, rows, seats, self.streams, self.seeds)

    def _ask_bot(self, asker: Asker, row: int, seat: int) -> None:
        agent, deal, generators = asker.agent, int(self.seeds[row]), self._generators[row]
        assert isinstance(agent, PythonAgent)
        if seat not in generators:
            is_released = agent.is_built_in or self.lineup.released_streams
            seed = int(uniform(self.streams[row, seat]) * 2**53) if is_released else one_way_seed(deal, seat)
            generators[seat] = np.random.default_rng(seed)
        self.actions[row], fell_back = asker.ask_bot(self.game(row, agent.encoder), row, generators[seat], deal)
        self.bot_calls[row, seat] += 1
        self.fallbacks[row, seat] += fell_back
