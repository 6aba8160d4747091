"""The 95% interval of a mean, and its test against zero: Student's, widened where the games are few or skewed.

Student's interval is too narrow for a skewed tally, because a sample that lacks the rare large values has both a low
mean and a low variance. Wilson's interval solves this for a rate, by using the variance that each candidate value
would have. The same is done here: the variance changes with the candidate mean, at a slope that the skewness gives.
"""

import math
from typing import NamedTuple

MIN_GAMES = 5
"""A mean or a rating from fewer games gets no interval."""

TOO_FEW_GAMES = f"fewer than {MIN_GAMES} games"
NO_VARIATION = "every game gave the same value"

# A sample understates its own skewness, and a small one may show none. These two allowances were calibrated on both
# games' tallies. The Statistics section of docs/matches.md has the coverage that they give.
_SKEWNESS_FACTOR = 3
_UNSEEN_SKEWNESS = 4  # divided by the number of games

# Cochran's rule trusts the normal approximation from 25 games for each unit of squared skewness. This is stricter.
_LARGE_SAMPLE = 100


def student_t(samples: int) -> float:
    """The half-width of Student's 95% interval for a mean of so many samples, in standard errors."""
    from scipy import special  # slow to import

    return float(special.stdtrit(samples - 1.0, 0.975))


class Mean(NamedTuple):
    """A mean with its 95% interval. If the interval is withheld, its ends are NaN and `withheld` says why."""

    value: float
    low: float
    high: float
    games: int
    withheld: str | None = None


class Spread(NamedTuple):
    """How the games vary about a mean. A game's influence is its part of the mean's error.

    Attributes:
        games: The number of games.
        squares: The sum of the squares of their influences.
        cubes: The sum of the cubes.
    """

    games: int
    squares: float
    cubes: float

    @property
    def withheld(self) -> str | None:
        """Why these games support no interval, or None if they support one."""
        if self.games < MIN_GAMES:
            return TOO_FEW_GAMES
        if self.squares == 0:
            return NO_VARIATION  # nothing shows how large a rare exception would be
        return None

    def around(self, mean: float) -> Mean:
        """The mean with its 95% interval."""
        if self.withheld:
            return Mean(mean, math.nan, math.nan, self.games, self.withheld)
        return Mean(mean, mean - self._margin(direction=-1), mean + self._margin(direction=1), self.games)

    def p_value(self, mean: float) -> float:
        """The two-sided p-value against a true mean of zero. It is under 0.05 just when the interval excludes zero."""
        from scipy import special  # slow to import

        if self.withheld:
            return 1.0
        distance = abs(mean) / self._standard_error
        slope = self._variance_slope(direction=-1 if mean > 0 else 1)
        t = distance / math.sqrt(1 + slope * distance)
        return 2 * float(special.stdtr(self.games - 1.0, -t))

    @property
    def _standard_error(self) -> float:
        return math.sqrt(self.squares * self.games / (self.games - 1))

    def _margin(self, direction: int) -> float:
        """The distance to one end. In standard errors, it solves `distance**2 = t**2 * (1 + slope * distance)`."""
        t = student_t(self.games)
        shift = t**2 * self._variance_slope(direction) / 2
        return (shift + math.hypot(shift, t)) * self._standard_error

    def _variance_slope(self, direction: int) -> float:
        """The share by which the variance grows for each standard error that the mean moves up (1) or down (-1)."""
        skewness = self.cubes / math.pow(
            self.squares, 1.5
        )  # of the mean: that of one game, over the root of their number
        if self.games >= _LARGE_SAMPLE and _LARGE_SAMPLE * skewness**2 <= 1:
            return 0.0
        unseen = _UNSEEN_SKEWNESS / self.games
        if skewness * direction > 0:
            return unseen + _SKEWNESS_FACTOR * abs(skewness)
        # If a few games make all the skewness, its sign may be luck. The square is about one over their number.
        return unseen + skewness**2
