"""The network's forward pass, as kernels that skip what is zero or illegal.

About an eighth of the inputs and a quarter of the units are not zero. `layers.forward` is the same network in plain
form, so read that first. A pass is `read`, then `hidden_layers`, then `policy`. Each decision has a `Work`, which
holds numbered dense vectors, for the layers' outputs, and numbered sparse lists, for their inputs: see `packing`.

The hidden layers take a block of decisions at once, so that each layer's weights are fetched into the cache once for
all of them. A decision's numbers do not depend on its block.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.network.arithmetic import Floats
from agents.network.layers import MESSAGE
from agents.network.packing import (
    EXTRA,
    LISTS,
    NARROW_STRIP,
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
    WIDE_STRIP,
    Layer,
    Work,
)
from agents.network.wiring import PLACE_MARKS
from tabletop.core.engine import Ints, Mask
from tabletop.core.state import MAX_SEATS
from tabletop.jit.kernels import kernel
from tabletop.jit.lanes import HALF, LANES, Lanes, list_nonzero, load, load_half, store, total, where_positive, zeros
from tabletop.jit.structs import Structs

unsigned: Any = np.uint64  # an index of this type spares the compiled code a test for negative ones

assert MESSAGE == HALF  # a message is passed as half a set of lanes


@kernel
def append(work: Work, to: int, row: int, value: float) -> None:
    """Add an entry to the list `to`: an input's value, and the row of the weights that it multiplies."""
    end = unsigned(work.ends[unsigned(to)])
    work.rows[end] = row
    work.values[end] = value
    work.ends[unsigned(to)] += 1


@kernel
def scatter(observation: NDArray[Any], routes: Structs, work: Work) -> None:
    """Put the observation's entries that are not zero into the lists that their routes name."""
    if len(observation) < HALF:  # one load would reach outside so short an observation
        for route in routes:
            for index in range(len(observation)):
                value = observation[index] * route.scales[index]
                if value:
                    append(work, route.to, route.first_row + index, value)
        return

    to = 0
    end = work.ends[to]  # a variable is quicker than the struct, so it is put back only when the list changes
    for route in routes:
        if route.to != to:
            work.ends[unsigned(to)] = end
            to = route.to
            end = work.ends[unsigned(to)]
        values = load_half(observation, route.start) * load_half(route.scales, 0)
        end = list_nonzero(values, route.first_row, work.rows, work.values, end)
    work.ends[unsigned(to)] = end


@kernel
def gather(work: Work, vector: int, length: int, to: int, first_row: int) -> None:
    """Add a vector's units that are not zero to the list `to`, as the inputs from `first_row` on."""
    at = vector * work.net.vector_stride
    end = work.ends[unsigned(to)]
    for unit in range(0, length, HALF):
        end = list_nonzero(load_half(work.units, at + unit), first_row + unit, work.rows, work.values, end)
    work.ends[unsigned(to)] = end


@kernel
def strip_width(layer: Layer, column: int) -> int:
    """The width of the strip of a layer's outputs that starts at `column`."""
    return WIDE_STRIP if (layer.row_length - column) % WIDE_STRIP == 0 else NARROW_STRIP


@kernel
def load_strip(array: Any, start: int, is_wide: bool) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Read a strip as four sets of lanes. A narrow strip's last set is zeros."""
    fourth = load(array, start + 3 * LANES) if is_wide else zeros()
    return load(array, start), load(array, start + LANES), load(array, start + 2 * LANES), fourth


@kernel
def linear(weights: Floats, layer: Layer, works: Structs, inputs: int, vector: int, places: int) -> None:
    """Apply a hidden layer to `places` lists from `inputs` on, and write its outputs to as many from `vector` on."""
    column = 0
    while column < layer.row_length:
        width = strip_width(layer, column)
        for work in works:
            for place in range(places):
                _linear_strip(weights, layer, column, width == WIDE_STRIP, work, inputs + place, vector + place)
        column += width


@kernel
def _linear_strip(
    weights: Floats, layer: Layer, column: int, is_wide: bool, work: Work, inputs: int, vector: int
) -> None:
    """The sums are separate variables, so that they stay in registers."""
    first, second, third, fourth = load_strip(weights, layer.bias + column, is_wide)
    for entry in range(unsigned(inputs * work.net.list_stride), unsigned(work.ends[unsigned(inputs)])):
        row = layer.start + column + work.rows[entry] * layer.row_stride
        value = work.values[entry]
        first = first + load(weights, row) * value
        second = second + load(weights, row + LANES) * value
        third = third + load(weights, row + 2 * LANES) * value
        if is_wide:
            fourth = fourth + load(weights, row + 3 * LANES) * value

    output = vector * work.net.vector_stride + column
    store(work.units, output, first)
    store(work.units, output + LANES, second)
    store(work.units, output + 2 * LANES, third)
    if is_wide:
        store(work.units, output + 3 * LANES, fourth)


@kernel
def dot_lanes(left: Any, left_start: int, right: Any, right_start: int, length: int) -> Lanes:
    """Lanes whose `total` is the dot product of two slices of a padded length. Three sums take turns, for speed."""
    first = _products(left, left_start, right, right_start, 0)
    second = _products(left, left_start, right, right_start, LANES)
    third = _products(left, left_start, right, right_start, 2 * LANES)
    column = NARROW_STRIP
    while column + NARROW_STRIP <= length:
        first = first + _products(left, left_start, right, right_start, column)
        second = second + _products(left, left_start, right, right_start, column + LANES)
        third = third + _products(left, left_start, right, right_start, column + 2 * LANES)
        column += NARROW_STRIP
    if column < length:
        first = first + _products(left, left_start, right, right_start, column)
    if column + LANES < length:
        second = second + _products(left, left_start, right, right_start, column + LANES)
    return first + second + third


@kernel
def _products(left: Any, left_start: int, right: Any, right_start: int, column: int) -> Lanes:
    return load(left, left_start + column) * load(right, right_start + column)


@kernel
def relu(work: Work, vector: int, length: int) -> None:
    """Apply a ReLU to a vector, in place."""
    start = vector * work.net.vector_stride
    for at in range(start, start + length, LANES):
        units = load(work.units, at)
        store(work.units, at, where_positive(units, units))


@kernel
def add_shared(work: Work, seats: int, into: int) -> None:
    """Set each place's vector in `into` to the ReLU of its vector in `seats` plus the shared one."""
    stride = work.net.vector_stride
    players = work.net.players
    for column in range(0, work.net.padded_seat_width, LANES):
        shared = load(work.units, SHARED * stride + column)
        for place in range(players):
            sums = load(work.units, (seats + place) * stride + column) + shared
            store(work.units, (into + place) * stride + column, where_positive(sums, sums))


@kernel
def pool(work: Work, seats: int, factor: float) -> None:
    """Set the shared vector to `factor` times the sum of the places' vectors in `seats`."""
    stride = work.net.vector_stride
    players = work.net.players
    for column in range(0, work.net.padded_seat_width, LANES):
        sums = zeros()
        for place in range(players):
            sums = sums + load(work.units, (seats + place) * stride + column)
        store(work.units, SHARED * stride + column, sums * factor)


@kernel
def clear_extra(work: Work, length: int) -> None:
    """Zero the start of each place's vector in `EXTRA`."""
    stride = work.net.vector_stride
    players = work.net.players
    for column in range(0, length, LANES):
        for place in range(players):
            store(work.units, (EXTRA + place) * stride + column, zeros())


@kernel
def pair_at(work: Work, entry: int) -> tuple[int, int, int]:
    """Decode an entry of the list `PAIRS`: its piece, the place that acted, and the place that it acted on."""
    row = work.rows[unsigned(entry)]
    piece = row // MAX_SEATS**2
    place = row // MAX_SEATS % MAX_SEATS
    other = row % MAX_SEATS
    return piece, place, other


@kernel
def read(observation: NDArray[Any], routes: Structs, work: Work) -> None:
    """Fill the lists of the first layers' inputs from an observation, as `Wiring.inputs` does."""
    net = work.net
    for each in range(LISTS):
        work.ends[each] = each * net.list_stride
    scatter(observation, routes, work)
    work.common_end = work.ends[TABLE_INPUTS]
    pair_features = net.pair_pieces * (2 + net.roles)
    clear_extra(work, pair_features)
    _summarise_pairs(observation, work)
    for place in range(net.players):
        inputs = SEAT_INPUTS + place
        anticlockwise = net.players - place if place else 0
        append(work, inputs, net.own_inputs + place, 1.0)
        append(work, inputs, net.own_inputs + MAX_SEATS + anticlockwise, 1.0)
        gather(work, EXTRA + place, pair_features, inputs, net.own_inputs + PLACE_MARKS)


@kernel
def _summarise_pairs(observation: NDArray[Any], work: Work) -> None:
    """Write to `EXTRA` what each seat did to the observer, the observer to it, and it to each role's known holders."""
    net = work.net
    stride = net.vector_stride
    for entry in range(PAIRS * net.list_stride, work.ends[PAIRS]):
        piece, place, other = pair_at(work, entry)
        value = work.values[entry]
        at = EXTRA * stride + piece * (2 + net.roles)
        if other == 0:  # the observer is at place 0
            work.units[at + place * stride] = value
        if place == 0:
            work.units[at + other * stride + 1] = value
        for role in range(net.roles):
            holds_role = observation[net.known_roles[other] + role]
            work.units[unsigned(at + place * stride + 2 + role)] += value * holds_role


@kernel
def _pass_messages(work: Work) -> None:
    """Sum in `EXTRA`, for each seat, the first features of the seats that it has acted on."""
    net = work.net
    stride = net.vector_stride
    clear_extra(work, net.pair_pieces * MESSAGE)
    for entry in range(PAIRS * net.list_stride, work.ends[PAIRS]):
        piece, place, other = pair_at(work, entry)
        message = (EXTRA + place) * stride + piece * MESSAGE
        features = load_half(work.units, (SEATS_1 + other) * stride)
        store(work.units, message, load_half(work.units, message) + features * work.values[unsigned(entry)])


def hidden_layers_with(linear: Callable[[Any, Layer, Structs, int, int, int], None]) -> Callable[[Any, Structs], None]:
    """Build `hidden_layers` around a kernel that applies one layer, in whatever precision."""

    @kernel
    def hidden_layers(weights: Any, works: Structs) -> None:
        """Run all but the heads, after `read`. The last features are left in `SEATS_3` and `TABLE_2`."""
        net = works[0].net
        linear(weights, net.seat, works, SEAT_INPUTS, SEATS_1, net.players)
        for work in works:
            _after_first_seat_layer(work)

        linear(weights, net.table, works, TABLE_INPUTS, TABLE_1, 1)
        for work in works:
            _after_first_table_layer(work)

        linear(weights, net.seat_2, works, SEAT_2_INPUTS, SEATS_2, net.players)
        linear(weights, net.table_to_seat, works, TABLE_2_INPUTS, SHARED, 1)
        for work in works:
            _after_second_seat_layer(work)

        linear(weights, net.table_2, works, TABLE_2_INPUTS, TABLE_2, 1)
        for work in works:
            relu(work, TABLE_2, net.padded_width)
            gather(work, TABLE_2, net.width, TABLE_2_UNITS, 0)

        linear(weights, net.table_2_to_seat, works, TABLE_2_UNITS, SHARED, 1)
        for work in works:
            add_shared(work, SEATS_2, SEATS_3)

    return hidden_layers


@kernel
def _after_first_seat_layer(work: Work) -> None:
    """The table's layer reads the common inputs, the observer's features, and the mean of all the seats' features.

    The second seat layer reads a seat's features and its messages.
    """
    net = work.net
    for place in range(net.players):
        relu(work, SEATS_1 + place, net.padded_seat_width)
    gather(work, SEATS_1, net.seat_width, TABLE_INPUTS, net.common_inputs)
    pool(work, SEATS_1, 1 / net.players)
    gather(work, SHARED, net.seat_width, TABLE_INPUTS, net.common_inputs + net.seat_width)

    _pass_messages(work)
    for place in range(net.players):
        gather(work, SEATS_1 + place, net.seat_width, SEAT_2_INPUTS + place, 0)
        gather(work, EXTRA + place, net.pair_pieces * MESSAGE, SEAT_2_INPUTS + place, net.seat_width)


@kernel
def _after_first_table_layer(work: Work) -> None:
    """The table's features go to the seats, and are also the first inputs of its own second layer."""
    relu(work, TABLE_1, work.net.padded_width)
    gather(work, TABLE_1, work.net.width, TABLE_2_INPUTS, 0)
    work.table_end = work.ends[TABLE_2_INPUTS]


@kernel
def _after_second_seat_layer(work: Work) -> None:
    """What the table says is added to every seat. A quarter of the seats' sum goes back to the table."""
    add_shared(work, SEATS_2, SEATS_2)
    pool(work, SEATS_2, 0.25)
    gather(work, SHARED, work.net.seat_width, TABLE_2_INPUTS, work.net.width)


hidden_layers = hidden_layers_with(linear)


@kernel
def head(weights: Floats, layer: Layer, output: int, work: Work, vector: int) -> float:
    """Compute one output of a head, from the features in `vector`."""
    row = layer.start + output * layer.row_stride
    products = dot_lanes(weights, row, work.units, vector * work.net.vector_stride, layer.row_length)
    result: float = total(products) + weights[unsigned(layer.bias + output)]
    return result


@kernel
def policy(weights: Floats, mask: Mask, logit_index_of: Ints, work: Work) -> None:
    """List the legal actions in `work.legal`, with their `probs` and, in `logits`, their log-probabilities."""
    count = _list_legal(mask, work)
    work.legal_count = count

    highest = -math.inf
    for index in range(count):
        work.logits[index] = _logit(weights, logit_index_of[work.legal[index]], work)
        highest = max(highest, work.logits[index])
    normaliser = 0.0
    for index in range(count):
        work.probs[index] = math.exp(work.logits[index] - highest)
        normaliser += work.probs[index]
    for index in range(count):
        work.probs[index] /= normaliser
        work.logits[index] -= highest + math.log(normaliser)


@kernel
def _list_legal(mask: Mask, work: Work) -> int:
    leftover = len(mask) - len(mask) % HALF
    count = 0
    for action in range(0, leftover, HALF):
        count = list_nonzero(load_half(mask, action), action, work.legal, work.probs, count)
    for action in range(leftover, len(mask)):
        work.legal[unsigned(count)] = action
        count += int(mask[unsigned(action)] != 0)  # an `if` would often be mispredicted
    return count


@kernel
def _logit(weights: Floats, logit_index: int, work: Work) -> float:
    """An action without a target is scored from the table's features, and an aimed one from its target's."""
    net = work.net
    if logit_index < net.plain_actions:
        return head(weights, net.plain_head, logit_index, work, TABLE_2)
    place, kind = divmod(logit_index - net.plain_actions, net.aimed_kinds)
    return head(weights, net.aimed_head, kind, work, SEATS_3 + place)


@kernel
def draw_index(work: Work, draw: float) -> int:
    """Sample an index into `work.legal`, after `policy`, given a uniform random number."""
    chosen = 0
    for index in range(work.legal_count):
        if work.probs[index] > 0:
            chosen = index  # the last one also takes what rounding leaves over
            draw = draw - work.probs[index]
            if draw < 0:
                break
    return chosen


@kernel
def likeliest_index(work: Work) -> int:
    """Return the index into `work.legal` of the likeliest action, after `policy`. A tie goes to the first."""
    chosen = 0
    for index in range(work.legal_count):
        if work.probs[index] > work.probs[chosen]:
            chosen = index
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
    """Run a batch of decisions: sample `actions` by the draws, and fill the zeroed `probs`. Either may be empty."""
    for first_row in range(0, len(masks), len(works)):
        block = works[: len(masks) - first_row]
        for slot in range(len(block)):
            read(observations[first_row + slot], routes, block[slot])
        hidden_layers(weights, block)
        for slot in range(len(block)):
            row = first_row + slot
            work = block[slot]
            policy(weights, masks[row], logit_index_of, work)
            if len(actions):
                actions[row] = work.legal[draw_index(work, draws[row])]
            if len(probs):
                for index in range(work.legal_count):
                    probs[row, work.legal[index]] = work.probs[index]
