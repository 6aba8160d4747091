"""The `kernel` decorator: typed Python, compiled by Numba and cached by source."""

from collections.abc import Callable
from enum import EnumType, IntEnum
from functools import cached_property
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import types
from numba.core.datamodel import models, register_default
from numba.extending import typeof_impl
from numpy.typing import ArrayLike, DTypeLike, NDArray

from tabletop.jit.compiler import Kernel, SharedKernel

COMPILED = not numba.config.DISABLE_JIT

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` on first use. With `NUMBA_DISABLE_JIT=1` it stays plain Python.

    A kernel works on structs, arrays and numbers, and cannot allocate. It may close over other kernels.
    """
    return cast(Function, Kernel(function)) if COMPILED else function


def shared_kernel(function: Function) -> Function:
    """A `kernel` whose machine code is made once, and called by every kernel that needs it.

    Any other kernel is compiled again as a part of each loop that calls it. So share one that is large and has many
    callers, such as a game's rules. It is never inlined, and cannot return a struct.
    """
    return cast(Function, SharedKernel(function)) if COMPILED else function


def direct(function: Function, *examples: Any) -> Function:
    """A kernel's machine code for one signature. Calling it skips Numba's slow check of the arguments' types.

    Args:
        function: A kernel.
        *examples: Arguments of exactly the types that every later call must have.
    """
    if not COMPILED:
        return function
    signature = tuple(map(_type_of, examples))
    return cast(Function, cast(Kernel, function).compile(signature))


_array_types: dict[tuple[np.dtype[Any], int, int], Any] = {}


def _type_of(value: object) -> Any:
    """Numba's type of a value. That of an array is remembered, since it takes a millisecond for a large struct."""
    if isinstance(value, tuple):
        return types.BaseTuple.from_types([_type_of(item) for item in value], type(value))
    if not isinstance(value, np.ndarray):
        return numba.typeof(value)
    key = (value.dtype, value.ndim, value.flags.num)
    if key not in _array_types:
        _array_types[key] = numba.typeof(value)
    return _array_types[key]


def constant(values: ArrayLike, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """An array for kernels to read. It is read-only, because compiled code has its own copy and would miss a change."""
    array = np.array(values, dtype)
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)  # an array over `bytes` stays read-only


class _CodeType(EnumType):
    """The metaclass by which Numba tells a `Code` from any other enum."""


class Code(IntEnum, metaclass=_CodeType):
    """An enum whose members are plain integers in compiled code, so that they can index arrays and fill fields."""

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[int]) -> int:
        return count  # `auto()` counts from 0

    @cached_property
    def label(self) -> str:
        """The member's name as users read and write it."""
        return self.name.lower()


class _CodeClass(types.IntEnumClass):  # type: ignore[misc]
    """Numba's type for a `Code` class. It makes each member an `int64`."""

    member_type = types.int64


register_default(_CodeClass)(models.OpaqueModel)
typeof_impl.register(_CodeType)(lambda code_class, _: _CodeClass(code_class, types.int64))
