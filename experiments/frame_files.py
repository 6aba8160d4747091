"""Polars frames as Parquet and CSV files."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

import polars as pl

from experiments.forks import require_working_polars
from tabletop.inputs.files import replacing, user_path
from tabletop.inputs.outputs import Kind, writing

_FORMULA_START = r"^(\s*[=+\-@]|[\t\r])"


def scan_frame(path: str | os.PathLike[str]) -> pl.LazyFrame:
    """Open a Parquet file lazily. Its name is never read as a pattern or as an address."""
    require_working_polars()
    return pl.scan_parquet(user_path(path).absolute(), glob=False)


def has_columns(path: Path, *names: str) -> bool:
    """Whether this is a Parquet file with all these columns."""
    try:
        schema = scan_frame(path).collect_schema()
    except (OSError, ValueError, pl.exceptions.PolarsError):
        return False
    return all(name in schema for name in names)


def have_same_rows(first: pl.LazyFrame, second: pl.LazyFrame) -> bool:
    """Whether two frames are equal. They are streamed, so they may be larger than memory."""
    try:
        return first.collect_schema() == second.collect_schema() and _checksum(first) == _checksum(second)
    except pl.exceptions.PolarsError:  # a file is damaged
        return False


def _checksum(frame: pl.LazyFrame) -> int:
    numbered_rows = frame.with_row_index("#")  # so that their order counts
    checksum = numbered_rows.select(pl.struct(pl.all()).hash().sum())
    return int(checksum.collect(engine="streaming").item())


def write_frame(
    path: Path, frame: pl.DataFrame | pl.LazyFrame, metadata: dict[str, str] | None = None, kind: Kind | None = None
) -> None:
    """Write a Parquet file, whole or not at all.

    Args:
        path: The file to make or replace.
        frame: The rows. A lazy frame is streamed.
        metadata: Text to keep in the file beside the rows.
        kind: Give it for an output that a user has named, so that an earlier one is not destroyed.

    Raises:
        OSError: If the file cannot be written, as on a full disk.
    """
    with _opened_for_writing(path, kind) as file:
        frame.lazy().sink_parquet(file, metadata=metadata)


def write_csv(path: Path, frame: pl.DataFrame) -> None:
    """Write a CSV file, whole or not at all. Text that a spreadsheet would run as a formula gets an apostrophe."""
    text_columns = pl.selectors.string(include_categorical=True) | pl.selectors.enum()
    safe = frame.with_columns(text_columns.cast(pl.String).str.replace(_FORMULA_START, "'$1"))
    safe = safe.rename(lambda heading: re.sub(_FORMULA_START, r"'\1", heading))
    with _opened_for_writing(path) as file:
        safe.write_csv(file)


class _ErrorKeepingStream(io.RawIOBase):
    """Polars reports a full disk as "Invalid thrift", so this keeps the system's own error."""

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
def _opened_for_writing(path: Path, kind: Kind | None = None) -> Iterator[BinaryIO]:
    require_working_polars()
    with replacing(path) if kind is None else writing(path, kind) as scratch, scratch.open("wb") as file:
        stream = _ErrorKeepingStream(file)
        try:
            yield cast(BinaryIO, stream)
        finally:
            if stream.error is not None:
                raise stream.error from None
