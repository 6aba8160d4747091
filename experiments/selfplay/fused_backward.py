"""The backward pass through the built-in network's layers. It is `agents.network.fused` in reverse.

Read that file first. Its forward pass leaves each layer's outputs in a dense vector of `work.units`, and its non-zero
inputs in a sparse list. Here, `work.unit_gradients` holds the loss's gradient for each of those vectors, and
`gradients`, which is laid out like the packed weights, accumulates the gradients of the parameters. Each
parameter's terms are added in the order of the decisions, so the sum does not depend on the size of a block.
"""

from agents.network.arithmetic import Floats
from agents.network.fused import dot_lanes, load_strip, pair_at, strip_width, unsigned
from agents.network.layers import MESSAGE
from agents.network.packing import (
    EXTRA,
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
from tabletop.jit.kernels import kernel
from tabletop.jit.lanes import LANES, Lanes, load, load_half, store, total, where_positive, zeros
from tabletop.jit.structs import Structs


@kernel
def start_backward_pass(work: Work) -> None:
    """Zero the gradients of the last hidden features, to which every head then adds."""
    net = work.net
    _zero_gradient(work, TABLE_2, net.padded_width)
    for place in range(net.players):
        _zero_gradient(work, SEATS_3 + place, net.padded_seat_width)


@kernel
def head_backward(
    weights: Floats, gradients: Floats, layer: Layer, output: int, output_grad: float, work: Work, vector: int
) -> None:
    """Backpropagate the gradient of one of a head's outputs, which was computed from the features in `vector`.

    The output is `weights · features + bias`. So the bias gains `output_grad`, the weights gain `output_grad` times
    the features, and the features gain `output_grad` times the weights.
    """
    first_weight = layer.start + output * layer.row_stride
    first_unit = vector * work.net.vector_stride
    gradients[unsigned(layer.bias + output)] += output_grad
    for column in range(0, layer.row_length, LANES):
        weight = first_weight + column
        unit = first_unit + column
        store(gradients, weight, load(gradients, weight) + load(work.units, unit) * output_grad)
        store(work.unit_gradients, unit, load(work.unit_gradients, unit) + load(weights, weight) * output_grad)


@kernel
def hidden_layers_backward(weights: Floats, gradients: Floats, works: Structs) -> None:
    """Backpropagate through `hidden_layers`, once the heads have added their gradients to `SEATS_3` and `TABLE_2`."""
    _third_seat_layer_backward(weights, gradients, works)
    _second_table_layer_backward(weights, gradients, works)
    _second_seat_layer_backward(weights, gradients, works)
    _first_table_layer_backward(weights, gradients, works)
    _first_seat_layer_backward(gradients, works)


@kernel
def _third_seat_layer_backward(weights: Floats, gradients: Floats, works: Structs) -> None:
    """Forward: `seats_3 = relu(seats_2 + table_2_to_seat(table_2))`."""
    net = works[0].net
    for work in works:
        _zero_gradient(work, SHARED, net.padded_seat_width)
        _seats_relu_backward(work, SEATS_3, SEATS_3, 0.0)  # these features are not pooled
        _inputs_backward(weights, net.table_2_to_seat, work, TABLE_2_UNITS, SHARED, 0, TABLE_2, net.width, TABLE_2)
    _parameters_backward(gradients, net.table_2_to_seat, works, TABLE_2_UNITS, SHARED, 1)


@kernel
def _second_table_layer_backward(weights: Floats, gradients: Floats, works: Structs) -> None:
    """Forward: `table_2 = relu(table_2(table_1, sum(seats_2) / 4))`. The pooled input's gradient goes to `SHARED`."""
    net = works[0].net
    for work in works:
        _relu_backward(work, TABLE_2, net.padded_width)
        _zero_gradient(work, TABLE_1, net.padded_width)
        _zero_gradient(work, SHARED, net.padded_seat_width)
        _inputs_backward(weights, net.table_2, work, TABLE_2_INPUTS, TABLE_2, 0, TABLE_1, net.width, SHARED)
    _parameters_backward(gradients, net.table_2, works, TABLE_2_INPUTS, TABLE_2, 1)


@kernel
def _second_seat_layer_backward(weights: Floats, gradients: Floats, works: Structs) -> None:
    """Forward: `seats_2 = relu(seat_2(seats_1, messages) + table_to_seat(table_1))`. The messages are in `EXTRA`."""
    net = works[0].net
    for work in works:
        _seats_relu_backward(work, SEATS_2, SEATS_3, 0.25)  # `seats_2` was added into `seats_3`, and pooled
        work.ends[TABLE_2_INPUTS] = work.table_end  # `table_to_seat` read only this much of the list
        _inputs_backward(weights, net.table_to_seat, work, TABLE_2_INPUTS, SHARED, 0, TABLE_1, net.width, TABLE_1)
    _parameters_backward(gradients, net.table_to_seat, works, TABLE_2_INPUTS, SHARED, 1)

    for work in works:
        for place in range(net.players):
            features = SEATS_1 + place
            messages = EXTRA + place
            _zero_gradient(work, features, net.padded_seat_width)
            _zero_gradient(work, messages, net.pair_pieces * MESSAGE)
            inputs = SEAT_2_INPUTS + place
            _inputs_backward(weights, net.seat_2, work, inputs, SEATS_2 + place, 0, features, net.seat_width, messages)
        _pass_messages_backward(work)
    _parameters_backward(gradients, net.seat_2, works, SEAT_2_INPUTS, SEATS_2, net.players)


@kernel
def _pass_messages_backward(work: Work) -> None:
    """A message is a weighted sum of other seats' features, so each of those gains its gradient times that weight."""
    stride = work.net.vector_stride
    for entry in range(PAIRS * work.net.list_stride, work.ends[PAIRS]):
        piece, place, other = pair_at(work, entry)
        message = load_half(work.unit_gradients, (EXTRA + place) * stride + piece * MESSAGE)
        features = (SEATS_1 + other) * stride
        gradient = load_half(work.unit_gradients, features) + message * work.values[unsigned(entry)]
        store(work.unit_gradients, features, gradient)


@kernel
def _first_table_layer_backward(weights: Floats, gradients: Floats, works: Structs) -> None:
    """Forward: `table_1 = relu(table(common, seats_1[0], mean(seats_1)))`. The mean's gradient goes to `SHARED`.

    This ReLU needs no step of its own: all of the gradient came through `_inputs_backward`, which skips inactive units.
    """
    net = works[0].net
    common = net.common_inputs
    for work in works:
        _zero_gradient(work, SHARED, net.padded_seat_width)
        _inputs_backward(weights, net.table, work, TABLE_INPUTS, TABLE_1, common, SEATS_1, net.seat_width, SHARED)
    _parameters_backward(gradients, net.table, works, TABLE_INPUTS, TABLE_1, 1)


@kernel
def _first_seat_layer_backward(gradients: Floats, works: Structs) -> None:
    """Forward: `seats_1 = relu(seat(observation))`. The observation needs no gradient."""
    net = works[0].net
    for work in works:
        _seats_relu_backward(work, SEATS_1, SEATS_1, 1 / net.players)
    _parameters_backward(gradients, net.seat, works, SEAT_INPUTS, SEATS_1, net.players)


@kernel
def _parameters_backward(
    gradients: Floats, layer: Layer, works: Structs, inputs: int, outputs: int, places: int
) -> None:
    """Add a hidden layer's gradients. It read `places` lists from `inputs` on, and wrote the vectors from `outputs` on.

    The bias gains the outputs' gradient, and each input's row of weights gains that gradient times the input.
    """
    column = 0
    while column < layer.row_length:
        width = strip_width(layer, column)
        for work in works:
            for place in range(places):
                _strip_backward(gradients, layer, column, width == WIDE_STRIP, work, inputs + place, outputs + place)
        column += width


@kernel
def _strip_backward(
    gradients: Floats, layer: Layer, column: int, is_wide: bool, work: Work, inputs: int, outputs: int
) -> None:
    """The outputs' gradients are separate variables, so that they stay in registers."""
    output = outputs * work.net.vector_stride + column
    first, second, third, fourth = load_strip(work.unit_gradients, output, is_wide)

    bias = layer.bias + column
    _add(gradients, bias, first)
    _add(gradients, bias + LANES, second)
    _add(gradients, bias + 2 * LANES, third)
    if is_wide:
        _add(gradients, bias + 3 * LANES, fourth)

    first_row = layer.start + column
    row_stride = layer.row_stride
    for entry in range(unsigned(inputs * work.net.list_stride), unsigned(work.ends[unsigned(inputs)])):
        row = first_row + work.rows[entry] * row_stride
        value = work.values[entry]
        _add(gradients, row, first * value)
        _add(gradients, row + LANES, second * value)
        _add(gradients, row + 2 * LANES, third * value)
        if is_wide:
            _add(gradients, row + 3 * LANES, fourth * value)


@kernel
def _add(array: Floats, start: int, lanes: Lanes) -> None:
    store(array, start, load(array, start) + lanes)


@kernel
def _inputs_backward(
    weights: Floats,
    layer: Layer,
    work: Work,
    inputs: int,
    outputs: int,
    first_input: int,
    source: int,
    count: int,
    next_source: int,
) -> None:
    """Add the gradients of a hidden layer's inputs to the vectors that they came from.

    An input's gradient is the dot product of its row of weights and the outputs' gradient. An input that is zero is
    not in the list, and needs none: it comes from a ReLU that was inactive.

    Args:
        weights: The packed weights.
        layer: The layer.
        work: Holds the forward pass.
        inputs: The list of the layer's inputs.
        outputs: The vector of its outputs.
        first_input: The first input that came from `source`. Any before it are the observation's, and need no gradient.
        source: The vector that gains the first gradients.
        count: How many inputs came from it.
        next_source: The vector from which any further inputs came.
    """
    stride = work.net.vector_stride
    first_entry = work.common_end if first_input else inputs * work.net.list_stride
    first_weight = layer.start
    row_stride = layer.row_stride
    row_length = layer.row_length
    output = outputs * stride
    first, second, third, fourth = load_strip(work.unit_gradients, output, row_length == WIDE_STRIP)
    for entry in range(unsigned(first_entry), unsigned(work.ends[unsigned(inputs)])):
        row = first_weight + work.rows[entry] * row_stride
        if row_length <= WIDE_STRIP:  # the same sums as below, but the outputs' gradient stays in registers
            sums = load(weights, row) * first
            if row_length == WIDE_STRIP:
                sums = sums + load(weights, row + 3 * LANES) * fourth
            sums = sums + load(weights, row + LANES) * second + load(weights, row + 2 * LANES) * third
        else:
            sums = dot_lanes(weights, row, work.unit_gradients, output, row_length)
        index = work.rows[entry] - first_input
        unit = source * stride + index if index < count else next_source * stride + index - count
        work.unit_gradients[unsigned(unit)] += total(sums)


@kernel
def _relu_backward(work: Work, vector: int, length: int) -> None:
    """A ReLU passes the gradient on where its output was positive, and blocks it elsewhere."""
    start = vector * work.net.vector_stride
    for unit in range(start, start + length, LANES):
        store(work.unit_gradients, unit, where_positive(load(work.units, unit), load(work.unit_gradients, unit)))


@kernel
def _seats_relu_backward(work: Work, seats: int, upstream: int, pool_factor: float) -> None:
    """Backpropagate through the ReLU that gave each place's vector in `seats`.

    A place's gradient is its own in `upstream`, plus `pool_factor` times that of the pooled features, in `SHARED`.
    Afterwards `SHARED` holds the sum over the places, which is the gradient of a vector that was added to them all.
    """
    stride = work.net.vector_stride
    players = work.net.players
    for column in range(0, work.net.padded_seat_width, LANES):
        shared = SHARED * stride + column
        from_pooling = load(work.unit_gradients, shared) * pool_factor
        sums = zeros()
        for place in range(players):
            unit = (seats + place) * stride + column
            after_relu = load(work.unit_gradients, (upstream + place) * stride + column) + from_pooling
            before_relu = where_positive(load(work.units, unit), after_relu)
            store(work.unit_gradients, unit, before_relu)
            sums = sums + before_relu
        store(work.unit_gradients, shared, sums)


@kernel
def _zero_gradient(work: Work, vector: int, length: int) -> None:
    start = vector * work.net.vector_stride
    for unit in range(start, start + length, LANES):
        store(work.unit_gradients, unit, zeros())
