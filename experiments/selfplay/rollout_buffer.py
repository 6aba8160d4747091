"""The rollout buffer, in which a kernel stores the learner's decisions as it plays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from experiments.selfplay.fused_forward import CompactObservations
from tabletop.core.engine import Mask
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


class RolloutBuffer:
    """Storage that one thread fills. It grows, because the length of a game is not known in advance.

    Args:
        rules: The game. The buffer serves every table size that has as many actions.
        observation_size: The length of one observation.

    Attributes:
        arrays: The storage.
        count: How many of its rows are filled.
    """

    def __init__(self, rules: Ruleset, observation_size: int) -> None:
        self.arrays = BufferArrays(
            decisions=Decision.array(0),
            observations=np.empty((0, observation_size), np.uint8),
            masks=np.empty((0, len(rules.actions)), np.int8),
            tallies=rules.tallies_type.array(0),
        )
        self.count = 0

    @property
    def is_full(self) -> bool:
        """Whether the buffer must grow before it takes another decision."""
        return self.count == len(self.arrays.decisions)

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


def concatenate_buffers(buffers: Sequence[RolloutBuffer], threads: int) -> BufferArrays:
    """Copy the buffers' decisions, end to end, into new arrays."""
    parts = [buffer.filled() for buffer in buffers]
    return BufferArrays._make(_concatenate(arrays, threads) for arrays in zip(*parts, strict=True))


def _concatenate(parts: Sequence[NDArray[Any]], threads: int) -> NDArray[Any]:
    """Like `np.concatenate`, but it copies raw bytes, which is fast for structs too."""
    bounds = np.cumsum([0, *map(len, parts)])
    row_shape = parts[0].shape[1:]
    whole = np.empty((bounds[-1], *row_shape), parts[0].dtype)

    def copy_part(index: int) -> None:
        destination = whole[bounds[index] : bounds[index + 1]]
        destination.view(np.uint8)[:] = parts[index].view(np.uint8)

    is_large = whole.nbytes > _MAX_BYTES_FOR_ONE_THREAD
    on_threads(copy_part, len(parts), threads if is_large else 1)
    return whole
