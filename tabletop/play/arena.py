"""Agents playing games. Compiled agents and our networks move inside the engine, and Python steps in for others."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabletop.core.engine import Ints
from tabletop.core.events import ARCHIVE_AFTER
from tabletop.core.moves import Move
from tabletop.core.rng import Rng, uniform
from tabletop.core.state import NO_SEAT
from tabletop.inputs.users_code import is_users_fault
from tabletop.jit.structs import Structs, copy_of, mirror
from tabletop.play.asking import Asker
from tabletop.play.bans import Bans
from tabletop.play.concurrency import GameThreads
from tabletop.play.lineup import Agent, ArrayAgent, Ban, BatchAgent, CompiledAgent, Lineup, PythonAgent
from tabletop.play.remarks import Remark, Speech
from tabletop.play.runner import NO_ACTION as NO_ACTION
from tabletop.play.runner import Control as Control
from tabletop.play.runner import copy_states, no_network, runner_of, seed_seats
from tabletop.play.turn import Turn, one_way_seed
from tabletop.sim.archive import Archive
from tabletop.sim.encoders import EncoderChoice
from tabletop.sim.game import Game

_NEVER = 2**62
_SLOW_CALL = 0.01  # seconds
_FIRST_ROOM = 256  # for a game's moves; it doubles when it is full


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
        self._talk: dict[int, list[Speech]] = {}
        self.remarks: dict[int, list[Remark]] = {}  # by table, with `keeps_moves`
        self.keeps_prompts = self._has_called_a_model = False
        self._all_bot_calls = 0, 0.0  # their number and seconds
        self.threads: GameThreads | None = None  # on which Python bots' games wait side by side
        self.when_over: Callable[[int], None] | None = None  # is told each table at which a bot's game has ended
        self.name_games: Callable[[Ints], str] | None = None  # of some tables, for the note on a user's exception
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
        think = self._networks.think if self._networks else no_network
        return runner_of(self.rules.engine.apply, self.lineup.heuristics.choose, think)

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
        copy_states(states, sources, self.states)
        self._seat(np.arange(len(sources)), seeds)

    def _seat(self, rows: Ints, seeds: Ints) -> None:
        seed_seats(self.streams, rows, seeds)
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
                self._talk[row], self.remarks[row] = [], []

    def play(self, rows: Ints) -> None:
        """Play these games until each is over or waits for the learner."""
        while len(rows):
            rows = self.advance(rows)

    def play_some_at_a_time(self, rows: Ints) -> None:
        """`play`, so that slow bots' games end one after another. Beside a batched agent they would end together."""
        under_way, at_once = rows[:0], self.threads.count * 3 // 2 if self.threads else 1
        is_batched = not self._is_bot[list(self._askers)].all()
        while is_batched and self._may_be_slow() and (len(under_way) or len(rows)):
            room = at_once - len(under_way)
            under_way, rows = np.concatenate([under_way, rows[:room]]), rows[room:]
            others = under_way
            while len(others):  # so that all of them wait on their bots at once
                others = self.advance(others, asks_bots=False)
            under_way = self.advance(under_way)
        self.play(np.concatenate([under_way, rows]))

    def _may_be_slow(self) -> bool:
        calls, seconds = self._all_bot_calls
        return self._has_called_a_model or seconds >= _SLOW_CALL * calls

    def advance(self, rows: Ints, asks_bots: bool = True) -> Ints:
        """One round of `play`, in which each batched agent is asked once. Give the games that have further to go.

        Python bots play a game on as far as they can, so without a batched agent they see whole games in order.
        """
        self._run(rows)
        if self._bans:
            self._narrow(rows)
        if self._has_bots:
            is_paused = self.states["log"]["count"][rows] >= self._pause_at[rows]
            movers = self.states["mover"][rows]
            is_due = is_paused | (movers == NO_SEAT) | self._is_bot[self.seating[rows, movers]]
            rows, due = (rows, rows[is_due].tolist()) if asks_bots else (rows[~is_due], [])
            if self.threads:
                self.threads.play_each(self._play_noted, due)
            for row in () if self.threads else due:
                self._play_noted(row)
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

    def repeat(self, row: int, actions: Sequence[int]) -> None:
        """Make a whole game's actions again at a table that has just been dealt, and ask nobody."""
        while len(actions) >= self._made.shape[1]:
            self._made = np.concatenate([self._made, np.zeros_like(self._made)], axis=1)
        states, mover = self.states[row : row + 1], self.states["mover"][row]
        for step, action in enumerate(actions):
            self._made[row, step] = mover, action
            mover, _ = self.rules.engine.step(states, action)
        self.decisions[row] = len(actions)
        if mover != NO_SEAT:
            raise ValueError("A saved game went otherwise this time, so the rules have changed since.")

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
                self.is_narrowed[theirs] = True
                with self._noting(theirs):
                    lifted = bans.narrow(self.states, theirs, self.seeds)
                self.bans_lifted[lifted, self.states["mover"][lifted]] += 1

    @contextmanager
    def _noting(self, rows: Ints) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self.name_games and is_users_fault(error) and not error.__notes__[-1].startswith("That was"):
                error.add_note(f"That was in {self.name_games(rows)}.")
            raise

    def _play_noted(self, row: int) -> None:
        with self._noting(np.array([row])):
            self._play_with_bots(row)

    def _play_with_bots(self, row: int) -> None:
        """Play one game until it is over, or waits for the learner or a batched agent."""
        rows, state = np.array([row], np.int64), mirror(self.states, row)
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
        if self.when_over:
            self.when_over(row)

    def _ask_batch(self, asker: Asker, rows: Ints, seats: Ints) -> None:
        if isinstance(asker.agent, BatchAgent) and (new := asker.is_new[rows, seats]).any():
            firsts = zip(self.seeds[rows[new]].tolist(), seats[new].tolist(), strict=True)
            self.streams["counter"][rows[new], seats[new]] = [one_way_seed(*first) for first in firsts]
        with self._noting(rows):
            self.actions[rows] = asker.ask(self.states, rows, seats, self.streams, self.seeds)

    def _ask_bot(self, asker: Asker, row: int, seat: int) -> None:
        agent, deal, generators = asker.agent, int(self.seeds[row]), self._generators[row]
        assert isinstance(agent, PythonAgent)
        if seat not in generators:
            is_released = agent.is_built_in or self.lineup.released_streams
            seed = int(uniform(self.streams[row, seat]) * 2**53) if is_released else one_way_seed(deal, seat)
            generators[seat] = np.random.default_rng(seed)
        game, meanwhile = self.game(row, agent.encoder), self.threads.unlocked if self.threads else nullcontext
        turn = Turn(game, generators[seat], self._talk[row])
        started = time.perf_counter()
        self.actions[row], fell_back = asker.ask_bot(game, turn, row, deal, meanwhile)
        self._all_bot_calls = self._all_bot_calls[0] + 1, self._all_bot_calls[1] + time.perf_counter() - started
        self._has_called_a_model |= bool(turn.calls)
        self.bot_calls[row, seat] += 1
        self.fallbacks[row, seat] += fell_back
        if turn.words:
            self._talk[row].append(Speech(game.event_count, seat, turn.words))
        if self._made.size and (turn.words or turn.calls):
            calls = turn.calls if self.keeps_prompts else [call._replace(prompt="") for call in turn.calls]
            self.remarks[row].append(Remark(int(self.decisions[row]), seat, turn.words, calls, fell_back))
