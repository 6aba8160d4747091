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
    """Many seats' decisions, one to a row. The arrays are fresh, so the agent may keep them."""

    def __init__(
        self,
        encoder: Encoder,
        observations: NDArray[Any],
        masks: Mask,
        seats: Ints,
        slots: Ints,
        is_first: NDArray[np.bool_],
        draws: NDArray[np.float64],
    ) -> None:
        self._layout = None if encoder.name == "custom" else encoder.rules.layout(encoder.name)
        self.observations, self.masks, self.seats = observations, masks, seats
        self.slots, self.is_first, self.draws = slots, is_first, draws
        self.actions = encoder.rules.action_table

    def __len__(self) -> int:
        return len(self.masks)

    @cached_property
    def features(self) -> Mapping[str, NDArray[Any]]:
        if self._layout is None:
            raise ValueError("A custom encoder has no named features: read turns.observations.")
        return _Features(self._layout, self.observations)


class _Features(Mapping[str, NDArray[Any]]):
    """Each piece is decoded when it is first read."""

    def __init__(self, layout: Layout, observations: NDArray[Any]) -> None:
        self._layout, self._observations, self._decoded = layout, observations, dict[str, NDArray[Any]]()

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

    One object may play in several environments at once, so they are apart from all others that it is given.
    """

    _in_use: ClassVar["weakref.WeakSet[Slots]"] = weakref.WeakSet()
    _owner: object
    _span: range

    def __init__(self, owner: object, tables: int, players: int) -> None:
        start, count = 0, tables * players
        for taken in sorted((each._span for each in self._in_use if each._owner is owner), key=lambda span: span.start):
            if start + count > taken.start:
                start = max(start, taken.stop)
        self._owner, self._span = owner, range(start, start + count)
        self.numbers: Ints = start + np.random.default_rng(0).permutation(count).reshape(tables, players)
        self._in_use.add(self)

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        self._in_use.add(self)
