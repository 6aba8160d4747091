"""The network's forward pass for one decision, as kernels that skip what is zero or illegal.

About an eighth of the inputs and a quarter of the units are not zero. `layers.forward` is the plain twin.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.network.arithmetic import Floats
from agents.network.layers import MESSAGE
from agents.network.packing import (
    EXTRA,
    LISTS,
    PAIRS,
    SEAT_2_INPUTS,
    SEAT_INPUTS,
    SEATS_1,
    SEATS_2,
    SEATS_3,
    SHARED,
    TABLE_1,
    TABLE_2,
    TABLE_2_INPUTS,
    TABLE_2_UNITS,
    TABLE_INPUTS,
    Layer,
    Work,
)
from agents.network.wiring import PLACE_MARKS
from tabletop.core.engine import Ints, Mask
from tabletop.core.state import MAX_SEATS
from tabletop.jit.kernels import kernel
from tabletop.jit.lanes import LANES, load, lowest_bit, nonzero_bits, store, total, where_positive, zeros
from tabletop.jit.structs import Structs

unsigned: Any = np.uint64  # an index of this type spares the compiled code a test for negative ones


@kernel
def append(work: Work, to: int, row: int, value: float) -> None:
    end = unsigned(work.ends[unsigned(to)])
    work.rows[end], work.values[end] = row, value
    work.ends[unsigned(to)] += 1


@kernel
def scatter(observation: NDArray[Any], first: int, routes: Structs, work: Work) -> None:
    """Put the entries from `first` on that are not zero into their lists."""
    for start in range(first, len(routes), LANES):
        before = max(start + LANES - len(routes), 0)  # the last lanes overlap those before them
        bits = nonzero_bits(observation, start - before) >> before
        while bits:
            entry = unsigned(start + lowest_bit(bits))
            append(work, routes[entry].to, routes[entry].row, observation[entry] * routes[entry].scale)
            bits &= bits - 1


@kernel
def gather(work: Work, vector: int, length: int, to: int, first_row: int) -> None:
    """Add a vector's units that are not zero to a list."""
    at, end = vector * work.net.vector_room, work.ends[to]
    for start in range(0, length, LANES):
        bits = nonzero_bits(work.units, at + start)
        while bits:
            unit = start + lowest_bit(bits)
            work.rows[unsigned(end)], work.values[unsigned(end)] = first_row + unit, work.units[unsigned(at + unit)]
            end += 1
            bits &= bits - 1
    work.ends[to] = end


@kernel
def linear(weights: Floats, layer: Layer, work: Work, inputs: int, vector: int) -> None:
    first, end, length = inputs * work.net.list_room, work.ends[inputs], layer.row
    for column in range(0, length, LANES):
        sums, start = load(weights, layer.bias + column), layer.start + column
        for entry in range(first, end):
            sums = sums + load(weights, start + work.rows[unsigned(entry)] * length) * work.values[unsigned(entry)]
        store(work.units, vector * work.net.vector_room + column, sums)


@kernel
def relu(work: Work, vector: int, length: int) -> None:
    for at in range(vector * work.net.vector_room, vector * work.net.vector_room + length, LANES):
        store(work.units, at, where_positive(load(work.units, at), load(work.units, at)))


@kernel
def add_shared(work: Work, seats: int, into: int) -> None:
    """Each place's vector becomes the ReLU of its own in `seats` plus the shared one."""
    net = work.net
    for column in range(0, net.seat_width, LANES):
        shared = load(work.units, SHARED * net.vector_room + column)
        for place in range(net.players):
            sums = load(work.units, (seats + place) * net.vector_room + column) + shared
            store(work.units, (into + place) * net.vector_room + column, where_positive(sums, sums))


@kernel
def pool(work: Work, seats: int, factor: float) -> None:
    """The shared vector becomes a multiple of the sum over places."""
    net = work.net
    for column in range(0, net.seat_width, LANES):
        sums = zeros()
        for place in range(net.players):
            sums = sums + load(work.units, (seats + place) * net.vector_room + column)
        store(work.units, SHARED * net.vector_room + column, sums * factor)


@kernel
def clear_extra(work: Work, length: int) -> None:
    for place in range(work.net.players):
        for column in range(0, length, LANES):
            store(work.units, (EXTRA + place) * work.net.vector_room + column, zeros())


@kernel
def pair_at(work: Work, entry: int) -> tuple[int, int, int]:
    """The piece, the place that acted and the place that it acted on."""
    row = work.rows[entry]
    return row // MAX_SEATS**2, row // MAX_SEATS % MAX_SEATS, row % MAX_SEATS


@kernel
def read(observation: NDArray[Any], routes: Structs, work: Work) -> None:
    """The first layers' inputs, as `Wiring.inputs` has them."""
    net, room = work.net, work.net.vector_room
    for each in range(LISTS):
        work.ends[each] = each * net.list_room
    scatter(observation, 0, routes, work)
    clear_extra(work, net.pair_pieces * (2 + net.roles))
    for entry in range(PAIRS * net.list_room, work.ends[PAIRS]):
        piece, place, other = pair_at(work, entry)
        at, value = EXTRA * room + piece * (2 + net.roles), work.values[entry]
        if other == 0:
            work.units[at + place * room] = value
        if place == 0:
            work.units[at + other * room + 1] = value
        for role in range(net.roles):
            work.units[unsigned(at + place * room + 2 + role)] += value * observation[net.known_roles[other] + role]
    for place in range(net.players):
        append(work, SEAT_INPUTS + place, net.own_inputs + place, 1.0)
        append(work, SEAT_INPUTS + place, net.own_inputs + MAX_SEATS + (net.players - place if place else 0), 1.0)
        gather(
            work, EXTRA + place, net.pair_pieces * (2 + net.roles), SEAT_INPUTS + place, net.own_inputs + PLACE_MARKS
        )


@kernel
def hidden_layers(weights: Floats, work: Work) -> None:
    net, room = work.net, work.net.vector_room
    for place in range(net.players):
        linear(weights, net.seat, work, SEAT_INPUTS + place, SEATS_1 + place)
        relu(work, SEATS_1 + place, net.seat_width)
    gather(work, SEATS_1, net.seat_width, TABLE_INPUTS, net.common_inputs)
    pool(work, SEATS_1, 1 / net.players)
    gather(work, SHARED, net.seat_width, TABLE_INPUTS, net.common_inputs + net.seat_width)
    linear(weights, net.table, work, TABLE_INPUTS, TABLE_1)
    relu(work, TABLE_1, net.width)

    clear_extra(work, net.pair_pieces * MESSAGE)
    for entry in range(PAIRS * net.list_room, work.ends[PAIRS]):
        piece, place, other = pair_at(work, entry)
        into, source, value = (EXTRA + place) * room + piece * MESSAGE, (SEATS_1 + other) * room, work.values[entry]
        for unit in range(MESSAGE):
            work.units[unsigned(into + unit)] += value * work.units[unsigned(source + unit)]
    for place in range(net.players):
        gather(work, SEATS_1 + place, net.seat_width, SEAT_2_INPUTS + place, 0)
        gather(work, EXTRA + place, net.pair_pieces * MESSAGE, SEAT_2_INPUTS + place, net.seat_width)
        linear(weights, net.seat_2, work, SEAT_2_INPUTS + place, SEATS_2 + place)
    gather(work, TABLE_1, net.width, TABLE_2_INPUTS, 0)
    work.table_units = work.ends[TABLE_2_INPUTS]
    linear(weights, net.table_to_seat, work, TABLE_2_INPUTS, SHARED)
    add_shared(work, SEATS_2, SEATS_2)

    pool(work, SEATS_2, 0.25)
    gather(work, SHARED, net.seat_width, TABLE_2_INPUTS, net.width)
    linear(weights, net.table_2, work, TABLE_2_INPUTS, TABLE_2)
    relu(work, TABLE_2, net.width)
    gather(work, TABLE_2, net.width, TABLE_2_UNITS, 0)
    linear(weights, net.table_2_to_seat, work, TABLE_2_UNITS, SHARED)
    add_shared(work, SEATS_2, SEATS_3)


@kernel
def head(weights: Floats, layer: Layer, output: int, work: Work, vector: int) -> float:
    sums, row, at = zeros(), layer.start + output * layer.row, vector * work.net.vector_room
    for column in range(0, layer.row, LANES):
        sums = sums + load(weights, row + column) * load(work.units, at + column)
    found: float = total(sums) + weights[layer.bias + output]
    return found


@kernel
def policy(weights: Floats, mask: Mask, logit_index_of: Ints, work: Work) -> None:
    """The legal actions in order, with their probabilities and, in `logits`, the logs of those."""
    net, count, highest, sums = work.net, 0, -math.inf, 0.0
    for action in range(len(mask)):
        work.legal[unsigned(count)] = action
        count += int(mask[action] != 0)
    for index in range(count):
        logit_index = logit_index_of[work.legal[index]]
        if logit_index < net.plain_actions:
            work.logits[index] = head(weights, net.plain_head, logit_index, work, TABLE_2)
        else:
            place, kind = divmod(logit_index - net.plain_actions, net.aimed_kinds)
            work.logits[index] = head(weights, net.aimed_head, kind, work, SEATS_3 + place)
        highest = max(highest, work.logits[index])
    for index in range(count):
        work.probs[index] = math.exp(work.logits[index] - highest)
        sums += work.probs[index]
    for index in range(count):
        work.probs[index] /= sums
        work.logits[index] -= highest + math.log(sums)
    work.legal_count = count


@kernel
def draw_index(work: Work, draw: float) -> int:
    """Among the legal actions. The last that is possible also takes what rounding leaves over."""
    chosen = 0
    for index in range(work.legal_count):
        if work.probs[index] > 0:
            chosen, draw = index, draw - work.probs[index]
            if draw < 0:
                break
    return chosen


@kernel
def decide(
    weights: Floats,
    routes: Structs,
    logit_index_of: Ints,
    works: Structs,
    observations: Floats,
    masks: Mask,
    draws: NDArray[np.float64],
    actions: Ints,
    probs: Floats,
) -> None:
    """Fill `actions` by the draws, and the zeroed `probs`. Either may be empty."""
    work = works[0]
    for row in range(len(masks)):
        read(observations[row], routes, work)
        hidden_layers(weights, work)
        policy(weights, masks[row], logit_index_of, work)
        if len(actions):
            actions[row] = work.legal[draw_index(work, draws[row])]
        for index in range(work.legal_count if len(probs) else 0):
            probs[row, work.legal[index]] = work.probs[index]
