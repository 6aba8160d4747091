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

if TYPE_CHECKING:
    _Scalar = object  # so that mypy knows a struct's own fields and nothing else
else:
    _Scalar = np.void


class Struct(_Scalar):
    """Subclass this and annotate fields. A subclass of a subclass has its parent's fields first."""

    DTYPE: ClassVar[np.dtype[Any]]
    FIELDS: ClassVar[dict[str, Any]] = {}
    DEFAULTS: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        own = inspect.get_annotations(cls, eval_str=True)
        cls.FIELDS = cls.FIELDS | own
        cls.DEFAULTS = cls.DEFAULTS | {name: vars(cls)[name] for name in own if name in vars(cls)}
        fields = _aligned({name: _dtype(hint) for name, hint in cls.FIELDS.items()})
        cls.DTYPE = np.dtype((cls, fields))
        for name in own:
            setattr(cls, name, _accessor(name, fields[name]))

    @classmethod
    def array(cls, length: int = 1, /, **values: Any) -> Structs:
        """New structs with these values, else the class's defaults, else zeros."""
        structs = np.zeros(length, cls.DTYPE)
        for name, value in (cls.DEFAULTS | values).items():
            structs[name] = value
        return structs


def _dtype(hint: Any) -> np.dtype[Any]:
    if get_origin(hint) is Annotated:
        base, note, *_ = get_args(hint)
        if get_origin(base) is list:
            return np.dtype((_dtype(get_args(base)[0]), (note,)))
        return np.dtype(note) if isinstance(note, type) else _dtype(base)
    if issubclass(hint, Struct):
        nested: np.dtype[Any] = hint.DTYPE
        return nested
    return np.dtype(np.int8 if issubclass(hint, IntEnum) else _PLAIN[hint])


def _aligned(fields: dict[str, np.dtype[Any]]) -> np.dtype[Any]:
    """Lay fields out as C would. NumPy's own `align=True` forgets a nested struct's needs once it has a class."""
    offsets, end = [], 0
    for dtype in fields.values():
        end += -end % _alignment(dtype)
        offsets.append(end)
        end += dtype.itemsize
    end += -end % max(map(_alignment, fields.values()))
    return np.dtype({"names": list(fields), "formats": list(fields.values()), "offsets": offsets, "itemsize": end})


def _alignment(dtype: np.dtype[Any]) -> int:
    base = dtype.base
    return max(_alignment(base[name]) for name in base.names) if base.names else base.alignment


def _accessor(name: str, dtype: np.dtype[Any]) -> property:
    """Python's way to a field. It avoids NumPy's scalars, whose narrow arithmetic differs from the compiled code's."""

    def get_struct(struct: Any) -> Any:
        return struct[name]

    def get_list(struct: Any) -> Any:
        return memoryview(struct[name])

    number = {"b": bool, "f": float}.get(dtype.kind, int)

    def get_number(struct: Any) -> Any:
        return number(struct[name])

    def put(struct: Any, value: Any) -> None:
        struct[name] = value

    return property(get_struct if dtype.base.names else get_list if dtype.shape else get_number, put)


def mirror(structs: Structs, row: int = 0) -> Any:
    """`structs[row]` through ctypes, whose fields Python reads twenty times faster. Kernels accept it too."""
    data: Any = structs.view(np.uint8)  # as a buffer, the structs themselves would spell out every field
    struct_type: Any = structs.dtype.type
    return _structure(struct_type).from_buffer(data, row * structs.itemsize)


@cache
def _structure(struct_type: type[Struct]) -> type[ctypes.Structure]:
    fields = []
    for name in struct_type.FIELDS:
        dtype = struct_type.DTYPE[name]
        base: Any = dtype.base
        item: Any = _structure(base.type) if base.names else np.ctypeslib.as_ctypes_type(base)
        fields.append((name, item * dtype.shape[0] if dtype.shape else item))
    members = {"_fields_": fields, "data": property(lambda self: self)}  # Numba finds a struct's bytes in `data`
    structure = type(struct_type.__name__, (ctypes.Structure,), members)
    compiled_type = numba.from_dtype(struct_type.DTYPE)
    numba.extending.typeof_impl.register(structure)(lambda value, context: compiled_type)
    assert ctypes.sizeof(structure) == struct_type.DTYPE.itemsize
    return structure


def copy_of(structs: Structs) -> Structs:
    """Copy structs as bytes: NumPy's own copy goes field by field, which is many times slower."""
    return from_bytes(structs.tobytes(), structs.dtype)


def repeated(structs: Structs, times: int) -> Structs:
    return np.frombuffer(bytearray(structs.tobytes()) * times, structs.dtype)


def from_bytes(data: bytes, dtype: np.dtype[Any]) -> Structs:
    return np.frombuffer(bytearray(data), dtype)
