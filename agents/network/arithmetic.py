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
    """`inputs @ weight + bias`, along the last axis."""
    rows = np.ascontiguousarray(inputs).reshape(-1, len(weight))
    outputs = np.empty((len(rows), len(bias)), np.float32)
    _linear(rows, weight, bias, np.empty(len(weight), np.uint64), outputs)
    return outputs.reshape(*inputs.shape[:-1], len(bias))


class Backend(NamedTuple):
    """The few operations that NumPy and torch spell differently."""

    linear: Callable[[Any, Any, Any], Any]
    relu: Callable[[Any], Any]  # in place
    join: Callable[[Sequence[Any]], Any]  # along the last axis


NUMPY = Backend(linear, lambda values: np.maximum(values, 0, out=values), lambda parts: np.concatenate(parts, -1))


@kernel
def _linear(inputs: Floats, weight: Floats, bias: Floats, used: NDArray[np.uint64], outputs: Floats) -> None:
    """Most inputs are zero and are skipped. The rest go four at a time, which saves trips through `out`."""
    for row in range(len(inputs)):
        values, out, count = inputs[row], outputs[row], 0
        for index in range(len(values)):
            used[count] = index
            count += int(values[index] != 0)
        for column in range(len(bias)):
            out[column] = bias[column]
        for first in range(0, count - 3, 4):
            i, j, k, m = used[first], used[first + 1], used[first + 2], used[first + 3]
            a, b, c, d = values[i], values[j], values[k], values[m]
            for column in range(len(bias)):
                near = a * weight[i, column] + b * weight[j, column]
                out[column] += near + (c * weight[k, column] + d * weight[m, column])
        for last in range(count - count % 4, count):
            i, a = used[last], values[used[last]]
            for column in range(len(bias)):
                out[column] += a * weight[i, column]


def masked_softmax(logits: Floats, legal: Mask) -> Floats:
    """The softmax of each row's legal entries."""
    probs = np.zeros(logits.shape, np.float32)
    _softmax(logits, legal, probs)
    return probs


@kernel
def _softmax(logits: Floats, legal: Mask, probs: Floats) -> None:
    for row in range(len(legal)):
        highest, total = -math.inf, 0.0
        for column in range(legal.shape[1]):
            if legal[row, column]:
                highest = max(highest, float(logits[row, column]))
        for column in range(legal.shape[1]):
            if legal[row, column]:
                probs[row, column] = math.exp(float(logits[row, column]) - highest)
                total += float(probs[row, column])
        for column in range(legal.shape[1]):
            if legal[row, column]:
                probs[row, column] = float(probs[row, column]) / total


def sample(probs: Floats, draws: NDArray[np.float64]) -> Ints:
    """A column for each row, given a uniform random number for each."""
    columns = np.zeros(len(draws), np.int64)
    _sample(probs, draws, columns)
    return columns


@kernel
def _sample(probs: Floats, draws: NDArray[np.float64], columns: Ints) -> None:
    for row in range(len(draws)):
        left = float(draws[row])
        for column in range(probs.shape[1]):
            if probs[row, column] > 0:
                columns[row] = column  # the last one also takes what rounding leaves over
                left -= float(probs[row, column])
                if left < 0:
                    break
