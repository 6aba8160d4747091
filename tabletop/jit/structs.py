"""Fixed-size structs whose NumPy dtype comes from their annotations.

    class Player(Struct):
        life: int                               # 32 bits
        role: Role                              # an enum: 8 bits
        hand: Annotated[list[Int8], MAX_HAND]   # a fixed length

Kernels and plain Python read and write the fields by name, and both get ordinary integers and floats.
"""

import ctypes
import inspect
from enum import IntEnum
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, TypeAlias, get_args, get_origin

import numba.extending
import numpy as np
from numpy.typing import NDArray

Int8: TypeAlias = Annotated[int, np.int8]
UInt8: TypeAlias = Annotated[int, np.uint8]
Int16: TypeAlias = Annotated[int, np.int16]
Int64: TypeAlias = Annotated[int, np.int64]
Float32: TypeAlias = Annotated[float, np.float32]
UInt64: TypeAlias = Annotated[int, np.uint64]

Structs: TypeAlias = NDArray[Any]
"""An array of structs. One game is an array of length 1, and a batch is a longer one."""

_PLAIN: dict[type, type] = {bool: np.bool_, int: np.int32, float: np.float64}
_BYTE = np.dtype(np.uint8)

if TYPE_CHECKING:
    _Scalar = object  # so that mypy knows a struct's own fields and nothing else
else:
    _Scalar = np.void


class Struct(_Scalar):
    """The base of all structs: subclass it and annotate fields. A subclass of a struct has its parent's fields first.

    Attributes:
        DTYPE: The NumPy dtype of an array of these structs.
        FIELDS: Each field's annotation, by name.
        DEFAULTS: The values that the class body gives to fields.
    """

    DTYPE: ClassVar[np.dtype[Any]]
    FIELDS: ClassVar[dict[str, Any]] = {}
    DEFAULTS: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        own_fields = inspect.get_annotations(cls, eval_str=True)
        own_defaults = {name: cls.__dict__[name] for name in own_fields if name in cls.__dict__}
        cls.FIELDS = cls.FIELDS | own_fields
        cls.DEFAULTS = cls.DEFAULTS | own_defaults
        fields = _aligned({name: _dtype(hint) for name, hint in cls.FIELDS.items()})
        cls.DTYPE = np.dtype((cls, fields))
        for name in own_fields:
            setattr(cls, name, _accessor(name, fields[name]))

    @classmethod
    def array(cls, length: int = 1, /, **values: Any) -> Structs:
        """Make an array of these structs.

        Args:
            length: The number of structs.
            **values: Values for fields. Other fields get the class's default, or else zero.
        """
        structs = np.zeros(length, cls.DTYPE)
        for name, value in (cls.DEFAULTS | values).items():
            structs[name] = value
        return structs


def _dtype(hint: Any) -> np.dtype[Any]:
    """The dtype of a field with this annotation."""
    if get_origin(hint) is Annotated:
        base, note, *_ = get_args(hint)
        if get_origin(base) is list:  # the note is its length
            (item,) = get_args(base)
            return np.dtype((_dtype(item), (note,)))
        if isinstance(note, type):  # as in `Int8`
            return np.dtype(note)
        return _dtype(base)
    if issubclass(hint, Struct):
        nested: np.dtype[Any] = hint.DTYPE
        return nested
    if issubclass(hint, IntEnum):
        return np.dtype(np.int8)
    return np.dtype(_PLAIN[hint])


def _aligned(fields: dict[str, np.dtype[Any]]) -> np.dtype[Any]:
    """Lay fields out as C would. NumPy's own `align=True` forgets a nested struct's alignment once it has a class."""
    offsets = []
    end = 0
    for dtype in fields.values():
        offset = _round_up(end, _alignment(dtype))
        offsets.append(offset)
        end = offset + dtype.itemsize
    size = _round_up(end, max(map(_alignment, fields.values())))
    return np.dtype({"names": list(fields), "formats": list(fields.values()), "offsets": offsets, "itemsize": size})


def _round_up(number: int, multiple: int) -> int:
    return number + (-number % multiple)


def _alignment(dtype: np.dtype[Any]) -> int:
    base = dtype.base  # for a list, the dtype of its items
    if base.names:
        return max(_alignment(base[name]) for name in base.names)
    return base.alignment


def _accessor(name: str, dtype: np.dtype[Any]) -> property:
    """The property for a field. It avoids NumPy's scalars, whose narrow arithmetic differs from the compiled code's."""
    python_type = {"b": bool, "f": float}.get(dtype.kind, int)

    def get_struct(struct: Any) -> Any:
        return struct[name]

    def get_list(struct: Any) -> Any:
        return memoryview(struct[name])

    def get_number(struct: Any) -> Any:
        return python_type(struct[name])

    def put(struct: Any, value: Any) -> None:
        struct[name] = value

    if dtype.base.names:
        return property(get_struct, put)
    if dtype.shape:
        return property(get_list, put)
    return property(get_number, put)


def mirror(structs: Structs, row: int = 0) -> Any:
    """A ctypes view of `structs[row]`, whose fields Python reads twenty times faster. Kernels accept it too."""
    data: Any = np.frombuffer(structs, _BYTE)  # ctypes would have NumPy format the name of every field
    struct_type: Any = structs.dtype.type
    return _ctypes_structure(struct_type).from_buffer(data, row * structs.itemsize)


def mirror_of_bytes(struct_type: Any, data: bytes) -> Any:
    """A struct in the same form, with a copy of these bytes."""
    return _ctypes_structure(struct_type).from_buffer_copy(data)


def blank_mirror(struct_type: Any) -> Any:
    """A struct of zeros in the same form, for a kernel to fill."""
    return _ctypes_structure(struct_type)()


@cache
def _ctypes_structure(struct_type: type[Struct]) -> type[ctypes.Structure]:
    members = {
        "_fields_": [(name, _ctypes_field(struct_type.DTYPE[name])) for name in struct_type.FIELDS],
        "data": property(lambda self: self),  # Numba looks for a struct's bytes in `data`
    }
    structure = type(struct_type.__name__, (ctypes.Structure,), members)
    assert ctypes.sizeof(structure) == struct_type.DTYPE.itemsize
    numba_type = numba.from_dtype(struct_type.DTYPE)
    numba.extending.typeof_impl.register(structure)(lambda value, context: numba_type)
    return structure


def _ctypes_field(dtype: np.dtype[Any]) -> Any:
    base: Any = dtype.base
    item: Any = _ctypes_structure(base.type) if base.names else np.ctypeslib.as_ctypes_type(base)
    return item * dtype.shape[0] if dtype.shape else item


def copy_of(structs: Structs) -> Structs:
    """Copy structs as bytes. NumPy's own copy goes field by field, which is many times slower."""
    return from_bytes(structs.tobytes(), structs.dtype)


def repeated(structs: Structs, times: int) -> Structs:
    """A new array that holds these structs `times` times over."""
    return np.frombuffer(bytearray(structs.tobytes()) * times, structs.dtype)


def from_bytes(data: bytes, dtype: np.dtype[Any]) -> Structs:
    """A writable array of structs with a copy of these bytes."""
    return np.frombuffer(bytearray(data), dtype)
