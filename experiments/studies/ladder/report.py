"""The report on a ladder, in which every agent plays against every agent."""

import polars as pl

from experiments.analysis.rates import rates
from experiments.analysis.ratings import fit_ratings
from experiments.evaluation.parts import Frames
from experiments.plots import plot_estimates, plot_matrix
from experiments.studies.ladder.games import CrossPlay
from experiments.studies.sections import PASSES, Report, Section, each, figure, levels, only
from experiments.studies.study import rules_for

_PAIRING = ["agent", "table"]


def report(study: CrossPlay, tables: Frames) -> Report:
    """Make the report from the study's table `rows`."""
    rules = rules_for(study.game, study.options, study.players)
    rows = tables["rows"]
    if "role" in rows.columns:
        rows = rows.cast({"role": pl.Enum(rules.role_names)})
        place = "each role, with all of that role's seats,"
    else:
        place = "seat 0"
    return Report(
        "Ladder",
        f"In {rules.env_id} with {study.players} players, each agent took {place} at a table of each agent, on the "
        f"same {study.games:,} deals.",
        [ratings(study, rows), cross_play(rows)],
    )


def ratings(study: CrossPlay, rows: pl.DataFrame) -> Section:
    """Each agent's rating, the gaps between them, and how well they fit the win rates."""
    section = Section(
        "Ratings",
        "The log odds of a win are fitted as the role's own, plus the agent's rating, minus the table's. The scale is "
        "Elo's, on which 400 points multiply the odds by ten, and the mean of these agents is 0. Intervals are from "
        f"{study.resamples:,} resamples of whole deals. They cover the luck of the deals, and not how well one number "
        "describes an agent.",
    )
    ladder = fit_ratings(rows, study.resamples, study.seed)

    section.answer = _describe_leader(ladder.ratings, ladder.gaps)
    section.say(f"From the top: {each(ladder.ratings, '{agent}', 'whole')}.")
    section.say(_describe_gaps(ladder.gaps))
    section.say(_describe_fit(ladder.cells))

    section.draw(
        "ratings",
        "Judge a pair by the table of gaps: the errors of two ratings are not independent.",
        plot_estimates,
        ladder.ratings,
        category="agent",
        label="rating, with its 95% bootstrap interval",
        title="Role-adjusted ratings",
        percent=False,
        reference=0.0,
    )
    section.show("ratings", "Ratings", ladder.ratings, "whole")
    section.show("gaps", "Each agent's rating minus each rival's", ladder.gaps, "whole")
    section.show("fit", "Observed and fitted win rates", ladder.cells)
    return section


def _describe_leader(ranking: pl.DataFrame, gaps: pl.DataFrame) -> str:
    best, second = ranking["agent"][:2]
    gap = gaps.filter(agent=best, rival=second)
    sentence = f"{best} has the highest rating. Its lead on {second}, the next, is {only(gap, 'whole')} on Elo's scale"
    if gap.filter(PASSES).is_empty():
        return f"{sentence}, which is not significant."
    return f"{sentence}."


def _describe_gaps(gaps: pl.DataFrame) -> str:
    unclear = gaps.filter(~PASSES)
    if unclear.is_empty():
        return f"Every pair of agents differs, by {figure(min(gaps['difference']), 'whole')} points or more."
    return f"Not significant: {each(unclear, '{agent} minus {rival}', 'whole')}."


def _describe_fit(cells: pl.DataFrame) -> str:
    cells = cells.with_columns(error=(pl.col("observed") - pl.col("fitted")).abs())
    mean_error = cells["error"].to_numpy().mean()
    worst = cells.sort("error").row(-1, named=True)
    return (
        f"The ratings miss an observed win rate by {figure(mean_error, 'share')} points on average. "
        f"They fit worst for {worst['agent']} as {worst.get('role', 'seat 0')} at the {worst['table']} table: "
        f"{worst['fitted']:.1%} against {worst['observed']:.1%} observed."
    )


def cross_play(rows: pl.DataFrame) -> Section:
    """Each agent's win rate against each agent."""
    section = Section(
        "Cross-play",
        "An agent's win rate at each table. Where roles last, each role counts the same, however many seats it has.",
    )
    has_roles = "role" in rows.columns
    match_keys = [*_PAIRING, "role"] if has_roles else _PAIRING
    games = rows.group_by(*match_keys, "seed", maintain_order=True).agg(pl.col("win_share").mean())
    overall = rates(games, "win_share", _PAIRING)

    for table in reversed(levels(rows, "table")):
        at_table = overall.filter(table=table)
        itself = at_table.filter(agent=table)
        others = at_table.filter(pl.col("agent") != table)
        section.say(f"At the {table} table, where that agent itself wins {only(itself)}: {each(others, '{agent}')}.")

    section.draw(
        "cross_play",
        "Compare within a column: its agents met the same table. Each cell has its 95% interval.",
        plot_matrix,
        overall,
        "agent",
        "table",
        label="win rate",
        title="Cross-play",
    )
    section.show("cross_play", "Win rates", overall)
    if has_roles:
        by_role = rates(games, "win_share", match_keys)
        section.draw(
            "by_role",
            "A row of panels for each table.",
            plot_estimates,
            by_role,
            category="agent",
            panels=["table", "role"],
            label="win rate, with its 95% interval",
            title="Cross-play by role",
        )
        section.show("by_role", "Win rates by role", by_role)
    return section
