"""Eight small numbers as the bytes of one word, so that a row of them is turned and written at once.

Without the compiler this is NumPy. Nothing checks bounds.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import lower_builtin, type_callable

WORD = 8  # bytes
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


def put_turned(out: Any, start: int, values: Any, cap: int, first: int, count: int) -> None:
    """Write 8 bytes: the first `count` of 8 values, capped and beginning with `values[first]`, and then zeros."""
    out[start : start + WORD] = 0
    out[start : start + count] = np.roll(np.minimum(values[:count], cap), -first)


type_callable(put_turned)(lambda context: lambda out, start, values, cap, first, count: types.none)


@lower_builtin(put_turned, types.Array, types.Integer, types.Array, *[types.Integer] * 3)  # type: ignore[untyped-decorator]
def _put_turned(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kinds = signature.args
    out, values = (context.make_array(kinds[index])(context, builder, arguments[index]).data for index in (0, 2))
    start, first, count = (context.cast(builder, arguments[index], kinds[index], types.int64) for index in (1, 4, 5))
    vector = ir.VectorType(context.get_data_type(kinds[2].dtype), WORD)
    cap = builder.insert_element(vector(None), context.cast(builder, arguments[3], kinds[3], kinds[2].dtype), _INT32(0))
    caps = builder.shuffle_vector(cap, cap, ir.VectorType(_INT32, WORD)(None))
    row = builder.load(builder.bitcast(values, vector.as_pointer()), align=1, typ=vector)
    capped = builder.select(builder.icmp_signed("<", row, caps), row, caps)
    word = builder.bitcast(builder.trunc(capped, ir.VectorType(ir.IntType(8), WORD)), _INT64)
    used = builder.lshr(_INT64(-1), builder.mul(builder.sub(_INT64(WORD), count), _INT64(8)))
    word = builder.and_(word, used)
    # Two shifts, since one by all 64 bits is not defined.
    tail = builder.shl(
        builder.shl(word, _INT64(8)), builder.mul(builder.sub(builder.sub(count, first), _INT64(1)), _INT64(8))
    )
    turned = builder.and_(builder.or_(builder.lshr(word, builder.mul(first, _INT64(8))), tail), used)
    builder.store(turned, builder.bitcast(builder.gep(out, [start]), _INT64.as_pointer()), align=1)
    return context.get_dummy_value()
