"""Rates and means with 95% intervals.

Each is a ratio of two sums, such as wins over seats. Throughout, `x` is a game's numerator and `n` its denominator.
"""

import math
import operator
from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import NamedTuple, TypeAlias

import polars as pl

from experiments.analysis.frames import Columns, Frame, Quantity, as_polars, column_names, deal_columns, ratio_terms

GroupKey: TypeAlias = tuple[object, ...]
"""A group's value in each of the columns that the rows are grouped by."""

Z = NormalDist().inv_cdf(0.975)
"""The half-width of a normal 95% interval, in standard errors."""

_ROUNDING_ERROR = 1e-9
_PRIOR_GAMES = 4
_ESTIMATE_SCHEMA = {"value": pl.Float64(), "low": pl.Float64(), "high": pl.Float64(), "games": pl.Int64()}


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
        by: The columns to group by. The default is role and agent, or agent alone in a game without lasting roles.

    Returns:
        A row for each group, with its `win_rate`, the 95% interval from `low` to `high`, and its `games`.

    Example:
        >>> rows = experiments.match("bang", seats={"renegade": "random"})
        >>> experiments.win_rates(rows, by="agent")
    """
    rows = as_polars(rows)
    if by is None:
        by = [name for name in ("role", "agent") if name in rows.columns]
    return rates(rows, "win_share", by).rename({"value": "win_rate"})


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
    return _estimates(as_polars(rows), value, by, per, Sums.rate)


def means(rows: Frame, value: Quantity, by: Columns = (), per: Quantity = 1) -> pl.DataFrame:
    """For each group, the sum of `value` over the sum of `per`, for a quantity of any size.

    Args:
        rows: Rows with a `seed` or a `game` column. The rows of one deal count as one sample.
        value: The numerator: a column's name, an expression or a constant. Rows where it is null are left out.
        by: The columns to group by.
        per: The denominator, in the same forms. By default each row counts once.

    Returns:
        The columns of `rates`. The interval is Student's, and is NaN for a group of one game.

    Example:
        >>> experiments.means(rows, "kills", by="role")
    """
    rows = as_polars(rows)
    x, n = ratio_terms(rows, value, per)
    rows = rows.with_columns(_value=x, _per=n)
    estimates = _estimates(rows, "_value", by, "_per", Sums.mean)

    # Sums of squares lose digits far from zero, so the interval comes from the deviations from each group's mean.
    groups = column_names(rows, by) or pl.lit(0)
    group_mean = (pl.col("_value").sum() / pl.col("_per").sum()).over(groups)
    deviation = pl.col("_value") - group_mean * pl.col("_per")
    centred = _estimates(rows, deviation, by, "_per", Sums.mean)
    return estimates.with_columns(
        low=estimates["value"] + centred["low"] - centred["value"],
        high=estimates["value"] + centred["high"] - centred["value"],
    )


class Sums(NamedTuple):
    """The sums over games of `x`, `n` and their products. They add up, so a match can be summed in parts."""

    games: int = 0
    x: float = 0.0
    n: float = 0.0
    xx: float = 0.0
    xn: float = 0.0
    nn: float = 0.0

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
        trials = effective_trials(rate, self._variance(), self.games)
        low, high = wilson(rate, trials)
        return Estimate(rate, low, high, self.games)

    def mean(self) -> Estimate:
        """A ratio of any size, with Student's interval."""
        mean = self.ratio
        if self.games < 2:
            return Estimate(mean, math.nan, math.nan, self.games)
        standard_error = math.sqrt(self._variance() * self.games / (self.games - 1))
        margin = student_t(self.games) * standard_error
        return Estimate(mean, mean - margin, mean + margin, self.games)

    def _variance(self) -> float:
        """The variance of the ratio, by the delta method."""
        squared_residuals = self.xx - 2 * self.ratio * self.xn + self.ratio**2 * self.nn
        return max(squared_residuals, 0.0) / self.n**2


def wilson(rate: float, trials: float) -> tuple[float, float]:
    """The two ends of Wilson's 95% score interval, which stays sound for rates near 0 and 1."""
    centre = rate + Z**2 / (2 * trials)
    margin = Z * math.sqrt(rate * (1 - rate) / trials + Z**2 / (4 * trials**2))
    scale = 1 + Z**2 / trials
    low = max((centre - margin) / scale, 0.0)
    high = min((centre + margin) / scale, 1.0)
    return min(low, rate), max(high, rate)  # rounding must not leave the rate outside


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


def student_t(samples: int) -> float:
    """The half-width of Student's 95% interval for a mean of so many samples, in standard errors."""
    from scipy import special  # slow to import

    return float(special.stdtrit(samples - 1.0, 0.975))


def sum_by(rows: pl.DataFrame, by: Sequence[str], x: pl.Expr, n: pl.Expr) -> dict[GroupKey, Sums]:
    """Sum a numerator `x` and a denominator `n` within each game, and then over the games of each group.

    A game whose denominator is zero is left out, and so is a group with no other games.
    """
    game_keys = list(dict.fromkeys([*deal_columns(rows), *by]))
    games = (
        rows.lazy()
        .with_columns(_x=x.cast(pl.Float64), _n=n.cast(pl.Float64))
        .group_by(game_keys, maintain_order=True)
        .agg(pl.col("_x").sum(), pl.col("_n").sum())
        .filter(pl.col("_n") > 0)
    )
    game_x = pl.col("_x")
    game_n = pl.col("_n")
    totals = (
        games.group_by(*by, pl.lit(0).alias("_all"), maintain_order=True)  # the constant lets `by` be empty
        .agg(
            _games=pl.len(),
            _x=game_x.sum(),
            _n=game_n.sum(),
            _xx=(game_x * game_x).sum(),
            _xn=(game_x * game_n).sum(),
            _nn=(game_n * game_n).sum(),
        )
        .filter(pl.col("_games") > 0)
        .drop("_all")
    )
    return {row[: len(by)]: Sums(*row[len(by) :]) for row in totals.collect().rows()}


def _estimates(
    rows: pl.DataFrame, value: Quantity, by: Columns, per: Quantity, estimator: Callable[[Sums], Estimate]
) -> pl.DataFrame:
    """A frame with a row for each group: its key, and then its `Estimate`."""
    group_columns = column_names(rows, by)
    x, n = ratio_terms(rows, value, per)
    groups = sum_by(rows, group_columns, x, n)
    schema = {name: rows.schema[name] for name in group_columns} | _ESTIMATE_SCHEMA
    estimates = pl.DataFrame([(*key, *estimator(sums)) for key, sums in groups.items()], schema, orient="row")
    return estimates.sort(group_columns) if group_columns else estimates
