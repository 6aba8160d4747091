"""What luck adjustment gains and costs, and that it has no bias: `python -m tools.luck docs/results/luck [TABLE...]`.

One agent has seat 0 at `expert`'s table. Unless a row says otherwise its moves are kept, as a person's would be.
"""

import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import polars as pl
import typer

import agents
import experiments
from agents.games import rules_of
from agents.network.arithmetic import Floats
from experiments.analysis.frames import ADJUSTED_SHARE
from experiments.evaluation.plans import Plan
from experiments.evaluation.playing import DEFAULT_CONTEXT, play_chunks, rows_from
from experiments.luck.alternatives import Circumstances
from experiments.luck.corrections import LuckMeter
from experiments.luck.values import read_weights, shipped_file
from tabletop.core.ruleset import Ruleset
from tools.gains import SEED, VARIANTS
from tools.tables import Frames, labelled, write_missing

_VARIANCE_GAMES = 4000
_BIAS_GAMES = 100_000
_COST_GAMES = 40
_SMALL_MATCHES = (10, 30, 100)  # games
_RESAMPLES = 2000


def seat_rows(
    rules: Ruleset, agent: str, meter: LuckMeter, games: int, *, table: str = "expert", is_kept: bool = True
) -> pl.DataFrame:
    """The rows of seat 0, with `adjusted_share` as this meter measures it."""
    plan = Plan(rules, table, {0: agent}, games, SEED)
    pieces = []
    for chunk in play_chunks(plan, range(games), DEFAULT_CONTEXT, keeps_moves=True):
        tables = chunk.arena.tables
        seated = [tables.cast.agents[index] for index in tables.seating[0]]
        names = [each.name for each in seated]
        circumstances = Circumstances([None, *seated[1:]] if is_kept else seated, names, was_dealt=True)
        luck = meter.measure(chunk.finished_games(plan), [circumstances] * len(chunk.numbers))
        rows = rows_from(plan, [chunk]).filter(seat=0)
        pieces.append(rows.with_columns((pl.col("win_share") - luck[:, 0]).alias(ADJUSTED_SHARE)))
    return pl.concat(pieces)


def mean_correction(rows: pl.DataFrame) -> pl.DataFrame:
    """The mean of what was subtracted, with its 95% interval. That holds zero if the estimator is unbiased."""
    means = experiments.means(rows, pl.col("win_share") - pl.col(ADJUSTED_SHARE))
    return means.select(pl.col("value").alias("difference"), "low", "high", "games")


def bad_weights(rules: Ruleset) -> Mapping[str, Floats]:
    """A value network that is sure of the opposite of what the shipped one believes."""
    weights = read_weights(shipped_file(rules), rules)
    return weights | {name: -3 * weights[name] for name in ("win_head.weight", "win_head.bias")}


def variance() -> Frames:
    cases = [
        (rules, agent, True) for rules in ("classic", "Walking Dead", "Millions") for agent in ("heuristic", "random")
    ]
    for variant, agent, is_kept in [*cases, ("classic", "heuristic", False)]:
        rules = _rules_of(variant)
        rows = seat_rows(rules, agent, LuckMeter(rules), _VARIANCE_GAMES, is_kept=is_kept)
        groups = rows.partition_by("role") if "role" in rows.columns else [rows]
        moves = "kept" if is_kept else "adjusted too"
        yield labelled(_ratio_and_coverage(groups), rules=variant, agent=agent, its_moves=moves)


def _ratio_and_coverage(groups: list[pl.DataFrame]) -> pl.DataFrame:
    """Means over the roles: the variance ratio with its bootstrap interval, and the widths. Coverage is the worst."""
    rng = np.random.default_rng(SEED)
    ratios = []
    resampled_ratios = []
    for rows in groups:
        plain, adjusted = rows.select("win_share", ADJUSTED_SHARE).to_numpy().T
        ratios.append(plain.var() / adjusted.var())
        picks = rng.integers(len(rows), size=(_RESAMPLES, len(rows)))
        resampled_ratios.append(plain[picks].var(axis=1) / adjusted[picks].var(axis=1))
    low, high = np.quantile(np.mean(resampled_ratios, axis=0), [0.025, 0.975])
    figures = {"value": np.mean(ratios), "low": low, "high": high, "least": min(ratios), "most": max(ratios)}
    for games in _SMALL_MATCHES:
        coverages, widths = zip(*(small_matches(rows, games, rng) for rows in groups), strict=True)
        figures[f"coverage_at_{games}"] = min(coverages)
        figures[f"width_at_{games}"] = np.mean(widths)
    return pl.DataFrame(figures)


def small_matches(rows: pl.DataFrame, games: int, rng: np.random.Generator) -> tuple[float, float]:
    """Draw matches of so many games from these rows.

    Returns:
        How often the adjusted interval holds the rows' adjusted mean, and its mean width over the plain interval's.
    """
    numbers = np.arange(_RESAMPLES * games)
    drawn = rows[rng.integers(len(rows), size=len(numbers))].select("win_share", ADJUSTED_SHARE)
    rates = experiments.win_rates(drawn.with_columns(game=numbers, trial=numbers // games), by="trial")
    low, high, plain_low, plain_high = rates.select("adjusted_low", "adjusted_high", "low", "high").to_numpy().T
    truth = rows[ADJUSTED_SHARE].to_numpy().mean()
    coverage = np.mean((low <= truth) & (truth <= high))
    return float(coverage), float(np.mean(high - low) / np.mean(plain_high - plain_low))


def bias() -> Frames:
    cases = [("classic", agent) for agent in ("random", "heuristic", "expert")]
    for variant, agent in [*cases, ("with both", "heuristic"), ("Millions", "heuristic")]:
        rules = _rules_of(variant)
        for values, weights in {"shipped values": None, "bad values": bad_weights(rules)}.items():
            # The number of alternatives does not change the mean, and one is the quickest.
            rows = seat_rows(rules, agent, LuckMeter(rules, weights, samples=1), _BIAS_GAMES)
            yield labelled(mean_correction(rows), rules=variant, agent=agent, values=values)


def cost() -> Frames:
    bot = agents.restrict("heuristic", lambda turns: turns.masks.astype(bool), name="kept")
    for variant, players in [("classic", 5), ("with both", 8), ("Millions", 5), ("Millions", 8)]:
        game, options = VARIANTS[variant]
        for kept_seats in (1, players):
            seats = dict.fromkeys(range(kept_seats), bot)
            play = partial(experiments.match, game, table="expert", seats=seats, players=players, **options)
            play(games=1, adjust_luck=True)  # compiles
            began = time.process_time()
            play(games=_COST_GAMES, seed=SEED, adjust_luck=True)
            milliseconds = round(1000 * (time.process_time() - began) / _COST_GAMES)
            kept = "one seat kept" if kept_seats == 1 else "all seats kept"
            yield pl.DataFrame({"rules": variant, "players": players, "kept": kept, "milliseconds": milliseconds})


def _rules_of(variant: str) -> Ruleset:
    game, options = VARIANTS[variant]
    return rules_of(game, players=5, **options)


def main(folder: Path, tables: Annotated[list[str] | None, typer.Argument(help="By default, all.")] = None) -> None:
    """Measure the tables that FOLDER has no CSV file for. All of them take about an hour."""
    write_missing([variance, bias, cost], folder, tables)


if __name__ == "__main__":
    typer.run(main)
