"""Settings as TOML files, and the checks on their values."""

import math
import numbers
import os
import re
import tomllib
import typing
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import tomli_w

from tabletop.inputs.checks import listed, number_in, plain, whole_number
from tabletop.inputs.files import read_text, replacing, user_path
from tabletop.inputs.terminal import notice

FORMAT_VERSION = 1
MAX_BYTES = 1_000_000

Check = Callable[[str, Any], Any]
"""Takes a setting's name and value, and gives the value in its plain form or raises a `ValueError`."""


def read_settings(path: str | os.PathLike[str]) -> dict[str, Any]:
    """A file's settings, with its top keys in plain form and without `format_version`, which may be left out."""
    file = user_path(path)
    text = read_text(file, "settings file", MAX_BYTES)
    try:
        given = tomllib.loads(text, parse_float=number_in)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{file} is not valid TOML: {error}") from None
    settings = {plain(key): value for key, value in given.items()}
    if len(settings) < len(given):
        raise ValueError(f"{file} gives one setting twice among {', '.join(given)}.")
    version = settings.pop("format_version", FORMAT_VERSION)
    if type(version) is not int:
        raise ValueError(f"{file}: format_version must be a whole number without quotes, not {version!r}.")
    if version != FORMAT_VERSION:
        raise ValueError(f"{file} has format version {version!r}: upgrade renegade-rl to read it.")
    return settings


def write_settings(path: Path, settings: Mapping[str, Any]) -> None:
    with replacing(path) as scratch:
        stored = {"format_version": FORMAT_VERSION, **_without_none(settings)}
        scratch.write_text(tomli_w.dumps(stored), "utf-8")


def as_stored(settings: Mapping[str, Any]) -> dict[str, Any]:
    """As `read_settings` would give them back."""
    return tomllib.loads(tomli_w.dumps(_without_none(settings)))


def announce_code(file: str | os.PathLike[str]) -> None:
    """Say which Python files and servers a settings file names. Call this before any of its agents is made."""
    named = [found[1] for each in _texts(read_settings(file)) if (found := re.match(r"(?is)(.+?\.py):", each))]
    for code in dict.fromkeys(named):
        notice(f"Note: {file} names {code}, which will now be run as Python code.")
    for model in dict.fromkeys(
        each for each in _texts(read_settings(file)) if each.strip().lower().startswith("openai:")
    ):
        notice(f"Note: {file} names {model}, whose server will be called with any key in OPENAI_API_KEY.")


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts(each)


def _without_none(table: Mapping[str, Any]) -> dict[str, Any]:
    """TOML has no word for none, and a key that is left out means the same."""
    return {
        key: _without_none(value) if isinstance(value, Mapping) else value
        for key, value in table.items()
        if value is not None
    }


def checked_fields(kind: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values of those fields that are declared as `name: Annotated[type, check]`, each through its check."""
    hints = typing.get_type_hints(kind, include_extras=True)
    checks = {name: hint.__metadata__[-1] for name, hint in hints.items() if hasattr(hint, "__metadata__")}
    return {name: checks[name](name, value) for name, value in values.items() if name in checks}


def number(what: str, value: object, low: float, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not low <= float(value) <= min(high, 1e300):
        bounds = f"of {low:g} or more" if high == math.inf else f"from {low:g} to {high:g}"
        raise ValueError(f"{what} must be a number {bounds}, not {value!r}.")
    return float(value)


def real(low: float, high: float = math.inf) -> Check:
    return lambda what, value: number(what, value, low, high)


def whole(low: int, high: int) -> Check:
    return lambda what, value: whole_number(what, number_in(repr(value)) if type(value) is float else value, low, high)


def text(what: str, value: object) -> str:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value).strip():
        raise ValueError(f"{what} must be a name or a path in quotes, not {value!r}.")
    return value if isinstance(value, str) else str(os.fspath(value))


def several(check: Check, least: int = 1) -> Check:
    def checked(what: str, value: object) -> list[Any]:
        entries = [check(f"Each of {what}", entry) for entry in listed(what, value)]
        if len(entries) < least:
            raise ValueError(f"{what} needs at least {least}, and has {len(entries)}.")
        return distinct(what, entries)

    return checked


def distinct(what: str, entries: list[Any]) -> list[Any]:
    for entry in entries:
        if entries.count(entry) > 1:
            raise ValueError(f"{entry!r} is listed twice in {what}.")
    return entries


def table(what: str, value: object) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(f"{what} must be a table of names and values, not {value!r}.")
    return dict(value)


def describe(value: object) -> object:
    """A function as settings can hold it, and anything else as it is."""
    return f"function {getattr(value, '__name__', type(value).__name__)}" if callable(value) else value


def with_own_keys(given: Mapping[str, Any], aliases: Mapping[str, str], algo: str) -> dict[str, Any]:
    """A trainer's settings under the keys that a run stores, and without `algo`, which must be that trainer."""
    own = {aliases.get(plain(str(key)), key): value for key, value in given.items()}
    if len(own) < len(given):
        raise ValueError(f"One setting is given twice among {list(given)}.")
    if plain(str(named := own.pop("algo", algo))) != algo:
        raise ValueError(f"These settings are for the algorithm {named!r}, not for {algo!r}.")
    return own
