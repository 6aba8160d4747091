"""16 floats at once, held in the CPU's vector registers. Without the compiler they are a NumPy array.

Numba's own loops keep a running sum in memory. Here `+` and `*` round each lane as plain floats do, on any CPU.
Nothing checks bounds.

The plain functions come first and say what each operation does. The rest of the file emits the same as LLVM code.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

Lanes: TypeAlias = Any

LANES = 16
HALF = LANES // 2  # the floats in one of AVX2's registers

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_HALF_VECTOR = ir.VectorType(ir.FloatType(), HALF)
_ZEROS = ir.Constant(_VECTOR, None)
_INT8 = ir.IntType(8)
_INT16 = ir.IntType(16)
_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)


def zeros() -> Lanes:
    """Lanes that are all zero."""
    return np.zeros(LANES, np.float32)


def load(array: Any, start: int) -> Lanes:
    """Read the 16 floats from `array[start]` on."""
    return np.array(array[start : start + LANES], np.float32)


def load_half(array: Any, start: int) -> Lanes:
    """Read only 8 floats, or 8 bytes as floats. `store`, `+` and `*` work on these too."""
    return np.array(array[start : start + HALF], np.float32)


def store(array: Any, start: int, lanes: Lanes) -> None:
    """Write the lanes from `array[start]` on."""
    np.asarray(array)[start : start + len(lanes)] = lanes


def where_positive(test: Lanes, lanes: Lanes) -> Lanes:
    """`lanes`, with zeros where `test` is not above zero."""
    return np.where(test > 0, lanes, np.float32(0))


def total(lanes: Lanes) -> float:
    """The sum of the lanes."""
    return float(lanes.sum())


def list_nonzero(lanes: Lanes, first_index: int, indices: Any, values: Any, end: int) -> int:
    """Append to a list those of 8 lanes that are not zero. It has no branch to mispredict.

    Args:
        lanes: From `load_half`.
        first_index: The index under which the first lane would be listed.
        indices: The list's 16-bit indices.
        values: The list's floats.
        end: Where the list ends. The 8 places from here on may all be overwritten.

    Returns:
        The list's new end.
    """
    found = np.flatnonzero(lanes)
    np.asarray(indices)[end : end + len(found)] = first_index + found
    np.asarray(values)[end : end + len(found)] = lanes[found]
    return end + len(found)


class _LanesType(types.Type):  # type: ignore[misc]
    """Numba's type for lanes."""

    def __init__(self, count: int) -> None:
        super().__init__(f"lanes{count}")
        self.vector = ir.VectorType(ir.FloatType(), count)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.vector.count,)


_LANES = _LanesType(LANES)
_HALF_LANES = _LanesType(HALF)
_LIKE_THE_FIRST = object()  # as a result's type: that of the first argument


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes_type: Any) -> None:
        super().__init__(manager, lanes_type, lanes_type.vector)


def _compiled_as(function: Callable[..., Any], result: Any, *kinds: type) -> Callable[[Any], Any]:
    """Tell Numba the type of `function`'s result for arguments of these kinds. The decorated function emits code."""

    def result_for(*given: Any) -> Any:
        if not all(map(isinstance, given, kinds)):
            return None
        return given[0] if result is _LIKE_THE_FIRST else result

    # Numba reads a typer's signature, so each number of arguments needs its own.
    typers = {
        0: lambda: result,
        1: lambda a: result_for(a),
        2: lambda a, b: result_for(a, b),
        3: lambda a, b, c: result_for(a, b, c),
        5: lambda a, b, c, d, e: result_for(a, b, c, d, e),
    }
    type_callable(function)(lambda context: typers[len(kinds)])
    decorator: Callable[[Any], Any] = lower_builtin(function, *kinds)
    return decorator


def _unpacked(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The arguments, with each array as a pointer to its data, each integer in 64 bits and each float in 32."""
    unpacked = []
    for kind, argument in zip(signature.args, arguments, strict=True):
        if isinstance(kind, types.Array):
            assert kind.ndim == 1
            assert kind.layout == "C"
            unpacked.append(context.make_array(kind)(context, builder, argument).data)
        elif isinstance(kind, types.Integer):
            unpacked.append(context.cast(builder, argument, kind, types.int64))
        elif isinstance(kind, types.Float):
            unpacked.append(context.cast(builder, argument, kind, types.float32))
        else:
            unpacked.append(argument)
    return unpacked


def _read(builder: Any, data: Any, start: Any, vector_type: Any) -> Any:
    address = builder.bitcast(builder.gep(data, [start]), vector_type.as_pointer())
    return builder.load(address, align=1, typ=vector_type)


def _write(builder: Any, data: Any, start: Any, vector: Any) -> None:
    address = builder.bitcast(builder.gep(data, [start]), vector.type.as_pointer())
    builder.store(vector, address, align=1)


def _repeated(builder: Any, number: Any, count: int) -> Any:
    blank = ir.VectorType(number.type, count)(None)
    in_front = builder.insert_element(blank, number, _INT32(0))
    return builder.shuffle_vector(in_front, blank, ir.VectorType(_INT32, count)(None))


@_compiled_as(zeros, _LANES)
def _zeros(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _ZEROS


@_compiled_as(load, _LANES, types.Array, types.Integer)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array, start = _unpacked(context, builder, signature, arguments)
    return _read(builder, array, start, _VECTOR)


@_compiled_as(load_half, _HALF_LANES, types.Array, types.Integer)
def _load_half(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array, start = _unpacked(context, builder, signature, arguments)
    if signature.args[0].dtype == types.float32:
        return _read(builder, array, start, _HALF_VECTOR)
    assert signature.args[0].dtype.bitwidth == _INT8.width
    return builder.uitofp(_read(builder, array, start, ir.VectorType(_INT8, HALF)), _HALF_VECTOR)


@_compiled_as(store, types.none, types.Array, types.Integer, _LanesType)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    _write(builder, *_unpacked(context, builder, signature, arguments))
    return context.get_dummy_value()


@_compiled_as(operator.add, _LIKE_THE_FIRST, _LanesType, _LanesType)
def _add(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.fadd(*arguments)


@_compiled_as(operator.mul, _LIKE_THE_FIRST, _LanesType, _LanesType)
def _multiply(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.fmul(*arguments)


@_compiled_as(operator.mul, _LIKE_THE_FIRST, _LanesType, types.Float)
def _scale(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    lanes, factor = _unpacked(context, builder, signature, arguments)
    return builder.fmul(lanes, _repeated(builder, factor, lanes.type.count))


@_compiled_as(where_positive, _LANES, _LanesType, _LanesType)
def _where_positive(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    test, lanes = arguments
    return builder.select(builder.fcmp_ordered(">", test, _ZEROS), lanes, _ZEROS)


@_compiled_as(total, types.float32, _LanesType)
def _total(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (sums,) = arguments
    length = LANES
    while length > 1:  # add the vector's two halves, until one lane is left
        length //= 2
        low = _vector_slice(builder, sums, 0, length)
        high = _vector_slice(builder, sums, length, length)
        sums = builder.fadd(low, high)
    return builder.extract_element(sums, _INT32(0))


def _vector_slice(builder: Any, vector: Any, start: int, length: int) -> Any:
    indices = ir.Constant(ir.VectorType(_INT32, length), list(range(start, start + length)))
    return builder.shuffle_vector(vector, vector, indices)


@_compiled_as(list_nonzero, types.int64, _LanesType, types.Integer, types.Array, types.Array, types.Integer)
def _list_nonzero(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    entries, first_index, indices, values, end = _unpacked(context, builder, signature, arguments)
    is_nonzero = builder.fcmp_unordered("!=", entries, _HALF_VECTOR(None))
    bits = builder.zext(builder.bitcast(is_nonzero, _INT8), _INT64)
    found = _set_bits(builder, bits)
    offsets = builder.zext(found, ir.VectorType(_INT16, HALF))
    _write(builder, indices, end, builder.add(offsets, _repeated(builder, builder.trunc(first_index, _INT16), HALF)))
    _write(builder, values, end, _permuted(builder, entries, builder.zext(found, ir.VectorType(_INT32, HALF))))
    return builder.add(end, builder.ctpop(bits))


def _set_bits(builder: Any, bits: Any) -> Any:
    """The positions of a byte's set bits, followed by those of the others. They are looked up in a table."""
    is_set = np.arange(2**HALF)[:, None] >> np.arange(HALF) & 1
    positions = np.argsort(-is_set, kind="stable").astype(np.uint8)
    table = cgutils.global_constant(builder, "set_bits", cgutils.make_bytearray(positions.tobytes()))
    first = builder.bitcast(table, _INT8.as_pointer())
    return _read(builder, first, builder.mul(bits, _INT64(HALF)), ir.VectorType(_INT8, HALF))


def _permuted(builder: Any, vector: Any, positions: Any) -> Any:
    """LLVM knows this pattern, and makes it one instruction."""
    permuted = vector
    for lane in map(_INT32, range(HALF)):
        entry = builder.extract_element(vector, builder.extract_element(positions, lane))
        permuted = builder.insert_element(permuted, entry, lane)
    return permuted
