"""Survival curves of BANG! seats. A seat that is alive when its game ends is censored at that turn."""

import numpy as np
import polars as pl

from experiments.analysis.frames import Frame, as_polars
from experiments.analysis.rates import Columns, Z, column_names, deal_columns, wilson


def survival_curves(rows: Frame, by: Columns = ()) -> pl.DataFrame:
    """By group and `turn`, the Kaplan-Meier probability (`value`) of not yet being eliminated, with a 95% interval.

    That estimate takes the end of a game to say nothing about a survivor's prospects, which in BANG! is false. So two
    curves that assume nothing come with it, and bound it: `not_eliminated` counts the censored as alive for ever, and
    `in_play` as gone at once. `at_risk` counts the seats that began the turn alive.
    """
    rows = as_polars(rows)
    columns = column_names(rows, by)
    column_names(rows, ["eliminated_turn", "turns"])
    if rows.is_empty():
        raise ValueError("There are no rows to make a survival curve of.")
    if not columns:
        return _curve(rows)
    curves: list[pl.DataFrame] = [
        group.select(columns).head(1).join(_curve(group), how="cross", maintain_order="right")
        for group in rows.partition_by(columns)
    ]
    return pl.concat(curves).sort(*columns, "turn")


def _curve(rows: pl.DataFrame) -> pl.DataFrame:
    fell = rows["eliminated_turn"].is_not_null().to_numpy()
    ends = rows["eliminated_turn"].fill_null(rows["turns"]).to_numpy()
    games = rows.select(pl.struct(deal_columns(rows)).rank("dense") - 1).to_series().to_numpy()
    leaving = np.bincount(ends)
    falls = np.bincount(ends, fell)
    at_risk = leaving[::-1].cumsum()[::-1]
    alive = np.cumprod(1 - falls / at_risk)

    # SciPy's interval is Greenwood's, for independent subjects, but two seats of one game are not. So each seat's
    # influence on the log of the curve is summed within its game first. With one seat a game the two agree exactly.
    weight = 1 / np.maximum(at_risk - falls, 1)
    expected = np.cumsum(weight * falls / at_risk)
    errors = np.empty(len(alive))
    for turn in range(len(alive)):
        influence = (fell & (ends <= turn)) * weight[ends] - expected[np.minimum(ends, turn)]
        errors[turn] = np.sqrt((np.bincount(games, influence) ** 2).sum())
    with np.errstate(divide="ignore", invalid="ignore"):  # the log-log interval has no value at 0 and 1
        power = np.exp(Z * errors / np.abs(np.log(alive)))
    low, high = alive**power, alive ** (1 / power)
    for turn in np.flatnonzero((alive == 0) | (alive == 1)).tolist():  # there it is Wilson's, on the games at risk
        low[turn], high[turn] = wilson(alive[turn], len(np.unique(games[ends >= turn])))
        if turn and alive[turn] == 0:
            high[turn] *= high[turn - 1]
    return pl.DataFrame(
        {
            "turn": np.arange(len(alive)),
            "value": alive,
            "low": low,
            "high": high,
            "at_risk": at_risk,
            "not_eliminated": 1 - falls.cumsum() / len(rows),
            "in_play": 1 - leaving.cumsum() / len(rows),
            "games": np.full(len(alive), int(games.max()) + 1),
        }
    )
