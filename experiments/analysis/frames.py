"""Reading a user's rows: converting them to Polars, and finding their columns."""

import warnings
from collections.abc import Sequence
from typing import Any, TypeAlias

import polars as pl

from experiments.forks import require_working_polars
from tabletop.inputs.checks import unknown

Frame: TypeAlias = Any
"""A Polars frame, eager or lazy, or a pandas one. pandas is optional, so its type cannot be named here."""
Columns: TypeAlias = str | Sequence[str]
"""The name of a column, or the names of several."""
Quantity: TypeAlias = str | pl.Expr | float
"""The name of a column, a Polars expression or a constant."""

UNFINISHED = "undecided"
"""The `outcome` of a game that a person has quit."""
ADJUSTED_SHARE = "adjusted_share"
"""The column that `adjust_luck` adds: a seat's `win_share` minus its luck."""
_INTEGER_COLUMNS = ("game", "seat", "players", "turn", "turns", "eliminated_turn")


def as_polars(rows: Frame) -> pl.DataFrame:
    """Convert rows to an eager Polars frame, and undo what a trip through pandas does to them.

    NaN becomes null, which is what pandas means by it. Counts that pandas has made floats become integers again.

    Raises:
        ValueError: If `rows` is not a frame.
    """
    require_working_polars()
    frame = _eager_frame(rows).with_columns(pl.selectors.float().fill_nan(None))
    counts = [name for name in _INTEGER_COLUMNS if name in frame.columns and _should_be_integers(frame[name])]
    return frame.with_columns(pl.col(counts).cast(pl.Int64))


def finished_rows(rows: Frame) -> pl.DataFrame:
    """`as_polars`, without the games that were never finished. Warnings count those, and any fallbacks.

    Such a game, which only a record can hold, is neither won nor lost, and its tallies stop short.
    """
    frame = as_polars(rows)
    if "participant" in frame.columns and "series" not in frame.columns:  # one person's games are a series too
        frame = frame.with_columns(series=pl.col("participant").rank("dense"))
    if {"series", "seed"} <= set(frame.columns):  # rows of a match without series may have been joined to these
        frame = frame.with_columns(pl.col("series").cast(pl.Int64).fill_null(-1 - pl.col("seed")))
    if "fallbacks" in frame.columns and frame["fallbacks"].dtype.is_numeric() and frame["fallbacks"].sum():
        warnings.warn(f"In these rows, {frame['fallbacks'].sum():,} moves were random fallbacks.", stacklevel=3)
    if "outcome" not in frame.columns:
        return frame
    is_unfinished = (frame["outcome"].cast(pl.String) == UNFINISHED).fill_null(False)
    if not is_unfinished.any():
        return frame
    keys = [name for name in ("game", "seed", "players") if name in frame.columns]
    games = frame.filter(is_unfinished).n_unique(keys or None)
    warnings.warn(f"{games:,} unfinished {'game is' if games == 1 else 'games are'} left out.", stacklevel=3)
    return frame.filter(~is_unfinished)


def column_names(rows: pl.DataFrame, names: Columns) -> list[str]:
    """One name or several as a list.

    Raises:
        ValueError: If `rows` lacks one of the columns. The message suggests the nearest name.
    """
    found = [names] if isinstance(names, str) else list(names)
    require_columns(rows, *found)
    return found


def require_columns(rows: pl.DataFrame, *names: str) -> None:
    """Raise a `ValueError`, which suggests the nearest name, if `rows` lacks one of these columns."""
    for name in names:
        if name not in rows.columns:
            raise unknown("column", name, rows.columns)


def deal_columns(rows: pl.DataFrame) -> list[str]:
    """The columns that identify a unit of sampling: a deal, or a series, whose games are not independent.

    The seed and the number of players are preferred to the game's number, because they also tell matches apart.
    """
    unit = next((name for name in ("series", "seed") if name in rows.columns), None)
    if unit is None:
        return ["game"]
    has_several_sizes = "players" in rows.columns and not _is_constant(rows["players"])
    return [unit, "players"] if has_several_sizes else [unit]  # grouping and joining by one key is much quicker


def _is_constant(column: pl.Series) -> bool:
    return not column.has_nulls() and column.min() == column.max()


def ratio_terms(rows: pl.DataFrame, value: Quantity, per: Quantity) -> tuple[pl.Expr, pl.Expr]:
    """The numerator and the denominator of `value / per`. A row whose value is null counts in neither."""
    numerator = _expression(rows, value).cast(pl.Float64)
    denominator = _expression(rows, per).cast(pl.Float64)
    return numerator, pl.when(numerator.is_not_null()).then(denominator)


def _expression(rows: pl.DataFrame, quantity: Quantity) -> pl.Expr:
    if isinstance(quantity, str):
        return pl.col(column_names(rows, quantity))
    if isinstance(quantity, pl.Expr):
        return quantity
    return pl.lit(quantity)


def _eager_frame(rows: Frame) -> pl.DataFrame:
    if isinstance(rows, pl.DataFrame):
        return rows
    if isinstance(rows, pl.LazyFrame):
        return rows.collect()
    is_pandas_frame = hasattr(rows, "reset_index") and hasattr(type(rows), "columns")
    if is_pandas_frame:
        return _from_pandas(rows)
    raise ValueError(f"The rows must be a Polars or a pandas DataFrame, not of type {type(rows).__name__}.")


def _from_pandas(rows: Frame) -> pl.DataFrame:
    """`polars.from_pandas` would need PyArrow for any column of text."""
    index_columns = [name for name in rows.index.names if name is not None and name not in rows.columns]
    if index_columns:
        rows = rows.reset_index(index_columns)
    return pl.DataFrame([_series_from_pandas(str(name), column) for name, column in rows.items()])


def _series_from_pandas(name: str, column: Any) -> pl.Series:
    values = column.to_numpy()
    is_boolean_or_number = values.dtype.kind in "biuf"
    if is_boolean_or_number:
        return pl.Series(name, values)
    objects = column.astype(object).where(column.notna(), None)
    return pl.Series(name, objects.tolist(), strict=False)


def _should_be_integers(column: pl.Series) -> bool:
    if column.dtype.is_integer():
        return False
    if column.null_count() == len(column):
        return True
    return column.dtype.is_float() and (column.round() == column).all()
