"""A game's events that have left the state's ring. Adding to them and hiding them take no longer as they grow."""

from typing import Any, Self

from tabletop.core.events import Event, Log, hide_unseen, newer_events
from tabletop.jit.structs import Structs, from_bytes

_SIZE = Event.DTYPE.itemsize


class Archive:
    """It never changes, so clones of a game share it. Each one is the latest chunk, and points to the one before."""

    __slots__ = ("_before", "_chunk", "_hidden", "count")

    def __init__(self, chunk: bytes = b"", before: "Archive | None" = None, lost: int = 0) -> None:
        """`lost` counts the first events, if nobody kept them."""
        self._chunk, self._before = chunk, before
        self.count: int = (lost if before is None else before.count) + len(chunk) // _SIZE
        self._hidden: dict[int, Archive] = {}

    def up_to_date(self, log: Log) -> "Archive":
        """With the ring's newer events. `log` is part of a `mirror`."""
        return self if log.count == self.count else Archive(newer_events(self.count, log), self)

    def seen_by(self, seat: int) -> "Archive":
        """With blanks for what the seat did not see. It leads back to no chunk that has those."""
        waiting, link = [], self
        while seat not in link._hidden:
            waiting.append(link)
            if link._before is None:
                break
            link = link._before
        hidden = link._hidden.get(seat)
        for link in reversed(waiting):
            events = from_bytes(link._chunk, Event.DTYPE)
            hide_unseen(events, seat)
            hidden = link._hidden[seat] = Archive(events.tobytes(), hidden, link.count - len(events))
        assert hidden is not None
        return hidden

    def events(self, start: int = 0) -> Structs:
        """A copy of those from number `start` on, without the lost ones."""
        chunks, link = [], self
        while link.count > start:
            chunks.append(link._chunk[max(len(link._chunk) - (link.count - start) * _SIZE, 0) :])
            if link._before is None:
                break
            link = link._before
        return from_bytes(b"".join(reversed(chunks)), Event.DTYPE)

    def __reduce__(self) -> tuple[Any, ...]:
        events = self.events()
        return Archive, (events.tobytes(), None, self.count - len(events))

    def __deepcopy__(self, memo: object) -> Self:
        return self
