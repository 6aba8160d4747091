"""The 95% interval of a luck-adjusted figure, and how much the adjustment has helped."""

import math
from typing import NamedTuple

from experiments.analysis.student import MIN_GAMES, student_t

# Most adjusted results lie near their mean, and a rare upset lies about 1 away. A small sample may have no upset, and
# then Student's interval is too narrow. So the variance gains this much of an imagined one. Without it, the interval of
# a seat that wins one game in twenty held the truth 84% of the time at 30 games.
_IMAGINED_UPSETS = 0.5


class Sampling(NamedTuple):
    """How the games behind an adjusted figure vary.

    Attributes:
        units: The number of independent units, which are games, series or participants.
        results: The number of seats' results in all of them.
        variance: That of the adjusted figure, without Bessel's correction.
        plain_variance: That of the plain figure, in the same games.
    """

    units: int
    results: float
    variance: float
    plain_variance: float

    def interval(self, value: float) -> tuple[float, float]:
        """The ends of the interval around the figure, which are NaN if it is withheld."""
        if self.units < MIN_GAMES:
            return math.nan, math.nan
        observed = self.variance * self.units / (self.units - 1)
        imagined = _IMAGINED_UPSETS / (self.units * self.results)
        margin = student_t(self.units) * math.sqrt(observed + imagined)
        return value - margin, value + margin

    @property
    def variance_ratio(self) -> float:
        """The plain variance over the adjusted one. It is NaN if the games are too few, or all ended alike."""
        if self.units < MIN_GAMES or self.plain_variance == 0 or self.variance == 0:
            return math.nan
        return self.plain_variance / self.variance
