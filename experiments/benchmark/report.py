"""A score in the terminal."""

import polars as pl

from experiments.benchmark.scores import Difference, Figures, Score
from experiments.evaluation.summary import print_table
from experiments.evaluation.summary.printing import variance_ratio_cell
from tabletop.core.ruleset import Json
from tabletop.inputs.terminal import printable


def print_score(score: Score) -> None:
    """Print the score's breakdown, and then its headline figures and its caveats."""
    _print_breakdown(f"{score.agent} on {score.suite}: its share of the wins in one seat", score, ".1f")
    kind = "Rough score" if score.is_rough else "Score"
    if score.is_partial:
        kind += f" as {printable(str(score.role))} alone"
    print(f"{kind}: {with_interval(score.figures())}")
    print(f"Hardest opponents: {score.worst_table['table']}, {with_interval(score.worst_table)}")
    _print_adjusted(score, ".1f")
    if score.best_response:
        _print_best_response(score.best_response)
    if score.exploitability:
        _print_exploitability(score.exploitability)
    print(f"Truncated: {score.truncation_rate:.2%} of {score.games:,} games")
    for label in labels(score):
        print(label)


def print_difference(difference: Difference, second: Score) -> None:
    """Print the breakdown of a difference, and the caveats of `second`, the score that was subtracted."""
    title = f"{difference.agent} on {difference.suite}: the paired difference"
    if difference.is_rough:
        title += ", rough"
    if difference.is_partial:
        title += f", partial: only as {difference.role}"
    _print_breakdown(title, difference, "+.1f")
    _print_adjusted(difference, "+.1f")
    for label in labels(second):
        print(f"About the second agent. {label}")


def breakdown(figures: Figures) -> pl.DataFrame:
    """The overall figures, and those of each role, table size and opponent. The column `part` names each row."""
    by_role = figures.by("role").drop_nulls().rename({"role": "part"})
    by_size = figures.by("players").rename({"players": "part"}).with_columns(part=pl.format("{} players", "part"))
    by_opponent = figures.by("table").rename({"table": "part"})
    overall_row = ("all", figures.score, figures.low, figures.high, figures.games)
    overall = pl.DataFrame([overall_row], by_role.schema, orient="row")
    return pl.concat([overall, by_role, by_size, by_opponent])


def labels(score: Score) -> list[str]:
    """The caveats that a reader must know before comparing this score with another."""
    caveats = []
    if score.fallbacks:
        caveats.append(
            f"Fallbacks: {score.fallbacks:,} of {score.bot_calls:,} decisions were random moves instead of the "
            "agent's own."
        )
    if score.is_rough:
        caveats.append("Rough: the agent played fewer deals than the suite has.")
    if score.is_partial:
        caveats.append(
            f"Partial: the agent played only as {printable(str(score.role))}, so this is not the suite's score."
        )
    if score.pool != "test":
        caveats.append("This score is on the validation pool, which is for tuning, so it is not the suite's score.")
    if score.is_oracle:
        caveats.append("The agent is an oracle: it saw every hidden card and role.")
    if score.is_modified:
        caveats.append("Modified: the rules or the opponents are not the suite's own.")
    if score.training and score.training["saw_test_pool"]:
        caveats.append("The agent was trained with the test pool, so its score cannot be compared with others.")
    return caveats


def with_interval(row: Json, name: str = "score", form: str = ".1f") -> str:
    """`row[name]` with the row's `low` and `high`, each in the format `form`: "41.3 (41.0 to 41.6)"."""
    return f"{row[name]:{form}} ({row['low']:{form}} to {row['high']:{form}})"


def _print_breakdown(title: str, figures: Figures, form: str) -> None:
    rows = []
    for part, points, low, high, games in breakdown(figures).rows():
        rows.append([part, f"{points:{form}}", f"{low:{form}} to {high:{form}}", f"{games:,}"])
    print_table(title, ["scenarios", "points", "95% interval", "games"], rows, 1)


def _print_adjusted(plain: Figures, form: str) -> None:
    if plain.adjusted is None:
        return
    figures = plain.adjusted.figures()
    points = f"{figures['score']:{form}} (no interval)" if figures["low"] is None else with_interval(figures, form=form)
    reduced = variance_ratio_cell(figures["variance_ratio"])
    print(f"Adjusted for luck: {points}. Variance reduced: {reduced}. The benchmark uses the unadjusted score.")


def _print_best_response(response: Json) -> None:
    gain = with_interval(response, "gain", "+.1f")
    budget = f"{response['steps']:,} steps from {response['start']}, at {response['players']} players"
    print(f"A best response gains {gain} after {budget}. A better one may gain more.")


def _print_exploitability(found: Json) -> None:
    gain = with_interval(found, "gain", "+.1f")
    attackers = len(found["attackers"])
    print(f"The best of {attackers} attackers, {found['attacker']}, gains {gain} at {found['players']} players.")
