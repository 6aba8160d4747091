"""Settings as TOML files, and the checks on their values."""

import math
import os
import re
import tomllib
import typing
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import tomli_w

from tabletop.inputs.checks import listed, number_in, plain, real_number, whole_number
from tabletop.inputs.files import read_text, replacing, user_path
from tabletop.inputs.terminal import notice

FORMAT_VERSION = 1
MAX_BYTES = 1_000_000

Check = Callable[[str, Any], Any]
"""Takes a setting's name and value. It returns the value in its normal form, or raises a `ValueError`."""

_PYTHON_FILE = re.compile(r"(.+?\.py):", re.IGNORECASE | re.DOTALL)  # the start of "file.py:Name"


# Files


def read_settings(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Read a settings file.

    Returns:
        Its settings, with the top-level keys normalised. `format_version`, which a file may leave out, is dropped.

    Raises:
        ValueError: If the file is missing, is not TOML, or has a format version that this release cannot read.
    """
    file = user_path(path)
    content = read_text(file, "settings file", MAX_BYTES)
    try:
        given = tomllib.loads(content, parse_float=number_in)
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
    """Write a settings file atomically. Settings that are None are left out."""
    with replacing(path) as scratch:
        scratch.write_text(_as_text(settings), "utf-8")


def is_generated(path: Path) -> bool:
    """Whether a file is just as `write_settings` writes one, with no comments or layout of a person's."""
    try:
        content = read_text(path, "settings file", MAX_BYTES).replace("\r\n", "\n")
        return content == _as_text(tomllib.loads(content))
    except (ValueError, RecursionError):
        return False


def _as_text(settings: Mapping[str, Any]) -> str:
    return tomli_w.dumps({"format_version": FORMAT_VERSION, **_without_none(settings)})


def as_stored(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings as they would be after writing and reading them."""
    return tomllib.loads(tomli_w.dumps(_without_none(settings)))


def describe(value: object) -> object:
    """Replace a function by its name, which a settings file can hold. Any other value is returned as it is."""
    if not callable(value):
        return value
    name = getattr(value, "__name__", type(value).__name__)
    return f"function {name}"


def announce_code(file: str | os.PathLike[str]) -> None:
    """Tell the user which Python files and servers a settings file names. Call this before building its agents."""
    strings = list(_strings_in(read_settings(file)))

    matches = (_PYTHON_FILE.match(string) for string in strings)
    python_files = [match[1] for match in matches if match]
    for python_file in dict.fromkeys(python_files):
        notice(f"Note: {file} names {python_file}, which will now be run as Python code.")

    models = [string for string in strings if string.strip().lower().startswith("openai:")]
    for model in dict.fromkeys(models):
        notice(f"Note: {file} names {model}, whose server will be called with any key in OPENAI_API_KEY.")


def _strings_in(value: object) -> Iterator[str]:
    """Every string in nested data, including the keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings_in([*value.keys(), *value.values()])
    elif isinstance(value, list):
        for entry in value:
            yield from _strings_in(entry)


def _without_none(section: Mapping[str, Any]) -> dict[str, Any]:
    """TOML has no null, and a key that is left out means the same."""
    kept = {}
    for key, value in section.items():
        if isinstance(value, Mapping):
            kept[key] = _without_none(value)
        elif value is not None:
            kept[key] = value
    return kept


# Checks


def checked_fields(kind: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """Run the checks of a class whose fields are declared as `name: Annotated[type, check]`.

    Args:
        kind: The class.
        values: The fields' values, by name.

    Returns:
        The normalised values of those fields that have a check.
    """
    hints = typing.get_type_hints(kind, include_extras=True)
    checked = {}
    for name, value in values.items():
        if typing.get_origin(hints.get(name)) is typing.Annotated:
            check = typing.get_args(hints[name])[-1]
            checked[name] = check(name, value)
    return checked


def real(low: float, high: float = math.inf) -> Check:
    """A check for a number from `low` to `high` inclusive."""

    def check(what: str, value: object) -> float:
        return real_number(what, value, low, high)

    return check


def whole(low: int, high: int) -> Check:
    """A check for a whole number from `low` to `high` inclusive. It may be given as a float, such as `1e6`."""

    def check(what: str, value: object) -> int:
        if type(value) is float:
            value = number_in(repr(value))
        return whole_number(what, value, low, high)

    return check


def text(what: str, value: object) -> str:
    """Check that a value is a name or a path, and is not blank."""
    if not isinstance(value, str | os.PathLike) or not os.fspath(value).strip():
        raise ValueError(f"{what} must be a name or a path in quotes, not {value!r}.")
    return value if isinstance(value, str) else str(os.fspath(value))


def several(check: Check, least: int = 1) -> Check:
    """A check for a list of at least `least` different values, each of which passes `check`."""

    def check_list(what: str, value: object) -> list[Any]:
        entries = [check(f"Each of {what}", entry) for entry in listed(what, value)]
        if len(entries) < least:
            raise ValueError(f"{what} needs at least {least}, and has {len(entries)}.")
        return distinct(what, entries)

    return check_list


def distinct(what: str, entries: list[Any]) -> list[Any]:
    """Check that no entry is listed twice."""
    for entry in entries:
        if entries.count(entry) > 1:
            raise ValueError(f"{entry!r} is listed twice in {what}.")
    return entries


def table(what: str, value: object) -> dict[str, Any]:
    """Check that a value is a mapping, which in a TOML file is a section."""
    if not isinstance(value, Mapping):
        raise ValueError(f"{what} must be a section of names and values, not {value!r}.")
    return dict(value)
