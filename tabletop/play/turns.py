"""What a batched agent is given when it must decide."""

import weakref
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from tabletop.core.engine import Ints, Mask
from tabletop.core.layout import Layout
from tabletop.sim.encoders import Encoder


class Turns:
    """A batch of decisions, with one row for each. The arrays are copies, so the agent may keep them.

    Attributes:
        observations: What each seat knows, through the agent's encoder.
        masks: By row and action, one where the action is legal.
        seats: The seat that is to move.
        slots: A number that stays with a seat for a whole game, or a whole series. Use it as the key of a recurrent
            state.
        is_first: Whether this is the seat's first decision in its game, so that the slot's state is stale.
        draws: A uniform random number for each row. If an agent samples with these, a match is reproducible from its
            seed.
        games_in_series: The number of each game within its series, from 0. Where it is 0, reset what the slot remembers
            of its series.
        actions: The fields of every action, such as `verb` and `card`, as arrays.
    """

    def __init__(
        self,
        encoder: Encoder,
        observations: NDArray[Any],
        masks: Mask,
        seats: Ints,
        slots: Ints,
        is_first: NDArray[np.bool_],
        draws: NDArray[np.float64],
        games_in_series: Ints | None = None,
    ) -> None:
        self._layout = None if encoder.name == "custom" else encoder.rules.layout(encoder.name)
        self.observations = observations
        self.masks = masks
        self.seats = seats
        self.slots = slots
        self.is_first = is_first
        self.draws = draws
        self.games_in_series = np.zeros(len(seats), np.int64) if games_in_series is None else games_in_series
        self.actions = encoder.rules.action_table

    def __len__(self) -> int:
        return len(self.masks)

    @cached_property
    def features(self) -> Mapping[str, NDArray[Any]]:
        """The observations' pieces by name, each in its own shape."""
        if self._layout is None:
            raise ValueError("A custom encoder has no named features: read turns.observations.")
        return _Features(self._layout, self.observations)


class _Features(Mapping[str, NDArray[Any]]):
    """Each piece is decoded when it is first read."""

    def __init__(self, layout: Layout, observations: NDArray[Any]) -> None:
        self._layout = layout
        self._observations = observations
        self._decoded: dict[str, NDArray[Any]] = {}

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._decoded:
            self._decoded[name] = self._layout.decode_piece(self._observations, name)
        return self._decoded[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._layout.pieces)

    def __len__(self) -> int:
        return len(self._layout.pieces)


class Slots:
    """A number for each seat of some tables. They are shuffled, so they do not tell which seats share a table.

    One object, the `owner`, may play in several environments at once. Each then gets a range of numbers of its own.

    Attributes:
        numbers: By table and seat. The tables of one series, which are consecutive, have the same numbers.
        games_in_series: By table, the number of its game within its series, from 0.
    """

    _in_use: ClassVar["weakref.WeakSet[Slots]"] = weakref.WeakSet()

    def __init__(self, owner: object, games_in_series: Ints, players: int) -> None:
        starts_series = games_in_series == 0
        series = starts_series.cumsum() - 1
        count = int(starts_series.sum()) * players
        self._owner: object = owner
        self._span: range = self._first_free_span(owner, count)
        shuffled = np.random.default_rng(0).permutation(count)
        self.numbers: Ints = self._span.start + shuffled.reshape(-1, players)[series]
        self.games_in_series: Ints = games_in_series
        self._in_use.add(self)

    @classmethod
    def _first_free_span(cls, owner: object, count: int) -> range:
        taken = [slots._span for slots in cls._in_use if slots._owner is owner]
        start = 0
        for span in sorted(taken, key=lambda span: span.start):
            if start + count > span.start:
                start = max(start, span.stop)
        return range(start, start + count)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self.__dict__.update(attributes)
        self._in_use.add(self)
