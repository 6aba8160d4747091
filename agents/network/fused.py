"""The network's forward pass for one decision, as kernels that skip what is zero or illegal.

About an eighth of the inputs and a quarter of the units are not zero. `layers.forward` is the same network in plain
form, so read that first. A pass is `read`, then `hidden_layers`, then `policy`. They work in a `Work`, which holds
numbered dense vectors, for the layers' outputs, and numbered sparse lists, for their inputs: see `packing`.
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
    """Add an entry to the list `to`: an input's value, and the row of the weights that it multiplies."""
    end = unsigned(work.ends[unsigned(to)])
    work.rows[end] = row
    work.values[end] = value
    work.ends[unsigned(to)] += 1


@kernel
def scatter(observation: NDArray[Any], first: int, routes: Structs, work: Work) -> None:
    """Put the observation's entries from `first` on that are not zero into the lists that their routes name."""
    if len(routes) < LANES:  # one load would reach outside so short an observation
        for index in range(first, len(routes)):
            if observation[index]:
                append(work, routes[index].to, routes[index].row, observation[index] * routes[index].scale)
        return
    for start in range(first, len(routes), LANES):
        overlap = max(start + LANES - len(routes), 0)  # the last load steps back, so as not to pass the end
        bits = nonzero_bits(observation, start - overlap) >> overlap
        while bits:
            entry = unsigned(start + lowest_bit(bits))
            route = routes[entry]
            append(work, route.to, route.row, observation[entry] * route.scale)
            bits &= bits - 1  # clears the lowest bit


@kernel
def gather(work: Work, vector: int, length: int, to: int, first_row: int) -> None:
    """Add a vector's units that are not zero to the list `to`, as the inputs from `first_row` on."""
    at = vector * work.net.vector_stride
    end = work.ends[to]
    for start in range(0, length, LANES):
        bits = nonzero_bits(work.units, at + start)
        while bits:
            unit = start + lowest_bit(bits)
            value = work.units[unsigned(at + unit)]
            work.rows[unsigned(end)] = first_row + unit
            work.values[unsigned(end)] = value
            end += 1
            bits &= bits - 1
    work.ends[to] = end


@kernel
def linear(weights: Floats, layer: Layer, work: Work, inputs: int, vector: int) -> None:
    """Apply a hidden layer to the list `inputs`, and write its outputs to `vector`."""
    first = inputs * work.net.list_stride
    end = work.ends[inputs]
    row_length = layer.row_length
    for column in range(0, row_length, LANES):
        sums = load(weights, layer.bias + column)
        start = layer.start + column
        for entry in range(first, end):
            row = work.rows[unsigned(entry)]
            sums = sums + load(weights, start + row * row_length) * work.values[unsigned(entry)]
        store(work.units, vector * work.net.vector_stride + column, sums)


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
    net = work.net
    for column in range(0, net.seat_width, LANES):
        shared = load(work.units, SHARED * net.vector_stride + column)
        for place in range(net.players):
            sums = load(work.units, (seats + place) * net.vector_stride + column) + shared
            store(work.units, (into + place) * net.vector_stride + column, where_positive(sums, sums))


@kernel
def pool(work: Work, seats: int, factor: float) -> None:
    """Set the shared vector to `factor` times the sum of the places' vectors in `seats`."""
    net = work.net
    for column in range(0, net.seat_width, LANES):
        sums = zeros()
        for place in range(net.players):
            sums = sums + load(work.units, (seats + place) * net.vector_stride + column)
        store(work.units, SHARED * net.vector_stride + column, sums * factor)


@kernel
def clear_extra(work: Work, length: int) -> None:
    """Zero the start of each place's vector in `EXTRA`."""
    for place in range(work.net.players):
        for column in range(0, length, LANES):
            store(work.units, (EXTRA + place) * work.net.vector_stride + column, zeros())


@kernel
def pair_at(work: Work, entry: int) -> tuple[int, int, int]:
    """Decode an entry of the list `PAIRS`: its piece, the place that acted, and the place that it acted on."""
    row = work.rows[entry]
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
    scatter(observation, 0, routes, work)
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
        value = work.values[entry]
        into = (EXTRA + place) * stride + piece * MESSAGE
        source = (SEATS_1 + other) * stride
        for unit in range(MESSAGE):
            work.units[unsigned(into + unit)] += value * work.units[unsigned(source + unit)]


def hidden_layers_with(linear: Callable[[Any, Layer, Work, int, int], None]) -> Callable[[Any, Work], None]:
    """Build `hidden_layers` around a kernel that applies one layer, in whatever precision."""

    @kernel
    def first_seat_layer(weights: Any, work: Work) -> None:
        net = work.net
        for place in range(net.players):
            linear(weights, net.seat, work, SEAT_INPUTS + place, SEATS_1 + place)
            relu(work, SEATS_1 + place, net.seat_width)

    @kernel
    def first_table_layer(weights: Any, work: Work) -> None:
        """Its inputs are the common ones, the observer's features, and the mean of all the seats' features."""
        net = work.net
        gather(work, SEATS_1, net.seat_width, TABLE_INPUTS, net.common_inputs)
        pool(work, SEATS_1, 1 / net.players)
        gather(work, SHARED, net.seat_width, TABLE_INPUTS, net.common_inputs + net.seat_width)
        linear(weights, net.table, work, TABLE_INPUTS, TABLE_1)
        relu(work, TABLE_1, net.width)

    @kernel
    def second_seat_layer(weights: Any, work: Work) -> None:
        """Its inputs are a seat's features and its messages. What the table says is added to every seat."""
        net = work.net
        for place in range(net.players):
            inputs = SEAT_2_INPUTS + place
            gather(work, SEATS_1 + place, net.seat_width, inputs, 0)
            gather(work, EXTRA + place, net.pair_pieces * MESSAGE, inputs, net.seat_width)
            linear(weights, net.seat_2, work, inputs, SEATS_2 + place)
        gather(work, TABLE_1, net.width, TABLE_2_INPUTS, 0)
        work.table_units = work.ends[TABLE_2_INPUTS]
        linear(weights, net.table_to_seat, work, TABLE_2_INPUTS, SHARED)
        add_shared(work, SEATS_2, SEATS_2)

    @kernel
    def second_table_layer(weights: Any, work: Work) -> None:
        """Its inputs are the table's features, which are in the list already, and a quarter of the seats' sum."""
        net = work.net
        pool(work, SEATS_2, 0.25)
        gather(work, SHARED, net.seat_width, TABLE_2_INPUTS, net.width)
        linear(weights, net.table_2, work, TABLE_2_INPUTS, TABLE_2)
        relu(work, TABLE_2, net.width)

    @kernel
    def third_seat_layer(weights: Any, work: Work) -> None:
        net = work.net
        gather(work, TABLE_2, net.width, TABLE_2_UNITS, 0)
        linear(weights, net.table_2_to_seat, work, TABLE_2_UNITS, SHARED)
        add_shared(work, SEATS_2, SEATS_3)

    @kernel
    def hidden_layers(weights: Any, work: Work) -> None:
        """Run all but the heads, after `read`. The last features are left in `SEATS_3` and `TABLE_2`."""
        first_seat_layer(weights, work)
        first_table_layer(weights, work)
        _pass_messages(work)
        second_seat_layer(weights, work)
        second_table_layer(weights, work)
        third_seat_layer(weights, work)

    return hidden_layers


hidden_layers = hidden_layers_with(linear)


@kernel
def head(weights: Floats, layer: Layer, output: int, work: Work, vector: int) -> float:
    """Compute one output of a head, from the features in `vector`."""
    row = layer.start + output * layer.row_length
    at = vector * work.net.vector_stride
    sums = zeros()
    for column in range(0, layer.row_length, LANES):
        sums = sums + load(weights, row + column) * load(work.units, at + column)
    result: float = total(sums) + weights[layer.bias + output]
    return result


@kernel
def policy(weights: Floats, mask: Mask, logit_index_of: Ints, work: Work) -> None:
    """List the legal actions in `work.legal`, with their `probs` and, in `logits`, their log-probabilities."""
    count = 0
    for action in range(len(mask)):
        work.legal[unsigned(count)] = action
        count += int(mask[action] != 0)  # an `if` would often be mispredicted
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
    work = works[0]
    for row in range(len(masks)):
        read(observations[row], routes, work)
        hidden_layers(weights, work)
        policy(weights, masks[row], logit_index_of, work)
        if len(actions):
            actions[row] = work.legal[draw_index(work, draws[row])]
        if len(probs):
            for index in range(work.legal_count):
                probs[row, work.legal[index]] = work.probs[index]
