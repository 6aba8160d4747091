"""Differences between groups of rows, with 95% intervals and Holm's correction. The deal is the unit of sampling."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from experiments.analysis.frames import Frame, as_polars
from experiments.analysis.rates import (
    Columns,
    Estimate,
    Quantity,
    Sums,
    Z,
    column_names,
    deal_columns,
    fraction,
    student,
)
from tabletop.inputs.checks import unknown

ALPHA = 0.05  # the level of every test, which goes with the 95% intervals

_FIGURES = {name: pl.Float64() for name in ("first", "second", "difference", "low", "high", "p")}


class PairSums(NamedTuple):
    """Two ratios `x / n` on shared deals. Their `moments` add up, so a comparison can be summed in parts."""

    moments: NDArray[np.float64]  # the sums over deals of all products among each side's x, n and whether n > 0

    @classmethod
    def of(cls, x: ArrayLike, n: ArrayLike, other_x: ArrayLike, other_n: ArrayLike) -> Self:
        terms = np.array(np.broadcast_arrays(x, n, np.greater(n, 0), other_x, other_n, np.greater(other_n, 0)), float)
        return cls(np.einsum("id,jd->ij", terms, terms))

    def plus(self, other: Self) -> "PairSums":
        return PairSums(self.moments + other.moments)

    def sides(self) -> tuple[Sums, Sums]:
        first, second = (
            Sums(round(games), x, n, xx, xn, nn)
            for (xx, xn, x), (_, nn, n), (_, _, games) in (self.moments[:3, :3].tolist(), self.moments[3:, 3:].tolist())
        )
        return first, second

    def difference(self) -> tuple[Estimate, float]:
        """The first share minus the second, and its p-value.

        The interval is Agresti and Min's: half a deal is added to each of the four ways in which a pair can end, or two
        agents that seldom win would get one that is much too narrow.
        """
        first, second = self.sides()
        first.rate(), second.rate()  # an error if they are not shares
        value, n, other_n = first.x / first.n - second.x / second.n, first.n / first.games, second.n / second.games
        endings = PairSums.of([n, n, 0, 0], n, [other_n, 0, other_n, 0], other_n)
        centre, error = PairSums(self.moments + endings.moments / 2)._mean_and_error()
        low, high = min(max(centre - Z * error, -1.0), value), max(min(centre + Z * error, 1.0), value)
        return Estimate(value, low, high, first.games), math.erfc(abs(centre) / error / math.sqrt(2))

    def _mean_and_error(self) -> tuple[float, float]:
        """The standard error is the delta method's."""
        one, two = self.sides()
        slopes = np.array([1 / one.n, -one.x / one.n**2, 0, -1 / two.n, two.x / two.n**2, 0])
        return one.x / one.n - two.x / two.n, math.sqrt(max(slopes @ self.moments @ slopes, 0.0))


def _difference_of_means(terms: NDArray[np.float64], games: int, deals: int) -> tuple[Estimate, float]:
    """Student's paired test, on each deal's `x`, `n`, and the other side's. Sums of squares would lose digits."""
    from scipy import special

    x, n, other_x, other_n = terms
    mean, other = x.sum() / n.sum(), other_x.sum() / other_n.sum()
    if (n == other_n).all():
        value = (x - other_x).sum() / n.sum()
        influence = (x - other_x - value * n) / n.sum()
    else:
        value, influence = mean - other, (x - mean * n) / n.sum() - (other_x - other * other_n) / other_n.sum()
    if deals < 2:
        return Estimate(value, math.nan, math.nan, games), 1.0
    error = math.sqrt((influence**2).sum() * deals / (deals - 1))
    p = 2 * float(special.stdtr(deals - 1.0, -abs(value) / error)) if error else float(value == 0)
    return Estimate(value, value - student(deals) * error, value + student(deals) * error, games), p


def paired_difference(differences: Iterable[float]) -> Estimate:
    """The mean of per-deal differences between -1 and 1."""
    values = np.fromiter(differences, np.float64)
    return PairSums.of(np.maximum(values, 0), 1, np.maximum(-values, 0), 1).difference()[0]


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Holm's adjusted p-values. Rejecting those under `ALPHA` makes any false claim at most 5% likely."""
    given = np.asarray(p_values, np.float64)
    order = np.argsort(given, kind="stable")
    adjusted = np.empty_like(given)
    adjusted[order] = np.minimum(np.maximum.accumulate(given[order] * np.arange(len(given), 0, -1)), 1.0)
    return adjusted


def with_holm(differences: Frame) -> pl.DataFrame:
    """Take all these rows as one family of tests, and set `p_holm` from `p`."""
    rows = differences if isinstance(differences, pl.DataFrame) else as_polars(differences)
    return rows.with_columns(p_holm=pl.Series(holm(rows["p"].to_numpy())))


def paired_differences(
    rows: Frame,
    value: Quantity,
    arm: str,
    baseline: object,
    by: Columns = (),
    per: Quantity = 1,
    *,
    share: bool = True,
) -> pl.DataFrame:
    """Each level of the column `arm` minus its level `baseline`, on the deals that both played.

    A row has both estimates (`first` and `second`), their `difference` with its 95% interval, `p`, and `p_holm`, which
    is corrected for all the rows. `share=False` is for a quantity that does not lie between 0 and 1.

    A null is left out of its own level's estimate alone. To compare complete pairs, drop the other deals first.
    """
    rows = as_polars(rows)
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
    rows: Frame, value: Quantity, arm: str, by: Columns = (), per: Quantity = 1, *, share: bool = True
) -> pl.DataFrame:
    """Each level of the column `arm` minus all its other levels together, such as a character against the rest.

    The columns are those of `paired_differences`. Levels may share games, and `games` counts those with the level.
    """
    rows = as_polars(rows)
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
    """One row of figures, or none if a side is empty."""
    terms = pairs.select("_x", "_n", "_x_right", "_n_right").to_numpy().T
    sums = PairSums.of(*terms)
    first, second = sums.sides()
    if not (first.games and second.games):
        return []
    deals = min(first.games, second.games)
    (difference, low, high, games), p = sums.difference() if share else _difference_of_means(terms, first.games, deals)
    return [(first.x / first.n, second.x / second.n, difference, low, high, p, games)]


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
    if np.ptp(figures) <= 1e-12 * abs(mean):  # no spread to judge by, rounding aside
        return {"difference": mean, "low": math.nan, "high": math.nan, "p": 1.0, "runs": len(figures)}
    test = stats.ttest_1samp(figures, 0.0)
    low, high = test.confidence_interval()
    return {"difference": mean, "low": float(low), "high": float(high), "p": float(test.pvalue), "runs": len(figures)}
