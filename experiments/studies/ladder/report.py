"""The report on a ladder."""

import polars as pl

from experiments.analysis.rates import rates
from experiments.analysis.ratings import fit_ratings
from experiments.evaluation.parts import Frames
from experiments.plots import plot_estimates, plot_matrix
from experiments.studies.ladder.games import CrossPlay
from experiments.studies.sections import PASSES, Report, Section, each, figure, levels, only
from experiments.studies.study import rules_for


def report(study: CrossPlay, tables: Frames) -> Report:
    rules, rows = rules_for(study.game, study.options, study.players), tables["rows"]
    if "role" in rows.columns:
        rows = rows.cast({"role": pl.Enum(rules.role_names)})
    place = "each role, with all of that role's seats," if "role" in rows.columns else "seat 0"
    return Report(
        "Ladder",
        f"In {rules.env_id} with {study.players} players, each agent took {place} at a table of each agent, on the "
        f"same {study.games:,} deals.",
        [ratings(study, rows), cross_play(rows)],
    )


def ratings(study: CrossPlay, rows: pl.DataFrame) -> Section:
    section = Section(
        "Ratings",
        "The log odds of a win are fitted as the role's own, plus the agent's rating, minus the table's. The scale is "
        "Elo's, on which 400 points multiply the odds by ten, and the mean of these agents is 0. Intervals are from "
        f"{study.resamples:,} resamples of whole deals. They cover the luck of the deals, and not how well one number "
        "describes an agent.",
    )
    ladder = fit_ratings(rows, study.resamples, study.seed)
    section.say(f"From the top: {each(ladder.ratings, '{agent}', 'whole')}.")
    unclear = ladder.gaps.filter(~PASSES)
    section.say(
        f"Not significant: {each(unclear, '{agent} minus {rival}', 'whole')}."
        if len(unclear)
        else f"Every pair of agents differs, by {figure(min(ladder.gaps['difference']), 'whole')} points or more."
    )
    best, second = ladder.ratings["agent"][:2]
    gap = ladder.gaps.filter(agent=best, rival=second)
    section.answer = (
        f"{best} has the highest rating. Its lead on {second}, the next, is {only(gap, 'whole')} on Elo's scale"
    )
    section.answer += "." if len(gap.filter(PASSES)) else ", which is not significant."
    cells = ladder.cells.with_columns(miss=(pl.col("observed") - pl.col("fitted")).abs())
    worst = cells.sort("miss").row(-1, named=True)
    section.say(
        f"The ratings miss an observed win rate by {figure(cells['miss'].to_numpy().mean(), 'share')} points on "
        "average.",
        f"They fit worst for {worst['agent']} as {worst.get('role', 'seat 0')} at the {worst['table']} table:",
        f"{worst['fitted']:.1%} against {worst['observed']:.1%} observed.",
    )
    section.draw(
        "ratings",
        "Judge a pair by the table of gaps: the errors of two ratings are not independent.",
        plot_estimates,
        ladder.ratings,
        "agent",
        label="rating, with its 95% bootstrap interval",
        title="Role-adjusted ratings",
        percent=False,
        reference=0.0,
    )
    section.show("ratings", "Ratings", ladder.ratings, "whole")
    section.show("gaps", "Each agent's rating minus each rival's", ladder.gaps, "whole")
    section.show("fit", "Observed and fitted win rates", ladder.cells)
    return section


def cross_play(rows: pl.DataFrame) -> Section:
    section = Section(
        "Cross-play",
        "An agent's win rate at each table. Where roles last, each role counts the same, however many seats it has.",
    )
    pairing, roles = ["agent", "table"], ["role"] if "role" in rows.columns else []
    games = rows.group_by(*pairing, *roles, "seed", maintain_order=True).agg(pl.col("win_share").mean())
    overall = rates(games, "win_share", pairing)
    for table in reversed(levels(rows, "table")):
        here = overall.filter(table=table)
        section.say(
            f"At the {table} table, where that agent itself wins {only(here.filter(agent=table))}:",
            each(here.filter(pl.col("agent") != table), "{agent}") + ".",
        )
    caption = "Compare within a column: its agents met the same table. Each cell has its 95% interval."
    section.draw("cross_play", caption, plot_matrix, overall, "agent", "table", label="win rate", title="Cross-play")
    section.show("cross_play", "Win rates", overall)
    if roles:
        by_role = rates(games, "win_share", [*pairing, "role"])
        label, title = "win rate, with its 95% interval", "Cross-play by role"
        caption = "A row of panels for each table."
        section.draw(
            "by_role", caption, plot_estimates, by_role, "agent", None, ["table", "role"], label=label, title=title
        )
        section.show("by_role", "Win rates by role", by_role)
    return section
