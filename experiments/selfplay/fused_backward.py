"""The backward pass through the built-in network's layers, for one decision. It is `agents.network.fused` in reverse.

Read that file first. Its forward pass leaves each layer's outputs in a dense vector of `work.units`, and its non-zero
inputs in a sparse list. Here, `work.unit_gradients` holds the loss's gradient for each of those vectors, and
`gradients`, which is laid out like the packed weights, accumulates the gradients of the parameters.
"""

from agents.network.arithmetic import Floats
from agents.network.fused import pair_at, unsigned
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
    Layer,
    Work,
)
from tabletop.jit.kernels import kernel
from tabletop.jit.lanes import LANES, load, store, total, where_positive, zeros


@kernel
def start_backward_pass(work: Work) -> None:
    """Zero the gradients of the last hidden features, to which every head then adds."""
    net = work.net
    _zero_gradient(work, TABLE_2, net.width)
    for place in range(net.players):
        _zero_gradient(work, SEATS_3 + place, net.seat_width)


@kernel
def head_backward(
    weights: Floats, gradients: Floats, layer: Layer, output: int, output_grad: float, work: Work, vector: int
) -> None:
    """Backpropagate the gradient of one of a head's outputs, which was computed from the features in `vector`.

    The output is `weights · features + bias`. So the bias gains `output_grad`, the weights gain `output_grad` times
    the features, and the features gain `output_grad` times the weights.
    """
    first_weight = layer.start + output * layer.row_length
    first_unit = vector * work.net.vector_stride
    gradients[layer.bias + output] += output_grad
    for column in range(0, layer.row_length, LANES):
        weight = first_weight + column
        unit = first_unit + column
        store(gradients, weight, load(gradients, weight) + load(work.units, unit) * output_grad)
        store(work.unit_gradients, unit, load(work.unit_gradients, unit) + load(weights, weight) * output_grad)


@kernel
def hidden_layers_backward(weights: Floats, gradients: Floats, work: Work) -> None:
    """Backpropagate through `hidden_layers`, once the heads have added their gradients to `SEATS_3` and `TABLE_2`."""
    _third_seat_layer_backward(weights, gradients, work)
    _second_table_layer_backward(weights, gradients, work)
    _second_seat_layer_backward(weights, gradients, work)
    _pass_messages_backward(work)
    _first_table_layer_backward(weights, gradients, work)
    _first_seat_layer_backward(gradients, work)


@kernel
def _third_seat_layer_backward(weights: Floats, gradients: Floats, work: Work) -> None:
    """Forward: `seats_3 = relu(seats_2 + table_2_to_seat(table_2))`."""
    net = work.net
    _zero_gradient(work, SHARED, net.seat_width)
    _seats_relu_backward(work, SEATS_3, SEATS_3, 0.0)  # these features are not pooled
    _parameters_backward(gradients, net.table_2_to_seat, work, TABLE_2_UNITS, work.ends[TABLE_2_UNITS], SHARED)
    _inputs_backward(weights, net.table_2_to_seat, work, TABLE_2_UNITS, SHARED, 0, net.width, TABLE_2)


@kernel
def _second_table_layer_backward(weights: Floats, gradients: Floats, work: Work) -> None:
    """Forward: `table_2 = relu(table_2(table_1, sum(seats_2) / 4))`. The pooled input's gradient goes to `SHARED`."""
    net = work.net
    _relu_backward(work, TABLE_2, net.width)
    _parameters_backward(gradients, net.table_2, work, TABLE_2_INPUTS, work.ends[TABLE_2_INPUTS], TABLE_2)
    _zero_gradient(work, TABLE_1, net.width)
    _zero_gradient(work, SHARED, net.seat_width)
    _inputs_backward(weights, net.table_2, work, TABLE_2_INPUTS, TABLE_2, 0, net.width, TABLE_1)
    _inputs_backward(weights, net.table_2, work, TABLE_2_INPUTS, TABLE_2, net.width, net.seat_width, SHARED)


@kernel
def _second_seat_layer_backward(weights: Floats, gradients: Floats, work: Work) -> None:
    """Forward: `seats_2 = relu(seat_2(seats_1, messages) + table_to_seat(table_1))`. The messages are in `EXTRA`."""
    net = work.net
    message_inputs = net.pair_pieces * MESSAGE
    _seats_relu_backward(work, SEATS_2, SEATS_3, 0.25)  # `seats_2` was added into `seats_3`, and pooled
    _parameters_backward(gradients, net.table_to_seat, work, TABLE_2_INPUTS, work.table_units, SHARED)
    _inputs_backward(weights, net.table_to_seat, work, TABLE_2_INPUTS, SHARED, 0, net.width, TABLE_1)
    for place in range(net.players):
        inputs = SEAT_2_INPUTS + place
        outputs = SEATS_2 + place
        _parameters_backward(gradients, net.seat_2, work, inputs, work.ends[inputs], outputs)
        _zero_gradient(work, SEATS_1 + place, net.seat_width)
        _zero_gradient(work, EXTRA + place, message_inputs)
        _inputs_backward(weights, net.seat_2, work, inputs, outputs, 0, net.seat_width, SEATS_1 + place)
        _inputs_backward(weights, net.seat_2, work, inputs, outputs, net.seat_width, message_inputs, EXTRA + place)


@kernel
def _pass_messages_backward(work: Work) -> None:
    """A message is a weighted sum of other seats' features, so each of those gains its gradient times that weight."""
    net = work.net
    for entry in range(PAIRS * net.list_stride, work.ends[PAIRS]):
        piece, place, other = pair_at(work, entry)
        weight = work.values[entry]
        message = (EXTRA + place) * net.vector_stride + piece * MESSAGE
        features = (SEATS_1 + other) * net.vector_stride
        for unit in range(MESSAGE):
            work.unit_gradients[unsigned(features + unit)] += weight * work.unit_gradients[unsigned(message + unit)]


@kernel
def _first_table_layer_backward(weights: Floats, gradients: Floats, work: Work) -> None:
    """Forward: `table_1 = relu(table(common, seats_1[0], mean(seats_1)))`. The mean's gradient goes to `SHARED`.

    This ReLU needs no step of its own: all of the gradient came through `_inputs_backward`, which skips inactive units.
    """
    net = work.net
    first_observer_input = net.common_inputs
    first_mean_input = net.common_inputs + net.seat_width
    _parameters_backward(gradients, net.table, work, TABLE_INPUTS, work.ends[TABLE_INPUTS], TABLE_1)
    _zero_gradient(work, SHARED, net.seat_width)
    _inputs_backward(weights, net.table, work, TABLE_INPUTS, TABLE_1, first_observer_input, net.seat_width, SEATS_1)
    _inputs_backward(weights, net.table, work, TABLE_INPUTS, TABLE_1, first_mean_input, net.seat_width, SHARED)


@kernel
def _first_seat_layer_backward(gradients: Floats, work: Work) -> None:
    """Forward: `seats_1 = relu(seat(observation))`. The observation needs no gradient."""
    net = work.net
    _seats_relu_backward(work, SEATS_1, SEATS_1, 1 / net.players)
    for place in range(net.players):
        inputs = SEAT_INPUTS + place
        _parameters_backward(gradients, net.seat, work, inputs, work.ends[inputs], SEATS_1 + place)


@kernel
def _parameters_backward(gradients: Floats, layer: Layer, work: Work, inputs: int, end: int, outputs: int) -> None:
    """Add a hidden layer's gradients, given that of the vector `outputs`. It read the list `inputs` up to `end`.

    The bias gains the outputs' gradient, and each input's row of weights gains that gradient times the input.
    """
    first_entry = inputs * work.net.list_stride
    first_output = outputs * work.net.vector_stride
    row_length = layer.row_length
    for column in range(0, row_length, LANES):
        output_grads = load(work.unit_gradients, first_output + column)
        bias = layer.bias + column
        store(gradients, bias, load(gradients, bias) + output_grads)
        first_weight = layer.start + column
        for entry in range(first_entry, end):
            weight = first_weight + work.rows[unsigned(entry)] * row_length
            store(gradients, weight, load(gradients, weight) + output_grads * work.values[unsigned(entry)])


@kernel
def _inputs_backward(
    weights: Floats, layer: Layer, work: Work, inputs: int, outputs: int, first_input: int, count: int, source: int
) -> None:
    """Add the gradients of some of a hidden layer's inputs to the vector that they came from.

    An input's gradient is the dot product of its row of weights and the outputs' gradient. An input that is zero is
    not in the list, and needs none: it comes from a ReLU that was inactive.

    Args:
        weights: The packed weights.
        layer: The layer.
        work: Holds the forward pass.
        inputs: The list of the layer's inputs.
        outputs: The vector of its outputs.
        first_input: The first of the inputs that came from `source`.
        count: How many did.
        source: The vector that gains the gradients.
    """
    first_output = outputs * work.net.vector_stride
    source_offset = source * work.net.vector_stride - first_input
    row_length = layer.row_length
    for entry in range(inputs * work.net.list_stride, work.ends[inputs]):
        row = work.rows[unsigned(entry)]
        if first_input <= row < first_input + count:
            first_weight = layer.start + row * row_length
            sums = zeros()
            for column in range(0, row_length, LANES):
                sums = sums + load(weights, first_weight + column) * load(work.unit_gradients, first_output + column)
            work.unit_gradients[unsigned(source_offset + row)] += total(sums)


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
    net = work.net
    for column in range(0, net.seat_width, LANES):
        shared = SHARED * net.vector_stride + column
        from_pooling = load(work.unit_gradients, shared) * pool_factor
        sums = zeros()
        for place in range(net.players):
            unit = (seats + place) * net.vector_stride + column
            after_relu = load(work.unit_gradients, (upstream + place) * net.vector_stride + column) + from_pooling
            before_relu = where_positive(load(work.units, unit), after_relu)
            store(work.unit_gradients, unit, before_relu)
            sums = sums + before_relu
        store(work.unit_gradients, shared, sums)


@kernel
def _zero_gradient(work: Work, vector: int, length: int) -> None:
    start = vector * work.net.vector_stride
    for unit in range(start, start + length, LANES):
        store(work.unit_gradients, unit, zeros())
