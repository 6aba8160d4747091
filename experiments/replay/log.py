"""A replay's log and timeline: the events, what players said, and each round's summary."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

from agents.text.prompt import wording_of
from tabletop.core.ruleset import Json
from tabletop.play.game_records import GameRecord
from tabletop.play.remarks import Speech, speech_sentence
from tabletop.sim.game import Game


def log_entries(record: GameRecord, positions: Sequence[Game]) -> list[tuple[int, list[Any]]]:
    """In order, each entry's first step, and its sentence or table for each seat and then for the spectator."""
    last, wording, counts = positions[-1], wording_of(record.rules), [game.event_count for game in positions]
    logs = [*(last.events(seat) for seat in range(last.players)), last.all_events()]
    entries: list[tuple[float, int, list[Any]]] = [
        (number, bisect_right(counts, number), [wording.sentence(event) for event in seen])
        for number, seen in enumerate(zip(*logs, strict=True))
    ]
    for step, words in record.talk.items():
        sentence = speech_sentence(Speech(counts[step], record.moves[step][0], words).as_event())
        entries.append((counts[step] - 0.5, step + 1, [sentence] * len(logs)))
    if summary := getattr(wording, "summary", None):
        starts = [number for number, event in enumerate(logs[-1]) if event["event"] == "round"]
        for start, end in zip(starts, [*starts[1:], *[counts[-1]] * last.is_over], strict=False):
            opening, closing = bisect_right(counts, start), min(bisect_right(counts, end), len(counts) - 1)
            tables = [
                summary(positions[opening].view(seat), positions[closing].view(seat)) for seat in range(last.players)
            ]
            whole = [tables[0][0], *(table[1 + seat] for seat, table in enumerate(tables))]
            entries.append((end - 0.75, closing, [*tables, whole]))
    return [(step, seen) for _, step, seen in sorted(entries, key=lambda entry: entry[0])]


def milestones(record: GameRecord, positions: Sequence[Game]) -> list[Json]:
    """They are public. What befalls one seat in one step makes one mark."""
    wording, counts = wording_of(record.rules), [game.event_count for game in positions]
    marks, found = getattr(wording, "MILESTONES", {}), dict[tuple[int, int], Json]()
    for number, event in enumerate(positions[-1].events()):
        if event["event"] in marks:
            step, sentence = bisect_right(counts, number), wording.sentence(event).removeprefix("-- ")
            earlier = found.get((step, event["seat"]))
            found[step, event["seat"]] = {
                "step": step,
                "seat": event["seat"],
                "kind": event["event"],
                "mark": f"{marks[event['event']]}{event.get('amount', event['seat'])}",
                "text": f"{earlier['text']}; {sentence}" if earlier else sentence,
            }
    return list(found.values())
