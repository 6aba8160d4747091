"""Rows as the statistics need them, from Polars or pandas."""

from typing import Any, TypeAlias

import polars as pl

Frame: TypeAlias = Any
"""A Polars frame, eager or lazy, or a pandas one."""

_COUNTS = ("game", "seat", "players", "turn", "turns", "eliminated_turn")


def as_polars(rows: Frame) -> pl.DataFrame:
    """NaN is null, as pandas means it, and counts that pandas has made floats are whole again."""
    if isinstance(rows, pl.LazyFrame):
        rows = rows.collect()
    elif hasattr(rows, "reset_index") and hasattr(type(rows), "columns"):
        named = [name for name in rows.index.names if name is not None and name not in rows.columns]
        rows = pl.DataFrame([_series(*column) for column in (rows.reset_index(named) if named else rows).items()])
    if not isinstance(rows, pl.DataFrame):
        raise ValueError(f"The rows must be a Polars or a pandas DataFrame, not of type {type(rows).__name__}.")
    rows = rows.with_columns(pl.selectors.float().fill_nan(None))
    counts = [name for name in _COUNTS if name in rows.columns and not rows[name].dtype.is_integer()]
    whole = [name for name in counts if rows[name].null_count() == len(rows) or _is_whole(rows[name])]
    found: pl.DataFrame = rows.with_columns(pl.col(whole).cast(pl.Int64))
    return found


def _is_whole(column: pl.Series) -> bool:
    return column.dtype.is_float() and (column.round() == column).all()


def _series(name: object, column: Any) -> pl.Series:
    """`polars.from_pandas` would need PyArrow for any column of text."""
    values = column.to_numpy()
    if values.dtype.kind in "biuf":
        return pl.Series(str(name), values)
    return pl.Series(str(name), column.astype(object).where(column.notna(), None).tolist(), strict=False)
