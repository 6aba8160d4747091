"""Rates and means with 95% intervals.

Each is a ratio of two sums, such as wins over seats. Throughout, `x` is a game's numerator and `n` its denominator.
"""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from statistics import NormalDist
from typing import NamedTuple, TypeAlias

import polars as pl

from experiments.analysis.adjusted import Sampling
from experiments.analysis.frames import (
    ADJUSTED_SHARE,
    Columns,
    Frame,
    Quantity,
    column_names,
    deal_columns,
    finished_rows,
    ratio_terms,
)
from experiments.analysis.student import Mean, Spread

GroupKey: TypeAlias = tuple[object, ...]
"""A group's value in each of the columns that the rows are grouped by."""
GroupSums: TypeAlias = dict[GroupKey, "Sums"]

Z = NormalDist().inv_cdf(0.975)
"""The half-width of a normal 95% interval, in standard errors."""

_ROUNDING_ERROR = 1e-9
_ROUNDING_OF_SQUARES = 1e-13  # a variance under this share of the squares that it comes from is zero
_PRIOR_GAMES = 4
_FEW_SUCCESSES = 3.5  # up to three, or their like in shared wins
_ESTIMATE_SCHEMA = {"value": pl.Float64(), "low": pl.Float64(), "high": pl.Float64(), "games": pl.Int64()}
_MEAN_SCHEMA = _ESTIMATE_SCHEMA | {"withheld": pl.String()}


class Estimate(NamedTuple):
    """A value with its 95% interval, and the number of games that it rests on."""

    value: float
    low: float
    high: float
    games: int


def win_rates(rows: Frame, by: str | Sequence[str] | None = None) -> pl.DataFrame:
    """The mean `win_share` of each group of a match's rows.

    Args:
        rows: A match's rows, one for each seat of each game.
        by: The columns to group by. The default is role and agent, or agent alone in a game without fixed roles.

    Returns:
        A row for each group, with its `win_rate`, the 95% interval from `low` to `high`, and its `games`. If the
        match had `adjust_luck`, the fields of `AdjustedRate` follow.

    Example:
        >>> rows = experiments.match("bang", seats={"renegade": "random"})
        >>> experiments.win_rates(rows, by="agent")
    """
    rows = finished_rows(rows)
    if by is None:
        by = [name for name in ("role", "agent") if name in rows.columns]
    plain = _rates(rows, "win_share", by, per=1).rename({"value": "win_rate"})
    if ADJUSTED_SHARE not in rows.columns:
        return plain

    group_columns = column_names(rows, by)
    wins, adjusted = sum_by(rows, group_columns, [ratio_terms(rows, name, 1) for name in ("win_share", ADJUSTED_SHARE)])
    keys = plain.select(group_columns).rows() if group_columns else [()] * len(plain)
    figures: list[tuple[float | None, ...]] = []
    for key in keys:
        if key in adjusted and adjusted[key].n == wins[key].n:
            figures.append(AdjustedRate.of(wins[key], adjusted[key]))
        else:  # the rows of a plain match have been joined to these
            figures.append((None,) * len(AdjustedRate._fields))
    return plain.hstack(pl.DataFrame(figures, dict.fromkeys(AdjustedRate._fields, pl.Float64()), orient="row"))


def rates(rows: Frame, value: Quantity, by: Columns = (), per: Quantity = 1) -> pl.DataFrame:
    """For each group, the sum of `value` over the sum of `per`, which must lie between 0 and 1.

    Args:
        rows: Rows with a `seed` or a `game` column. The rows of one deal count as one sample.
        value: The numerator: a column's name, an expression or a constant. Rows where it is null are left out.
        by: The columns to group by.
        per: The denominator, in the same forms. By default each row counts once.

    Returns:
        A row for each group, with its `value`, the 95% interval from `low` to `high`, and its `games`.

    Raises:
        ValueError: If a column is missing, or a ratio is not between 0 and 1. `means` takes any ratio.

    Example:
        >>> experiments.rates(rows, pl.col("kills") > 0, by="role")
    """
    return _rates(finished_rows(rows), value, by, per)


def means(rows: Frame, value: Quantity, by: Columns = (), per: Quantity = 1) -> pl.DataFrame:
    """For each group, the sum of `value` over the sum of `per`, for a quantity of any size.

    Args:
        rows: Rows with a `seed` or a `game` column. The rows of one deal count as one sample.
        value: The numerator: a column's name, an expression or a constant. Rows where it is null are left out.
        by: The columns to group by.
        per: The denominator, in the same forms. By default each row counts once.

    Returns:
        The columns of `rates`, and `withheld`. The interval is Student's, widened where the games are few or skewed. A
        group with fewer than 5 games, or whose games all agree, gets none: its ends are NaN, and `withheld` says why.

    Example:
        >>> experiments.means(rows, "kills", by="role")
    """
    rows = finished_rows(rows)
    x, n = ratio_terms(rows, value, per)
    rows = rows.with_columns(_value=x, _per=n)
    group_columns = column_names(rows, by)

    # Sums of powers lose digits far from zero, so the interval comes from the deviations from each group's mean.
    group_mean = (pl.col("_value").sum() / pl.col("_per").sum()).over(group_columns or pl.lit(0))
    deviation = pl.col("_value") - group_mean * pl.col("_per")
    ratios = [ratio_terms(rows, "_value", "_per"), ratio_terms(rows, deviation, "_per")]
    estimates, centred = (
        _frame_of(rows, group_columns, sums, Sums.mean, _MEAN_SCHEMA) for sums in sum_by(rows, group_columns, ratios)
    )
    return estimates.with_columns(
        low=estimates["value"] + centred["low"] - centred["value"],
        high=estimates["value"] + centred["high"] - centred["value"],
        withheld=centred["withheld"],
    )


class Sums(NamedTuple):
    """The sums over games of `x`, `n` and their products. They add up, so a match can be summed in parts.

    Only a mean needs the products of three.
    """

    games: int = 0
    x: float = 0.0
    n: float = 0.0
    xx: float = 0.0
    xn: float = 0.0
    nn: float = 0.0
    xxx: float = 0.0
    xxn: float = 0.0
    xnn: float = 0.0
    nnn: float = 0.0

    def plus(self, other: "Sums") -> "Sums":
        """The sums over the games of both."""
        return Sums(*map(operator.add, self, other))

    @property
    def ratio(self) -> float:
        """The sum of the numerators over the sum of the denominators."""
        return self.x / self.n

    def check_is_rate(self) -> None:
        """Raise a `ValueError` unless the ratio lies between 0 and 1."""
        if not -_ROUNDING_ERROR <= self.ratio <= 1 + _ROUNDING_ERROR:
            raise ValueError(f"A rate lies between 0 and 1, and this one is {self.ratio:g}. Take a mean instead.")

    def rate(self) -> Estimate:
        """A ratio between 0 and 1, with Wilson's interval for as many independent trials as have the same variance."""
        self.check_is_rate()
        rate = min(max(self.ratio, 0.0), 1.0)
        trials = effective_trials(rate, self.variance(), self.games)
        low, high = wilson(rate, trials)
        return Estimate(rate, low, high, self.games)

    def mean(self) -> Mean:
        """A ratio of any size, with its interval or the reason that it has none."""
        mean = self.ratio
        cubed_residuals = self.xxx - 3 * mean * self.xxn + 3 * mean**2 * self.xnn - mean**3 * self.nnn
        return Spread(self.games, self.variance(), cubed_residuals / self.n**3).around(mean)

    def variance(self) -> float:
        """The variance of the ratio, by the delta method."""
        squared_residuals = self.xx - 2 * self.ratio * self.xn + self.ratio**2 * self.nn
        if squared_residuals <= _ROUNDING_OF_SQUARES * self.xx:
            return 0.0
        return squared_residuals / self.n**2


class AdjustedRate(NamedTuple):
    """A luck-adjusted win rate with its 95% interval, whose ends are NaN if it is withheld.

    Attributes:
        variance_ratio: The plain rate's variance over this one's. It is above 1 if the adjustment has helped.
    """

    adjusted_rate: float
    adjusted_low: float
    adjusted_high: float
    variance_ratio: float

    @classmethod
    def of(cls, wins: Sums, adjusted: Sums) -> "AdjustedRate":
        """From the sums of the plain and the adjusted win shares in the same games."""
        sampling = Sampling(adjusted.games, adjusted.n, adjusted.variance(), wins.variance())
        low, high = sampling.interval(adjusted.ratio)
        return cls(adjusted.ratio, low, high, sampling.variance_ratio)


def wilson(rate: float, trials: float) -> tuple[float, float]:
    """The two ends of Wilson's 95% score interval, with Brown, Cai and DasGupta's modification near 0 and 1."""
    high = 1 - _lowest_rate(1 - rate, trials)
    return _lowest_rate(rate, trials), max(high, rate)


def _lowest_rate(rate: float, trials: float) -> float:
    """The lower end of `wilson`."""
    successes = rate * trials
    if successes <= 0:
        return 0.0
    centre = rate + Z**2 / (2 * trials)
    margin = Z * math.sqrt(rate * (1 - rate) / trials + Z**2 / (4 * trials**2))
    low = (centre - margin) / (1 + Z**2 / trials)
    if successes < _FEW_SUCCESSES:
        # Wilson's end is too high here, and covers as little as 84%. A Poisson count with mean m reaches k with a
        # probability of at most m**k / k!, and this is the m that makes that 5%.
        poisson_mean = (0.05 * math.gamma(successes + 1)) ** (1 / successes)
        low = min(low, poisson_mean / trials)
    return min(max(low, 0.0), rate)  # rounding must not leave the rate outside


def effective_trials(rate: float, variance: float, games: int) -> float:
    """The number of independent trials whose rate would have this variance.

    A few games may show too little variance by luck, so a prior adds four games that are worth one trial each.
    """
    trial_variance = rate * (1 - rate)
    game_variance = variance * games
    if trial_variance <= 0 or game_variance <= 1e-12 * trial_variance:
        return games  # All games are alike, as when one agent fills the table. Each counts as one trial.
    design_effect = game_variance / trial_variance
    return games * (games + _PRIOR_GAMES) / (games * design_effect + _PRIOR_GAMES)


def sum_by(rows: pl.DataFrame, by: Sequence[str], ratios: Sequence[tuple[pl.Expr, pl.Expr]]) -> list[GroupSums]:
    """Sum each ratio's numerator and denominator within each game, and then over the games of each group.

    Finding the games takes most of the time, so several ratios are summed at once. A game whose denominator is zero is
    left out of that ratio, and so is a group with no other games.
    """
    terms = {}
    for number, (x, n) in enumerate(ratios):
        terms[f"_x{number}"] = x.cast(pl.Float64)
        terms[f"_n{number}"] = n.cast(pl.Float64)
    game_keys = list(dict.fromkeys([*deal_columns(rows), *by]))
    games = rows.with_columns(**terms).group_by(game_keys, maintain_order=True).agg(pl.col(list(terms)).sum())
    queries = [_totals(games.lazy(), by, pl.col(f"_x{i}"), pl.col(f"_n{i}")) for i in range(len(ratios))]
    return [{row[: len(by)]: Sums(*row[len(by) :]) for row in totals.rows()} for totals in pl.collect_all(queries)]


def _totals(games: pl.LazyFrame, by: Sequence[str], x: pl.Expr, n: pl.Expr) -> pl.LazyFrame:
    """A row for each group: its key, and then the fields of its `Sums`."""
    products = [x, n, x * x, x * n, n * n, x * x * x, x * x * n, x * n * n, n * n * n]
    sums = {f"_{name}": product.sum() for name, product in zip(Sums._fields[1:], products, strict=True)}
    return (
        games.filter(n > 0)
        .group_by(*by, pl.lit(0).alias("_all"), maintain_order=True)  # the constant lets `by` be empty
        .agg(_games=pl.len(), **sums)
        .filter(pl.col("_games") > 0)
        .drop("_all")
    )


def _rates(rows: pl.DataFrame, value: Quantity, by: Columns, per: Quantity) -> pl.DataFrame:
    group_columns = column_names(rows, by)
    (groups,) = sum_by(rows, group_columns, [ratio_terms(rows, value, per)])
    return _frame_of(rows, group_columns, groups, Sums.rate, _ESTIMATE_SCHEMA)


def _frame_of(
    rows: pl.DataFrame,
    group_columns: list[str],
    groups: GroupSums,
    estimator: Callable[[Sums], Estimate | Mean],
    figures: Mapping[str, pl.DataType],
) -> pl.DataFrame:
    """A frame with a row for each group: its key, and then the `figures` that the estimator gives."""
    schema = {name: rows.schema[name] for name in group_columns} | dict(figures)
    estimates = pl.DataFrame([(*key, *estimator(sums)) for key, sums in groups.items()], schema, orient="row")
    return estimates.sort(group_columns) if group_columns else estimates
