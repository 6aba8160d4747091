"""Eight small numbers as the bytes of one integer, a *word*, so that a row of them is handled without a loop.

The first number is the lowest byte. Each is from 0 to 127, so a word is never negative. A function here that is no
kernel is NumPy without the compiler, and otherwise the few instructions that follow it. Nothing checks bounds.
"""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray

from tabletop.jit.kernels import constant, kernel

WORD = 8  # numbers
ONES = 0x0101010101010101
"""The word whose numbers are all 1."""
BITS = 32  # that `store_bits` writes

_LARGEST = 127
_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)
_BYTES = ir.VectorType(ir.IntType(8), WORD)
_FIRST_NUMBERS = constant([(ONES * _LARGEST) % 256**count for count in range(WORD + 1)], np.int64)
_ANY_ARRAY = types.Array

_Lowering = Callable[..., Any]


def _compiled_form(function: Callable[..., Any], result: Any, *parameters: Any) -> Callable[[_Lowering], None]:
    """Make `function` callable from kernels. The decorated function takes an IR builder and the arguments' values."""

    def signature_for(*given: Any) -> Any:
        return result(*(own if each is _ANY_ARRAY else each for own, each in zip(given, parameters, strict=True)))

    signature_for.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]

    def register(lowering: _Lowering) -> None:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value) if isinstance(kind, _ANY_ARRAY) else value
                for kind, value in zip(signature.args, arguments, strict=True)
            ]
            returned = lowering(builder, *values)
            return context.get_dummy_value() if returned is None else returned

        type_callable(function)(lambda context: signature_for)
        lower_builtin(function, *parameters)(lower)

    return register


@kernel
def first_of(word: int, count: int) -> int:
    """A word's first `count` numbers, and then zeros. The count is from 0 to 8."""
    return word & int(_FIRST_NUMBERS[np.uint64(count)])


def permuted(word: int, indices: int) -> int:
    """The numbers of a word, in the order that another word's numbers give."""
    return _word_of(_numbers_of(word)[_numbers_of(indices)])


@_compiled_form(permuted, types.int64, types.int64, types.int64)
def _permuted(builder: Any, word: Any, indices: Any) -> Any:
    if _has_byte_shuffle():
        return _permuted_on_x86(builder, word, indices)
    numbers = builder.bitcast(word, _BYTES)
    places = builder.bitcast(indices, _BYTES)
    result = _BYTES(None)
    for index in map(_INT32, range(WORD)):
        number = builder.extract_element(numbers, builder.extract_element(places, index))
        result = builder.insert_element(result, number, index)
    return builder.bitcast(result, _INT64)


def _has_byte_shuffle() -> bool:
    _, _, cpu_features = cpu_target.target_context.codegen().magic_tuple()
    return "+ssse3" in cpu_features.split(",")


def _permuted_on_x86(builder: Any, word: Any, indices: Any) -> Any:
    """One instruction does it there, on 16 bytes, and LLVM does not find it by itself."""
    two_words = ir.VectorType(_INT64, 2)
    wide = ir.VectorType(_BYTES.element, 2 * WORD)
    operands = [builder.insert_element(two_words(None), each, _INT32(0)) for each in (word, indices)]
    function_type = ir.FunctionType(wide, [wide, wide])
    shuffle = cgutils.get_or_insert_function(builder.module, function_type, "llvm.x86.ssse3.pshuf.b.128")
    result = builder.call(shuffle, [builder.bitcast(operand, wide) for operand in operands])
    return builder.extract_element(builder.bitcast(result, two_words), _INT32(0))


def load_word(values: Any, start: int) -> int:
    """The 8 values from `values[start]` on, none of them negative. One above 127 counts as that."""
    return _word_of(np.minimum(values[start : start + WORD], _LARGEST))


@_compiled_form(load_word, types.int64, _ANY_ARRAY, types.int64)
def _load_word(builder: Any, values: Any, start: Any) -> Any:
    row = _capped(builder, _load_row(builder, values, start), _INT64(_LARGEST))
    return builder.bitcast(builder.trunc(row, _BYTES), _INT64)


def equal_to(values: Any, start: int, wanted: int) -> int:
    """A 1 for each of the 8 values from `values[start]` on that is `wanted`, which must fit their type."""
    return _word_of(np.equal(values[start : start + WORD], wanted))


@_compiled_form(equal_to, types.int64, _ANY_ARRAY, types.int64, types.int64)
def _equal_to(builder: Any, values: Any, start: Any, wanted: Any) -> Any:
    row = _load_row(builder, values, start)
    is_equal = builder.icmp_signed("==", row, _repeated(builder, builder.trunc(wanted, row.type.element)))
    return builder.bitcast(builder.zext(is_equal, _BYTES), _INT64)


def gather_bit(table: Any, indices: Any, bit: int) -> int:
    """One bit of the byte `table[index]`, for each of the first 8 indices."""
    return _word_of((np.take(table, indices[:WORD]) >> bit) & 1)


@_compiled_form(gather_bit, types.int64, _ANY_ARRAY, _ANY_ARRAY, types.int64)
def _gather_bit(builder: Any, table: Any, indices: Any, bit: Any) -> Any:
    found = _BYTES(None)
    for place in range(WORD):
        index = builder.load(builder.gep(indices.data, [_INT64(place)]))
        entry = builder.load(builder.gep(table.data, [builder.sext(index, _INT64)]))
        found = builder.insert_element(found, entry, _INT32(place))
    return builder.and_(builder.lshr(builder.bitcast(found, _INT64), bit), _INT64(ONES))


def store_word(out: NDArray[Any], start: int, word: int, cap: int, scale: float) -> None:
    """Write a word's numbers from `out[start]` on, each at most `cap`, which is below 256. Floats are scaled."""
    numbers = np.minimum(_numbers_of(word), cap)
    out[start : start + WORD] = numbers if out.dtype == np.uint8 else numbers * np.float32(scale)


@_compiled_form(store_word, types.none, _ANY_ARRAY, types.int64, types.int64, types.int64, types.float32)
def _store_word(builder: Any, out: Any, start: Any, word: Any, cap: Any, scale: Any) -> None:
    row = _capped(builder, builder.bitcast(word, _BYTES), cap)
    if _entry_type(out) == scale.type:
        row = builder.fmul(builder.uitofp(row, ir.VectorType(scale.type, WORD)), _repeated(builder, scale))
    _store_row(builder, out, start, row)


def store_bits(out: NDArray[Any], start: int, bits: int) -> None:
    """Write the 32 lowest bits as zeros and ones, from `out[start]` on."""
    out[start : start + BITS] = (bits >> np.arange(BITS)) & 1


@_compiled_form(store_bits, types.none, _ANY_ARRAY, types.int64, types.int64)
def _store_bits(builder: Any, out: Any, start: Any, bits: Any) -> None:
    row_type = ir.VectorType(_entry_type(out), BITS)
    is_set = builder.bitcast(builder.trunc(bits, ir.IntType(BITS)), ir.VectorType(ir.IntType(1), BITS))
    _store_row(builder, out, start, builder.select(is_set, row_type([1] * BITS), row_type([0] * BITS)))


def clear(out: NDArray[Any]) -> None:
    """Fill a contiguous array with zeros."""
    out.fill(0)


@_compiled_form(clear, types.none, _ANY_ARRAY)
def _clear(builder: Any, out: Any) -> None:
    cgutils.memset(builder, out.data, builder.mul(out.nitems, out.itemsize), 0)


def _word_of(numbers: NDArray[Any]) -> int:
    return int.from_bytes(numbers.astype(np.uint8).tobytes(), "little")


def _numbers_of(word: int) -> NDArray[np.uint8]:
    return np.frombuffer(int(word).to_bytes(WORD, "little"), np.uint8)


def _entry_type(array: Any) -> Any:
    return array.data.type.pointee


def _load_row(builder: Any, array: Any, start: Any) -> Any:
    row_type = ir.VectorType(_entry_type(array), WORD)
    address = builder.bitcast(builder.gep(array.data, [start]), row_type.as_pointer())
    return builder.load(address, align=1, typ=row_type)


def _store_row(builder: Any, array: Any, start: Any, row: Any) -> None:
    builder.store(row, builder.bitcast(builder.gep(array.data, [start]), row.type.as_pointer()), align=1)


def _repeated(builder: Any, value: Any) -> Any:
    in_front = builder.insert_element(ir.VectorType(value.type, WORD)(None), value, _INT32(0))
    return builder.shuffle_vector(in_front, in_front, ir.VectorType(_INT32, WORD)(None))


def _capped(builder: Any, row: Any, cap: Any) -> Any:
    caps = _repeated(builder, builder.trunc(cap, row.type.element))
    return builder.select(builder.icmp_unsigned("<", row, caps), row, caps)
