"""How often each 95% interval holds the truth, by simulation: `python -m tools.coverage TABLE.csv`"""

import sys
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from experiments.analysis.differences import across_runs, differences_from_rest, paired_differences
from experiments.analysis.rates import means, rates
from experiments.analysis.ratings import POINTS, fit_ratings
from experiments.analysis.survival import survival_curves
from experiments.benchmark.scores import Score
from experiments.frame_files import write_csv

Rng = np.random.Generator
Trial = Callable[[Rng, int, float], tuple[dict[str, Any], float]]
"""Takes a number of games and a true rate, and gives a row with `low` and `high`, and the truth."""

SIZES, RATES, REPEATS = (5, 20, 100), (0.0, 0.05, 0.5, 1.0), 1000


def _rows(values: Any, **more: Any) -> pl.DataFrame:
    """From values by game and seat."""
    games, seats = np.shape(values)
    return pl.DataFrame({"game": np.arange(games).repeat(seats), "x": np.ravel(values).astype(float)} | more)


def _arms(first: Any, second: Any) -> pl.DataFrame:
    return pl.concat([_rows(first, arm="first"), _rows(second, arm="second")])


def rate_of_a_team(rng: Rng, games: int, rate: float) -> tuple[dict[str, Any], float]:
    return rates(_rows((rng.random((games, 1)) < rate).repeat(2, 1)), "x").row(0, named=True), rate


def rate_of_several_seats(rng: Rng, games: int, rate: float) -> tuple[dict[str, Any], float]:
    return rates(_rows(rng.random((games, 4)) < rate), "x").row(0, named=True), rate


def mean(rng: Rng, games: int, rate: float) -> tuple[dict[str, Any], float]:
    return means(_rows(rng.normal(rate, size=(games, 1))), "x").row(0, named=True), rate


def mean_of_a_skewed_count(rng: Rng, games: int, rate: float) -> tuple[dict[str, Any], float]:
    return means(_rows(rng.geometric(0.2, (games, 1))), "x").row(0, named=True), 5


def paired_rates(rng: Rng, games: int, rate: float) -> tuple[dict[str, Any], float]:
    luck = rng.random((games, 1))
    others = np.where(rng.random((games, 1)) < 0.5, luck, rng.random((games, 1)))
    return paired_differences(_arms(luck < rate, others < rate / 2), "x", "arm", "second").row(0, named=True), rate / 2


def paired_means(rng: Rng, games: int, rate: float) -> tuple[dict[str, Any], float]:
    luck = rng.normal(size=(games, 1))
    rows = _arms(luck + rng.normal(rate, size=luck.shape), luck)
    return paired_differences(rows, "x", "arm", "second", share=False).row(0, named=True), rate


def rate_against_the_rest(rng: Rng, games: int, rate: float) -> tuple[dict[str, Any], float]:
    rows = _rows(rng.random((games, 3)) < [rate, rate / 2, rate / 2], arm=["a", "b", "c"] * games)
    return differences_from_rest(rows, "x", "arm").row(0, named=True), rate / 2


def survival(rng: Rng, games: int, rate: float) -> tuple[dict[str, Any], float]:
    """To the end of turn 3, or as far as the curve goes. Half of the games end in turn 2."""
    falls = np.where(rng.random(games) < rate, 9, rng.integers(1, 4, games))
    turns = np.where((rng.random(games) < 0.5) & (np.arange(games) > 0), 2, 4)
    rows = pl.DataFrame(
        {"game": range(games), "turns": turns, "eliminated_turn": np.where(falls <= turns, falls, np.nan)}
    )
    last = survival_curves(rows).filter(pl.col("turn") <= 3).row(-1, named=True)
    return last, rate + (1 - rate) * (3 - last["turn"]) / 3


def gap_of_ratings(rng: Rng, games: int, rate: float) -> tuple[dict[str, Any], float]:
    """One agent wins at the other's table at this rate, and the other at half of it. A rating needs odds."""
    own = min(max(rate, 0.01), 0.99)
    rows = pl.concat(
        _rows(rng.random((games, 1)) < chance, agent=agent, table=table)
        for agent, table, chance in (("a", "b", own), ("b", "a", own / 2))
    )
    gap = fit_ratings(rows.rename({"x": "win_share"}), resamples=200).gaps.row(0, named=True)
    truth = POINTS * (np.log(own / (1 - own)) - np.log(own / (2 - own))) / 2
    return gap, truth if gap["agent"] == "a" else -truth


def gap_in_full_cross_play(rng: Rng, games: int, rate: float) -> tuple[dict[str, Any], float]:
    """Two equal agents, each at both tables, where its luck is the same."""
    won = {agent: rng.random((games, 1)) < rate for agent in "ab"}
    rows = pl.concat(_rows(won[agent], agent=agent, table=table) for agent in "ab" for table in "ab")
    return fit_ratings(rows.rename({"x": "win_share"}), resamples=200).gaps.row(0, named=True), 0


def score(rng: Rng, games: int, rate: float) -> tuple[dict[str, Any], float]:
    """Of four unequal scenarios."""
    chances = rate + np.array([[-1], [-0.5], [0.5], [1]]) * min(rate, 1 - rate) * 0.8
    results = (rng.random((4, games)) < chances).astype(float)
    found = Score("", "", "", False, [], results, "", False, None, "", None, 0, 0, 0)
    return {"low": found.low / 100, "high": found.high / 100}, rate


def three_runs(rng: Rng, games: int, rate: float) -> tuple[dict[str, Any], float]:
    return across_runs(rng.normal(rate, size=3)), rate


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
    rng = np.random.default_rng([games, round(100 * rate)])
    found = (trial(rng, games, rate) for _ in range(repeats))
    return sum(row["low"] - 1e-12 <= truth <= row["high"] + 1e-12 for row, truth in found) / repeats


def main(file: Path) -> None:
    rows = []
    for trial, games in product(TRIALS, SIZES):
        found = {f"at {rate:g}": coverage(trial, games, rate, REPEATS) for rate in RATES}
        names = {"interval": trial.__name__.replace("_", " "), "sample": f"{games} games"}
        rows.append(names | found | {"lowest": min(found.values())})
    write_csv(file, pl.DataFrame(rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
