"""Checks on what users pass in. Each error names the cause and, for a name, the nearest valid one."""

import difflib
import math
import numbers
import re
import secrets
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from typing import Any, TypeVar

import gymnasium
import numpy as np

from tabletop.inputs.json_numbers import unquoted

Value = TypeVar("Value")

MAX_SEED = 2**63 - 1
_MOST_LISTED = 30


class ResetNeeded(gymnasium.error.ResetNeeded, AttributeError, ValueError):
    """The environment was used before `reset`. It is an `AttributeError` too, so that `hasattr` works on wrappers."""

    def __init__(self, message: str = "There is no game yet: call reset() first.") -> None:
        super().__init__(message)


def plain(name: str) -> str:
    """A name as it is printed or typed (`Missed!`, `Wells Fargo`) in the form used here (`missed`, `wells_fargo`)."""
    return re.sub(r"[\s_-]+", "_", re.sub(r"[!.]", " ", name.lower()).strip())


def suggestion(name: object, valid: Collection[str]) -> str:
    """A sentence with the valid name that is nearest to `name`, or nothing if none is near."""
    nearest = difflib.get_close_matches(str(name)[:80].lower(), list(valid), n=1, cutoff=0.5)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def unknown(what: str, name: object, valid: Collection[str]) -> ValueError:
    choices = f" Choose from: {', '.join(valid)}." if 0 < len(valid) <= _MOST_LISTED else ""
    return ValueError(f"Unknown {what} {name!r}.{suggestion(name, valid)}{choices}")


def look_up(what: str, name: object, valid: Mapping[str, Value]) -> Value:
    if isinstance(name, str) and plain(name) in valid:
        return valid[plain(name)]
    raise unknown(what, name, valid)


def known_keys(what: str, given: object, valid: Collection[str]) -> dict[str, Any]:
    """Check that `given` is a mapping with none but these keys, in any letter case."""
    if not isinstance(given, Mapping):
        raise ValueError(f"Expected a mapping of {what}s, not {given!r}.")
    names = {name: name for name in valid}
    checked = {look_up(what, key, names): value for key, value in given.items()}
    if len(checked) < len(given):
        raise ValueError(f"One {what} is given twice among {list(given)}.")
    return checked


def whole_number(what: str, value: object, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
        raise ValueError(f"{what} must be a whole number from {low} to {high}, not {value!r}.")
    return int(value)


def number_in(text: str) -> Any:
    """The number that a user has written, or else the text. `1e3` is the whole number 1000."""
    try:
        number = Decimal(text)
        return int(number) if abs(number) < 10**30 and number == int(number) else float(number)
    except (ArithmeticError, ValueError):
        return math.nan if text.lstrip("+-") == "nan" else text


def flag(what: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{what} must be true or false, not {value!r}.")
    return bool(value)


def listed(what: str, value: object) -> list[Any]:
    if isinstance(value, str | bytes) or not isinstance(value, Sequence | np.ndarray):
        raise ValueError(f"{what} must be a list, not {value!r}.")
    return list(value)


def valid_seed(seed: object) -> int:
    """Check a seed. `None` asks for a fresh one."""
    return secrets.randbits(63) if seed is None else whole_number("seed", unquoted(seed), 0, MAX_SEED)
