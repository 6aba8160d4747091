"""Polars frames as Parquet and CSV files."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from tabletop.inputs.files import replacing, user_path

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def scan_frame(path: str | os.PathLike[str]) -> pl.LazyFrame:
    return pl.scan_parquet(user_path(path).absolute(), glob=False)


def write_frame(path: Path, frame: pl.DataFrame | pl.LazyFrame, metadata: dict[str, str] | None = None) -> None:
    with _stream_to(path) as stream:
        frame.lazy().sink_parquet(stream, metadata=metadata)


def write_csv(path: Path, frame: pl.DataFrame) -> None:
    """Text that a spreadsheet would take for a formula gets an apostrophe before it."""
    text = pl.selectors.string(include_categorical=True) | pl.selectors.enum()
    safe = frame.with_columns(text.cast(pl.String).str.replace(_FORMULA, "'$1"))
    with _stream_to(path) as stream:
        safe.rename(lambda name: re.sub(_FORMULA, r"'\1", name)).write_csv(stream)


class _Stream(io.RawIOBase):
    """It keeps the system's error, such as a full disk, which Polars would report as a fault of the format."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.error: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            return self._file.write(data)
        except OSError as error:
            self.error = error
            raise


@contextmanager
def _stream_to(path: Path) -> Iterator[Any]:
    with replacing(path) as scratch, scratch.open("wb") as file:
        stream = _Stream(file)
        try:
            yield stream
        finally:
            if stream.error:
                raise stream.error from None


def has_columns(path: Path, *names: str) -> bool:
    try:
        return {*names} <= {*scan_frame(path).collect_schema()}
    except (OSError, ValueError, pl.exceptions.PolarsError):
        return False
