"""Differences between groups of rows, with 95% intervals and Holm's correction.

Each side of a difference is a ratio of two sums. As in `rates`, `x` is a deal's numerator and `n` its denominator.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from experiments.analysis.frames import (
    Columns,
    Frame,
    Quantity,
    as_polars,
    column_names,
    deal_columns,
    finished_rows,
    ratio_terms,
    require_columns,
)
from experiments.analysis.rates import Estimate, GroupKey, Sums, Z
from experiments.analysis.student import Spread
from tabletop.core.ruleset import Json
from tabletop.inputs.checks import unknown

ALPHA = 0.05
"""The significance level of every test, which goes with the 95% intervals."""

_ROUNDING = 1e-14  # deviations under this share of the values that they come from are zero


class Difference(NamedTuple):
    """A difference, and the p-value of the test that it is zero."""

    estimate: Estimate
    p: float


class _Comparison(NamedTuple):
    """The figures in one row of a frame of differences."""

    first: float
    second: float
    difference: float
    low: float
    high: float
    p: float
    games: int
    withheld: str | None = None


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

    A null value is left out of its own level's estimate alone. To compare complete pairs, drop the other deals first.

    Args:
        rows: Rows with a `seed` or a `game` column, by which they are paired.
        value: The numerator: a column's name, an expression or a constant.
        arm: The column whose levels are compared, such as `agent`.
        baseline: The level that is subtracted from each of the others.
        by: The columns to group by. Each group has comparisons of its own.
        per: The denominator, in the same forms as `value`. By default each row counts once.
        share: Whether the ratio lies between 0 and 1. If not, the interval and the test are those of a mean.

    Returns:
        A row for each group and level. It has the level's estimate (`first`), the baseline's (`second`), their
        `difference`, its 95% interval from `low` to `high`, `p`, `games`, and `p_holm`, which is corrected for the
        number of rows. A difference of means may have no interval, as in `means`. Then `withheld` says why, and `p`
        is 1.

    Example:
        >>> rows = pl.concat(experiments.match("bang", seats={0: name}) for name in ("heuristic", "random"))
        >>> experiments.paired_differences(rows.filter(seat=0), "win_share", "agent", baseline="random")
    """
    rows = finished_rows(rows)
    require_columns(rows, arm)
    levels = rows[arm].unique(maintain_order=True).to_list()
    if baseline not in levels:
        raise unknown(f"baseline for {arm}:", baseline, [str(level) for level in levels])
    group_columns = column_names(rows, by)
    deal = deal_columns(rows)

    comparisons = {}
    for key, group in _deal_sums_by_group(rows, value, per, group_columns, arm).items():
        sums_by_level = _split_by_level(group, arm)
        if baseline not in sums_by_level:
            continue
        baseline_sums = sums_by_level.pop(baseline)
        for level, level_sums in sums_by_level.items():
            pairs = level_sums.join(baseline_sums, on=deal, maintain_order="left", suffix="_other")
            terms = np.array([pairs[name].to_numpy() for name in ("_x", "_n", "_x_other", "_n_other")])
            comparisons[*key, level] = _compare(terms, share)
    return _differences_frame(rows, [*group_columns, arm], comparisons)


def differences_from_rest(
    rows: Frame, value: Quantity, arm: str, by: Columns = (), per: Quantity = 1, *, share: bool = True
) -> pl.DataFrame:
    """Each level of the column `arm` minus all its other levels together, such as one character against the rest.

    Args:
        rows: Rows with a `seed` or a `game` column. Several levels may share a game.
        value: The numerator: a column's name, an expression or a constant.
        arm: The column whose levels are compared, such as `character`.
        by: The columns to group by. Each group has comparisons of its own.
        per: The denominator, in the same forms as `value`. By default each row counts once.
        share: Whether the ratio lies between 0 and 1. If not, the interval and the test are those of a mean.

    Returns:
        The columns of `paired_differences`, where `games` counts the games that have the level.

    Example:
        >>> experiments.differences_from_rest(rows, "win_share", "character", by="role")
    """
    rows = finished_rows(rows)
    group_columns = column_names(rows, by)
    require_columns(rows, arm)
    deal = deal_columns(rows)

    comparisons = {}
    for key, group in _deal_sums_by_group(rows, value, per, group_columns, arm).items():
        by_deal = group.group_by(deal, maintain_order=True).agg(pl.col("_x", "_n").sum())
        totals = _terms_of(by_deal)
        numbered = group.join(by_deal.select(deal).with_row_index("_deal"), on=deal, maintain_order="left")
        for level, level_sums in _split_by_level(numbered, arm).items():
            own = np.zeros_like(totals)  # it stays zero in the deals without this level
            own[:, level_sums["_deal"].to_numpy()] = _terms_of(level_sums)
            comparisons[*key, level] = _compare(np.concatenate([own, totals - own]), share)
    return _differences_frame(rows, [*group_columns, arm], comparisons)


def paired_difference(differences: Iterable[float]) -> Estimate:
    """The mean of paired differences, with its 95% interval.

    Args:
        differences: For each deal, one agent's win share minus another's. Each lies between -1 and 1.
    """
    values = np.fromiter(differences, np.float64)
    gains = np.maximum(values, 0)
    losses = np.maximum(-values, 0)
    return PairSums.of(gains, 1, losses, 1).difference().estimate


def across_runs(values: ArrayLike) -> Json:
    """The mean of one figure over a few independent runs, with a t interval and a t-test against zero.

    Args:
        values: The figure of each run, such as its gain over a baseline.

    Returns:
        The mean as `difference`, its 95% interval from `low` to `high`, `p`, and the number of `runs`. If all runs
        agree the variance cannot be estimated, so the interval is NaN, `withheld` says so, and `p` is 1.

    Raises:
        ValueError: If there are fewer than two runs.
    """
    from scipy import stats  # slow to import

    figures = np.asarray(values, np.float64)
    runs = len(figures)
    if runs < 2:
        raise ValueError(f"An interval across runs needs at least two runs, but got {runs}.")
    mean = float(figures.mean())
    differ_only_by_rounding = np.ptp(figures) <= 1e-12 * abs(mean)
    if differ_only_by_rounding:
        reason = "every run gave the same value"
        return {"difference": mean, "low": math.nan, "high": math.nan, "p": 1.0, "runs": runs, "withheld": reason}
    test = stats.ttest_1samp(figures, 0.0)
    low, high = test.confidence_interval()
    return {"difference": mean, "low": float(low), "high": float(high), "p": float(test.pvalue), "runs": runs}


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Adjust p-values for multiple comparisons, by Holm's method.

    Args:
        p_values: The p-values of one family of tests.

    Returns:
        The adjusted values, in the same order. If those under 0.05 are taken as significant, the probability of making
        any false claim is at most 5%.
    """
    given = np.asarray(p_values, np.float64)
    smallest_first = np.argsort(given, kind="stable")
    tests_left = np.arange(len(given), 0, -1)
    never_falling = np.maximum.accumulate(given[smallest_first] * tests_left)
    adjusted = np.empty_like(given)
    adjusted[smallest_first] = np.minimum(never_falling, 1.0)
    return adjusted


def with_holm(differences: Frame) -> pl.DataFrame:
    """Take all these rows as one family of tests, and set their column `p_holm` from their column `p`."""
    rows = differences if isinstance(differences, pl.DataFrame) else as_polars(differences)
    return rows.with_columns(p_holm=pl.Series(holm(rows["p"].to_numpy())))


def two_sided_p(z: float) -> float:
    """The probability that a standard normal variable lies at least this far from zero."""
    return math.erfc(abs(z) / math.sqrt(2))


class PairSums(NamedTuple):
    """The sums behind two ratios on shared deals. They add up, so a comparison can be summed in parts.

    Attributes:
        moments: A 6 by 6 matrix. A deal has six terms: the first side's `x`, `n` and whether `n > 0`, and then the
            second side's. Each entry is the product of two terms, summed over the deals.
    """

    moments: NDArray[np.float64]

    @classmethod
    def of(cls, x: ArrayLike, n: ArrayLike, other_x: ArrayLike, other_n: ArrayLike) -> Self:
        """From each deal's numerator and denominator on the first side, and then on the second."""
        has_first = np.greater(n, 0)
        has_second = np.greater(other_n, 0)
        terms = np.array(np.broadcast_arrays(x, n, has_first, other_x, other_n, has_second), float)  # [term, deal]
        return cls(np.einsum("id,jd->ij", terms, terms))

    def plus(self, other: Self) -> "PairSums":
        """The sums over the deals of both."""
        return PairSums(self.moments + other.moments)

    def sides(self) -> tuple[Sums, Sums]:
        """The sums of each side by itself."""
        return _sums_of_side(self.moments[:3, :3]), _sums_of_side(self.moments[3:, 3:])

    def difference(self) -> Difference:
        """The first rate minus the second, with Bonett and Price's interval.

        Raises:
            ValueError: If a side's ratio is not between 0 and 1.
        """
        first, second = self.sides()
        first.check_is_rate()
        second.check_is_rate()
        value = first.ratio - second.ratio
        centre, standard_error = self._with_prior()._difference_and_standard_error()
        low = max(centre - Z * standard_error, -1.0)
        high = min(centre + Z * standard_error, 1.0)
        # The prior pulls the interval towards zero, but must not leave the value outside it.
        estimate = Estimate(value, min(low, value), max(high, value), first.games)
        return Difference(estimate, two_sided_p(centre / standard_error))

    def _with_prior(self) -> "PairSums":
        """Add a deal that only the first wins and one that only the second wins, or rare wins would seem certain."""
        first, second = self.sides()
        n = first.n / first.games
        other_n = second.n / second.games
        return self.plus(PairSums.of([n, 0], n, [0, other_n], other_n))

    def _difference_and_standard_error(self) -> tuple[float, float]:
        """The standard error comes from the delta method, with the gradient by each of the six sums."""
        first, second = self.sides()
        gradient = np.array([1 / first.n, -first.x / first.n**2, 0, -1 / second.n, second.x / second.n**2, 0])
        variance = max(gradient @ self.moments @ gradient, 0.0)
        games = min(first.games, second.games)
        return first.ratio - second.ratio, math.sqrt(variance * games / (games - 1))


def _sums_of_side(moments: NDArray[np.float64]) -> Sums:
    """From one side's 3 by 3 block of `PairSums.moments`."""
    (xx, xn, x), (_, nn, n), (_, _, games) = moments.tolist()
    return Sums(round(games), x, n, xx, xn, nn)


def _deal_sums_by_group(
    rows: pl.DataFrame, value: Quantity, per: Quantity, by: list[str], arm: str
) -> dict[GroupKey, pl.DataFrame]:
    """For each group, a frame with the sums `_x` and `_n` of each level in each deal."""
    x, n = ratio_terms(rows, value, per)
    keys = list(dict.fromkeys([*by, arm, *deal_columns(rows)]))
    sums = rows.with_columns(_x=x, _n=n).group_by(keys, maintain_order=True).agg(pl.col("_x", "_n").sum())
    if not by:
        return {(): sums}
    return sums.partition_by(by, as_dict=True)


def _split_by_level(group: pl.DataFrame, arm: str) -> dict[object, pl.DataFrame]:
    return {level: part for (level,), part in group.partition_by(arm, as_dict=True).items()}


def _terms_of(sums: pl.DataFrame) -> NDArray[np.float64]:
    return np.array([sums["_x"].to_numpy(), sums["_n"].to_numpy()])


def _compare(terms: NDArray[np.float64], share: bool) -> _Comparison | None:
    """`terms` has each deal's `x` and `n` on the first side, and then on the second. An empty side gives `None`."""
    sums = PairSums.of(*terms)
    first, second = sums.sides()
    if first.games == 0 or second.games == 0:
        return None
    if share:
        (value, low, high, _), p = sums.difference()
        return _Comparison(first.ratio, second.ratio, value, low, high, p, first.games)
    value, spread = _difference_of_means(terms)
    mean = spread.around(value)
    p = spread.p_value(value)
    return _Comparison(first.ratio, second.ratio, value, mean.low, mean.high, p, first.games, mean.withheld)


def _difference_of_means(terms: NDArray[np.float64]) -> tuple[float, Spread]:
    """It works from each deal's influence, because sums of powers would lose digits."""
    x, n, other_x, other_n = terms
    games = np.count_nonzero(n)
    other_games = np.count_nonzero(other_n)
    if (n == other_n).all():  # subtracting within each deal first keeps more digits
        value = (x - other_x).sum() / n.sum()
        influence = (x - other_x - value * n) / n.sum()
        must_vary = influence
    else:
        mean = x.sum() / n.sum()
        other_mean = other_x.sum() / other_n.sum()
        value = mean - other_mean
        own_influence = (x - mean * n) / n.sum()
        other_influence = (other_x - other_mean * other_n) / other_n.sum()
        influence = own_influence - other_influence
        # Most of the error is that of a much smaller side, so the other's variation cannot stand in for its own.
        if 2 * games < other_games:
            must_vary = own_influence
        elif 2 * other_games < games:
            must_vary = other_influence
        else:
            must_vary = influence

    samples = int(min(games, other_games))
    rounding = _ROUNDING * (np.abs(x).max() / n.sum() + np.abs(other_x).max() / other_n.sum())
    if np.abs(must_vary).max() <= rounding:
        return float(value), Spread(samples, squares=0.0, cubes=0.0)
    return float(value), Spread(samples, float((influence**2).sum()), float((influence**3).sum()))


def _differences_frame(
    rows: pl.DataFrame, key_columns: Sequence[str], comparisons: dict[GroupKey, _Comparison | None]
) -> pl.DataFrame:
    schema = {name: rows.schema[name] for name in key_columns}
    schema |= dict.fromkeys(_Comparison._fields, pl.Float64())
    schema |= {"games": pl.Int64(), "withheld": pl.String()}
    found = [(*key, *comparison) for key, comparison in comparisons.items() if comparison is not None]
    return with_holm(pl.DataFrame(found, schema, orient="row").sort(key_columns))
