"""A replay's log and timeline: the events, what players said, and each round's summary.

Step `k` of a replay shows the game after `k` moves.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from agents.text.prompt import wording_of
from experiments.table.frames import CONTEXT, lines_of, narrator_of, speech_line
from tabletop.core.narrator import Line
from tabletop.core.ruleset import Json, Ruleset
from tabletop.play.game_records import GameRecord
from tabletop.sim.game import Game

Table: TypeAlias = list[list[str]]
"""A row of headings, and then a row for each seat."""


class EntryKind(IntEnum):
    """The kinds of entry, in their order when several belong at one event."""

    ROUND_SUMMARY = 0
    SPEECH = 1
    EVENT = 2


class LogEntry(NamedTuple):
    """One line or table of the log."""

    events_before: int
    kind: EntryKind
    step: int  # the first at which it is shown
    by_viewer: Sequence[Line | Table]  # as each seat sees it, and then as the spectator does


def viewers(rules: Ruleset) -> list[int | None]:
    """Each seat, and then the spectator."""
    return [*range(rules.players), None]


def log_entries(record: GameRecord, positions: Sequence[Game]) -> list[LogEntry]:
    """The whole log of a game, in order.

    Args:
        record: The game.
        positions: The game before each move, and after the last.
    """
    entries = [*_event_entries(positions), *_speech_entries(record, positions), *_round_summaries(positions)]
    return sorted(entries, key=lambda entry: (entry.events_before, entry.kind))


def milestones(record: GameRecord, positions: Sequence[Game]) -> list[Json]:
    """The marks on the timeline, which show only public events. All that happens to a seat in one step is one mark.

    Args:
        record: The game.
        positions: The game before each move, and after the last.
    """
    wording = wording_of(record.rules)
    symbols = wording.MILESTONES
    marks: dict[tuple[int, int], Json] = {}
    for number, event in enumerate(positions[-1].events()):
        kind = event["event"]
        if kind not in symbols:
            continue
        step = _step_of_event(positions, number)
        seat = event["seat"]
        text = wording.sentence(event).removeprefix("-- ")
        if (step, seat) in marks:
            text = f"{marks[step, seat]['text']}; {text}"
        label = f"{symbols[kind]}{event.get('amount', seat)}"
        marks[step, seat] = {"step": step, "seat": seat, "kind": kind, "mark": label, "text": text}
    return list(marks.values())


def _step_of_event(positions: Sequence[Game], number: int) -> int:
    """The first step at which the event with this number has happened."""
    return bisect_right(positions, number, key=lambda game: game.event_count)


def _event_entries(positions: Sequence[Game]) -> Iterator[LogEntry]:
    last = positions[-1]
    narrator = narrator_of(last.rules)
    stories = [*(last.events(seat) for seat in range(last.players)), last.all_events()]
    # A move's events are told together, as at a live table, except that a round's summary may come between them.
    cuts = {0, *(game.event_count for game in positions), *_round_starts(stories[-1])}
    for start, end in pairwise(sorted(cuts)):
        step = _step_of_event(positions, start)
        by_viewer = []
        for viewer, story in zip(viewers(last.rules), stories, strict=True):
            view = positions[step].view(viewer or 0)
            by_viewer.append(lines_of(narrator, view, viewer, story[start:end], story[max(start - CONTEXT, 0) : start]))
        for lines in zip(*by_viewer, strict=True):
            yield LogEntry(start, EntryKind.EVENT, step, lines)


def _speech_entries(record: GameRecord, positions: Sequence[Game]) -> Iterator[LogEntry]:
    for step, words in record.talk.items():
        seat, _ = record.moves[step]
        lines = [speech_line(viewer, seat, words) for viewer in viewers(record.rules)]
        yield LogEntry(positions[step].event_count, EntryKind.SPEECH, step + 1, lines)


def _round_starts(events: Sequence[Json]) -> list[int]:
    return [number for number, event in enumerate(events) if event["event"] == "round"]


def _round_summaries(positions: Sequence[Game]) -> Iterator[LogEntry]:
    """A table after each finished round, in a game that logs its rounds and summarises them."""
    last = positions[-1]
    narrator = narrator_of(last.rules)
    events = last.events()
    boundaries = _round_starts(events)
    if last.is_over:
        boundaries.append(last.event_count)
    for start, end in pairwise(boundaries):
        opening_step = _step_of_event(positions, start)
        closing_step = min(_step_of_event(positions, end), len(positions) - 1)
        opening = positions[opening_step]
        closing = positions[closing_step]
        tables = [
            narrator.summary(opening.view(seat), closing.view(seat), events[start:end]) for seat in range(last.players)
        ]
        if tables[0]:
            yield LogEntry(end, EntryKind.ROUND_SUMMARY, closing_step, [*tables, _spectators_table(tables)])


def _spectators_table(seat_tables: Sequence[Table]) -> Table:
    """Each seat's row as that seat sees it."""
    headings = seat_tables[0][0]
    own_rows = [table[1 + seat] for seat, table in enumerate(seat_tables)]
    return [headings, *own_rows]
