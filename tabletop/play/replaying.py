"""Playing finished games again from their moves. Traces, episodes and the studies all look at games in this way.

No agent is asked, so a replay works whoever played, and looking at it cannot change a game.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple, Self, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from tabletop.core.engine import Ints
from tabletop.core.events import RING, Event
from tabletop.core.moves import Move
from tabletop.core.ruleset import Ruleset
from tabletop.core.state import GameState
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Int8, Int16, Struct, Structs, copy_of, from_bytes
from tabletop.play.game_records import GameRecord
from tabletop.play.tables import Tables
from tabletop.sim.archive import Archive
from tabletop.sim.encoders import EncoderChoice
from tabletop.sim.game import Game

Actions: TypeAlias = NDArray[np.int16]
Note: TypeAlias = Callable[[Any, int, int, Any], None]
"""A kernel `note(state, row, step, notes)`, which writes something about the state before a decision into `notes`."""


@dataclass(frozen=True, eq=False)
class FinishedGames:
    """Some games under one set of rules. Every array has a row for each game, so `row` names a game.

    Attributes:
        rules: The game and its options.
        numbers: Each game's number in its match.
        seeds: The seed that dealt it.
        openings: Its state at the first decision.
        actions: By game and step, forced moves included. Whatever lies past a game's length means nothing.
        lengths: Its number of decisions.
        event_counts: Its number of events.
        games_in_series: How many games of its series come just before it. Without series it is 0.
    """

    rules: Ruleset
    numbers: Ints
    seeds: Ints
    openings: Structs
    actions: Actions
    lengths: Ints
    event_counts: Ints
    games_in_series: Ints

    @classmethod
    def from_tables(cls, tables: Tables, numbers: Ints, openings: Structs) -> Self:
        """Copy the games with these numbers out of the first of some tables, which must have kept their moves."""
        used = slice(len(numbers))
        return cls(
            rules=tables.rules,
            numbers=numbers,
            seeds=tables.seeds[used].copy(),
            openings=openings,
            actions=tables.move_log.all_actions()[used],
            lengths=tables.move_counts[used].copy(),
            event_counts=_event_counts(tables.states[used]),
            games_in_series=numbers % tables.series_length,
        )

    @classmethod
    def from_records(cls, records: Sequence[GameRecord]) -> Self:
        """Take the games of records that share their rules, as a match or `read_records` gives them."""
        rules = records[0].rules
        lengths = np.array([len(record.moves) for record in records], np.int64)
        actions = np.zeros((len(records), lengths.max()), np.int16)
        for row, record in enumerate(records):
            actions[row, : lengths[row]] = [cast(Move, move).action for _, move in record.moves]
        openings = b"".join(record.opening().states.tobytes() for record in records)
        games = cls(
            rules=rules,
            numbers=np.array([record.number for record in records], np.int64),
            seeds=np.array([record.seed for record in records], np.int64),
            openings=from_bytes(openings, rules.state_type.DTYPE),
            actions=actions,
            lengths=lengths,
            event_counts=np.zeros_like(lengths),
            games_in_series=_games_in_series(records),
        )
        # A record does not say how many events its game had.
        return replace(games, event_counts=_event_counts(Replay(games).finish()))

    def __len__(self) -> int:
        return len(self.numbers)


class Decision(Struct):
    """What every game can tell about one decision."""

    row: int
    step: int
    action: Int16
    choices: Int16  # the number of legal moves
    seat: Int8


class DecisionLog(NamedTuple):
    """Every decision of some games, in order of game and step. `note_decision` fills it."""

    decisions: Structs
    firsts: Ints  # by game: the index of its first decision
    actions: Actions  # those of the games, which it copies from

    @classmethod
    def empty(cls, games: FinishedGames) -> "DecisionLog":
        return cls(Decision.array(int(games.lengths.sum())), starts_of(games.lengths), games.actions)


class EventLog(NamedTuple):
    """Every event of some games, in order. `note_events` fills it, since a state holds only its latest events."""

    events: Structs
    steps: NDArray[np.int32]  # by event: the decision that caused it, or -1 for the deal
    firsts: Ints  # by game: the index of its first event
    counts: Ints  # by game: how many have been written

    @classmethod
    def empty(cls, games: FinishedGames) -> "EventLog":
        total = int(games.event_counts.sum())
        counts = np.zeros(len(games), np.int64)
        return cls(Event.array(total), np.empty(total, np.int32), starts_of(games.event_counts), counts)


@kernel
def note_nothing(state: GameState, row: int, step: int, notes: Any) -> None:
    """The `Note` of a replay that writes nothing down."""


@kernel
def note_decision(state: GameState, row: int, step: int, log: DecisionLog) -> None:
    """The `Note` that fills a `DecisionLog`."""
    decision = log.decisions[log.firsts[row] + step]
    decision.row = row
    decision.step = step
    decision.action = log.actions[row, step]
    decision.choices = state.legal_count
    decision.seat = state.mover


@kernel
def note_events(state: GameState, row: int, step: int, log: EventLog) -> None:
    """The `Note` that fills an `EventLog`. Call `note_last_events` when the replay is finished."""
    first = log.firsts[row]
    for number in range(log.counts[row], state.log.count):
        log.events[first + number] = state.log.ring[number % RING]
        log.steps[first + number] = step - 1
    log.counts[row] = state.log.count


@kernel
def note_last_events(finals: Structs, lengths: Ints, log: EventLog) -> None:
    """Add the events that each game's last decision caused."""
    for row in range(len(finals)):
        note_events(finals[row], row, lengths[row], log)


class Replay:
    """Finished games, played again side by side from their openings.

    Args:
        games: They are not changed, so they can be replayed any number of times.
        note: A kernel that is called before each decision.
        notes: What that kernel writes into.

    Attributes:
        states: Each game as it stands.

    Example:
        decisions = decisions_of(games)
        replay = Replay(games)
        for _, rows in replay.visit(decisions["row"], decisions["step"]):
            print(replay.states["mover"][rows])
    """

    def __init__(self, games: FinishedGames, note: Note = note_nothing, notes: object = ()) -> None:
        self.games = games
        self.states = copy_of(games.openings)
        self._steps = np.zeros(len(games), np.int64)
        self._loop = _replay_loop(games.rules.engine.apply, note)
        self._notes = notes

    def finish(self, rows: Ints | None = None) -> Structs:
        """Play these games, or all, to their ends, and give the states of all."""
        if rows is None:
            rows = np.arange(len(self.games))
        self._advance(rows, self.games.lengths[rows])
        return self.states

    def visit(self, rows: NDArray[np.integer], steps: NDArray[np.integer]) -> Iterator[tuple[Ints, Ints]]:
        """Stop just before each of some decisions: at every game's first, then at every game's second, and so on.

        Args:
            rows: The game of each decision. A game's decisions lie together.
            steps: The step of each. Within a game they must rise.

        Yields:
            The indices, into those arrays, of the decisions at which `states` stands, and their games.
        """
        all_rows = rows.astype(np.int64)
        all_steps = steps.astype(np.int64)
        is_last_of_game = np.diff(all_rows, append=-1) != 0
        indices = np.flatnonzero(np.diff(all_rows, prepend=-1))
        while len(indices):
            waiting = all_rows[indices]
            self._advance(waiting, all_steps[indices])
            yield indices, waiting
            indices = indices[~is_last_of_game[indices]] + 1

    def game(self, row: int, encoder: EncoderChoice = "flat") -> Game:
        """A copy of one game as it stands, with all its events so far."""
        first = self._event_log.firsts[row]
        events = self._event_log.events[first : first + self.states["log"]["count"][row]]
        return Game(self.games.rules, copy_of(self.states[row : row + 1]), encoder, Archive(events.tobytes()))

    @cached_property
    def _event_log(self) -> EventLog:
        log = EventLog.empty(self.games)
        finals = Replay(self.games, note_events, log).finish()
        note_last_events(finals, self.games.lengths, log)
        return log

    def _advance(self, rows: Ints, until: Ints) -> None:
        self._loop(self.states, self.games.actions, self._steps, rows, until, self._notes)


def decisions_of(games: FinishedGames) -> Structs:
    """A `Decision` for every move of these games, in order of game and step."""
    log = DecisionLog.empty(games)
    Replay(games, note_decision, log).finish()
    return log.decisions


def starts_of(lengths: Ints) -> Ints:
    """Where each of some runs begins, if they are laid end to end."""
    return np.cumsum(lengths) - lengths


def _games_in_series(records: Sequence[GameRecord]) -> Ints:
    """These are counted, since a file may lack some games of a series."""
    counts = np.zeros(len(records), np.int64)
    for row in range(1, len(records)):
        if records[row].continues_series_of(records[row - 1]):
            counts[row] = counts[row - 1] + 1
    return counts


def _event_counts(states: Structs) -> Ints:
    return states["log"]["count"].astype(np.int64)


@cache
def _replay_loop(apply: Callable[[Any, int], None], note: Note) -> Callable[..., None]:
    @kernel
    def advance(states: Structs, actions: Actions, steps: Ints, rows: Ints, until: Ints, notes: Any) -> None:
        """Play game `rows[i]` on until it has had `until[i]` decisions."""
        for index in range(len(rows)):
            row = rows[index]
            state = states[row]
            for step in range(steps[row], until[index]):
                note(state, row, step, notes)
                apply(state, actions[row, step])
            steps[row] = until[index]

    return advance
