"""48 floats at once, held in the processor's vector registers. Without the compiler they are a NumPy array.

Numba's own loops keep a running sum in memory. Here `+` and `*` round each lane as plain floats do, on any processor.
Nothing checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import lower_builtin, models, register_model, type_callable

Lanes: TypeAlias = Any

_PART, _PARTS = 16, 3
LANES = _PART * _PARTS
_VECTOR = ir.VectorType(ir.FloatType(), _PART)
_ZEROS = ir.Constant(_VECTOR, None)
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


def padded(length: int) -> int:
    return length + -length % LANES


def zeros() -> Lanes:
    return np.zeros(LANES, np.float32)


def load(array: Any, start: int) -> Lanes:
    return np.array(array[start : start + LANES], np.float32)


def store(array: Any, start: int, lanes: Lanes) -> None:
    np.asarray(array)[start : start + LANES] = lanes


def where_positive(test: Lanes, lanes: Lanes) -> Lanes:
    """`lanes`, with zeros where `test` is not above zero."""
    return np.where(test > 0, lanes, np.float32(0))


def total(lanes: Lanes) -> float:
    return float(lanes.sum())


def nonzero_bits(array: Any, start: int) -> int:
    """A bit for each of 48 entries of any type, set where the entry is not zero."""
    return sum(1 << int(index) for index in np.flatnonzero(array[start : start + LANES]))


def lowest_bit(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes_type: Any) -> None:
        super().__init__(manager, lanes_type, ir.ArrayType(_VECTOR, _PARTS))


def _compiled_as(function: Callable[..., Any], result: Any, *kinds: type) -> Callable[[Any], Any]:
    """Tell Numba what `function` gives for arguments of these kinds. The decorated function emits its code."""

    def result_for(*given: Any) -> Any:
        return result if all(map(isinstance, given, kinds)) else None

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
    """The type of a part of the array that is the first argument, and where its parts lie from the second on."""
    array_type, start = signature.args[0], context.cast(builder, arguments[1], signature.args[1], types.int64)
    assert array_type.ndim == 1
    assert array_type.layout == "C"
    data = context.make_array(array_type)(context, builder, arguments[0]).data
    vector = ir.VectorType(context.get_data_type(array_type.dtype), _PART)
    starts = (builder.add(start, _INT64(_PART * part)) for part in range(_PARTS))
    return vector, [builder.bitcast(builder.gep(data, [each]), vector.as_pointer()) for each in starts]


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
    return _joined(builder, list(map(builder.fadd, *(_parts(builder, each) for each in arguments))))


@_compiled_as(operator.mul, _LANES, _LanesType, _LanesType)
def _multiply(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _joined(builder, list(map(builder.fmul, *(_parts(builder, each) for each in arguments))))


@_compiled_as(operator.mul, _LANES, _LanesType, types.Float)
def _scale(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    first = builder.insert_element(
        _ZEROS, context.cast(builder, arguments[1], signature.args[1], types.float32), _INT32(0)
    )
    factor = builder.shuffle_vector(first, _ZEROS, ir.Constant(ir.VectorType(_INT32, _PART), None))
    return _joined(builder, [builder.fmul(part, factor) for part in _parts(builder, arguments[0])])


@_compiled_as(where_positive, _LANES, _LanesType, _LanesType)
def _where_positive(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pairs = zip(*(_parts(builder, each) for each in arguments), strict=True)
    return _joined(
        builder, [builder.select(builder.fcmp_ordered(">", test, _ZEROS), part, _ZEROS) for test, part in pairs]
    )


@_compiled_as(total, types.float32, _LanesType)
def _total(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    first, second, third = _parts(builder, arguments[0])
    sums, length = builder.fadd(builder.fadd(first, second), third), _PART
    while length := length // 2:
        halves = (
            ir.Constant(ir.VectorType(_INT32, length), list(range(start, start + length))) for start in (0, length)
        )
        sums = builder.fadd(*(builder.shuffle_vector(sums, sums, half) for half in halves))
    return builder.extract_element(sums, _INT32(0))


@_compiled_as(nonzero_bits, types.int64, types.Array, types.Integer)
def _nonzero_bits(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (vector, addresses), bits = _addresses(context, builder, signature, arguments), _INT64(0)
    compare = builder.fcmp_unordered if isinstance(signature.args[0].dtype, types.Float) else builder.icmp_unsigned
    for part, address in enumerate(addresses):
        flags = compare("!=", builder.load(address, align=1, typ=vector), ir.Constant(vector, None))
        own = builder.zext(builder.bitcast(flags, ir.IntType(_PART)), _INT64)
        bits = builder.or_(bits, builder.shl(own, _INT64(_PART * part)))
    return bits


@_compiled_as(lowest_bit, types.int64, types.Integer)
def _lowest_bit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.cttz(arguments[0], ir.IntType(1)(1))
