"""Asking the processor for memory before it is needed. Without the compiler this does nothing."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, type_callable

from tabletop.jit.structs import Structs

_CACHE_LINE = 64
_INT32 = ir.IntType(32)
_FOR_READING, _KEEP_NEAR, _DATA = _INT32(0), _INT32(2), _INT32(1)


def prefetch(structs: Structs, row: int) -> None:
    """Start to bring one struct into the cache. It is harmless if there is no such row."""


type_callable(prefetch)(lambda context: lambda structs, row: types.none)


@lower_builtin(prefetch, types.Array, types.Integer)  # type: ignore[untyped-decorator]
def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array, size = context.make_array(signature.args[0])(context, builder, arguments[0]), signature.args[0].dtype.size
    start = builder.bitcast(builder.gep(array.data, [arguments[1]]), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for offset in range(0, size, _CACHE_LINE):
        builder.call(function, [builder.gep(start, [_INT32(offset)]), _FOR_READING, _KEEP_NEAR, _DATA])
    return context.get_dummy_value()
