"""How often the 95% intervals of real tallies hold the truth: `python -m tools.tally_coverage`.

A large match stands for the truth, and many small matches are drawn from its games.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from experiments import match, means, rates
from experiments.evaluation.summary import print_table

SIZES = (5, 10, 20, 50, 200)
TRIALS = 1000
_GAMES = 30_000
_FEWEST_SHOWN = 100  # of the trials: with fewer, the measured coverage would be mostly noise
_NOT_TALLIES = ("game", "seed", "seat", "players")


class Tally(NamedTuple):
    """A figure of a match: the function that estimates it, and each game's numerator `x` and denominator `n`."""

    estimator: Callable[..., pl.DataFrame]
    games: pl.DataFrame


def tallies(rows: pl.DataFrame) -> Iterator[Tally]:
    """Each numeric column, for each role. One that lies between 0 and 1 is a rate."""
    columns = rows.select(pl.selectors.numeric() | pl.selectors.boolean()).drop(_NOT_TALLIES).columns
    groups = rows.partition_by("role") if "role" in rows.columns else [rows]
    for group in groups:
        for column in columns:
            x = pl.col(column).cast(pl.Float64)
            n = pl.when(x.is_not_null()).then(_denominator(rows, column))
            games = group.group_by("game").agg(x=x.sum(), n=n.sum()).sort("game").drop("game")
            if games.select((pl.col("x") / pl.col("n")).drop_nans().n_unique()).item() < 2:
                continue
            is_rate = group.select(x.is_between(0, n).all()).item()
            yield Tally(rates if is_rate else means, games)


def _denominator(rows: pl.DataFrame, column: str) -> pl.Expr:
    """Millions counts a role's tallies over the rounds in which it was chosen."""
    chosen = f"chose_{column.split('_')[-1]}"
    return pl.col(chosen) if chosen in rows.columns and chosen != column else pl.lit(1)


def coverage(tally: Tally, games: int) -> float | None:
    """The share of the intervals shown that hold the truth, or None if nearly all are withheld."""
    truth = tally.games.select(pl.sum("x") / pl.sum("n")).item()
    drawn = np.random.default_rng(games).integers(len(tally.games), size=TRIALS * games)
    samples = tally.games[drawn].with_row_index("game").with_columns(trial=pl.col("game") // games)
    shown = tally.estimator(samples, "x", "trial", "n").filter(pl.col("low").is_not_nan())
    if len(shown) < _FEWEST_SHOWN:
        return None
    return float(shown.select(pl.lit(truth).is_between("low", "high").mean()).item())


def main() -> None:
    """Print the lowest and the median coverage over both games' tallies, at each number of games."""
    matches = [match(game, players=5, table="heuristic", games=_GAMES, seed=1) for game in ("bang", "million")]
    every_tally = [tally for rows in matches for tally in tallies(rows)]
    table = []
    for estimator in (rates, means):
        of_this_kind = [tally for tally in every_tally if tally.estimator is estimator]
        cells = [f"{len(of_this_kind)} {estimator.__name__}"]
        for games in SIZES:
            found = pl.Series([coverage(tally, games) for tally in of_this_kind]).drop_nulls().to_numpy()
            cells.append(f"{100 * found.min():.0f} ({100 * np.median(found):.0f})")
        table.append(cells)
    print_table("Lowest (and median) coverage, in percent", ["games", *map(str, SIZES)], table, names=1)


if __name__ == "__main__":
    main()
