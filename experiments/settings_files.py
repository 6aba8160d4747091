"""Settings as TOML files, and the checks on their values."""

import math
import numbers
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from tabletop.checks import plain
from tabletop.files import replacing
from tabletop.text_files import read_text

FORMAT_VERSION = 1
MAX_BYTES = 1_000_000


def read_settings(path: str | os.PathLike[str]) -> dict[str, Any]:
    """A file's settings, with its top keys in plain form and without `format_version`, which may be left out."""
    file = Path(path)
    text = read_text(file, "settings file", MAX_BYTES)
    try:
        given = tomllib.loads(text)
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
        scratch.write_text(tomli_w.dumps({"format_version": FORMAT_VERSION, **_without_none(settings)}), "utf-8")


def _without_none(table: Mapping[str, Any]) -> dict[str, Any]:
    """TOML has no word for none, and a key that is left out means the same."""
    return {
        key: _without_none(value) if isinstance(value, Mapping) else value
        for key, value in table.items()
        if value is not None
    }


def number(what: str, value: object, low: float, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not low <= float(value) <= min(high, 1e300):
        bounds = f"of {low:g} or more" if high == math.inf else f"from {low:g} to {high:g}"
        raise ValueError(f"{what} must be a number {bounds}, not {value!r}.")
    return float(value)
