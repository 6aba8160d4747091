"""A score in the terminal."""

import polars as pl

from experiments.benchmark.scores import Difference, Figures, Score
from experiments.evaluation.summary import print_table
from tabletop.core.ruleset import Json


def breakdown(figures: Figures) -> pl.DataFrame:
    """The whole, and each role, size and table, under one column `part`."""
    parts = [
        figures.by("role").drop_nulls().rename({"role": "part"}),
        figures.by("players").rename({"players": "part"}).with_columns(part=pl.format("{} players", "part")),
        figures.by("table").rename({"table": "part"}),
    ]
    whole = pl.DataFrame(
        [("all", figures.score, figures.low, figures.high, figures.games)], parts[0].schema, orient="row"
    )
    return pl.concat([whole, *parts])


def labels(score: Score) -> list[str]:
    """What a reader must know before they compare this score with another."""
    saw_test_pool = bool(score.training and score.training["saw_test_pool"])
    found = {
        "Rough: it played fewer deals than the suite has.": score.is_rough,
        "On the validation pool, which is for tuning. It is not the suite's score.": score.pool != "test",
        "An oracle: it saw every hidden card and role.": score.is_oracle,
        "Modified: the rules or the co-players are not the suite's own.": score.is_modified,
        "It was trained with the test pool, so its score cannot be compared with others.": saw_test_pool,
    }
    return [label for label, applies in found.items() if applies]


def with_interval(row: Json, name: str = "score", form: str = ".1f") -> str:
    return f"{row[name]:{form}} ({row['low']:{form}} to {row['high']:{form}})"


def _print_parts(title: str, figures: Figures, form: str) -> None:
    rows = [
        [part, f"{value:{form}}", f"{low:{form}} to {high:{form}}", f"{games:,}"]
        for part, value, low, high, games in breakdown(figures).rows()
    ]
    print_table(title, ["scenarios", "points", "95% interval", "games"], rows, 1)


def print_score(score: Score) -> None:
    _print_parts(f"{score.agent} on {score.suite}: its share of the wins in one seat", score, ".1f")
    print(f"{'Rough score' if score.is_rough else 'Score'}: {with_interval(score.figures())}")
    print(f"Worst table: {score.worst_table['table']}, {with_interval(score.worst_table)}")
    if gain := score.best_response:
        budget = f"{gain['steps']:,} steps from {gain['start']}, at {gain['players']} players"
        print(
            f"A best response gains {with_interval(gain, 'gain', '+.1f')} after {budget}. A better one may gain more."
        )
    if score.fallbacks:
        print(f"Fallbacks: {score.fallbacks:,} of {score.bot_calls:,} decisions")
    print(f"Truncated: {score.truncation_rate:.2%} of {score.games:,} games", *labels(score), sep="\n")


def print_difference(difference: Difference, second: Score) -> None:
    rough = ", rough" if difference.is_rough else ""
    _print_parts(f"{difference.agent} on {difference.suite}: the paired difference{rough}", difference, "+.1f")
    for label in labels(second):
        print(f"About the second agent. {label}")
