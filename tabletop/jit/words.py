"""Eight small numbers as the bytes of one word, so that a row of them is rotated and written at once.

Without the compiler this is NumPy. Nothing checks bounds.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray

WORD = 8  # bytes
_INT8 = ir.IntType(8)
_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)


def put_rotated(out: NDArray[Any], start: int, values: Any, cap: int, first: int, count: int) -> None:
    """Write 8 bytes at `out[start]`: the first `count` values, capped and rotated, and then zeros.

    Args:
        out: An array of bytes.
        start: Where to write.
        values: An array of 8 integers.
        cap: The largest value to write.
        first: The index of the value that is written first.
        count: How many of the values are used.
    """
    out[start : start + WORD] = 0
    out[start : start + count] = np.roll(np.minimum(values[:count], cap), -first)


@type_callable(put_rotated)  # type: ignore[untyped-decorator]
def _type_put_rotated(context: Any) -> Any:
    return lambda out, start, values, cap, first, count: types.none


@lower_builtin(put_rotated, types.Array, types.Integer, types.Array, *[types.Integer] * 3)  # type: ignore[untyped-decorator]
def _put_rotated(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    out, start, values, cap, first, count = arguments
    out_type, start_type, values_type, cap_type, first_type, count_type = signature.args
    out = context.make_array(out_type)(context, builder, out).data
    values = context.make_array(values_type)(context, builder, values).data
    start = context.cast(builder, start, start_type, types.int64)
    cap = context.cast(builder, cap, cap_type, values_type.dtype)
    first = context.cast(builder, first, first_type, types.int64)
    count = context.cast(builder, count, count_type, types.int64)

    word = _capped_bytes(builder, values, cap)
    address = builder.bitcast(builder.gep(out, [start]), _INT64.as_pointer())
    builder.store(_rotated(builder, word, first, count), address, align=1)
    return context.get_dummy_value()


def _capped_bytes(builder: Any, values: Any, cap: Any) -> Any:
    """Load 8 values, cap them, and pack them into one word."""
    vector = ir.VectorType(cap.type, WORD)
    cap_in_front = builder.insert_element(vector(None), cap, _INT32(0))
    caps = builder.shuffle_vector(cap_in_front, cap_in_front, ir.VectorType(_INT32, WORD)(None))
    row = builder.load(builder.bitcast(values, vector.as_pointer()), align=1, typ=vector)
    capped = builder.select(builder.icmp_signed("<", row, caps), row, caps)
    return builder.bitcast(builder.trunc(capped, ir.VectorType(_INT8, WORD)), _INT64)


def _rotated(builder: Any, word: Any, first: Any, count: Any) -> Any:
    """Rotate a word's first `count` bytes so that byte `first` leads, and clear the other bytes."""

    def in_bits(byte_count: Any) -> Any:
        return builder.mul(byte_count, _INT64(8))

    unused = builder.sub(_INT64(WORD), count)
    used_mask = builder.lshr(_INT64(-1), in_bits(unused))
    word = builder.and_(word, used_mask)
    head = builder.lshr(word, in_bits(first))
    head_length = builder.sub(count, first)
    # A shift by all 64 bits is undefined, so shift by one byte and then by the rest.
    tail = builder.shl(word, _INT64(8))
    tail = builder.shl(tail, in_bits(builder.sub(head_length, _INT64(1))))
    return builder.and_(builder.or_(head, tail), used_mask)
