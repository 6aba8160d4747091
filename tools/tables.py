"""Tables of text, and the two kinds of file in `docs/results` that the tools keep their results in."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import polars as pl
import typer

from experiments.evaluation.summary import print_table
from experiments.frame_files import write_csv

Frames: TypeAlias = Iterator[pl.DataFrame]
Measurement: TypeAlias = Callable[[], Frames]
"""Yields the rows of one CSV file, which is named after the function."""


class Table(NamedTuple):
    """A table whose cells are formatted already."""

    headings: list[str]
    rows: list[list[str]]

    def markdown(self) -> str:
        rule = ["---"] * len(self.headings)
        return "".join(f"| {' | '.join(cells)} |\n" for cells in [self.headings, rule, *self.rows])


def report(title: str, table: Table, out: Path | None = None, text_columns: int = 1) -> None:
    """Print a table, and store it for the docs.

    Args:
        title: The line above it.
        table: What to print.
        out: The JSON file to store it in, if any.
        text_columns: How many of the first columns are text. The others are aligned as numbers.
    """
    print_table(title, table.headings, table.rows, text_columns)
    if out is not None:
        stored = {"title": title, "headings": table.headings, "rows": table.rows}
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(json.dumps(stored, indent=1) + "\n", encoding="utf-8")


def read_table(file: Path) -> Table:
    """A table that `report` stored."""
    stored = json.loads(file.read_bytes())
    return Table(stored["headings"], stored["rows"])


def labelled(frame: pl.DataFrame, **labels: object) -> pl.DataFrame:
    """The frame, with a constant column in front for each label."""
    columns = [pl.lit(value).alias(name) for name, value in labels.items()]
    return frame.select(*columns, pl.all())


def write_rounded(file: Path, frame: pl.DataFrame) -> None:
    """Write a CSV file with five decimals, which is more than any page shows."""
    write_csv(file, frame.with_columns(pl.selectors.float().round(5)))


def write_missing(measurements: Sequence[Measurement], folder: Path, names: Sequence[str] | None = None) -> None:
    """Run each measurement whose CSV file is not in the folder yet.

    Args:
        measurements: All that there are.
        folder: Where their files lie.
        names: Those to run. By default, all.
    """
    by_name = {measure.__name__: measure for measure in measurements}
    for name in names or ():
        if name not in by_name:
            raise typer.BadParameter(f"Unknown table {name!r}. The tables are {', '.join(by_name)}.")

    for name in names or by_name:
        file = folder / f"{name}.csv"
        if not file.exists():
            write_rounded(file, pl.concat(by_name[name](), how="vertical_relaxed"))
            print(f"Wrote {file}.")
