"""Compiled matrix products and sampling.

Unlike BLAS, these round a row alike whatever else is in the batch, so a game does not depend on its neighbours.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tabletop.core.engine import Ints, Mask
from tabletop.jit.kernels import kernel

Floats: TypeAlias = NDArray[np.float32]


def linear(inputs: Floats, weight: Floats, bias: Floats) -> Floats:
    """Compute `inputs @ weight + bias`, along the last axis of `inputs`."""
    rows = np.ascontiguousarray(inputs).reshape(-1, len(weight))
    outputs = np.empty((len(rows), len(bias)), np.float32)
    nonzero = np.empty(len(weight), np.uint64)  # kernels cannot allocate
    _linear(rows, weight, bias, nonzero, outputs)
    return outputs.reshape(*inputs.shape[:-1], len(bias))


class Backend(NamedTuple):
    """The few operations that NumPy and torch spell differently."""

    linear: Callable[[Any, Any, Any], Any]
    relu: Callable[[Any], Any]  # in place
    join: Callable[[Sequence[Any]], Any]  # along the last axis


NUMPY = Backend(
    linear=linear,
    relu=lambda values: np.maximum(values, 0, out=values),
    join=lambda parts: np.concatenate(parts, -1),
)


@kernel
def _linear(inputs: Floats, weight: Floats, bias: Floats, nonzero: NDArray[np.uint64], outputs: Floats) -> None:
    """Most inputs are zero and are skipped. The rest go four at a time, which saves trips through `out`."""
    for row in range(len(inputs)):
        values = inputs[row]
        out = outputs[row]
        count = _find_nonzero(values, nonzero)
        for column in range(len(bias)):
            out[column] = bias[column]
        for first in range(0, count - 3, 4):
            i, j, k, m = nonzero[first], nonzero[first + 1], nonzero[first + 2], nonzero[first + 3]
            a, b, c, d = values[i], values[j], values[k], values[m]
            for column in range(len(bias)):
                first_pair = a * weight[i, column] + b * weight[j, column]
                second_pair = c * weight[k, column] + d * weight[m, column]
                out[column] += first_pair + second_pair
        for leftover in range(count - count % 4, count):
            i = nonzero[leftover]
            a = values[i]
            for column in range(len(bias)):
                out[column] += a * weight[i, column]


@kernel
def _find_nonzero(values: Floats, indices: NDArray[np.uint64]) -> int:
    """Write the indices of the values that are not zero, and return their number."""
    count = 0
    for index in range(len(values)):
        indices[count] = index
        count += int(values[index] != 0)  # an `if` would often be mispredicted
    return count


def masked_softmax(logits: Floats, legal: Mask) -> Floats:
    """Compute the softmax of each row's legal entries. The illegal ones get a probability of 0."""
    probs = np.zeros(logits.shape, np.float32)
    _softmax(logits, legal, probs)
    return probs


@kernel
def _softmax(logits: Floats, legal: Mask, probs: Floats) -> None:
    for row in range(len(legal)):
        highest = -math.inf
        for column in range(legal.shape[1]):
            if legal[row, column]:
                highest = max(highest, float(logits[row, column]))
        total = 0.0
        for column in range(legal.shape[1]):
            if legal[row, column]:
                probs[row, column] = math.exp(float(logits[row, column]) - highest)
                total += float(probs[row, column])
        for column in range(legal.shape[1]):
            if legal[row, column]:
                probs[row, column] = float(probs[row, column]) / total


def sample(probs: Floats, draws: NDArray[np.float64]) -> Ints:
    """Sample a column from each row of probabilities.

    Args:
        probs: Probabilities, indexed `[row, column]`.
        draws: A uniform random number in [0, 1) for each row.
    """
    columns = np.zeros(len(draws), np.int64)
    _sample(probs, draws, columns)
    return columns


@kernel
def _sample(probs: Floats, draws: NDArray[np.float64], columns: Ints) -> None:
    for row in range(len(draws)):
        remaining = float(draws[row])
        for column in range(probs.shape[1]):
            if probs[row, column] > 0:
                columns[row] = column  # the last one also takes what rounding leaves over
                remaining -= float(probs[row, column])
                if remaining < 0:
                    break
