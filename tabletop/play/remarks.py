"""What a bot adds to a move: words for the table, and its calls of a model. No rule and no encoder reads either."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tabletop.core.ruleset import Json

LONGEST_SPEECH = 1000  # characters
IN_OWN_WORDS = "says, in their own words:"
LONGEST_REPLY = 4000  # in a record, which keeps the end of a longer one


class Call(NamedTuple):
    prompt: str
    reply: str
    fault: str | None  # why the reply gave no move
    prompt_tokens: int | None
    reply_tokens: int | None
    seconds: float


class Speech(NamedTuple):
    at: int  # how many events came before it
    seat: int
    words: str

    def as_event(self) -> Json:
        return {"event": "say", "seat": self.seat, "target": None, "words": self.words}


class Remark(NamedTuple):
    step: int
    seat: int
    words: str | None
    calls: Sequence[Call]
    is_fallback: bool


def one_line(words: str) -> str:
    """With no mark that could end its quotation, start another line or steer a terminal."""
    return " ".join("".join(map(_harmless, words)).split())[:LONGEST_SPEECH]


def _harmless(mark: str) -> str:
    kind, name = unicodedata.category(mark), unicodedata.name(mark, "")
    if kind in ("Pi", "Pf") or any(
        word in name for word in ("QUOTATION", "DOUBLE PRIME", "DOUBLE APOSTROPHE", "DITTO")
    ):
        return "'"
    return " " if kind[0] in "CZ" or name.endswith(("BLANK", "FILLER")) else mark


def speech_sentence(event: Json) -> str:
    return f'seat {event["seat"]} {IN_OWN_WORDS} "{event["words"]}"'


def with_talk(events: list[Json], start: int, talk: Iterable[Speech]) -> list[Json]:
    """`events` begin at number `start`. Words come before the move that they were said with."""
    for speech in reversed([each for each in talk if each.at >= start]):
        events.insert(speech.at - start, speech.as_event())
    return events
