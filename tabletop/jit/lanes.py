"""48 floats at once, held in the CPU's vector registers. Without the compiler they are a NumPy array.

Numba's own loops keep a running sum in memory. Here `+` and `*` round each lane as plain floats do, on any CPU.
Nothing checks bounds.

The plain functions come first and say what each operation does. The rest of the file emits the same as LLVM code.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import lower_builtin, models, register_model, type_callable

Lanes: TypeAlias = Any

_PART = 16  # floats in one LLVM vector
_PARTS = 3
LANES = _PART * _PARTS
_VECTOR = ir.VectorType(ir.FloatType(), _PART)
_ZEROS = ir.Constant(_VECTOR, None)
_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)


def padded(length: int) -> int:
    """`length`, rounded up to a multiple of `LANES`."""
    return length + -length % LANES


def zeros() -> Lanes:
    """Lanes that are all zero."""
    return np.zeros(LANES, np.float32)


def load(array: Any, start: int) -> Lanes:
    """Read the 48 floats from `array[start]` on."""
    return np.array(array[start : start + LANES], np.float32)


def store(array: Any, start: int, lanes: Lanes) -> None:
    """Write 48 floats from `array[start]` on."""
    np.asarray(array)[start : start + LANES] = lanes


def where_positive(test: Lanes, lanes: Lanes) -> Lanes:
    """`lanes`, with zeros where `test` is not above zero."""
    return np.where(test > 0, lanes, np.float32(0))


def total(lanes: Lanes) -> float:
    """The sum of the lanes."""
    return float(lanes.sum())


def nonzero_bits(array: Any, start: int) -> int:
    """A bit for each of 48 entries of any type, set where the entry is not zero."""
    return sum(1 << int(index) for index in np.flatnonzero(array[start : start + LANES]))


def lowest_bit(bits: int) -> int:
    """The index of the lowest bit that is set. `bits` must not be zero."""
    return (bits & -bits).bit_length() - 1


class _LanesType(types.Type):  # type: ignore[misc]
    """Numba's type for lanes."""


_LANES = _LanesType("lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes_type: Any) -> None:
        super().__init__(manager, lanes_type, ir.ArrayType(_VECTOR, _PARTS))


def _compiled_as(function: Callable[..., Any], result: Any, *kinds: type) -> Callable[[Any], Any]:
    """Tell Numba the type of `function`'s result for arguments of these kinds. The decorated function emits code."""

    def result_for(*given: Any) -> Any:
        return result if all(map(isinstance, given, kinds)) else None

    # Numba reads a typer's signature, so each number of arguments needs its own.
    typers = [
        lambda: result,
        lambda a: result_for(a),
        lambda a, b: result_for(a, b),
        lambda a, b, c: result_for(a, b, c),
    ]
    type_callable(function)(lambda context: typers[len(kinds)])
    decorator: Callable[[Any], Any] = lower_builtin(function, *kinds)
    return decorator


def _parts(builder: Any, lanes: Any) -> list[Any]:
    return [builder.extract_value(lanes, part) for part in range(_PARTS)]


def _joined(builder: Any, parts: list[Any]) -> Any:
    lanes = ir.Constant(ir.ArrayType(_VECTOR, _PARTS), ir.Undefined)
    for number, part in enumerate(parts):
        lanes = builder.insert_value(lanes, part, number)
    return lanes


def _addresses(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, list[Any]]:
    """For the arguments `(array, start)`: the LLVM type of one part of the array, and each part's address."""
    array_type = signature.args[0]
    assert array_type.ndim == 1
    assert array_type.layout == "C"
    data = context.make_array(array_type)(context, builder, arguments[0]).data
    start = context.cast(builder, arguments[1], signature.args[1], types.int64)
    vector = ir.VectorType(context.get_data_type(array_type.dtype), _PART)
    addresses = []
    for part in range(_PARTS):
        index = builder.add(start, _INT64(_PART * part))
        addresses.append(builder.bitcast(builder.gep(data, [index]), vector.as_pointer()))
    return vector, addresses


def _part_by_part(builder: Any, operation: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    pairs = zip(_parts(builder, left), _parts(builder, right), strict=True)
    return _joined(builder, [operation(left_part, right_part) for left_part, right_part in pairs])


@_compiled_as(zeros, _LANES)
def _zeros(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _joined(builder, [_ZEROS] * _PARTS)


@_compiled_as(load, _LANES, types.Array, types.Integer)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    _, addresses = _addresses(context, builder, signature, arguments)
    return _joined(builder, [builder.load(address, align=1, typ=_VECTOR) for address in addresses])


@_compiled_as(store, types.none, types.Array, types.Integer, _LanesType)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    _, addresses = _addresses(context, builder, signature, arguments)
    for part, address in zip(_parts(builder, arguments[2]), addresses, strict=True):
        builder.store(part, address, align=1)
    return context.get_dummy_value()


@_compiled_as(operator.add, _LANES, _LanesType, _LanesType)
def _add(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _part_by_part(builder, builder.fadd, *arguments)


@_compiled_as(operator.mul, _LANES, _LanesType, _LanesType)
def _multiply(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _part_by_part(builder, builder.fmul, *arguments)


@_compiled_as(operator.mul, _LANES, _LanesType, types.Float)
def _scale(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    lanes, factor = arguments
    factor = context.cast(builder, factor, signature.args[1], types.float32)
    factor_in_front = builder.insert_element(_ZEROS, factor, _INT32(0))
    factors = builder.shuffle_vector(factor_in_front, _ZEROS, ir.Constant(ir.VectorType(_INT32, _PART), None))
    return _joined(builder, [builder.fmul(part, factors) for part in _parts(builder, lanes)])


@_compiled_as(where_positive, _LANES, _LanesType, _LanesType)
def _where_positive(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    def select(test: Any, part: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", test, _ZEROS), part, _ZEROS)

    return _part_by_part(builder, select, *arguments)


@_compiled_as(total, types.float32, _LanesType)
def _total(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    first, second, third = _parts(builder, arguments[0])
    sums = builder.fadd(builder.fadd(first, second), third)
    length = _PART
    while length > 1:  # add the vector's two halves, until one lane is left
        length //= 2
        low = _vector_slice(builder, sums, 0, length)
        high = _vector_slice(builder, sums, length, length)
        sums = builder.fadd(low, high)
    return builder.extract_element(sums, _INT32(0))


def _vector_slice(builder: Any, vector: Any, start: int, length: int) -> Any:
    indices = ir.Constant(ir.VectorType(_INT32, length), list(range(start, start + length)))
    return builder.shuffle_vector(vector, vector, indices)


@_compiled_as(nonzero_bits, types.int64, types.Array, types.Integer)
def _nonzero_bits(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector, addresses = _addresses(context, builder, signature, arguments)
    holds_floats = isinstance(signature.args[0].dtype, types.Float)
    compare = builder.fcmp_unordered if holds_floats else builder.icmp_unsigned
    bits = _INT64(0)
    for part, address in enumerate(addresses):
        values = builder.load(address, align=1, typ=vector)
        flags = compare("!=", values, ir.Constant(vector, None))
        part_bits = builder.zext(builder.bitcast(flags, ir.IntType(_PART)), _INT64)
        bits = builder.or_(bits, builder.shl(part_bits, _INT64(_PART * part)))
    return bits


@_compiled_as(lowest_bit, types.int64, types.Integer)
def _lowest_bit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    undefined_for_zero = ir.IntType(1)(1)
    return builder.cttz(arguments[0], undefined_for_zero)
