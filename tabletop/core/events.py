"""What has happened in a game, and who saw it.

The state holds the latest events in a ring. A `Game` archives them before they are overwritten.
"""

from typing import Annotated, Any, cast

from tabletop.jit.kernels import Code, kernel
from tabletop.jit.structs import Int8, Struct, Structs

RING = 128
MAX_EVENTS_A_MOVE = 96
"""A game must not log more than this for one action."""
ARCHIVE_AFTER = RING - MAX_EVENTS_A_MOVE
NOTHING = -1
"""In an event's field: there is none, or the reader did not see it."""


class Audience(Code):
    """Who sees an event's `subject` and `amount`. Its kind and seats are always public."""

    EVERYONE = 0
    SEAT = 1
    SEAT_AND_TARGET = 2


class Event(Struct):
    kind: Int8
    seat: Int8
    target: Int8
    subject: Int8  # a kind of card, a role
    amount: Int8  # a count, a card's face
    audience: Audience


class Log(Struct):
    count: int
    ring: Annotated[list[Event], RING]


@kernel
def log_secret(log: Log, audience: Audience, kind: int, seat: int, target: int, subject: int, amount: int) -> None:
    event = log.ring[log.count % RING]
    event.kind = kind
    event.seat = seat
    event.target = target
    event.subject = subject
    event.amount = amount
    event.audience = audience
    log.count += 1


@kernel
def log_public(log: Log, kind: int, seat: int, target: int, subject: int, amount: int) -> None:
    log_secret(log, Audience.EVERYONE, kind, seat, target, subject, amount)


@kernel
def sees(event: Event, seat: int) -> bool:
    if event.audience == Audience.EVERYONE or event.seat == seat:
        return True
    return event.audience == Audience.SEAT_AND_TARGET and event.target == seat


@kernel
def hide_unseen(events: Structs | list[Event], seat: int) -> None:
    """Blank what `seat` did not see."""
    for index in range(len(events)):
        event = events[index]
        if not sees(event, seat):
            event.subject = NOTHING
            event.amount = NOTHING


def newer_events(count: int, log: Log) -> bytes:
    """Those after the first `count`, which the ring must still hold. `log` is part of a `mirror`."""
    size, ring = Event.DTYPE.itemsize, bytes(cast(Any, log.ring))
    start = count % RING * size
    return (ring + ring)[start : start + (log.count - count) * size]


def archive(earlier: bytes, log: Log) -> bytes:
    """`earlier` with the ring's newer events added."""
    return earlier + newer_events(archived_count(earlier), log)


def archived_count(earlier: bytes) -> int:
    return len(earlier) // Event.DTYPE.itemsize
