"""Carrying a worker's exception home with its own type, message and traceback. Pickle alone loses many."""

import pickle
import traceback
from contextlib import suppress
from typing import Any, NoReturn

from joblib.externals.loky.backend.reduction import dumps


class WorkerTraceback(Exception):
    """The text of an exception's traceback in the worker."""


class Raised:
    def __init__(self, error: BaseException) -> None:
        self._traceback = "\n" + "".join(traceback.format_exception(error)).rstrip()
        self._name, self._message = type(error).__name__, _message_of(error)
        self._whole, self._type, self._args = map(_packed, (error, type(error), error.args))
        self._attributes = {name: _packed(value) for name, value in vars(error).items()}
        slots = [name for kind in type(error).__mro__ for name in getattr(kind, "__slots__", ())]
        self._slots = {name: _packed(getattr(error, name, None)) for name in slots}

    def raise_again(self) -> NoReturn:
        error = _unpacked(self._whole)
        if not isinstance(error, BaseException) or _message_of(error) != self._message:
            error = self._rebuilt()
        vars(error).update({name: _unpacked(value) for name, value in self._attributes.items()})
        raise error from WorkerTraceback(self._traceback)

    def _rebuilt(self) -> BaseException:
        """Without its `__init__`, which may take other arguments than those that it passed on."""
        if (kind := _unpacked(self._type)) is not None:
            with suppress(Exception):
                error: BaseException = kind.__new__(kind)
                error.args = (
                    (self._message,) if issubclass(kind, OSError) else _unpacked(self._args) or (self._message,)
                )
                for name, value in self._slots.items():
                    setattr(error, name, _unpacked(value))
                return error
        return RuntimeError(f"{self._name}: {self._message}")


def _message_of(error: BaseException) -> str:
    with suppress(Exception):
        return str(error)
    return ""


def _packed(value: object) -> bytes | None:
    """None for what cannot travel, such as an open connection."""
    with suppress(Exception):
        return bytes(dumps(value))
    return None


def _unpacked(data: bytes | None) -> Any:
    with suppress(Exception):
        return data and pickle.loads(data)
    return None
