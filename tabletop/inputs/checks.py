"""Checks on what users pass in. Each error names the cause and, for a name, the nearest valid one."""

import difflib
import math
import numbers
import re
import secrets
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any, TypeVar, cast

import gymnasium
import numpy as np

from tabletop.inputs.json_numbers import unquoted

Value = TypeVar("Value")

MAX_SEED = 2**63 - 1
_MAX_CHOICES_LISTED = 30
_LARGEST_REAL = 1e300  # keeps infinity out
_MAX_WHOLE_NUMBER = 10**30  # beyond this a number is read as a float, so that `1e999999999` takes no time


class ResetNeeded(gymnasium.error.ResetNeeded, AttributeError, ValueError):
    """The environment was used before `reset`. It is an `AttributeError` too, so that `hasattr` works on wrappers."""

    def __init__(self, message: str = "There is no game yet: call reset() first.") -> None:
        super().__init__(message)


@lru_cache(maxsize=4096)  # a position or a record has the same few names again and again
def plain(name: str) -> str:
    """Normalise a name as it is printed or typed: `Missed!` becomes `missed`, and `Wells Fargo` `wells_fargo`."""
    words = re.sub(r"[!.]", " ", name.lower()).strip()
    return re.sub(r"[\s_-]+", "_", words)


def suggestion(name: object, valid: Collection[str]) -> str:
    """A sentence to append to an error, with the nearest valid name. It is empty if none is near."""
    nearest = difflib.get_close_matches(str(name)[:80].lower(), list(valid), n=1, cutoff=0.5)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def unknown(what: str, name: object, valid: Collection[str]) -> ValueError:
    """The error for a name that is not valid. It lists the valid ones if they are few."""
    choices = f" Choose from: {', '.join(valid)}." if 0 < len(valid) <= _MAX_CHOICES_LISTED else ""
    return ValueError(f"Unknown {what} {name!r}.{suggestion(name, valid)}{choices}")


def look_up(what: str, name: object, valid: Mapping[str, Value]) -> Value:
    """Look up a name that a user has typed, in any letter case.

    Args:
        what: What the name stands for, as the error should say it: "card", "encoder".
        name: What the user gave.
        valid: The values, by their `plain` names.

    Raises:
        ValueError: If the name is not among them.
    """
    if isinstance(name, str) and plain(name) in valid:
        return valid[plain(name)]
    raise unknown(what, name, valid)


def one_of(what: str, name: object, valid: Collection[str]) -> str:
    """Check that a name is one of these, in any letter case, and return it as `valid` spells it."""
    return look_up(what, name, {each: each for each in valid})


def known_keys(what: str, given: object, valid: Collection[str]) -> dict[str, Any]:
    """Check that `given` is a mapping with only these keys, and return it with the keys as `valid` spells them."""
    if not isinstance(given, Mapping):
        raise ValueError(f"Expected a mapping of {what}s, not {given!r}.")
    names = {name: name for name in valid}
    checked = {look_up(what, key, names): value for key, value in given.items()}
    if len(checked) < len(given):
        raise ValueError(f"One {what} is given twice among {list(given)}.")
    return checked


def whole_number(what: str, value: object, low: int, high: int) -> int:
    """Check that a value is an integer from `low` to `high` inclusive, and return it as a Python `int`."""
    if type(value) is int and low <= value <= high:  # the usual case, without the slower full check
        return value
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
        raise ValueError(f"{what} must be a whole number from {low} to {high}, not {value!r}.")
    return int(value)


def real_number(what: str, value: object, low: float, high: float = math.inf) -> float:
    """Check that a value is a finite number from `low` to `high` inclusive, and return it as a float."""
    is_real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if is_real and low <= cast(float, value) <= min(high, _LARGEST_REAL):
        return float(cast(float, value))
    bounds = f"of {low:g} or more" if high == math.inf else f"from {low:g} to {high:g}"
    raise ValueError(f"{what} must be a number {bounds}, not {value!r}.")


def number_in(text: str) -> Any:
    """The number that a user has written, or the text itself if it is no number. `1e3` is the integer 1000."""
    try:
        number = Decimal(text)
        is_whole = abs(number) < _MAX_WHOLE_NUMBER and number == int(number)
        return int(number) if is_whole else float(number)
    except (ArithmeticError, ValueError):  # also for a NaN, which `Decimal` refuses to compare
        return math.nan if text.lstrip("+-") == "nan" else text


def flag(what: str, value: object) -> bool:
    """Check that a value is true or false, and return it as a Python `bool`."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{what} must be true or false, not {value!r}.")
    return bool(value)


def listed(what: str, value: object) -> list[Any]:
    """Check that a value is a sequence or an array, and not text, and return it as a list."""
    if isinstance(value, str | bytes) or not isinstance(value, Sequence | np.ndarray):
        raise ValueError(f"{what} must be a list, not {value!r}.")
    return list(value)


def valid_seed(seed: object) -> int:
    """Check a seed, or draw a fresh one for `None`. A large seed may be text, as our JSON files store it."""
    if seed is None:
        return secrets.randbits(63)
    return whole_number("seed", unquoted(seed), 0, MAX_SEED)
