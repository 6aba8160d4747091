"""Differences between groups of rows, with 95% intervals and Holm's correction. The deal is the unit of sampling."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from experiments.stats import Columns, Quantity, Sums, Z, column_names, deal_columns, fraction
from tabletop.checks import unknown

_FIGURES = {name: pl.Float64() for name in ("first", "second", "difference", "low", "high", "p")}


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Holm's adjusted p-values. Rejecting those under 0.05 makes any false claim at most 5% likely."""
    given = np.asarray(p_values, np.float64)
    order = np.argsort(given, kind="stable")
    adjusted = np.empty_like(given)
    adjusted[order] = np.minimum(np.maximum.accumulate(given[order] * np.arange(len(given), 0, -1)), 1.0)
    return adjusted


def with_holm(differences: pl.DataFrame) -> pl.DataFrame:
    """Take all these rows as one family of tests, and set `p_holm` from `p`."""
    return differences.with_columns(p_holm=pl.Series(holm(differences["p"].to_numpy())))


def paired_differences(
    rows: pl.DataFrame,
    value: Quantity,
    arm: str,
    baseline: object,
    by: Columns = (),
    per: Quantity = 1,
    *,
    share: bool = True,
) -> pl.DataFrame:
    """Each level of the column `arm` less its level `baseline`, on the deals that both played.

    A row has both estimates (`first` and `second`), their `difference` with its 95% interval, `p`, and `p_holm`, which
    is corrected for all the rows. `share=False` is for a quantity that does not lie between 0 and 1.
    """
    levels = rows[column_names(rows, arm)[0]].unique(maintain_order=True).to_list()
    if baseline not in levels:
        raise unknown(f"baseline for {arm}:", baseline, [str(level) for level in levels])
    columns, deal, found = column_names(rows, by), deal_columns(rows), []
    for key, group in _groups(rows, value, per, [*columns], arm):
        arms = {level: part for (level,), part in group.partition_by(arm, as_dict=True).items()}
        for level, part in arms.items():
            if level != baseline and baseline in arms:
                pairs = part.join(arms[baseline], on=deal, maintain_order="left")
                found += [(*key, level, *figures) for figures in _compared(pairs, share)]
    return _frame(rows, [*columns, arm], found)


def differences_from_rest(
    rows: pl.DataFrame, value: Quantity, arm: str, by: Columns = (), per: Quantity = 1, *, share: bool = True
) -> pl.DataFrame:
    """Each level of the column `arm` less all its other levels together, such as a character against the rest.

    The columns are those of `paired_differences`. Levels may share games, and `games` counts those with the level.
    """
    columns, deal, found = column_names(rows, by), deal_columns(rows), []
    for key, group in _groups(rows, value, per, columns, column_names(rows, arm)[0]):
        totals = group.group_by(deal, maintain_order=True).agg(pl.col("_x", "_n").sum().name.suffix("_right"))
        for (level,), part in group.partition_by(arm, as_dict=True).items():
            pairs = totals.join(part.select(*deal, "_x", "_n"), on=deal, how="left", maintain_order="left").fill_null(0)
            pairs = pairs.with_columns(pl.col("_x_right") - pl.col("_x"), pl.col("_n_right") - pl.col("_n"))
            found += [(*key, level, *figures) for figures in _compared(pairs, share)]
    return _frame(rows, [*columns, arm], found)


def _groups(
    rows: pl.DataFrame, value: Quantity, per: Quantity, by: list[str], arm: str
) -> Iterator[tuple[tuple[Any, ...], pl.DataFrame]]:
    """Each group's sums `_x` and `_n` for each level in each deal."""
    x, n = fraction(rows, value, per)
    keys = list(dict.fromkeys([*by, arm, *deal_columns(rows)]))
    sums = rows.with_columns(_x=x, _n=n).group_by(keys, maintain_order=True).agg(pl.col("_x", "_n").sum())
    yield from sums.partition_by(by, as_dict=True).items() if by else [((), sums)]


def _compared(pairs: pl.DataFrame, share: bool) -> list[tuple[float, ...]]:
    """One row of figures, or none if a side is empty.

    The interval is Newcombe's: it is put together from the two sides' own, and the correlation between the sides over
    the deals. For shares those are Wilson's, so it holds for rare events too. For means it is Student's.
    """
    from scipy import special

    sides = [pairs.select(f"_x{suffix}", f"_n{suffix}").to_numpy().T for suffix in ("", "_right")]
    if not all(n.sum() > 0 for _, n in sides):
        return []
    sums = [Sums(int((n > 0).sum()), x.sum(), n.sum(), (x * x).sum(), (x * n).sum(), (n * n).sum()) for x, n in sides]
    first, second = (each.rate() if share else each.mean() for each in sums)
    one, two = (x - estimate.value * n for (x, n), estimate in zip(sides, (first, second), strict=True))
    scale = math.sqrt((one * one).sum() * (two * two).sum())
    correlation = min((one * two).sum() / scale, 1.0) if scale > 0 else 0.0
    floor = Z**2 / (sums[0].n * sums[1].n)  # one more disagreement: never to have seen one is not certainty

    freedom = math.inf if share else min(first.games, second.games) - 1.0  # a mean's spread is itself an estimate
    quantile = float(special.stdtrit(freedom, 0.975))

    def reach(own: float, other: float) -> float:
        return quantile / Z * math.sqrt(own**2 + other**2 - 2 * correlation * own * other + floor)

    difference = first.value - second.value
    down = reach(first.value - first.low, second.high - second.value)
    up = reach(first.high - first.value, second.value - second.low)
    score = (
        quantile * abs(difference) / (down if difference > 0 else up)
    )  # so p < 0.05 just when the interval excludes 0
    p = 1.0 if math.isnan(score) else 2 * float(special.stdtr(freedom, -score))
    return [(first.value, second.value, difference, difference - down, difference + up, p, first.games)]


def _frame(rows: pl.DataFrame, columns: Sequence[str], found: Sequence[tuple[Any, ...]]) -> pl.DataFrame:
    schema = {name: rows.schema[name] for name in columns} | _FIGURES | {"games": pl.Int64()}
    return with_holm(pl.DataFrame(found, schema, orient="row").sort(columns))


def across_runs(values: ArrayLike) -> dict[str, float]:
    """The mean of one figure from each of a few independent runs, with Student's interval and the test against 0."""
    from scipy import stats

    figures = np.asarray(values, np.float64)
    if len(figures) < 2:
        raise ValueError(f"An interval across runs needs at least two, and there are {len(figures)}.")
    mean = float(figures.mean())
    if np.ptp(figures) == 0:  # no spread to judge by
        return {"difference": mean, "low": math.nan, "high": math.nan, "p": 1.0, "runs": len(figures)}
    test = stats.ttest_1samp(figures, 0.0)
    low, high = test.confidence_interval()
    return {"difference": mean, "low": float(low), "high": float(high), "p": float(test.pvalue), "runs": len(figures)}
