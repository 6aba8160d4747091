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
_KEEP_NEAREST = _INT32(3)
_DATA_CACHE = _INT32(1)


def prefetch(rows: NDArray[Any], row: int) -> None:
    """Start to bring one struct, or one row of a matrix, into the cache. It is harmless if there is no such row."""


def prefetch_after(structs: NDArray[Any], row: int, field: str) -> None:
    """The same for the part of a struct that follows a field, into the nearest cache. The name must be a constant."""


@type_callable(prefetch)  # type: ignore[untyped-decorator]
def _type_prefetch(context: Any) -> Any:
    return lambda rows, row: types.none


@lower_builtin(prefetch, types.Array, types.Integer)  # type: ignore[untyped-decorator]
def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    rows, row = arguments
    array_type = signature.args[0]
    array = context.make_array(array_type)(context, builder, rows)
    # A struct's size is a constant, so LLVM unrolls the loop over its cache lines.
    size = cgutils.intp_t(array_type.dtype.size) if array_type.ndim == 1 else builder.extract_value(array.strides, 0)
    start = builder.gep(builder.bitcast(array.data, cgutils.voidptr_t), [builder.mul(row, size)])
    with cgutils.for_range_slice(builder, cgutils.intp_t(0), size, cgutils.intp_t(_CACHE_LINE)) as (offset, _):
        _prefetch_line(builder, builder.gep(start, [offset]), _KEEP_NEAR)
    return context.get_dummy_value()


@type_callable(prefetch_after)  # type: ignore[untyped-decorator]
def _type_prefetch_after(context: Any) -> Any:
    return lambda structs, row, field: types.none if isinstance(field, types.StringLiteral) else None


@lower_builtin(prefetch_after, types.Array, types.Integer, types.StringLiteral)  # type: ignore[untyped-decorator]
def _prefetch_after(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    structs, row, _ = arguments
    array_type, _, field = signature.args
    struct = array_type.dtype
    array = context.make_array(array_type)(context, builder, structs)
    start = builder.bitcast(builder.gep(array.data, [row]), cgutils.voidptr_t)
    end_of_field = struct.offset(field.literal_value) + struct.typeof(field.literal_value).size
    for offset in range(end_of_field, struct.size, _CACHE_LINE):
        _prefetch_line(builder, builder.gep(start, [_INT32(offset)]), _KEEP_NEAREST)
    return context.get_dummy_value()


def _prefetch_line(builder: Any, address: Any, locality: Any) -> None:
    function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
    function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
    builder.call(function, [address, _FOR_READING, locality, _DATA_CACHE])
