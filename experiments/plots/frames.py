"""Reading a frame of estimates: a value with its interval from `low` to `high`, and the columns that group them."""

from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from experiments.analysis.frames import Frame, as_polars, require_columns

Level: TypeAlias = Any
"""One of the values in a column, such as an agent's name."""


class Intervals(NamedTuple):
    """Values with the two ends of their intervals."""

    values: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]

    @classmethod
    def of(cls, frame: pl.DataFrame, value: str, low: str = "low", high: str = "high") -> Self:
        """From the columns with these names."""
        return cls(frame[value].to_numpy(), frame[low].to_numpy(), frame[high].to_numpy())

    def error_bars(self) -> NDArray[np.float64]:
        """The lengths below and above each value, as Matplotlib takes them."""
        return np.maximum([self.values - self.low, self.high - self.values], 0.0)


def plottable(frame: Frame) -> pl.DataFrame:
    """A Polars frame in which a missing end of an interval is NaN, which Matplotlib leaves out."""
    ends = pl.selectors.by_name("low", "high", require_all=False)
    return as_polars(frame).with_columns(ends.fill_null(np.nan))


def value_column(frame: pl.DataFrame) -> str:
    """The name of the column to plot: `difference`, `win_rate` or `value`.

    Raises:
        ValueError: If the frame is empty, or lacks a value or an interval.
    """
    if frame.is_empty():
        raise ValueError("There are no rows to plot.")
    require_columns(frame, "low", "high")
    for name in ("difference", "win_rate"):
        if name in frame.columns:
            return name
    require_columns(frame, "value")
    return "value"


def levels_of(frame: pl.DataFrame, column: str) -> list[Level]:
    """A column's distinct values. Text keeps the order of the rows, and anything else is sorted."""
    require_columns(frame, column)
    levels = frame[column].unique(maintain_order=True)
    if levels.dtype != pl.String:
        levels = levels.sort()
    return levels.to_list()


def rows_at(frame: pl.DataFrame, column: str | None, level: Level) -> pl.DataFrame:
    """The rows that have this level in this column, or all rows if there is no column."""
    if column is None:
        return frame
    return frame.filter(pl.col(column).eq_missing(level))
