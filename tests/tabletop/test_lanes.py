"""The compiled operations on lanes agree with their plain forms."""

import numpy as np
import pytest

from tabletop.jit.kernels import kernel
from tabletop.jit.lanes import HALF, LANES, list_nonzero, load, load_half, store, total, where_positive, zeros


def arithmetic(left, right, out):
    products = load(left, 1) * load(right, 0)
    sums = zeros() + products + load(left, 0) * np.float32(0.3)
    store(out, 2, where_positive(load(right, 1), sums))
    return total(sums)


def list_every_pattern(array, indices, values):
    end = 0
    for start in range(0, len(array), HALF):
        end = list_nonzero(load_half(array, start) * np.float32(0.5), start + 3, indices, values, end)
    return end


def test_arithmetic_rounds_as_plain_floats_do():
    left, right = np.random.default_rng(0).normal(size=(2, LANES + 1)).astype(np.float32)
    compiled_out = np.zeros(LANES + 3, np.float32)
    plain_out = np.zeros(LANES + 3, np.float32)
    compiled_total = kernel(arithmetic)(left, right, compiled_out)
    plain_total = arithmetic(left, right, plain_out)
    assert compiled_out.tolist() == plain_out.tolist()
    assert compiled_total == pytest.approx(plain_total, abs=1e-4)  # the order of a total's additions differs


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("run", [kernel(list_every_pattern), list_every_pattern], ids=["compiled", "plain"])
def test_nonzero_entries_are_listed_in_order(run, dtype):
    is_nonzero = np.unpackbits(np.arange(256, dtype=np.uint8))
    array = (is_nonzero * np.random.default_rng(0).integers(1, 256, len(is_nonzero))).astype(dtype)
    indices = np.zeros(len(array), np.int16)
    values = np.zeros(len(array), np.float32)
    end = run(array, indices, values)
    assert indices[:end].tolist() == (np.flatnonzero(array) + 3).tolist()
    assert values[:end].tolist() == (array[array != 0] / 2).tolist()
