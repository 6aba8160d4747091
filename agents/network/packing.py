"""A network's weights and wiring, laid out for the fused kernels of `agents.network.fused`."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from agents.network.arithmetic import Floats
from agents.network.layers import MESSAGE, Weights, is_head
from agents.network.wiring import Wiring
from tabletop.core.engine import Ints
from tabletop.core.state import MAX_SEATS
from tabletop.jit.lanes import padded
from tabletop.jit.structs import Float32, Struct, Structs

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
UNUSED = TABLE_INPUTS + 4  # an observation's entries that no layer reads
LISTS = TABLE_INPUTS + 5  # how many there are

_CAPACITY = 2**18  # of all the vectors together, and of all the lists
_MAX_ACTIONS = 2**12
_CACHE_LINE = 64  # bytes


class Layer(Struct):
    """Offsets into the packed weights. A hidden layer has a row for each input, and a head one for each output."""

    start: int
    bias: int
    row_length: int  # with its padding of zeros


class Route(Struct):
    """Where one entry of an observation goes."""

    to: int  # the number of a list
    row: int  # of the weights that it multiplies
    scale: Float32


class Shape(Struct):
    """A network's sizes at one table size, and where its layers lie in the packed weights."""

    players: int
    seat_width: int
    width: int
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


class Work(Struct):
    """The working memory of one decision. Little of it is touched, but on huge pages it takes all its 5 MB."""

    # The dense vectors.
    units: Annotated[list[Float32], _CAPACITY]
    unit_gradients: Annotated[list[Float32], _CAPACITY]
    # The sparse lists. An entry is an input's value, and the row of the weights that it multiplies.
    rows: Annotated[list[int], _CAPACITY]
    values: Annotated[list[Float32], _CAPACITY]
    ends: Annotated[list[int], LISTS]
    table_units: int  # where the table's own units end in TABLE_2_INPUTS
    # The legal actions, with a logit and a probability for each.
    legal_count: int
    legal: Annotated[list[int], _MAX_ACTIONS]
    logits: Annotated[list[float], _MAX_ACTIONS]
    probs: Annotated[list[Float32], _MAX_ACTIONS]
    net: Shape


def aligned(count: int, dtype: DTypeLike) -> NDArray[Any]:
    """Allocate an array at the start of a cache line. A vector that straddles two lines takes twice as long to load."""
    size = count * np.dtype(dtype).itemsize
    buffer = np.empty(size + _CACHE_LINE, np.uint8)
    start = -buffer.ctypes.data % _CACHE_LINE
    array: NDArray[Any] = buffer[start : start + size].view(dtype)
    return array


def working_memory() -> Structs:
    """Allocate one `Work`. Its `net` must be set before it is used."""
    return aligned(1, Work.DTYPE)


class _PackedLayer(NamedTuple):
    start: int
    bias: int
    rows: int
    columns: int  # without the padding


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
        self.shape = _shape_of(wiring, seat_width=len(weights["seat.bias"]), width=len(weights["table.bias"]))
        self.size = 0
        self._layers: dict[str, _PackedLayer] = {}
        for layer in sorted({name.rpartition(".")[0] for name in weights}):
            self._add_layer(layer, *weights[f"{layer}.weight"].shape)

    def _add_layer(self, layer: str, inputs: int, outputs: int) -> None:
        rows, columns = (outputs, inputs) if is_head(layer) else (inputs, outputs)
        start = self.size
        bias = start + rows * padded(columns)
        self._layers[layer] = _PackedLayer(start, bias, rows, columns)
        field = layer.rpartition(".")[2]  # a trainer's own layer has a prefix
        self.shape[field] = Layer.array(start=start, bias=bias, row_length=padded(columns))
        self.size = bias + padded(outputs)

    def routes(self, whole_numbers: bool) -> Structs:
        """Return a `Route` for each entry of an observation.

        Args:
            whole_numbers: Whether observations are the integers of a compact one, which must be scaled, or floats.
        """
        layout = self.wiring.layout
        pieces = self.wiring.pieces
        routes = Route.array(layout.size, to=UNUSED, scale=layout.scale if whole_numbers else 1)
        route_by_place(routes, pieces.seats, SEAT_INPUTS)
        route_by_place(routes, pieces.common[None], TABLE_INPUTS)
        piece, place, other = np.indices(pieces.pairs.shape)
        routes["to"][pieces.pairs] = PAIRS
        routes["row"][pieces.pairs] = (piece * MAX_SEATS + place) * MAX_SEATS + other  # `fused.pair_at` decodes this
        return routes

    def work(self) -> Structs:
        """Allocate one `Work` for this network."""
        work = working_memory()
        work["net"] = self.shape
        return work

    def views(self, packed: Floats) -> dict[str, Floats]:
        """Return the named weights, as views of one network's packed ones."""
        views = {}
        for name, layer in self._layers.items():
            padded_matrix = packed[layer.start : layer.bias].reshape(layer.rows, padded(layer.columns))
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


def _shape_of(wiring: Wiring, seat_width: int, width: int) -> Structs:
    """A `Shape` with its sizes, and as yet no layers."""
    extra_inputs = wiring.pair_pieces * max(MESSAGE, 2 + wiring.roles)
    vector_stride = padded(max(seat_width, width, extra_inputs))
    list_stride = max(
        wiring.seat_inputs,
        wiring.common_inputs + 2 * seat_width,
        width + seat_width + extra_inputs,
        MAX_SEATS**2 * wiring.pair_pieces,
    )
    end_of_unused = UNUSED * list_stride + wiring.layout.size  # that list is the last, and may be longer than the rest
    needed = max(VECTORS * vector_stride, LISTS * list_stride, end_of_unused)
    if needed > _CAPACITY or len(wiring.logit_index_of) > _MAX_ACTIONS:
        raise ValueError("This network is too large for the fused kernels.")
    shape = Shape.array(
        players=wiring.players,
        seat_width=seat_width,
        width=width,
        common_inputs=wiring.common_inputs,
        own_inputs=wiring.pieces.seats.shape[1],
        pair_pieces=wiring.pair_pieces,
        roles=wiring.roles,
        plain_actions=wiring.plain_actions,
        aimed_kinds=wiring.aimed_kinds,
        vector_stride=vector_stride,
        list_stride=list_stride,
    )
    if wiring.roles:
        shape["known_roles"][0, : wiring.players] = wiring.known_roles[:, 0]
    return shape


def route_by_place(routes: Structs, entries: Ints, first_list: int) -> None:
    """Send the observation's entries at `entries[place, row]` to a list for each place, from `first_list` on."""
    place, row = np.indices(entries.shape)
    routes["to"][entries] = first_list + place
    routes["row"][entries] = row
