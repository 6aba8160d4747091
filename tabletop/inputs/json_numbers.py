"""Seeds in JSON. JavaScript and jq round a number above 2**53, so those are written as text."""

import json
from typing import Any

_EXACT_UP_TO = 2**53 - 1


def to_json(data: Any, **style: Any) -> str:
    return json.dumps(_quoted(data), **style)


def from_json(text: str | bytes) -> Any:
    """With each `seed` as a number again."""
    return json.loads(text, object_hook=lambda own: own | {"seed": unquoted(own["seed"])} if "seed" in own else own)


def unquoted(value: object) -> Any:
    """The number that `to_json` wrote as text, and anything else as it is."""
    is_digits = isinstance(value, str) and value.isascii() and value.isdecimal() and len(value) < 20
    return int(str(value)) if is_digits and int(str(value)) > _EXACT_UP_TO else value


def _quoted(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _quoted(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_quoted(value) for value in data]
    return str(data) if isinstance(data, int) and abs(data) > _EXACT_UP_TO else data
