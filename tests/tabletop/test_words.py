import numpy as np
import pytest

from tabletop.jit.kernels import kernel
from tabletop.jit.words import WORD, put_rotated


@kernel
def compiled(out, start, values, cap, first, count):
    put_rotated(out, start, values, cap, first, count)


@pytest.mark.parametrize("count", range(1, WORD + 1))
def test_a_rotated_row_is_the_same_compiled_and_plain(count):
    values = np.array([3, 30_000, 0, 16, 17, 256, 1, 9], np.int16)
    capped = [3, 16, 0, 16, 16, 16, 1, 9][:count]
    padding = [0] * (WORD - count)
    for first in range(count):
        row = capped[first:] + capped[:first]
        for write in (compiled, put_rotated):
            out = np.full(WORD + 2, 99, np.uint8)
            write(out, 1, values, 16, first, count)
            assert out.tolist() == [99, *row, *padding, 99]
