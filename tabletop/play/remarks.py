"""What a bot adds to a move: words for the table, and its calls of a model. No rule and no encoder reads either."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tabletop.core.ruleset import Json

LONGEST_SPEECH = 1000
"""The most characters that a seat can say with one move."""
LONGEST_REPLY = 4000
"""The most characters of a model's reply that a record keeps. Of a longer reply it keeps the end."""
IN_OWN_WORDS = "says, in their own words:"
"""What comes before a seat's words in a log, so that they cannot pass for an event."""

# These tell characters apart by their Unicode categories and names.
_QUOTE_CATEGORIES = ("Pi", "Pf")
_QUOTE_NAMES = ("QUOTATION", "DOUBLE PRIME", "DOUBLE APOSTROPHE", "DITTO")
_INVISIBLE_CATEGORIES = ("C", "Z")  # control codes and the like, and separators
_INVISIBLE_NAMES = ("BLANK", "FILLER")


class Call(NamedTuple):
    """One call of a language model."""

    prompt: str
    reply: str
    fault: str | None  # why the reply gave no move
    prompt_tokens: int | None
    reply_tokens: int | None
    seconds: float
    reasoning: str | None = None  # what the server sent apart from the reply
    refusal: str | None = None
    request_hash: str | None = None  # of the prompt and of all that decides who answers it


class Speech(NamedTuple):
    """What one seat said to the table."""

    at: int  # how many events came before it
    seat: int
    words: str

    def as_event(self) -> Json:
        """The speech in the form of the game's own events."""
        return {"event": "say", "seat": self.seat, "target": None, "words": self.words}


class Remark(NamedTuple):
    """All that a bot added to one move."""

    step: int  # how many moves came before it
    seat: int
    words: str | None
    calls: Sequence[Call]
    is_fallback: bool


def one_line(words: str) -> str:
    """A seat's words, without any character that could end their quotation, start a line or steer a terminal."""
    harmless = "".join(_harmless(character) for character in words)
    single_spaced = " ".join(harmless.split())
    return single_spaced[:LONGEST_SPEECH]


def speech_sentence(event: Json) -> str:
    """The line of a log for an event from `Speech.as_event`."""
    return f'seat {event["seat"]} {IN_OWN_WORDS} "{event["words"]}"'


def with_talk(events: list[Json], start: int, talk: Iterable[Speech]) -> list[Json]:
    """Insert speeches among events. Words come before the events of the move with which they were said.

    Args:
        events: A game's latest events. This list is changed, and returned.
        start: How many events came before the first of these. Earlier speeches are left out.
        talk: The game's speeches, in order.
    """
    recent = [speech for speech in talk if speech.at >= start]
    for speech in reversed(recent):  # from the end, so that no insertion shifts the place of the next
        events.insert(speech.at - start, speech.as_event())
    return events


def _harmless(character: str) -> str:
    category = unicodedata.category(character)
    name = unicodedata.name(character, "")
    if category in _QUOTE_CATEGORIES or any(word in name for word in _QUOTE_NAMES):
        return "'"
    if category.startswith(_INVISIBLE_CATEGORIES) or name.endswith(_INVISIBLE_NAMES):
        return " "
    return character
