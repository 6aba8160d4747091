"""The luck-adjusted figures of a comparison."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from experiments.analysis.adjusted import Sampling
from experiments.evaluation.pair_sums import SIDES
from tabletop.core.ruleset import Json

ADJUSTED_SIDES = tuple(f"{side}_adjusted" for side in SIDES)


class AdjustedDeals:
    """Each place's results by deal. Adjusted games are slow, and so few enough to keep. Plain ones are not kept."""

    def __init__(self, places: int) -> None:
        self._deals: list[list[pl.DataFrame]] = [[] for _ in range(places)]

    def add(self, deals_by_place: Sequence[pl.DataFrame]) -> None:
        for kept, deals in zip(self._deals, deals_by_place, strict=True):
            if "first_adjusted" in deals.columns:
                kept.append(deals.select(*SIDES, *ADJUSTED_SIDES, "seats"))

    def figures(self, places: Iterable[int]) -> Json:
        """The columns for the mean over these places. There are none if luck was not adjusted."""
        if not any(self._deals):
            return {}
        deals = [pl.concat(self._deals[place]) for place in places]
        first = pl.col("first_adjusted")
        second = pl.col("second_adjusted")
        difference = _mean_rate(deals, first - second)
        plain_difference = _mean_rate(deals, pl.col("first") - pl.col("second"))
        sampling = Sampling(
            units=len(deals[0]),
            results=sum(float(each["seats"].sum()) for each in deals),
            variance=difference.variance,
            plain_variance=plain_difference.variance,
        )
        low, high = sampling.interval(difference.value)
        return {
            "first_adjusted_rate": _mean_rate(deals, first).value,
            "second_adjusted_rate": _mean_rate(deals, second).value,
            "adjusted_difference": difference.value,
            "adjusted_low": low,
            "adjusted_high": high,
            "variance_ratio": sampling.variance_ratio,
        }


class _Rate(NamedTuple):
    value: float
    variance: float


def _mean_rate(deals_by_place: Sequence[pl.DataFrame], wins: pl.Expr) -> _Rate:
    """The mean over the places of wins per seat. They share their deals, so a deal's influences on them add up."""
    rates = []
    influences = []
    for deals in deals_by_place:
        won, seats = deals.select(wins, "seats").to_numpy().T
        rate = won.sum() / seats.sum()
        rates.append(rate)
        influences.append((won - rate * seats) / seats.sum())
    influence_by_deal = np.mean(influences, axis=0)
    return _Rate(float(np.mean(rates)), float((influence_by_deal**2).sum()))
