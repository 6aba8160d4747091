"""A network's weights and wiring, laid out for the fused kernels of `agents.network.fused`."""

import threading
from collections.abc import Mapping
from functools import cache
from operator import itemgetter
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from agents.network.arithmetic import Floats
from agents.network.layers import MESSAGE, Weights, is_head
from agents.network.wiring import Wiring
from tabletop.core.state import MAX_SEATS
from tabletop.jit.lanes import HALF, LANES
from tabletop.jit.structs import Float32, Int16, Struct, Structs, UInt8

# The numbers of a decision's dense vectors. Each of the first four is the start of a run, with one for each place.
SEATS_1 = 0  # the seats' features after their first layer
SEATS_2 = MAX_SEATS
SEATS_3 = 2 * MAX_SEATS
EXTRA = 3 * MAX_SEATS  # the seats' inputs that are computed from who did what to whom
TABLE_1 = 4 * MAX_SEATS  # the table's features after its first layer
TABLE_2 = TABLE_1 + 1
SHARED = TABLE_1 + 2  # a sum over the seats, or what is added to each of them
VECTORS = TABLE_1 + 3  # how many there are

# The numbers of its sparse lists, which hold the inputs that are not zero. The first three start such runs too.
SEAT_INPUTS = 0
SEAT_2_INPUTS = MAX_SEATS
SECRETS = 2 * MAX_SEATS  # what only a privileged critic sees
TABLE_INPUTS = 3 * MAX_SEATS
TABLE_2_INPUTS = TABLE_INPUTS + 1
TABLE_2_UNITS = TABLE_INPUTS + 2  # the outputs of that layer, as the inputs of the next
PAIRS = TABLE_INPUTS + 3  # who did what to whom
LISTS = TABLE_INPUTS + 4  # how many there are

# A layer's outputs are computed a strip at a time. These two widths keep a CPU's adders busy, and fit its registers.
NARROW_STRIP = 3 * LANES
WIDE_STRIP = 4 * LANES

BLOCK = 16  # the most decisions that pass through the layers together

# Of all the vectors together, and of all the lists. With round numbers, the arrays would evict each other.
_CAPACITIES = (LANES * 1102, LANES * 17_002)
_MAX_ACTIONS = 2**12
_CACHE_LINE = 64  # bytes


class Layer(Struct):
    """Offsets into the packed weights. A hidden layer has a row for each input, and a head one for each output."""

    start: int
    bias: int
    row_length: int  # with its padding of zeros
    row_stride: int  # between the rows


class Route(Struct):
    """Where some of 8 neighbouring entries of an observation go."""

    start: int  # of the 8 in the observation
    to: int  # the number of a list
    first_row: int  # the row of the weights for the first of the 8; the others' rows follow it
    scales: Annotated[list[Float32], HALF]  # zero for an entry that does not take this route


class Shape(Struct):
    """A network's sizes at one table size, and where its layers lie in the packed weights."""

    players: int
    seat_width: int
    width: int
    padded_seat_width: int
    padded_width: int
    common_inputs: int
    own_inputs: int  # a seat's, straight from the observation
    pair_pieces: int
    roles: int
    plain_actions: int
    aimed_kinds: int
    vector_stride: int  # between the dense vectors in `Work.units`
    list_stride: int  # between the sparse lists in `Work.rows` and `Work.values`
    known_roles: Annotated[list[int], MAX_SEATS]  # where each place's role starts in the observation
    seat: Layer
    table: Layer
    seat_2: Layer
    table_to_seat: Layer
    table_2: Layer
    table_2_to_seat: Layer
    aimed_head: Layer
    role_head: Layer
    plain_head: Layer
    value_head: Layer
    critic_head: Layer
    win_head: Layer


class Work(Struct):
    """The working memory of one decision. `working_memory` gives the first four arrays their true length."""

    # The dense vectors.
    units: Annotated[list[Float32], _CAPACITIES[0]]
    unit_gradients: Annotated[list[Float32], _CAPACITIES[0]]
    # The sparse lists. An entry is an input's value, and the row of the weights that it multiplies.
    rows: Annotated[list[Int16], _CAPACITIES[0]]
    values: Annotated[list[Float32], _CAPACITIES[0]]
    ends: Annotated[list[int], LISTS]
    common_end: int  # where the observation's entries end in TABLE_INPUTS
    table_end: int  # where the table's own units end in TABLE_2_INPUTS
    net: Shape
    # The legal actions, with a logit and a probability for each.
    legal_count: int
    legal: Annotated[list[Int16], _MAX_ACTIONS]
    logits: Annotated[list[float], _MAX_ACTIONS]
    probs: Annotated[list[Float32], _MAX_ACTIONS]


def padded(length: int) -> int:
    """`length`, rounded up to a sum of narrow and wide strips."""
    length += -length % LANES
    if length <= WIDE_STRIP:
        return max(length, NARROW_STRIP)
    return max(length, 2 * NARROW_STRIP)


def _stride(length: int) -> int:
    """The distance between rows of a padded length. At a round one, a strip of them would fit only part of a cache."""
    is_round = length > WIDE_STRIP and length % WIDE_STRIP == 0
    return length + LANES if is_round else length


def aligned(count: int, dtype: DTypeLike) -> NDArray[Any]:
    """Allocate an array at the start of a cache line. A vector that straddles two lines takes twice as long to load."""
    size = count * np.dtype(dtype).itemsize
    buffer = np.empty(size + _CACHE_LINE, np.uint8)
    start = -buffer.ctypes.data % _CACHE_LINE
    array: NDArray[Any] = buffer[start : start + size].view(dtype)
    return array


def working_memory(shapes: Structs, count: int) -> Structs:
    """Allocate `count` of `Work`, each with room for any of these shapes. Their `net` must be set before use."""
    return aligned(count, _work_dtype(_capacity_for(shapes)))


def _capacity_for(shapes: Structs) -> int:
    """There are only two capacities, because the kernels are compiled for each."""
    needed = max(VECTORS * int(shapes["vector_stride"].max()), LISTS * int(shapes["list_stride"].max()))
    for capacity in _CAPACITIES:
        if needed <= capacity:
            return capacity
    raise ValueError("This network is too large for the fused kernels.")


@cache
def _work_dtype(capacity: int) -> np.dtype[Any]:
    class Sized(Work):
        units: Annotated[list[Float32], capacity]
        unit_gradients: Annotated[list[Float32], capacity]
        rows: Annotated[list[Int16], capacity]
        values: Annotated[list[Float32], capacity]

    class Aligned(Sized):
        padding: Annotated[list[UInt8], _CACHE_LINE - Sized.DTYPE.itemsize % _CACHE_LINE]

    return Aligned.DTYPE


class _ThreadsOwn(threading.local):
    def __init__(self) -> None:
        self.blocks: dict[int, Structs] = {}  # by capacity


_threads_own = _ThreadsOwn()


class _PackedLayer(NamedTuple):
    start: int
    bias: int
    rows: int
    columns: int  # without the padding
    row_stride: int


class Packing:
    """The layout of a network's weights in one flat array, and of its inputs at one table size.

    The packed weights are the same at every table size.

    Args:
        wiring: The game's inputs and actions.
        weights: Those of any network with the layers that are to be packed. Only their shapes are read.

    Attributes:
        size: The length of one network's packed weights.
        shape: A single `Shape`, for the kernels.

    Raises:
        ValueError: If the network does not fit the kernels' working memory.
    """

    def __init__(self, wiring: Wiring, weights: Weights) -> None:
        self.wiring = wiring
        self.shape = _shape_of(wiring, weights)
        self._capacity = _capacity_for(self.shape)
        self.size = 0
        self._layers: dict[str, _PackedLayer] = {}
        for layer in sorted({name.rpartition(".")[0] for name in weights}):
            self._add_layer(layer, *weights[f"{layer}.weight"].shape)

    def _add_layer(self, layer: str, inputs: int, outputs: int) -> None:
        rows, columns = (outputs, inputs) if is_head(layer) else (inputs, outputs)
        start = self.size
        row_stride = _stride(padded(columns))
        bias = start + rows * row_stride
        self._layers[layer] = _PackedLayer(start, bias, rows, columns, row_stride)
        field = layer.rpartition(".")[2]  # a trainer's own layer has a prefix
        self.shape[field] = Layer.array(start=start, bias=bias, row_length=padded(columns), row_stride=row_stride)
        self.size = bias + padded(outputs)

    def routes(self, whole_numbers: bool) -> Structs:
        """Return the routes that take an observation's entries to the lists of the first layers.

        Args:
            whole_numbers: Whether observations are the integers of a compact one, which must be scaled, or floats.
        """
        layout = self.wiring.layout
        pieces = self.wiring.pieces
        scale = layout.scale if whole_numbers else np.ones(layout.size, np.float32)
        lists = {SEAT_INPUTS + place: dict(enumerate(entries)) for place, entries in enumerate(pieces.seats.tolist())}
        lists[TABLE_INPUTS] = dict(enumerate(pieces.common.tolist()))
        piece, place, other = np.indices(pieces.pairs.shape)
        pair_rows = (piece * MAX_SEATS + place) * MAX_SEATS + other  # `fused.pair_at` decodes this
        lists[PAIRS] = dict(zip(pair_rows.ravel().tolist(), pieces.pairs.ravel().tolist(), strict=True))
        return routes_to(lists, scale)

    def borrow_works(self, count: int = BLOCK) -> Structs:
        """Lend `count` of `Work` for this network, or a `BLOCK` at most. The thread's next call reuses their memory."""
        if self._capacity not in _threads_own.blocks:
            _threads_own.blocks[self._capacity] = working_memory(self.shape, BLOCK)
        works = _threads_own.blocks[self._capacity][:count]
        raw = f"V{Shape.DTYPE.itemsize}"  # NumPy would copy a struct field by field, which is slow
        works["net"].view(raw)[:] = self.shape.view(raw)
        return works

    def views(self, packed: Floats) -> dict[str, Floats]:
        """Return the named weights, as views of one network's packed ones."""
        views = {}
        for name, layer in self._layers.items():
            padded_matrix = packed[layer.start : layer.bias].reshape(layer.rows, layer.row_stride)
            matrix = padded_matrix[:, : layer.columns]
            weight = matrix.T if is_head(name) else matrix
            views[f"{name}.weight"] = weight
            views[f"{name}.bias"] = packed[layer.bias : layer.bias + weight.shape[1]]
        return views

    def pack(self, *networks: Mapping[str, Floats]) -> Floats:
        """Pack networks' weights, with a row for each network. A layer that one of them lacks is zeros."""
        packed = aligned(len(networks) * self.size, np.float32).reshape(-1, self.size)
        packed[:] = 0
        for row, weights in zip(packed, networks, strict=True):
            for name, view in self.views(row).items():
                view[...] = weights.get(name, 0)
        return packed


def _shape_of(wiring: Wiring, weights: Weights) -> Structs:
    """A `Shape` with its sizes, and as yet no layers."""
    seat_width = len(weights["seat.bias"])
    width = len(weights["table.bias"])
    extra_inputs = wiring.pair_pieces * max(MESSAGE, 2 + wiring.roles)
    vector_stride = _stride(padded(max(seat_width, width, extra_inputs)))
    longest_list = max(
        wiring.seat_inputs,
        wiring.common_inputs + 2 * seat_width,
        width + seat_width + extra_inputs,
        MAX_SEATS**2 * wiring.pair_pieces,
        *(array.shape[-1] for array in weights.values()),  # a critic's head has an output for each secret
    )
    if len(wiring.logit_index_of) + HALF > _MAX_ACTIONS:
        raise ValueError("This network is too large for the fused kernels.")
    shape = Shape.array(
        players=wiring.players,
        seat_width=seat_width,
        width=width,
        padded_seat_width=padded(seat_width),
        padded_width=padded(width),
        common_inputs=wiring.common_inputs,
        own_inputs=wiring.pieces.seats.shape[1],
        pair_pieces=wiring.pair_pieces,
        roles=wiring.roles,
        plain_actions=wiring.plain_actions,
        aimed_kinds=wiring.aimed_kinds,
        vector_stride=vector_stride,
        list_stride=longest_list + HALF,  # `list_nonzero` writes past a list's end
    )
    if wiring.roles:
        shape["known_roles"][0, : wiring.players] = wiring.known_roles[:, 0]
    return shape


def routes_to(lists: Mapping[int, Mapping[int, int]], scale: Floats) -> Structs:
    """Return routes that fill some lists, one list after another, and each in the order of the observation.

    Args:
        lists: For each list's number and each row of weights, the entry of the observation that multiplies that row.
        scale: What each entry of the observation is multiplied by.
    """
    last_start = max(len(scale) - HALF, 0)  # a route near the end steps back, so as not to pass it
    routes: list[tuple[int, int, int, list[float]]] = []
    for to, entries in lists.items():
        start = first_row = None
        for row, entry in sorted(entries.items(), key=itemgetter(1)):
            if start is None or entry - start >= HALF or first_row != row - (entry - start):
                start = min(entry, last_start)
                first_row = row - (entry - start)
                scales = [0.0] * HALF
                routes.append((start, to, first_row, scales))
            scales[entry - start] = scale[entry]
    return np.array(routes, Route.DTYPE)
