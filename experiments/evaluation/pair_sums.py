"""The running sums of a comparison. They are gathered part by part, so that its memory does not grow with the games."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from experiments.analysis.differences import PairSums
from experiments.evaluation.rows import COUNTS

SIDES = ("first", "second")
COUNTS_BY_SIDE = [f"{side}_{name}" for side in SIDES for name in COUNTS]
OTHERS_COUNTS = ["others_bot_calls", "others_fallbacks"]
"""Those of the seats that are not being compared, over both games of a deal."""
_TERMS = (*SIDES, "seats")  # of one place in one deal: each agent's wins, and the seats that it held


@dataclass
class PlaceSums:
    """Sums over deals for one role or seat. As in a match, a win rate is the wins over the seats that were held."""

    sums: PairSums = field(default_factory=lambda: PairSums.of([], [], [], []))
    truncated: float = 0.0
    counts: Counter[str] = field(default_factory=Counter)

    def add(self, deals: pl.DataFrame) -> None:
        first, second, seats = deals.select(_TERMS).to_numpy().T
        self.sums = self.sums.plus(PairSums.of(first, seats, second, seats))
        self.truncated += float(deals["truncated"].sum())
        self.counts.update(deals.select(*COUNTS_BY_SIDE, *OTHERS_COUNTS).sum().row(0, named=True))


class MeanOverPlaces:
    """The mean of several places' win rates. They share their deals, so their covariances count in its interval."""

    def __init__(self, places: int) -> None:
        # Sums over deals of the products of all pairs of terms. The last term is a constant 1.
        size = places * len(_TERMS) + 1
        self._moments = np.zeros((size, size))

    def add(self, deals_by_place: Sequence[pl.DataFrame]) -> None:
        terms = [deals[name].to_numpy() for deals in deals_by_place for name in _TERMS]
        terms_by_deal = np.array([*terms, np.ones(len(terms[0]))], float)
        self._moments += np.einsum("id,jd->ij", terms_by_deal, terms_by_deal)

    def as_one_place(self, places: Sequence[PlaceSums]) -> PlaceSums:
        """Sums that give this mean and its interval as those of a single place do.

        By the delta method, a mean of ratios behaves like the mean of one number for each deal, which is linear in
        that deal's terms. `PairSums` wants three such numbers for each side: wins, seats, and whether it had a seat.
        """
        deals = self._moments[-1, -1]
        totals = self._moments[-1, :-1].reshape(len(places), len(_TERMS))
        slopes = np.zeros((len(SIDES), 3, len(self._moments)))  # [side, number, term]
        slopes[:, 1:, -1] = 1  # each deal counts as one seat
        for place, (*wins, seats) in enumerate(totals):
            first_term = place * len(_TERMS)
            weight = deals / seats / len(places)
            for side, rate in enumerate(np.divide(wins, seats)):
                slopes_of_wins = slopes[side, 0]
                slopes_of_wins[first_term + side] = weight
                slopes_of_wins[first_term + _TERMS.index("seats")] = -rate * weight
                slopes_of_wins[-1] += rate / len(places)

        linear_map = slopes.reshape(-1, len(self._moments))
        truncation_rate = np.mean([place.truncated / place.sums.sides()[0].games for place in places])
        return PlaceSums(
            PairSums(linear_map @ self._moments @ linear_map.T),
            float(truncation_rate * deals),
            sum((place.counts for place in places), Counter()),
        )
