"""How often each 95% interval holds the true value, by simulation: `python -m tools.coverage TABLE.csv`.

A trial draws one sample of games with a known true rate, and computes one kind of interval from it.
"""

from collections.abc import Callable, Mapping
from itertools import product
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl
import typer
from numpy.random import Generator
from numpy.typing import ArrayLike

from experiments.analysis.differences import across_runs, differences_from_rest, paired_differences
from experiments.analysis.rates import means, rates
from experiments.analysis.ratings import POINTS, fit_ratings
from experiments.analysis.survival import survival_curves
from experiments.benchmark.scores import mean_over_scenarios
from experiments.frame_files import write_csv

SIZES = (5, 20, 100)
RATES = (0.0, 0.05, 0.5, 1.0)
REPEATS = 1000
_ROUNDING = 1e-12


class Outcome(NamedTuple):
    """An interval, and the value that it should hold."""

    low: float
    high: float
    truth: float

    def is_covered(self) -> bool:
        return self.low - _ROUNDING <= self.truth <= self.high + _ROUNDING


Trial: TypeAlias = Callable[[Generator, int, float], Outcome]
"""Takes a generator, a number of games and a true rate."""


def _outcome(estimate: Mapping[str, float], truth: float) -> Outcome:
    return Outcome(estimate["low"], estimate["high"], truth)


def _first_row(estimates: pl.DataFrame, truth: float) -> Outcome:
    return _outcome(estimates.row(0, named=True), truth)


def _rows(values: ArrayLike, **more_columns: object) -> pl.DataFrame:
    """Rows like a match's, with `values[game, seat]` in the column `x`."""
    games, seats = np.shape(values)
    return pl.DataFrame({"game": np.arange(games).repeat(seats), "x": np.ravel(values).astype(float), **more_columns})


def _two_arms(first: ArrayLike, second: ArrayLike) -> pl.DataFrame:
    return pl.concat([_rows(first, arm="first"), _rows(second, arm="second")])


def rate_of_a_team(rng: Generator, games: int, rate: float) -> Outcome:
    """Two seats that win or lose together."""
    won = rng.random((games, 1)) < rate
    return _first_row(rates(_rows(won.repeat(2, axis=1)), "x"), truth=rate)


def rate_of_several_seats(rng: Generator, games: int, rate: float) -> Outcome:
    """Four independent seats."""
    won = rng.random((games, 4)) < rate
    return _first_row(rates(_rows(won), "x"), truth=rate)


def mean(rng: Generator, games: int, rate: float) -> Outcome:
    values = rng.normal(rate, size=(games, 1))
    return _first_row(means(_rows(values), "x"), truth=rate)


def mean_of_a_skewed_count(rng: Generator, games: int, rate: float) -> Outcome:
    counts = rng.geometric(0.2, (games, 1))
    return _first_row(means(_rows(counts), "x"), truth=5)


def paired_rates(rng: Generator, games: int, rate: float) -> Outcome:
    """The second agent wins half as often as the first, and has the same luck in half of the games."""
    first_luck = rng.random((games, 1))
    shares_luck = rng.random((games, 1)) < 0.5
    second_luck = np.where(shares_luck, first_luck, rng.random((games, 1)))
    rows = _two_arms(first_luck < rate, second_luck < rate / 2)
    return _first_row(paired_differences(rows, "x", "arm", "second"), truth=rate / 2)


def paired_means(rng: Generator, games: int, rate: float) -> Outcome:
    luck = rng.normal(size=(games, 1))
    rows = _two_arms(luck + rng.normal(rate, size=luck.shape), luck)
    return _first_row(paired_differences(rows, "x", "arm", "second", share=False), truth=rate)


def rate_against_the_rest(rng: Generator, games: int, rate: float) -> Outcome:
    won = rng.random((games, 3)) < [rate, rate / 2, rate / 2]
    rows = _rows(won, arm=["a", "b", "c"] * games)
    return _first_row(differences_from_rest(rows, "x", "arm"), truth=rate / 2)


def survival(rng: Generator, games: int, rate: float) -> Outcome:
    """Survival to the end of turn 3, or as far as the curve goes. Half of the games end in turn 2."""
    survives = rng.random(games) < rate
    falls_in_turn = np.where(survives, np.inf, rng.integers(1, 4, games))
    ends_early = rng.random(games) < 0.5
    ends_early[0] = False  # at least one game is long
    turns = np.where(ends_early, 2, 4)
    eliminated_turn = np.where(falls_in_turn <= turns, falls_in_turn, np.nan)

    rows = pl.DataFrame({"game": range(games), "turns": turns, "eliminated_turn": eliminated_turn})
    last = survival_curves(rows).filter(pl.col("turn") <= 3).row(-1, named=True)
    falls_later = (1 - rate) * (3 - last["turn"]) / 3
    return _outcome(last, truth=rate + falls_later)


def gap_of_ratings(rng: Generator, games: int, rate: float) -> Outcome:
    """Agent a wins among copies of b at this rate, and b among copies of a at half of it."""
    rate = min(max(rate, 0.01), 0.99)  # a rating needs finite odds
    rows_of_a = _rows(rng.random((games, 1)) < rate, agent="a", table="b")
    rows_of_b = _rows(rng.random((games, 1)) < rate / 2, agent="b", table="a")
    gap = _rating_gaps([rows_of_a, rows_of_b]).row(0, named=True)
    lead_of_a = POINTS * (_log_odds(rate) - _log_odds(rate / 2)) / 2
    return _outcome(gap, truth=lead_of_a if gap["agent"] == "a" else -lead_of_a)


def gap_in_full_cross_play(rng: Generator, games: int, rate: float) -> Outcome:
    """Two equal agents. Each plays among copies of both, with the same luck."""
    won = {agent: rng.random((games, 1)) < rate for agent in "ab"}
    pairings = [_rows(won[agent], agent=agent, table=table) for agent, table in product("ab", "ab")]
    return _first_row(_rating_gaps(pairings), truth=0)


def _rating_gaps(pairings: list[pl.DataFrame]) -> pl.DataFrame:
    return fit_ratings(pl.concat(pairings).rename({"x": "win_share"}), resamples=200).gaps


def _log_odds(rate: float) -> float:
    return float(np.log(rate / (1 - rate)))


def score(rng: Generator, games: int, rate: float) -> Outcome:
    """A benchmark score, over four scenarios whose rates differ."""
    offsets = np.array([[-1], [-0.5], [0.5], [1]]) * min(rate, 1 - rate) * 0.8
    won = rng.random((4, games)) < rate + offsets
    estimate = mean_over_scenarios(won.astype(float))
    return Outcome(estimate.low, estimate.high, truth=rate)


def three_runs(rng: Generator, games: int, rate: float) -> Outcome:
    return _outcome(across_runs(rng.normal(rate, size=3)), truth=rate)


TRIALS: list[Trial] = [
    rate_of_a_team,
    rate_of_several_seats,
    paired_rates,
    rate_against_the_rest,
    survival,
    gap_of_ratings,
    gap_in_full_cross_play,
    score,
    mean,
    mean_of_a_skewed_count,
    paired_means,
    three_runs,
]


def coverage(trial: Trial, games: int, rate: float, repeats: int) -> float:
    """The share of `repeats` trials whose interval holds the true value. A withheld interval is left out."""
    rng = np.random.default_rng([games, round(100 * rate)])
    outcomes = [trial(rng, games, rate) for _ in range(repeats)]
    shown = [outcome for outcome in outcomes if not np.isnan(outcome.low)]
    return sum(outcome.is_covered() for outcome in shown) / len(shown)


def main(file: Path) -> None:
    """Simulate every interval at every sample size and true rate, and write the coverages to a CSV FILE."""
    rows = []
    for trial, games in product(TRIALS, SIZES):
        by_rate = {f"at {rate:g}": coverage(trial, games, rate, REPEATS) for rate in RATES}
        interval = trial.__name__.replace("_", " ")
        rows.append({"interval": interval, "sample": f"{games} games", **by_rate, "lowest": min(by_rate.values())})
    write_csv(file, pl.DataFrame(rows))


if __name__ == "__main__":
    typer.run(main)
