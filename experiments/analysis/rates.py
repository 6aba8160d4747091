"""Rates and means with 95% intervals.

The game is the unit of sampling. Seats of one game are not independent: two Outlaws win or lose together.
"""

import math
import operator
from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import NamedTuple, TypeAlias

import polars as pl

from experiments.analysis.frames import Frame, as_polars
from tabletop.inputs.checks import unknown

Columns: TypeAlias = str | Sequence[str]
Quantity: TypeAlias = str | pl.Expr | float  # a column's name, an expression or a constant

Z = NormalDist().inv_cdf(0.975)
_ROUNDING = 1e-9
_IMAGINED = 4


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    games: int


def wilson(rate: float, trials: float) -> tuple[float, float]:
    """Wilson's score interval, which stays sound for rates near 0 and 1."""
    centre = rate + Z**2 / (2 * trials)
    spread = Z * math.sqrt(rate * (1 - rate) / trials + Z**2 / (4 * trials**2))
    low, high = ((centre + sign * spread) / (1 + Z**2 / trials) for sign in (-1, 1))
    return min(max(low, 0.0), rate), max(min(high, 1.0), rate)


def effective_trials(rate: float, variance: float, games: int) -> float:
    """The number of independent trials whose rate would have this variance.

    A few games may show too little spread by luck, so four more are imagined, which are one trial each.
    """
    spread = rate * (1 - rate)
    if spread <= 0 or variance * games <= 1e-12 * spread:  # as when one agent fills a table: one trial a game
        return games
    design_effect = variance * games / spread
    return games * (games + _IMAGINED) / (games * design_effect + _IMAGINED)


def student(samples: int) -> float:
    """The standard errors that a mean's 95% interval reaches to each side."""
    from scipy import special

    return float(special.stdtrit(samples - 1.0, 0.975))


class Sums(NamedTuple):
    """Sums over games of a numerator `x` and a denominator `n`. They add up, so a match can be summed in parts."""

    games: int = 0
    x: float = 0.0
    n: float = 0.0
    xx: float = 0.0
    xn: float = 0.0
    nn: float = 0.0

    def plus(self, other: "Sums") -> "Sums":
        return Sums(*map(operator.add, self, other))

    def _variance(self) -> float:
        """The variance of x / n, by the delta method."""
        ratio = self.x / self.n
        residuals = max(self.xx - 2 * ratio * self.xn + ratio**2 * self.nn, 0.0)
        return residuals / self.n**2

    def rate(self) -> Estimate:
        """A ratio between 0 and 1: Wilson's interval at the number of independent trials with the same variance."""
        rate, variance = self.x / self.n, self._variance()
        if not -_ROUNDING <= rate <= 1 + _ROUNDING:
            raise ValueError(f"A rate lies between 0 and 1, and this one is {rate:g}. Take a mean instead.")
        rate = min(max(rate, 0.0), 1.0)
        return Estimate(rate, *wilson(rate, effective_trials(rate, variance, self.games)), self.games)

    def mean(self) -> Estimate:
        """Any other ratio: Student's interval."""
        mean = self.x / self.n
        spread = (
            student(self.games) * math.sqrt(self._variance() * self.games / (self.games - 1))
            if self.games > 1
            else math.nan
        )
        return Estimate(mean, mean - spread, mean + spread, self.games)


def deal_columns(rows: pl.DataFrame) -> list[str]:
    """The columns that name a deal. The seed and the table's size also tell several matches apart."""
    return [name for name in ("seed", "players") if name in rows.columns] if "seed" in rows.columns else ["game"]


def column_names(rows: pl.DataFrame, names: Columns) -> list[str]:
    found = [names] if isinstance(names, str) else list(names)
    for name in found:
        if name not in rows.columns:
            raise unknown("column", name, rows.columns)
    return found


def expression(rows: pl.DataFrame, value: Quantity) -> pl.Expr:
    if isinstance(value, str):
        return pl.col(column_names(rows, value))
    return value if isinstance(value, pl.Expr) else pl.lit(value)


def fraction(rows: pl.DataFrame, value: Quantity, per: Quantity) -> tuple[pl.Expr, pl.Expr]:
    """A numerator and a denominator. A row whose value is null counts in neither."""
    x = expression(rows, value).cast(pl.Float64)
    return x, pl.when(x.is_not_null()).then(expression(rows, per).cast(pl.Float64))


def sum_by(rows: pl.DataFrame, by: Sequence[str], x: pl.Expr, n: pl.Expr) -> dict[tuple[object, ...], Sums]:
    """Sum two expressions within each game, and then over the games of each group."""
    keys = list(dict.fromkeys([*deal_columns(rows), *by]))
    games = rows.lazy().with_columns(_x=x.cast(pl.Float64), _n=n.cast(pl.Float64)).group_by(keys, maintain_order=True)
    x, n = pl.col("_x"), pl.col("_n")
    totals = (
        games.agg(x.sum(), n.sum())
        .filter(n > 0)
        .group_by(*by, pl.lit(0).alias("_all"), maintain_order=True)
        .agg(pl.len(), x.sum(), n.sum(), _xx=(x * x).sum(), _xn=(x * n).sum(), _nn=(n * n).sum())
    )
    return {row[: len(by)]: Sums(*row[len(by) + 1 :]) for row in totals.filter(pl.col("len") > 0).collect().rows()}


def rates(rows: Frame, value: Quantity, by: Columns = (), per: Quantity = 1) -> pl.DataFrame:
    """For each group, the sum of `value` over the sum of `per`: a share between 0 and 1, with its 95% interval."""
    return _estimates(as_polars(rows), value, by, per, Sums.rate)


def means(rows: Frame, value: Quantity, by: Columns = (), per: Quantity = 1) -> pl.DataFrame:
    """Like `rates`, for a quantity of any size."""
    rows = as_polars(rows)
    x, n = fraction(rows, value, per)
    rows = rows.with_columns(_value=x, _per=n)
    # Sums of squares would lose digits far from zero, so the interval comes from the deviations.
    mean = (pl.col("_value").sum() / pl.col("_per").sum()).over(column_names(rows, by) or pl.lit(0))
    deviations = _estimates(rows, pl.col("_value") - mean * pl.col("_per"), by, "_per", Sums.mean)
    found = _estimates(rows, "_value", by, "_per", Sums.mean)
    return found.with_columns(
        found["value"].alias(end) + deviations[end] - deviations["value"] for end in ("low", "high")
    )


def _estimates(
    rows: pl.DataFrame, value: Quantity, by: Columns, per: Quantity, estimate: Callable[[Sums], Estimate]
) -> pl.DataFrame:
    columns = column_names(rows, by)
    groups = sum_by(rows, columns, *fraction(rows, value, per))
    schema = {name: rows.schema[name] for name in columns}
    schema |= {"value": pl.Float64(), "low": pl.Float64(), "high": pl.Float64(), "games": pl.Int64()}
    found = pl.DataFrame([(*key, *estimate(sums)) for key, sums in groups.items()], schema, orient="row")
    return found.sort(columns) if columns else found


def win_rates(rows: Frame, by: str | Sequence[str] | None = None) -> pl.DataFrame:
    """The mean `win_share` of each group of a match's rows, with its games and 95% interval.

    The default groups are role and agent, or agent alone in a game without lasting roles.
    """
    rows = as_polars(rows)
    default = [name for name in ("role", "agent") if name in rows.columns]
    return rates(rows, "win_share", default if by is None else by).rename({"value": "win_rate"})
