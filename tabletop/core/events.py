"""What has happened in a game, and who saw it.

The state holds the latest events in a ring buffer. A `Game` archives them before they are overwritten.
"""

from typing import Annotated, Any, cast

from tabletop.jit.kernels import Code, kernel
from tabletop.jit.structs import Int8, Struct, Structs

RING = 128
"""The number of events that the state holds."""
MAX_EVENTS_A_MOVE = 96
"""A game must not log more than this for one action."""
ARCHIVE_AFTER = RING - MAX_EVENTS_A_MOVE
"""With this many events unarchived, the next action could overwrite the oldest of them."""
NOTHING = -1
"""The value of an event's field that does not apply, or that the reader did not see."""


class Audience(Code):
    """Who sees an event's `subject` and `amount`. Its kind and seats are always public."""

    EVERYONE = 0
    SEAT = 1
    SEAT_AND_TARGET = 2


class Event(Struct):
    """One entry of the log. Each game numbers its own kinds, and gives meanings to `subject` and `amount`."""

    kind: Int8
    seat: Int8
    target: Int8
    subject: Int8  # such as a kind of card, or a role
    amount: Int8  # such as a count, or a card's face
    audience: Audience


class Log(Struct):
    """The latest events. Event number `n` is at `ring[n % RING]`."""

    count: int  # since the start of the game
    ring: Annotated[list[Event], RING]


@kernel
def log_secret(log: Log, audience: Audience, kind: int, seat: int, target: int, subject: int, amount: int) -> None:
    """Log an event whose `subject` and `amount` only the audience sees."""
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
    """Log an event that everyone sees in full."""
    log_secret(log, Audience.EVERYONE, kind, seat, target, subject, amount)


@kernel
def sees(event: Event, seat: int) -> bool:
    """Whether `seat` saw the event's `subject` and `amount`."""
    if event.audience == Audience.EVERYONE or event.seat == seat:
        return True
    return event.audience == Audience.SEAT_AND_TARGET and event.target == seat


@kernel
def hide_unseen(events: Structs | list[Event], seat: int) -> None:
    """Erase the details that `seat` did not see."""
    for index in range(len(events)):
        event = events[index]
        if not sees(event, seat):
            event.subject = NOTHING
            event.amount = NOTHING


def newer_events(count: int, log: Log) -> bytes:
    """The bytes of the events after the first `count`, which the ring must still hold.

    Args:
        count: The number of events to skip.
        log: The log of a state that is read through `mirror`.
    """
    ring = bytes(cast(Any, log.ring))
    start = (count % RING) * Event.DTYPE.itemsize
    length = (log.count - count) * Event.DTYPE.itemsize
    return (ring + ring)[start : start + length]  # the second copy serves a slice that wraps round
