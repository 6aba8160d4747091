"""Opening a position of any game, given as a mapping or as the path of a JSON file."""

import json
import os
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from tabletop.core.ruleset import Json
from tabletop.inputs.checks import known_keys, plain
from tabletop.inputs.files import read_text
from tabletop.inputs.limits import bounded, brief_errors

FORMAT_VERSION = 1
MAX_BYTES = 1_000_000


@contextmanager
def opened_position(given: object, keys: Collection[str]) -> Iterator[Json]:
    """Read a position, and check its size, version and keys. A `ValueError` raised in the block names the file.

    Args:
        given: A mapping, or the path of a JSON file.
        keys: The keys that this game's positions may have, besides `format_version`.

    Yields:
        The position in JSON's own types, with its keys in lower case.
    """
    error_prefix = ""
    if isinstance(given, str | os.PathLike):
        error_prefix = f"{given}: "
        with brief_errors():
            given = _read_json(given)
    with brief_errors(error_prefix):
        position = bounded("position", given)
        if isinstance(position, dict):
            _check_version(position)  # first, since a later version may have other keys
        yield known_keys("position key", position, [*keys, "format_version"])


def position_data(given: object) -> Json:
    """A position that has already been checked, as a mapping in JSON's own types."""
    if isinstance(given, str | os.PathLike):
        given = _read_json(given)
    data: Json = bounded("position", given)
    return data


def _read_json(path: str | os.PathLike[str]) -> Any:
    text = read_text(path, "position file", MAX_BYTES)
    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None
    except RecursionError:
        raise ValueError(f"{path} is nested too deep to be a position.") from None


def without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    """An `object_pairs_hook` that refuses a repeated key. `json.loads` would silently keep the last value."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        repeated = next(key for key, count in Counter(key for key, _ in pairs).items() if count > 1)
        raise ValueError(f"the key {repeated!r} is given twice in one object.")
    return fields


def _check_version(position: Json) -> None:
    version = next((value for key, value in position.items() if plain(key) == "format_version"), FORMAT_VERSION)
    if type(version) is not int or version < 1:
        raise ValueError(f"format_version must be a whole number such as {FORMAT_VERSION}, not {version!r}.")
    if version > FORMAT_VERSION:
        raise ValueError(f"The position has format version {version}: upgrade renegade-rl to read it.")
