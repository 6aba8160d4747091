"""Asking the CPU for memory before it is needed. Without the compiler this does nothing."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, type_callable

from tabletop.jit.structs import Structs

_CACHE_LINE = 64
_INT32 = ir.IntType(32)

# The last three arguments of `llvm.prefetch`.
_FOR_READING = _INT32(0)
_KEEP_NEAR = _INT32(2)  # locality, from 0 to 3
_DATA_CACHE = _INT32(1)


def prefetch(structs: Structs, row: int) -> None:
    """Start to bring one struct into the cache. It is harmless if there is no such row."""


@type_callable(prefetch)  # type: ignore[untyped-decorator]
def _type_prefetch(context: Any) -> Any:
    return lambda structs, row: types.none


@lower_builtin(prefetch, types.Array, types.Integer)  # type: ignore[untyped-decorator]
def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    structs, row = arguments
    array_type = signature.args[0]
    array = context.make_array(array_type)(context, builder, structs)
    start = builder.bitcast(builder.gep(array.data, [row]), cgutils.voidptr_t)
    function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
    function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
    for offset in range(0, array_type.dtype.size, _CACHE_LINE):
        address = builder.gep(start, [_INT32(offset)])
        builder.call(function, [address, _FOR_READING, _KEEP_NEAR, _DATA_CACHE])
    return context.get_dummy_value()
