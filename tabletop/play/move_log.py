"""The moves that have been made at some tables."""

import numpy as np
from numpy.typing import NDArray

from tabletop.core.engine import Ints

SEAT = 0
ACTION = 1
_FIRST_CAPACITY = 256  # decisions a game


class MoveLog:
    """Each decision's seat and action, forced moves included. The compiled loop writes them.

    Args:
        counts: The number of decisions so far at each table. Whoever plays the games keeps this array current.
        is_kept: If not, the log has no room, and the compiled loop writes nothing.
    """

    def __init__(self, counts: Ints, is_kept: bool) -> None:
        self._counts = counts
        self.is_kept = is_kept
        capacity = _FIRST_CAPACITY if is_kept else 0
        self.entries = np.zeros((len(counts), capacity, 2), np.int16)  # [table, decision, SEAT or ACTION]

    @property
    def capacity(self) -> int:
        return int(self.entries.shape[1])

    def is_full(self, rows: Ints) -> bool:
        """Whether one of these games has no room for another move."""
        return self.is_kept and bool((self._counts[rows] == self.capacity).any())

    def grow(self) -> None:
        self.entries = np.concatenate([self.entries, np.zeros_like(self.entries)], axis=1)

    def of_table(self, row: int) -> NDArray[np.int16]:
        """One game's moves so far, as pairs of a seat and an action."""
        return self.entries[row, : self._counts[row]]

    def actions(self, row: int) -> NDArray[np.int16]:
        """One game's actions so far."""
        return self.of_table(row)[:, ACTION]

    def all_actions(self) -> NDArray[np.int16]:
        """The actions by table and decision. Past a game's last decision, its row holds leftovers."""
        return self.entries[:, :, ACTION].copy()
