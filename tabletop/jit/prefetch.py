"""Asking the CPU for memory before it is needed. Without the compiler this does nothing."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray

_CACHE_LINE = 64
_INT32 = ir.IntType(32)

# The last three arguments of `llvm.prefetch`.
_FOR_READING = _INT32(0)
_KEEP_NEAR = _INT32(2)  # locality, from 0 to 3
_DATA_CACHE = _INT32(1)


def prefetch(rows: NDArray[Any], row: int) -> None:
    """Start to bring one struct, or one row of a matrix, into the cache. It is harmless if there is no such row."""


@type_callable(prefetch)  # type: ignore[untyped-decorator]
def _type_prefetch(context: Any) -> Any:
    return lambda rows, row: types.none


@lower_builtin(prefetch, types.Array, types.Integer)  # type: ignore[untyped-decorator]
def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    rows, row = arguments
    array_type = signature.args[0]
    array = context.make_array(array_type)(context, builder, rows)
    function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
    function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
    # A struct's size is a constant, so LLVM unrolls the loop over its cache lines.
    size = cgutils.intp_t(array_type.dtype.size) if array_type.ndim == 1 else builder.extract_value(array.strides, 0)
    start = builder.gep(builder.bitcast(array.data, cgutils.voidptr_t), [builder.mul(row, size)])
    with cgutils.for_range_slice(builder, cgutils.intp_t(0), size, cgutils.intp_t(_CACHE_LINE)) as (offset, _):
        builder.call(function, [builder.gep(start, [offset]), _FOR_READING, _KEEP_NEAR, _DATA_CACHE])
    return context.get_dummy_value()
