"""The compiled operations on lanes agree with their plain forms."""

import numpy as np
import pytest

from tabletop.jit.kernels import kernel
from tabletop.jit.lanes import LANES, load, lowest_bit, nonzero_bits, store, total, where_positive, zeros


def arithmetic(left, right, out):
    products = load(left, 1) * load(right, 0)
    sums = zeros() + products + load(left, 0) * np.float32(0.3)
    store(out, 2, where_positive(load(right, 1), sums))
    return total(sums)


def bits(array):
    nonzero = nonzero_bits(array, 1)
    return nonzero, lowest_bit(nonzero)


def test_arithmetic_rounds_as_plain_floats_do():
    left, right = np.random.default_rng(0).normal(size=(2, LANES + 1)).astype(np.float32)
    compiled_out = np.zeros(LANES + 3, np.float32)
    plain_out = np.zeros(LANES + 3, np.float32)
    compiled_total = kernel(arithmetic)(left, right, compiled_out)
    plain_total = arithmetic(left, right, plain_out)
    assert compiled_out.tolist() == plain_out.tolist()
    assert compiled_total == pytest.approx(plain_total, abs=1e-4)  # the order of a total's additions differs


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_nonzero_entries_become_bits(dtype):
    array = np.zeros(LANES + 1, dtype)
    array[[0, 4, 20, LANES]] = 7
    expected = (1 << 3) | (1 << 19) | (1 << (LANES - 1))
    assert kernel(bits)(array) == (expected, 3)
    assert bits(array) == (expected, 3)
