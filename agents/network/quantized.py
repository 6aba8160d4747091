"""The fused network with 16-bit integers in its hidden layers. It is faster and slightly less exact, for look-ahead.

Each row of weights is scaled to fill 16 bits, and its scale moves into the input that it multiplies. A layer's inputs
are then scaled so that they add up to the largest such integer. No sum can therefore overflow, whatever the weights.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.network.arithmetic import Floats
from agents.network.fused import hidden_layers_with, unsigned
from agents.network.layers import is_head
from agents.network.packing import NARROW_STRIP, Layer, Work, aligned, working_memory
from agents.network.players import SeatsPlayer
from tabletop.jit.kernels import kernel
from tabletop.jit.lanes import LANES, load, store, total, zeros
from tabletop.jit.shorts import COLUMNS, Shorts, sum_rows
from tabletop.jit.structs import Structs, copy_of

_LARGEST = 2**15 - 1
_PRODUCT_UNIT = 2**16  # `sum_rows` divides by this
_TINY = 1e-30  # keeps a divisor above zero


class Quantized(NamedTuple):
    """What `hidden_layers` takes as its weights, with one thread's working memory."""

    integers: Shorts
    row_scales: Floats  # each row's largest weight, at the row's start in `integers` divided by `COLUMNS`
    biases: Floats
    # These are working memory: for each of a layer's inputs, and for some of its outputs.
    scaled: Floats
    starts: NDArray[np.int32]
    factors: Shorts
    sums: Shorts


def quantize(player: SeatsPlayer) -> tuple[Quantized, Structs]:
    """Return a network's quantized hidden layers, and a single `Work` for them. Its heads read `player.packed`."""
    shape = copy_of(player.packing.shape)
    shape["vector_stride"] += COLUMNS  # a layer writes its padding too
    integers: list[Shorts] = []
    row_scales: list[Floats] = []
    biases: list[Floats] = []
    for layer in sorted({name.rpartition(".")[0] for name in player.weights}):
        if is_head(layer):
            continue
        bias = player.weights[f"{layer}.bias"]
        padding = (0, -len(bias) % COLUMNS)
        matrix = np.pad(player.weights[f"{layer}.weight"], ((0, 0), padding))
        shape[layer] = Layer.array(
            start=sum(map(len, integers)), bias=sum(map(len, biases)), row_length=matrix.shape[1]
        )
        scales = np.maximum(np.abs(matrix).max(1), _TINY)
        integers.append(np.rint(matrix / scales[:, None] * _LARGEST).astype(np.int16).ravel())
        row_scales.append(scales.repeat(matrix.shape[1] // COLUMNS))
        biases.append(np.pad(bias, padding, constant_values=-np.inf))  # which a ReLU turns into zero

    most_inputs = int(shape["list_stride"][0]) + NARROW_STRIP
    weights = Quantized(
        integers=np.concatenate(integers, out=aligned(sum(map(len, integers)), np.int16)),
        row_scales=np.concatenate(row_scales),
        biases=np.concatenate(biases),
        scaled=aligned(most_inputs, np.float32),
        starts=aligned(most_inputs, np.int32),
        factors=aligned(most_inputs, np.int16),
        sums=aligned(COLUMNS, np.int16),
    )
    works = working_memory(shape, 1)
    works["net"] = shape
    return weights, works


@kernel
def _linear(weights: Quantized, layer: Layer, works: Structs, inputs: int, vector: int, places: int) -> None:
    """As `fused.linear`."""
    for work in works:
        for place in range(places):
            _apply_to_list(weights, layer, work, inputs + place, vector + place)


@kernel
def _apply_to_list(weights: Quantized, layer: Layer, work: Work, inputs: int, vector: int) -> None:
    first = inputs * work.net.list_stride
    count = work.ends[inputs] - first
    unit = np.float32(_scale_inputs(weights, layer, work, first, count) * (_PRODUCT_UNIT / _LARGEST))
    lost = np.float32(count / 2)  # by rounding each product down
    for column in range(0, layer.row_length, COLUMNS):
        sum_rows(weights.integers, layer.start + column, weights.starts, weights.factors, count, weights.sums)
        output = unsigned(vector * work.net.vector_stride + column)
        bias = unsigned(layer.bias + column)
        for index in range(unsigned(COLUMNS)):
            work.units[output + index] = weights.biases[bias + index] + (np.float32(weights.sums[index]) + lost) * unit


@kernel
def _scale_inputs(weights: Quantized, layer: Layer, work: Work, first: int, count: int) -> float:
    """Fill `starts` and `factors` from a list's entries, none of which is negative. Return what a factor of 1 is."""
    row_length = unsigned(layer.row_length)
    layer_start = unsigned(layer.start)
    for at in range(count, count + NARROW_STRIP, LANES):
        store(weights.scaled, at, zeros())  # so that whole strips can be summed
    for index in range(unsigned(count)):
        entry = unsigned(first) + index
        start = unsigned(work.rows[entry]) * row_length
        weights.starts[index] = start
        weights.scaled[index] = work.values[entry] * weights.row_scales[(layer_start + start) // unsigned(COLUMNS)]

    first_sums = second_sums = third_sums = zeros()
    for at in range(0, count, NARROW_STRIP):
        first_sums = first_sums + load(weights.scaled, at)
        second_sums = second_sums + load(weights.scaled, at + LANES)
        third_sums = third_sums + load(weights.scaled, at + 2 * LANES)
    input_sum = np.float32(total(first_sums + second_sums + third_sums))
    per_unit = np.float32(_LARGEST - 1) / (input_sum + np.float32(_TINY))
    for index in range(unsigned(count + -count % NARROW_STRIP)):
        weights.factors[index] = np.int32(weights.scaled[index] * per_unit + np.float32(0.5))
    return 1 / float(per_unit)


hidden_layers = hidden_layers_with(_linear)
