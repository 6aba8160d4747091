"""The frames of a trace: every decision and event of some finished games, and an agent's beliefs about them."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from agents.beliefs import BeliefReader, believer_of
from agents.names import Beliefs
from tabletop.core.engine import Ints
from tabletop.core.events import NOTHING, Audience
from tabletop.core.ruleset import Ruleset
from tabletop.core.state import NO_SEAT, GameState
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs
from tabletop.play.lineup import Agent
from tabletop.play.replaying import (
    DecisionLog,
    EventLog,
    FinishedGames,
    Note,
    Replay,
    note_decision,
    note_events,
    note_last_events,
)
from tabletop.registry import TraceFacts, spec_of

_POLARS_TYPES = {str: pl.String(), int: pl.Int32()}
_EVENT_FIELD_VALUES = 129  # an event's subject and amount each run from -1 to 127


class _Notes(NamedTuple):
    """All that a trace writes down during a replay."""

    decision_log: DecisionLog
    event_log: EventLog
    moments: Structs  # by decision
    seats: Structs  # by decision and seat


class TraceFrames:
    """Replays some games, and builds each of their frames when it is first used. `docs/analysis.md` has the columns.

    Args:
        games: The games to trace.
        rows: Their rows in the match.

    Raises:
        ValueError: If the game does not say what a trace keeps of it.
    """

    def __init__(self, games: FinishedGames, rows: pl.DataFrame) -> None:
        self.rules = games.rules
        self.rows = rows
        self._games = games
        self._facts = facts_of(games.rules)
        self._notes = _take_notes(games, self._facts)

    @cached_property
    def decisions(self) -> pl.DataFrame:
        """A row for each decision, forced ones included, with the state just before it."""
        decisions = self._notes.decision_log.decisions
        actions = decisions["action"].copy()
        movers = decisions["seat"].copy()
        places = self.rules.action_table.place[actions]
        targets = (movers + places) % self.rules.players
        has_target = places >= 0
        seats = self._notes.seats
        return pl.DataFrame(
            [
                pl.Series("game", self._games.numbers.repeat(self._games.lengths)),
                _numbers("step", decisions["step"]),
                _numbers("seat", movers),
                _numbers("choices", decisions["choices"]),
                *_move_columns(self.rules, actions),
                _numbers("target", np.where(has_target, targets, NOTHING)),
                *self._fact_columns(self._notes.moments),
                *self._fact_columns(_one_seat_each(seats, movers)),
                *self._fact_columns(_one_seat_each(seats, targets), "target_", has_target),
                *(pl.Series(name, seats[field].astype(np.int32)) for name, field in self._facts.FOR_ALL_SEATS.items()),
            ]
        )

    @cached_property
    def events(self) -> pl.DataFrame:
        """A row for each event, with the step that caused it."""
        log = self._notes.event_log
        numbers_in_game = np.arange(len(log.events)) - log.firsts.repeat(log.counts)
        kind, *details = self._described(log.events).get_columns()
        return pl.DataFrame(
            [
                pl.Series("game", self._games.numbers.repeat(log.counts)),
                _numbers("number", numbers_in_game),
                _numbers("step", log.steps),
                kind,
                _numbers("seat", log.events["seat"]),
                _numbers("target", log.events["target"]),
                *details,
                pl.Series("is_public", log.events["audience"] == Audience.EVERYONE),
            ]
        )

    def beliefs(self, reader: Agent | None, at: pl.DataFrame | None = None) -> pl.DataFrame:
        """What an agent would believe in the mover's place, with a row for each other seat.

        Args:
            reader: An agent from `reader_of`. Without one, the frame is empty.
            at: The rows of `decisions` to ask about, in their order there. By default, all that have a choice.
        """
        log = self._notes.decision_log
        if reader is None:
            indices = np.zeros(0, np.int64)
        elif at is None:
            indices = np.flatnonzero(log.decisions["choices"] > 1)
        else:
            rows = at["game"].replace_strict(self._games.numbers, np.arange(len(self._games)), return_dtype=pl.Int64)
            indices = log.firsts[rows.to_numpy()] + at["step"].to_numpy()
        asked = log.decisions.take(indices)

        probs = np.empty((len(asked), self.rules.players, len(self.rules.all_role_names)), np.float32)
        if reader is not None:
            self._fill_beliefs(reader, asked, probs)
        return self._beliefs_frame(asked, self._notes.seats["role"][indices], probs)

    def _fill_beliefs(self, reader: Agent, asked: Structs, probs: NDArray[np.float32]) -> None:
        """A model may learn over a series, so it gets the first game of every series, then the second, and so on."""
        games = self._games
        replay = Replay(games)
        seated = BeliefReader(reader, self.rules, games.games_in_series)
        game_in_series_of_asked = games.games_in_series[asked["row"]]
        for game_in_series in range(games.games_in_series.max() + 1):
            indices = np.flatnonzero(game_in_series_of_asked == game_in_series)
            for visited, waiting in replay.visit(asked["row"][indices], asked["step"][indices]):
                probs[indices[visited]] = seated.read(replay.states, waiting, games.seeds)
            if seated.hears_endings:
                _tell_endings(seated, replay, np.flatnonzero(games.games_in_series == game_in_series))

    def _beliefs_frame(self, asked: Structs, roles: NDArray[np.int8], probs: NDArray[np.float32]) -> pl.DataFrame:
        """`roles` is by decision and seat, and `probs` by decision, seat and role."""
        names = self.rules.all_role_names
        players = self.rules.players
        others = players - 1  # each decision has this many rows
        movers_roles = roles[np.arange(len(asked)), asked["seat"]]
        # These index the decisions and seats, flattened.
        targets = np.flatnonzero(np.arange(players) != asked["seat"][:, None])
        targets_probs = probs.reshape(-1, len(names)).take(targets, axis=0)
        return pl.DataFrame(
            [
                pl.Series("game", self._games.numbers[asked["row"]].repeat(others)),
                _numbers("step", asked["step"].repeat(others)),
                _numbers("seat", asked["seat"].repeat(others)),
                _names("role", movers_roles.repeat(others), names),
                _numbers("target", targets % players),
                _names("target_role", roles.take(targets), names),
                *(pl.Series(name, targets_probs[:, role].copy()) for role, name in enumerate(names)),
            ]
        )

    def _fact_columns(
        self, facts: Structs, prefix: str = "", is_present: NDArray[np.bool_] | None = None
    ) -> list[pl.Series]:
        """A column for each field of the game's `Moment` or `SeatFacts`. It is null wherever `is_present` is false."""
        labels = self._facts.labels(self.rules)
        columns = []
        for field in facts.dtype.names or ():
            name = prefix + field
            values = facts[field]
            if values.dtype == np.bool_:
                columns.append(_flags(name, values, is_present))
                continue
            if is_present is not None:
                values = np.where(is_present, values, NOTHING)
            columns.append(_names(name, values, labels[field]) if field in labels else _numbers(name, values))
        return columns

    def _described(self, events: Structs) -> pl.DataFrame:
        """The name and the details of each event. Describing is slow, so each distinct event is described once."""
        codes = events["kind"].astype(np.int32)
        for field in ("subject", "amount"):
            codes = codes * _EVENT_FIELD_VALUES + events[field] + 1
        distinct_codes = np.flatnonzero(np.bincount(codes))
        index_of_code = np.zeros(codes.max(initial=0) + 1, np.uint32)
        index_of_code[distinct_codes] = np.arange(len(distinct_codes))

        descriptions = []
        for code in distinct_codes.tolist():
            kind_and_subject, amount = divmod(code, _EVENT_FIELD_VALUES)
            kind, subject = divmod(kind_and_subject, _EVENT_FIELD_VALUES)
            descriptions.append(self.rules.describe(kind, NO_SEAT, NO_SEAT, subject - 1, amount - 1))
        details = {key: _POLARS_TYPES[python_type] for key, python_type in self._facts.EVENT_KEYS.items()}
        return pl.DataFrame(descriptions, {"event": pl.String()} | details)[index_of_code[codes]]


def facts_of(rules: Ruleset) -> TraceFacts:
    """What a trace keeps of this game's state.

    Raises:
        ValueError: If the game does not say.
    """
    spec = spec_of(rules)
    if spec.facts is None:
        raise spec.lacks("facts", "A trace")
    return spec.facts


def reader_of(beliefs: Any, rules: Ruleset) -> Agent | None:
    """Whom to ask about roles. A search believes what the agent or the model behind it does.

    Args:
        beliefs: Any way to name an agent or a belief model, or None.
        rules: The game.

    Raises:
        ValueError: If it has no beliefs.
    """
    return None if beliefs is None else believer_of(Beliefs(beliefs).spec(rules), rules)


def _tell_endings(seated: BeliefReader, replay: Replay, rows: Ints) -> None:
    """Play these games out, and tell a model how they ended for every seat."""
    states = replay.finish(rows)
    finished = rows[states["mover"][rows] == NO_SEAT]  # a record may stop short of the end
    if len(finished):
        players = replay.games.rules.players
        seats = np.tile(np.arange(players), len(finished))
        seated.tell_endings(states, replay.games.seeds, finished.repeat(players), seats)


def _take_notes(games: FinishedGames, facts: TraceFacts) -> _Notes:
    count = int(games.lengths.sum())
    players = games.rules.players
    notes = _Notes(
        decision_log=DecisionLog.empty(games),
        event_log=EventLog.empty(games),
        moments=facts.Moment.array(count),
        seats=facts.SeatFacts.array(count * players).reshape(count, players),
    )
    finals = Replay(games, _note_for(facts.note_moment, facts.note_seat), notes).finish()
    note_last_events(finals, games.lengths, notes.event_log)
    return notes


@cache
def _note_for(note_moment: Callable[..., None], note_seat: Callable[..., None]) -> Note:
    @kernel
    def note_all(state: GameState, row: int, step: int, notes: _Notes) -> None:
        note_decision(state, row, step, notes.decision_log)
        note_events(state, row, step, notes.event_log)
        index = notes.decision_log.firsts[row] + step
        note_moment(state, notes.moments[index])
        for seat in range(state.seats):
            note_seat(state, seat, notes.seats[index, seat])

    return note_all


def _one_seat_each(facts: Structs, seats: NDArray[np.integer]) -> Structs:
    """`facts[i, seats[i]]` for each `i`. They are picked as raw bytes, because NumPy copies structs field by field."""
    count, players = facts.shape
    as_bytes = facts.reshape(-1).view(f"V{facts.itemsize}")
    picked: Structs = as_bytes[np.arange(count) * players + seats].view(facts.dtype)
    return picked


def _move_columns(rules: Ruleset, actions: NDArray[np.int16]) -> list[pl.Series]:
    table = rules.action_table
    columns = [_numbers("action", actions), _names("verb", actions, table.verb.tolist())]
    for field, column in (("card", "card"), ("role", "named_role")):
        names = [name or None for name in table[field].tolist()]
        if any(names):
            columns.append(_names(column, actions, names))
    columns.append(_numbers("amount", table.amount[actions]))
    return columns


def _numbers(name: str, values: NDArray[np.integer]) -> pl.Series:
    """Negative numbers become nulls."""
    column = pl.Series(name, values.astype(np.int32))
    return column.set(column < 0, None) if values.min(initial=0) < 0 else column


def _names(name: str, codes: NDArray[np.integer], labels: Sequence[str | None]) -> pl.Series:
    """Codes become their labels, and -1 becomes null."""
    indices = (codes + np.int32(1)).view(np.uint32)
    return pl.Series(name, [None, *labels], pl.String).gather(indices)


def _flags(name: str, values: NDArray[np.bool_], is_present: NDArray[np.bool_] | None) -> pl.Series:
    column = pl.Series(name, np.ascontiguousarray(values))
    return column if is_present is None else column.set(pl.Series(~is_present), None)
