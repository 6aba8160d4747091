"""Numbers that JSON cannot hold. JavaScript and jq round a seed above 2**53, so those are written as text."""

import json
import math
from typing import Any

_EXACT_UP_TO = 2**53 - 1
_MAX_SEED_DIGITS = 19


def to_json(data: Any, **style: Any) -> str:
    """`json.dumps`, with large integers written as text."""
    return json.dumps(_quoted(data), **style)


def from_json(text: str | bytes) -> Any:
    """`json.loads`, with the value of each key `seed` as a number again."""
    return json.loads(text, object_hook=_with_seed_unquoted)


def unquoted(value: object) -> Any:
    """The number that `to_json` wrote as text. Any other value is returned as it is."""
    if not isinstance(value, str):
        return value
    is_digits = value.isascii() and value.isdecimal() and len(value) <= _MAX_SEED_DIGITS
    return int(value) if is_digits and int(value) > _EXACT_UP_TO else value


def without_nan(data: Any) -> Any:
    """A copy with None in place of each NaN, which JSON lacks."""
    if isinstance(data, dict):
        return {key: without_nan(value) for key, value in data.items()}
    if isinstance(data, list):
        return [without_nan(value) for value in data]
    return None if isinstance(data, float) and math.isnan(data) else data


def _with_seed_unquoted(entries: dict[str, Any]) -> dict[str, Any]:
    if "seed" in entries:
        entries["seed"] = unquoted(entries["seed"])
    return entries


def _quoted(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _quoted(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_quoted(value) for value in data]
    if isinstance(data, int) and abs(data) > _EXACT_UP_TO:
        return str(data)
    return data
