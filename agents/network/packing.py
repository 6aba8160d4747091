"""A network's weights and wiring, laid out for the fused kernels of `agents.network.fused`."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from agents.network.arithmetic import Floats
from agents.network.layers import MESSAGE, Weights
from agents.network.wiring import Wiring
from tabletop.core.engine import Ints
from tabletop.core.state import MAX_SEATS
from tabletop.jit.lanes import padded
from tabletop.jit.structs import Float32, Struct, Structs

# A decision's dense vectors, and its lists of inputs that are not zero. The first of each are one for each place.
SEATS_1, SEATS_2, SEATS_3, EXTRA = (number * MAX_SEATS for number in range(4))
TABLE_1, TABLE_2, SHARED, VECTORS = range(4 * MAX_SEATS, 4 * MAX_SEATS + 4)
SEAT_INPUTS, SEAT_2_INPUTS, SECRETS = (number * MAX_SEATS for number in range(3))
TABLE_INPUTS, TABLE_2_INPUTS, TABLE_2_UNITS, PAIRS, UNUSED, LISTS = range(3 * MAX_SEATS, 3 * MAX_SEATS + 6)

_ROOM, _MOST_ACTIONS = 2**18, 2**12
_LINE = 64  # bytes of the processor's cache


class Layer(Struct):
    """Offsets into the packed weights. A hidden layer has a row for each input, and a head one for each output."""

    start: int
    bias: int
    row: int  # a row's length, padded with zeros


class Route(Struct):
    """Where one entry of an observation goes."""

    to: int  # the list
    row: int
    scale: Float32


class Shape(Struct):
    players: int
    seat_width: int
    width: int
    common_inputs: int
    own_inputs: int  # a seat's, straight from the observation
    pair_pieces: int
    roles: int
    plain_actions: int
    aimed_kinds: int
    vector_room: int
    list_room: int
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

    units: Annotated[list[Float32], _ROOM]
    unit_gradients: Annotated[list[Float32], _ROOM]
    rows: Annotated[list[int], _ROOM]  # of the lists' entries
    values: Annotated[list[Float32], _ROOM]
    ends: Annotated[list[int], LISTS]
    table_units: int  # where the table's own units end in TABLE_2_INPUTS
    legal_count: int
    legal: Annotated[list[int], _MOST_ACTIONS]
    logits: Annotated[list[float], _MOST_ACTIONS]
    probs: Annotated[list[Float32], _MOST_ACTIONS]
    net: Shape


def aligned(count: int, dtype: Any) -> NDArray[Any]:
    """An empty array that starts a line of the cache. A vector that straddles two lines takes twice as long."""
    size = count * np.dtype(dtype).itemsize
    data = np.empty(size + _LINE, np.uint8)
    start = -data.ctypes.data % _LINE
    array: NDArray[Any] = data[start : start + size].view(dtype)
    return array


def working_memory() -> Structs:
    return aligned(1, Work.DTYPE)


class Packing:
    """For networks with these layers, at one table size. The packed weights are the same at every size."""

    def __init__(self, wiring: Wiring, weights: Weights) -> None:
        self.wiring, self.size, self._places = wiring, 0, dict[str, tuple[int, int, tuple[int, ...]]]()
        self.shape, seat_width, width = Shape.array(), len(weights["seat.bias"]), len(weights["table.bias"])
        for layer in sorted({name.rpartition(".")[0] for name in weights}):
            rows, length = weights[f"{layer}.weight"].shape[:: -1 if layer.endswith("_head") else 1]
            bias = self.size + rows * padded(length)
            self.shape[layer.rpartition(".")[2]] = self.size, bias, padded(length)
            self._places[layer] = self.size, bias, (rows, length)
            self.size = bias + padded(len(weights[f"{layer}.bias"]))
        extra = wiring.pair_pieces * max(MESSAGE, 2 + wiring.roles)
        longest = max(wiring.seat_inputs, wiring.common_inputs + 2 * seat_width, width + seat_width + extra)
        sizes = {"seat_width": seat_width, "width": width, "own_inputs": wiring.pieces.seats.shape[1]}
        sizes |= {
            "vector_room": padded(max(seat_width, width, extra)),
            "list_room": max(longest, MAX_SEATS**2 * wiring.pair_pieces),
        }
        for name in ("players", "common_inputs", "pair_pieces", "roles", "plain_actions", "aimed_kinds"):
            sizes[name] = getattr(wiring, name)
        for name, size in sizes.items():
            self.shape[name] = size
        self.shape["known_roles"][0, : wiring.players] = wiring.known_roles[:, 0]
        rooms = (
            VECTORS * sizes["vector_room"],
            LISTS * sizes["list_room"],
            wiring.layout.size + UNUSED * sizes["list_room"],
        )
        if max(rooms) > _ROOM or len(wiring.logit_index_of) > _MOST_ACTIONS:
            raise ValueError("This network is too large for the fused kernels.")

    def routes(self, whole_numbers: bool) -> Structs:
        """For observations as floats, or as the whole numbers of a compact one."""
        wiring, (common, seats, pairs) = self.wiring, self.wiring.pieces
        routes = Route.array(wiring.layout.size, to=UNUSED, scale=wiring.layout.scale if whole_numbers else 1)
        route_by_place(routes, seats, SEAT_INPUTS)
        route_by_place(routes, common[None], TABLE_INPUTS)
        piece, place, other = np.indices(pairs.shape)
        routes["to"][pairs], routes["row"][pairs] = PAIRS, (piece * MAX_SEATS + place) * MAX_SEATS + other
        return routes

    def work(self) -> Structs:
        work = working_memory()
        work["net"] = self.shape
        return work

    def views(self, packed: Floats) -> dict[str, Floats]:
        """The named weights within packed ones."""
        views = {}
        for layer, (start, bias, (rows, length)) in self._places.items():
            matrix, is_head = packed[start:bias].reshape(rows, -1)[:, :length], layer.endswith("_head")
            views[f"{layer}.weight"] = matrix.T if is_head else matrix
            views[f"{layer}.bias"] = packed[bias : bias + (rows if is_head else length)]
        return views

    def pack(self, *networks: Mapping[str, Floats]) -> Floats:
        """A row for each network. A layer that one lacks is zeros."""
        packed = aligned(len(networks) * self.size, np.float32).reshape(-1, self.size)
        packed[:] = 0
        for row, weights in zip(packed, networks, strict=True):
            for name, view in self.views(row).items():
                view[...] = weights.get(name, 0)
        return packed


def route_by_place(routes: Structs, entries: Ints, first_list: int) -> None:
    """Send `entries[place, row]` of an observation to a list for each place."""
    place, row = np.indices(entries.shape)
    routes["to"][entries], routes["row"][entries] = first_list + place, row
