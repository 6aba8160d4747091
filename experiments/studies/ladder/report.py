"""The report on a ladder, in which every agent plays against every agent."""

import polars as pl

from experiments.analysis.rates import rates
from experiments.analysis.ratings import fit_ratings
from experiments.evaluation.parts import Frames
from experiments.plots import plot_estimates, plot_matrix
from experiments.studies.ladder.games import CrossPlay
from experiments.studies.sections import PASSES, Report, Section, each, figure, joined, levels, only
from experiments.studies.study import rules_for

_PAIRING = ["agent", "table"]


def report(study: CrossPlay, tables: Frames) -> Report:
    """Make the report from the study's table `rows`."""
    rules = rules_for(study.game, study.options, study.players)
    rows = tables["rows"]
    if "role" in rows.columns:
        rows = rows.cast({"role": pl.Enum(rules.role_names)})
        place = "each role in turn, taking all of that role's seats,"
    else:
        place = "seat 0"
    return Report(
        "Which agent is strongest?",
        f"The game is {rules.env_id} with {study.players} players. Each agent played {place} while one agent, called "
        f"the opponents, filled all the other seats. Every pairing played the same {study.games:,} deals.",
        [ratings(study, rows), cross_play(rows)],
        agents=levels(rows, "agent"),
    )


def ratings(study: CrossPlay, rows: pl.DataFrame) -> Section:
    """Each agent's rating, the gaps between them, and how well they fit the win rates."""
    section = Section(
        "Ratings",
        "The model predicts the log odds of a win as a term for the role, plus the agent's rating, minus the "
        "opponents' rating. Ratings use the Elo scale, on which 400 points multiply the odds by ten, and their mean is "
        f"0. The intervals come from {study.resamples:,} bootstrap resamples of whole deals. They cover the randomness "
        "of the deals, but not how well a single number can describe an agent.",
    )
    ladder = fit_ratings(rows, study.resamples, study.seed)

    _add_answer(section, ladder.ratings, ladder.gaps)
    section.say(f"From highest to lowest, the ratings are {each(ladder.ratings, 'for {agent}', 'whole')}.")
    section.say(_describe_gaps(ladder.gaps))
    section.say(_describe_fit(ladder.cells))

    section.draw(
        "ratings",
        "To compare two agents, use the table of rating differences, because the errors of two ratings are correlated.",
        plot_estimates,
        ladder.ratings,
        category="agent",
        label="rating, with its 95% bootstrap interval",
        title="Role-adjusted ratings",
        percent=False,
        reference=0.0,
    )
    section.show("ratings", "Ratings", ladder.ratings, "whole")
    section.show("gaps", "The rating difference between each pair of agents", ladder.gaps, "whole")
    section.show("fit", "Observed and fitted win rates", ladder.cells)
    return section


def _add_answer(section: Section, ranking: pl.DataFrame, gaps: pl.DataFrame) -> None:
    """Name the strongest agent only if its lead over every other agent is significant."""
    best, second = ranking["agent"][:2]
    leads = gaps.filter(agent=best)
    close_rivals = leads.filter(~PASSES)["rival"].to_list()
    lead = (
        f"The highest rating is that of {best}. It leads {second}, the next agent, by "
        f"{only(leads.filter(rival=second), 'whole')} on the Elo scale."
    )
    if close_rivals:
        section.answer = "There is no significant evidence that any one of these agents is the strongest."
        section.reason = f"{lead} Its lead over {joined(close_rivals)} is not significant."
    else:
        section.answer = f"The strongest of these agents is {best}."
        section.reason = f"{lead} Its lead over every other agent is significant."


def _describe_gaps(gaps: pl.DataFrame) -> str:
    unclear = gaps.filter(~PASSES)
    if unclear.is_empty():
        smallest = figure(min(gaps["difference"]), "whole")
        return f"Every pair of agents differs significantly, by at least {smallest} Elo points."
    return f"These rating differences are not significant: {each(unclear, 'between {agent} and {rival}', 'whole')}."


def _describe_fit(cells: pl.DataFrame) -> str:
    cells = cells.with_columns(error=(pl.col("observed") - pl.col("fitted")).abs())
    mean_error = cells["error"].to_numpy().mean()
    worst = cells.sort("error").row(-1, named=True)
    return (
        f"The win rates that the ratings predict are off by {figure(mean_error, 'share')} points on average. "
        f"The fit is worst for {worst['agent']} as {worst.get('role', 'seat 0')} against {worst['table']}, where the "
        f"model predicts {worst['fitted']:.1%} and the observed win rate is {worst['observed']:.1%}."
    )


def cross_play(rows: pl.DataFrame) -> Section:
    """Each agent's win rate against each agent."""
    section = Section(
        "Cross-play",
        "Each estimate is an agent's win rate against one kind of opponent. In a game with fixed roles it is the mean "
        "over the roles, however many seats each role has.",
    )
    has_roles = "role" in rows.columns
    match_keys = [*_PAIRING, "role"] if has_roles else _PAIRING
    games = rows.group_by(*match_keys, "seed", maintain_order=True).agg(pl.col("win_share").mean())
    overall = rates(games, "win_share", _PAIRING)

    for table in reversed(levels(rows, "table")):
        at_table = overall.filter(table=table)
        itself = at_table.filter(agent=table)
        others = at_table.filter(pl.col("agent") != table)
        section.say(
            f"Against {table}, the win rate is {each(others, 'for {agent}')}.",
            f"Against itself, {table} wins {only(itself)}.",
        )

    section.draw(
        "cross_play",
        "Compare the cells within a column, since those agents met the same opponents. Each cell gives a 95% interval.",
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
            "Each row of panels shows the win rates against one kind of opponent.",
            plot_estimates,
            by_role,
            category="agent",
            panels=["table", "role"],
            label="win rate, with its 95% interval",
            title="Cross-play by role",
        )
        section.show("by_role", "Win rates by role", by_role)
    return section
