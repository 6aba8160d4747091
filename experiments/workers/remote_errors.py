"""Sending a worker's exception to the main process with its own type, message and traceback.

Pickle alone fails on many exceptions: one may hold an open connection, or its `__init__` may take other arguments than
those that it passes on. So the parts are pickled one by one, and whatever cannot be pickled is left out. These are
users' exceptions, whose methods may raise anything, which is why the `except` clauses here are so broad.
"""

import pickle
import traceback
from typing import Any, NoReturn

from joblib.externals.loky.backend.reduction import dumps


class WorkerTraceback(Exception):
    """The text of an exception's traceback in the worker."""


class Raised:
    """An exception in a form that can always be pickled. A worker returns it in place of a result."""

    def __init__(self, error: BaseException) -> None:
        self._traceback = "\n" + "".join(traceback.format_exception(error)).rstrip()
        self._type_name = type(error).__name__
        self._message = _message_of(error)
        self._whole = _packed(error)
        self._type = _packed(type(error))
        self._args = _packed(error.args)
        self._attributes = {name: _packed(value) for name, value in vars(error).items()}
        self._slots = {name: _packed(getattr(error, name, None)) for name in _slot_names(type(error))}

    def raise_again(self) -> NoReturn:
        """Raise the exception in this process, with the worker's traceback as its cause."""
        error = _unpacked(self._whole)
        if not isinstance(error, BaseException) or _message_of(error) != self._message:
            error = self._rebuilt()
        vars(error).update({name: _unpacked(value) for name, value in self._attributes.items()})
        raise error from WorkerTraceback(self._traceback)

    def _rebuilt(self) -> BaseException:
        """The exception made from its parts without calling its `__init__`, or else a `RuntimeError` that names it."""
        substitute = RuntimeError(f"{self._type_name}: {self._message}")
        error_type = _unpacked(self._type)
        if error_type is None:
            return substitute
        args = _unpacked(self._args)
        if not args or issubclass(error_type, OSError):  # an OSError's message comes from fields that `__init__` sets
            args = (self._message,)
        try:
            error: BaseException = error_type.__new__(error_type)
            error.args = args
            for name, value in self._slots.items():
                setattr(error, name, _unpacked(value))
        except Exception:
            return substitute
        return error


def _slot_names(error_type: type) -> list[str]:
    names: list[str] = []
    for base in error_type.__mro__:
        names += getattr(base, "__slots__", ())
    return names


def _message_of(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return ""


def _packed(value: object) -> bytes | None:
    """The value as a pickle, or `None` if it cannot be pickled."""
    try:
        return bytes(dumps(value))
    except Exception:
        return None


def _unpacked(data: bytes | None) -> Any:
    """The value of a pickle, or `None` if it cannot be unpickled."""
    if data is None:
        return None
    try:
        return pickle.loads(data)
    except Exception:
        return None
