"""Playing finished games again from their moves, to write down each decision, each event and an agent's beliefs."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from agents.insight import role_beliefs
from tabletop.core.engine import Ints
from tabletop.core.events import NOTHING, RING, Audience, Event
from tabletop.core.ruleset import Ruleset
from tabletop.core.state import NO_SEAT
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Int8, Int16, Struct, Structs, copy_of
from tabletop.play.lineup import Agent
from tabletop.registry import TraceFacts, spec_of

_TYPES = {str: pl.String(), int: pl.Int32()}


class Played(NamedTuple):
    """Some games, side by side."""

    games: Ints  # their numbers
    openings: Structs
    moves: NDArray[np.int16]  # [game, step]
    lengths: Ints
    event_counts: Ints


class Decision(Struct):
    step: int
    action: Int16
    choices: Int16
    seat: Int8


class _Cursor(Struct):
    step: int
    end: int
    decision: int  # where its next one goes
    first_event: int
    events: int  # written so far


@cache
def _retracer(apply: Callable[..., None], note_moment: Callable[..., None], note_seat: Callable[..., None]) -> Any:
    @kernel
    def retrace(
        states: Structs, rows: Ints, moves: Any, cursors: Structs, out: Any, pauses: bool, goes_on: bool
    ) -> None:
        """To each game's end, or with `pauses` to its next real choice. `goes_on` says that they wait at one."""
        decisions, moments, seats, events, event_steps = out
        for row in rows:
            state, at, waits = states[row], cursors[row], goes_on
            while True:
                for number in range(at.events, state.log.count):
                    events[at.first_event + number] = state.log.ring[number % RING]
                    event_steps[at.first_event + number] = at.step - 1
                at.events = state.log.count
                if at.step == at.end or (pauses and state.legal_count > 1 and not waits):
                    break
                decision, action, waits = decisions[at.decision], moves[row, at.step], False
                decision.step, decision.action = at.step, action
                decision.seat, decision.choices = state.mover, state.legal_count
                note_moment(state, moments[at.decision])
                for seat in range(state.seats):
                    note_seat(state, seat, seats[at.decision, seat])
                apply(state, action)
                at.step += 1
                at.decision += 1

    return retrace


@cache
def _finisher(apply: Callable[..., None]) -> Callable[[Structs, Any, Ints], None]:
    @kernel
    def finish(states: Structs, moves: Any, lengths: Ints) -> None:
        for row in range(len(states)):
            for step in range(lengths[row]):
                apply(states[row], moves[row, step])

    return finish


def finished(
    rules: Ruleset, games: Ints, openings: Structs, moves: NDArray[np.int16], lengths: Ints
) -> tuple[Played, Structs]:
    """Games that are known by their moves alone, with their last states."""
    _finisher(rules.engine.apply)(finals := copy_of(openings), moves, lengths)
    return Played(games, openings, moves, lengths, finals["log"]["count"].astype(np.int64)), finals


def frames_of(rules: Ruleset, played: Played, reader: Agent | None) -> dict[str, pl.DataFrame]:
    """The tables `decisions`, `events` and `beliefs`. The openings are played on."""
    facts, states, count = facts_of(rules), played.openings, int(played.lengths.sum())
    cursors = _Cursor.array(len(states), end=played.lengths)
    cursors["decision"], cursors["first_event"] = (
        each.cumsum() - each for each in (played.lengths, played.event_counts)
    )
    decisions, moments = Decision.array(count), facts.Moment.array(count)
    seats, events = (
        facts.SeatFacts.array(count * rules.players).reshape(count, rules.players),
        Event.array(played.event_counts.sum()),
    )
    out = decisions, moments, seats, events, (steps := np.empty(len(events), np.int32))
    retrace, rows = _retracer(rules.engine.apply, facts.note_moment, facts.note_seat), np.arange(len(states))
    retrace(states, rows, played.moves, cursors, out, reader is not None, False)
    names = list(rules.role_names or rules.axis_names["roles"])
    asked, probs = [np.zeros(0, np.int32)], [np.zeros((0, rules.players, len(names)), np.float32)]
    while reader is not None and len(rows := rows[cursors["step"][rows] < played.lengths[rows]]):
        asked.append(cursors["decision"][rows])
        probs.append(np.asarray(role_beliefs(reader, rules, states, rows), np.float32))
        retrace(states, rows, played.moves, cursors, out, True, True)
    games, labels, order = played.games.repeat(played.lengths), facts.labels(rules), np.concatenate(asked).argsort()
    chosen = np.concatenate(asked)[order]
    return {
        "decisions": _decisions(rules, games, decisions, moments, seats, labels, facts.FOR_ALL_SEATS),
        "events": _events(rules, played, events, steps, facts.EVENT_KEYS),
        "beliefs": _beliefs(
            games[chosen], decisions[chosen], seats["role"][chosen], np.concatenate(probs)[order], names
        ),
    }


def facts_of(rules: Ruleset) -> TraceFacts:
    spec = spec_of(rules)
    if spec.facts is None:
        raise spec.lacks("facts", "A trace")
    return spec.facts


def _column(name: str, values: Any, labels: Sequence[str | None] | None = None, is_there: Any = None) -> pl.Series:
    """Codes become names, and negative numbers nulls."""
    if values.dtype == np.bool_:
        column = pl.Series(name, np.ascontiguousarray(values))
        return column if is_there is None else column.set(pl.Series(~is_there), None)
    if is_there is not None:
        values = np.where(is_there, values, NOTHING)
    if labels is not None:
        return pl.Series(name, [None, *labels], pl.String).gather((values + np.int32(1)).view(np.uint32))
    column = pl.Series(name, values.astype(np.int32))
    return column.set(column < 0, None) if values.min(initial=0) < 0 else column


def _decisions(
    rules: Ruleset,
    games: Ints,
    decisions: Structs,
    moments: Structs,
    seats: Structs,
    labels: Mapping[str, Sequence[str]],
    for_all: Mapping[str, str],
) -> pl.DataFrame:
    table, actions, movers = rules.action_table, decisions["action"].copy(), decisions["seat"].copy()
    places, rows = table.place[actions], np.arange(len(games)) * rules.players
    targets, is_aimed = (movers + places) % rules.players, places >= 0
    own, theirs = (
        seats.reshape(-1).view(f"V{seats.itemsize}")[rows + each].view(seats.dtype) for each in (movers, targets)
    )
    fields = seats.dtype.names or ()
    return pl.DataFrame(
        [
            pl.Series("game", games),
            *(_column(name, decisions[name]) for name in ("step", "seat", "choices", "action")),
            _column("verb", actions, table.verb.tolist()),
            *(
                _column(column, actions, [each or None for each in table[name].tolist()])
                for name, column in (("card", "card"), ("role", "named_role"))
                if (table[name] != "").any()
            ),
            _column("amount", table.amount[actions]),
            _column("target", targets, is_there=is_aimed),
            *(_column(name, moments[name], labels.get(name)) for name in moments.dtype.names or ()),
            *(_column(name, own[name], labels.get(name)) for name in fields),
            *(_column(f"target_{name}", theirs[name], labels.get(name), is_aimed) for name in fields),
            *(pl.Series(column, seats[name].astype(np.int32)) for column, name in for_all.items()),
        ]
    )


def _events(rules: Ruleset, played: Played, events: Structs, steps: Any, keys: Mapping[str, type]) -> pl.DataFrame:
    """Each distinct event is described once."""
    codes = (events["kind"].astype(np.int32) * 129 + events["subject"] + 1) * 129 + events["amount"] + 1
    distinct = np.flatnonzero(np.bincount(codes))
    places = np.zeros(codes.max(initial=0) + 1, np.uint32)
    places[distinct] = np.arange(len(distinct))
    described = [
        rules.describe(code // 129**2, NO_SEAT, NO_SEAT, code // 129 % 129 - 1, code % 129 - 1)
        for code in distinct.tolist()
    ]
    names = pl.DataFrame(described, {"event": pl.String()} | {key: _TYPES[kind] for key, kind in keys.items()})
    kind, *details = names[places[codes]].get_columns()
    firsts = (played.event_counts.cumsum() - played.event_counts).repeat(played.event_counts)
    return pl.DataFrame(
        [
            pl.Series("game", played.games.repeat(played.event_counts)),
            _column("number", np.arange(len(events)) - firsts),
            _column("step", steps),
            kind,
            *(_column(name, events[name]) for name in ("seat", "target")),
            *details,
            _column("is_public", events["audience"] == Audience.EVERYONE),
        ]
    )


def _beliefs(games: Ints, decisions: Structs, roles: Any, probs: Any, names: list[str]) -> pl.DataFrame:
    """A row for each other seat at each real choice."""
    rows, others = np.nonzero(np.arange(roles.shape[1]) != decisions["seat"][:, None])
    return pl.DataFrame(
        [
            pl.Series("game", games[rows]),
            *(_column(name, decisions[name][rows]) for name in ("step", "seat")),
            _column("role", roles[rows, decisions["seat"][rows]], names),
            _column("target", others),
            _column("target_role", roles[rows, others], names),
            *(pl.Series(name, probs[rows, others, role]) for role, name in enumerate(names)),
        ]
    )
