"""The rollout buffer, in which a kernel stores the learner's decisions as it plays."""

import math
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from experiments.selfplay.fused_forward import CompactObservations
from tabletop.core.engine import Ints, Mask
from tabletop.core.ruleset import Ruleset
from tabletop.jit.structs import Float32, Int64, Struct, Structs
from tabletop.jit.threads import on_threads

_MAX_BYTES_FOR_ONE_THREAD = 2**22  # a smaller copy is not worth sharing out


class Decision(Struct):
    """The numbers that are stored for one decision. `Rollout` explains them."""

    episode: Int64
    action: Int64
    old_prob: Float32
    value: Float32


class BufferArrays(NamedTuple):
    """A rollout buffer's contents, with a row for each decision."""

    decisions: Structs  # of `Decision`
    observations: CompactObservations
    masks: Mask
    tallies: Structs  # the mover's, before the decision; they are filled only for reward shaping


class RecycledMemory:
    """Allocates an array in the memory of the last one, if nothing refers to that any more.

    The operating system must clear fresh memory, which takes longer than filling it.
    """

    def __init__(self) -> None:
        self._memory = np.empty(0, np.uint8)
        self._lent = weakref.ref(self._memory)

    def empty(self, rows: int, like: NDArray[Any]) -> NDArray[Any]:
        """Return an uninitialised array with this many rows, each like those of `like`."""
        shape = (rows, *like.shape[1:])
        size = math.prod(shape) * like.itemsize
        if self._lent() is not None or size > len(self._memory):
            self._memory = np.empty(size + size // 4, np.uint8)  # the next rollout may be somewhat longer
        # Through a buffer, this array is the base of all its views, and so lives as long as any of them.
        lent = np.frombuffer(self._memory.data, np.uint8, size)
        self._lent = weakref.ref(lent)
        return lent.view(like.dtype).reshape(shape)


class RolloutBuffer:
    """Storage that one thread fills. It grows, because the length of a game is not known in advance.

    Args:
        rules: The game. The buffer serves every table size that has as many actions.
        observation_size: The length of one observation.

    Attributes:
        arrays: The storage.
        count: How many of its rows are filled.
        copies: For each array, the memory of `concatenate_buffers`' result, if this is the first buffer.
    """

    def __init__(self, rules: Ruleset, observation_size: int) -> None:
        self.arrays = BufferArrays(
            decisions=Decision.array(0),
            observations=np.empty((0, observation_size), np.uint8),
            masks=np.empty((0, len(rules.actions)), np.int8),
            tallies=rules.tallies_type.array(0),
        )
        self.count = 0
        self.copies = [RecycledMemory() for _ in self.arrays]

    def clear(self) -> None:
        """Forget the decisions, and keep the memory."""
        self.count = 0

    def grow(self, capacity: int) -> None:
        """Move the decisions to arrays with this many rows."""
        larger_arrays = []
        for filled in self.filled():
            larger = np.zeros((capacity, *filled.shape[1:]), filled.dtype)
            larger[: self.count] = filled
            larger_arrays.append(larger)
        self.arrays = BufferArrays._make(larger_arrays)

    def filled(self) -> BufferArrays:
        """Return views of the rows that are filled."""
        return BufferArrays._make(array[: self.count] for array in self.arrays)


def concatenate_buffers(buffers: Sequence[RolloutBuffer], players: int, threads: int) -> BufferArrays:
    """Copy the buffers' decisions, end to end, into new arrays. Each buffer's are sorted by game on the way."""
    parts = [buffer.filled() for buffer in buffers]
    orders = [np.argsort(part.decisions["episode"] // players, kind="stable") for part in parts]
    wholes = []
    for memory, *arrays in zip(buffers[0].copies, *parts, strict=True):
        whole = memory.empty(sum(map(len, arrays)), like=arrays[0])
        _concatenate(arrays, orders, whole, threads)
        wholes.append(whole)
    return BufferArrays._make(wholes)


def _concatenate(parts: Sequence[NDArray[Any]], orders: Sequence[Ints], whole: NDArray[Any], threads: int) -> None:
    """Copy the parts into `whole`, end to end, and each in its order."""
    bounds = np.cumsum([0, *map(len, parts)])

    def copy_part(index: int) -> None:
        destination = whole[bounds[index] : bounds[index + 1]]
        parts[index].take(orders[index], axis=0, out=destination, mode="clip")  # the default mode copies twice

    is_large = whole.nbytes > _MAX_BYTES_FOR_ONE_THREAD
    on_threads(copy_part, len(parts), threads if is_large else 1)
