"""The events of a game that have left the state's ring buffer.

Adding events, and hiding them from a seat, cost no more in a long game than in a short one.
"""

from collections.abc import Iterator
from typing import Any, Self

from tabletop.core.events import Event, Log, hide_unseen, newer_events
from tabletop.jit.structs import Structs, from_bytes

_EVENT_BYTES = Event.DTYPE.itemsize


class Archive:
    """An immutable linked list of chunks of events, newest first. Clones of a game share it.

    Args:
        chunk: The bytes of the newest events.
        before: The archive of all earlier events.
        lost: If there is no such archive, the number of earlier events that nobody kept.

    Attributes:
        count: The number of events since the start of the game, lost ones included.
    """

    __slots__ = ("_before", "_chunk", "_seen_by", "count")

    def __init__(self, chunk: bytes = b"", before: "Archive | None" = None, lost: int = 0) -> None:
        self._chunk = chunk
        self._before = before
        earlier = lost if before is None else before.count
        self.count: int = earlier + len(chunk) // _EVENT_BYTES
        self._seen_by: dict[int, Archive] = {}  # the results of `seen_by`

    def up_to_date(self, log: Log) -> "Archive":
        """This archive with the ring's newer events added. `log` belongs to a state that is read through `mirror`."""
        if log.count == self.count:
            return self
        return Archive(newer_events(self.count, log), before=self)

    def seen_by(self, seat: int) -> "Archive":
        """A copy without the details that `seat` did not see. It has no link to any chunk that holds them."""
        if seat in self._seen_by:
            return self._seen_by[seat]
        copy = None
        uncopied = []
        for link in self._links():
            copy = link._seen_by.get(seat)
            if copy is not None:
                break
            uncopied.append(link)
        for link in reversed(uncopied):
            events = from_bytes(link._chunk, Event.DTYPE)
            hide_unseen(events, seat)
            copy = Archive(events.tobytes(), before=copy, lost=link.count - len(events))
            link._seen_by[seat] = copy
        return self._seen_by[seat]

    def events(self, start: int = 0) -> Structs:
        """A copy of the events from number `start` on, without the lost ones."""
        chunks = []
        link: Archive | None = self
        while link is not None and link.count > start:
            wanted_bytes = (link.count - start) * _EVENT_BYTES
            chunks.append(link._chunk[-wanted_bytes:])
            link = link._before
        return from_bytes(b"".join(reversed(chunks)), Event.DTYPE)

    def _links(self) -> Iterator["Archive"]:
        link: Archive | None = self
        while link is not None:
            yield link
            link = link._before

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as one chunk, because a long chain would pass the recursion limit."""
        events = self.events()
        return Archive, (events.tobytes(), None, self.count - len(events))

    def __deepcopy__(self, memo: object) -> Self:
        return self
