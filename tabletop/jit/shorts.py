"""A weighted sum of rows of 16-bit integers, 64 columns at once, held in the CPU's vector registers.

The arithmetic is on whole numbers, so it is the same on any CPU. Without the compiler it is NumPy.
Nothing checks bounds.
"""

from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray

Shorts: TypeAlias = NDArray[np.int16]

COLUMNS = 64
_NARROW = ir.VectorType(ir.IntType(16), COLUMNS)
_WIDE = ir.VectorType(ir.IntType(32), COLUMNS)


def sum_rows(matrix: Shorts, first: int, starts: NDArray[np.int32], factors: Shorts, count: int, sums: Shorts) -> None:
    """Write 64 sums of `count` products. Each product is divided by 2**16 and rounded down.

    Args:
        matrix: The rows, end to end.
        first: Is added to each of `starts`.
        starts: Where each row starts.
        factors: What each row is multiplied by.
        count: How many of the starts and factors are used.
        sums: Where to write.
    """
    rows = matrix[first + starts[:count, None] + np.arange(COLUMNS)].astype(np.int32)
    sums[:COLUMNS] = ((rows * factors[:count, None]) >> 16).sum(0)


@type_callable(sum_rows)  # type: ignore[untyped-decorator]
def _type_sum_rows(context: Any) -> Any:
    return lambda matrix, first, starts, factors, count, sums: types.none


@lower_builtin(sum_rows, types.Array, types.Integer, types.Array, types.Array, types.Integer, types.Array)  # type: ignore[untyped-decorator]
def _sum_rows(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    def unpacked(kind: Any, argument: Any) -> Any:
        if isinstance(kind, types.Array):
            return context.make_array(kind)(context, builder, argument).data
        return context.cast(builder, argument, kind, types.int64)

    matrix, first, starts, factors, count, sums = map(unpacked, signature.args, arguments)
    matrix = builder.gep(matrix, [first])
    running = cgutils.alloca_once_value(builder, _NARROW(None))
    with cgutils.for_range(builder, count) as loop:
        start = builder.load(builder.gep(starts, [loop.index]))
        address = builder.bitcast(builder.gep(matrix, [start]), _NARROW.as_pointer())
        row = builder.load(address, align=1, typ=_NARROW)
        factor = builder.load(builder.gep(factors, [loop.index]))
        builder.store(builder.add(builder.load(running), _upper_products(builder, row, factor)), running)
    builder.store(builder.load(running), builder.bitcast(sums, _NARROW.as_pointer()), align=1)
    return context.get_dummy_value()


def _upper_products(builder: Any, row: Any, factor: Any) -> Any:
    """LLVM knows this pattern, and makes it one instruction for each register."""
    factor_in_front = builder.insert_element(_NARROW(None), factor, ir.IntType(32)(0))
    factors = builder.shuffle_vector(factor_in_front, factor_in_front, _WIDE(None))
    products = builder.mul(builder.sext(row, _WIDE), builder.sext(factors, _WIDE))
    return builder.trunc(builder.lshr(products, _WIDE([16] * COLUMNS)), _NARROW)
