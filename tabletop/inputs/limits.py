"""Limits on the size of options and positions, and on the errors that quote them."""

import itertools
import numbers
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

MAX_TEXT = 100  # characters in a name or a key
MAX_DIGITS = 15
MAX_ENTRIES = 1_000  # in one list or mapping
MAX_VALUES = 10_000  # in all
MAX_DEPTH = 8
MAX_MESSAGE = 1_000


def bounded(what: str, given: object) -> Any:
    """Copy what a user gave into JSON's own types, within the limits above. A whole float becomes an integer.

    Args:
        what: Its name in an error, such as "options".
        given: Any nesting of mappings, sequences, arrays, text and numbers.

    Raises:
        ValueError: As soon as a limit is passed, so that an endless or circular input is never read to its end.
    """
    room = MAX_VALUES

    def copy(value: object, where: str, depth: int) -> Any:
        nonlocal room
        room -= 1
        if room < 0:
            raise ValueError(f"{what} holds over {MAX_VALUES:,} values, which is the limit.")
        if depth > MAX_DEPTH:
            raise ValueError(f"{where} is nested over {MAX_DEPTH} deep, which is the limit.")
        if value is None or isinstance(value, str | int):  # most values are, and the next checks are slow
            return _scalar(value, where)
        if type(value) is list and depth < MAX_DEPTH and len(value) <= min(room, MAX_ENTRIES) and _are_names(value):
            room -= len(value)
            return value.copy()
        if isinstance(value, np.ndarray) and value.ndim == 0:
            return copy(value.item(), where, depth + 1)
        if isinstance(value, Mapping):
            keys = [_key(key, where) for key in _entries(value, where)]
            return {key: copy(value[key], f"{where}.{key}", depth + 1) for key in keys}
        if isinstance(value, Sequence | np.ndarray) and not isinstance(value, bytes):
            return [copy(each, f"{where}[{index}]", depth + 1) for index, each in enumerate(_entries(value, where))]
        return _scalar(value, where)

    return copy(given, what, 0)


def _are_names(values: list[object]) -> bool:
    """Whether all are text that needs no change, as the cards of a deck are."""
    return all(type(value) is str and value.isascii() and len(value) <= MAX_TEXT for value in values)


def _entries(collection: Any, where: str) -> list[Any]:
    entries = list(itertools.islice(collection, MAX_ENTRIES + 1))
    if len(entries) > MAX_ENTRIES:
        raise ValueError(f"{where} has over {MAX_ENTRIES:,} entries, which is the limit.")
    return entries


def _key(key: object, where: str) -> str:
    if not isinstance(key, str):
        raise ValueError(f"The keys of {where} must be text, not of type {type(key).__name__}.")
    return _text(key, f"A key of {where}")


def _text(text: str, where: str) -> str:
    if len(text) > MAX_TEXT:
        raise ValueError(f"{where} is over {MAX_TEXT} characters long, which is the limit: it starts {text[:20]!r}.")
    return str(text)


def _scalar(value: Any, where: str) -> object:
    if value is None:
        return None
    if isinstance(value, str):
        return unicodedata.normalize("NFKC", _text(value, where))  # full-width letters become plain ones
    if type(value) is int and abs(value) < 10**MAX_DIGITS:
        return value
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if not isinstance(value, numbers.Integral | float | np.floating):
        raise ValueError(f"{where} must be text, a number, a list or a mapping, not of type {type(value).__name__}.")
    number = int(value) if isinstance(value, numbers.Integral) else float(value)
    if not abs(number) < 10**MAX_DIGITS:  # written with `not` so that NaN fails too
        raise ValueError(f"{where} must be a finite number of at most {MAX_DIGITS} digits.")
    return int(number) if number == int(number) else number


@contextmanager
def brief_errors(prefix: str = "") -> Iterator[None]:
    """Put `prefix` before the message of a `ValueError` from the block, and shorten a very long message."""
    try:
        yield
    except ValueError as error:
        message = f"{prefix}{error}"
        if len(message) > MAX_MESSAGE:
            kept = (MAX_MESSAGE - len(" ... ")) // 2  # at each end
            message = f"{message[:kept]} ... {message[-kept:]}"
        error.args = (message,)
        raise
