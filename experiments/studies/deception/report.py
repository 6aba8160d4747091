"""The report on what secret roles are worth."""

import polars as pl

from experiments.analysis.differences import differences_from_rest, paired_differences
from experiments.analysis.rates import rates
from experiments.evaluation.parts import Frames
from experiments.plots import plot_curves
from experiments.studies.across import METHOD, POPULATION, draw_runs, listing, present, stacked
from experiments.studies.deception.games import AS_IT_IS, SECRET, TRAINED, Deception
from experiments.studies.sections import Report, Section

_LAST_LAP = 10  # few games go further
_QUOTED_LAPS = (2, 4, 6)  # those that the sentences give
_SIDES = ("law", "outlaws", "renegade")
_HIDDEN_ROLES = ("deputy", "outlaw", "renegade")


def report(study: Deception, tables: Frames) -> Report:
    """Make the report from the study's tables `rows` and `readings`, which holds the Sheriff's beliefs."""
    rows = tables["rows"]
    readings = tables["readings"].filter(pl.col("lap") <= _LAST_LAP)
    watched_games = rows.filter(stage=AS_IT_IS, roles=SECRET)
    return Report(
        "What is secrecy worth?",
        f"BANG! at {study.players} players, with its roles secret and with some dealt face up. {METHOD}",
        [secrecy(study, rows), passing(readings, watched_games), reading(readings)],
    )


def secrecy(study: Deception, rows: pl.DataFrame) -> Section:
    """How each side's share of the wins changes when roles are dealt face up."""
    method = (
        "Each side's share of the games with open roles, minus that with secret ones, on the same deals. A network "
        "that has never seen a living player's role may not know what to do with it."
    )
    if study.steps:
        method += (
            f" So each population also trained by self-play for {study.steps:,} decisions under each rule, and is "
            "compared with itself after as much training with secret roles."
        )
    section = Section("Open roles", method)

    by = ["stage", POPULATION]
    side_shifts = {}
    side_shares = {}
    for side in _SIDES:
        won = pl.col("outcome") == side
        side_shifts[side] = paired_differences(rows, won, "roles", SECRET, by)
        side_shares[side] = rates(rows, won, ["roles", *by])
    shifts_by_run = stacked("side", side_shifts)
    shifts = present(section, "secrecy", "Open roles minus secret ones", shifts_by_run)
    present(section, "sides", "Each side's share", stacked("side", side_shares))

    stages = [TRAINED, AS_IT_IS] if study.steps else [AS_IT_IS]
    main_stage = stages[0]
    for stage in stages:
        for name in study.open_roles:
            section.say(f"With {name}, {stage}: {listing(shifts.filter(stage=stage, roles=name), '{side}')}.")
    for_renegade = listing(shifts.filter(stage=main_stage, side="renegade"), "with {roles},")
    section.answer = f"The difference that open roles make to the Renegade's wins is: {for_renegade}."
    draw_runs(
        section,
        "secrecy",
        "What open roles change",
        shifts_by_run.filter(stage=main_stage),
        category="side",
        panels=["roles"],
        label="the side's share minus that with secret roles, in points",
    )
    return section


def passing(readings: pl.DataFrame, games: pl.DataFrame) -> Section:
    """How often the Sheriff takes the Renegade for the likelier Deputy, and whether that goes with winning."""
    section = Section(
        "Does the Renegade pass as a Deputy?",
        "He passes if the Sheriff, at the start of a turn, holds him likelier to be a Deputy than a true one. Only "
        "laps in which both are alive count, and a perfect disguise would pass in half of them, as a tie does. "
        "Whether passing goes with winning is observed, and not assigned: the open Renegade above is the experiment.",
    )
    pairs = _renegades_beside_deputies(readings)
    pass_share = pl.when("is_tied").then(0.5).otherwise("passes")
    by_lap = present(section, "passing", "He passes", rates(pairs, pass_share, ["lap", POPULATION]))
    wins = present(section, "passing_wins", "Wins when he passes, minus otherwise", _wins_by_passing(pairs, games))

    quoted = listing(by_lap.filter(pl.col("lap").is_in(_QUOTED_LAPS)), "in lap {lap} in")
    section.answer = (
        f"The Sheriff takes him for the likelier Deputy {quoted} of games, where 50% would be a perfect disguise."
    )
    section.say(f"He passes {quoted} of games.")
    section.say(f"His wins when he passes, minus when he does not: {listing(wins, 'in lap {lap}')}.")
    section.draw(
        "passing",
        "The dotted line is a perfect disguise.",
        plot_curves,
        by_lap.with_columns(perfect=0.5),
        x="lap",
        label="he seems the likelier Deputy, while both live",
        title="How long the Renegade passes",
        references="perfect",
    )
    return section


def _renegades_beside_deputies(readings: pl.DataFrame) -> pl.DataFrame:
    """A row for each Renegade and Deputy in each lap, which says which of them seems the likelier Deputy."""
    keys = [POPULATION, "seed", "players", "lap"]
    renegades = readings.filter(target_role="renegade").select(*keys, belief_in_renegade="deputy")
    deputies = readings.filter(target_role="deputy").select(*keys, belief_in_deputy="deputy")
    return renegades.join(deputies, on=keys, maintain_order="left").with_columns(
        passes=pl.col("belief_in_renegade") > pl.col("belief_in_deputy"),
        is_tied=pl.col("belief_in_renegade") == pl.col("belief_in_deputy"),
    )


def _wins_by_passing(pairs: pl.DataFrame, games: pl.DataFrame) -> pl.DataFrame:
    """The Renegade's win rate when he passes, minus when he does not. Ties are left out."""
    outcomes = games.select(POPULATION, "seed", won=pl.col("outcome") == "renegade")
    untied = pairs.filter(pl.col("lap").is_in(_QUOTED_LAPS), ~pl.col("is_tied"))
    untied = untied.join(outcomes, on=[POPULATION, "seed"], maintain_order="left")
    differences = differences_from_rest(untied, "won", "passes", ["lap", POPULATION])
    return differences.filter("passes").drop("passes")


def reading(readings: pl.DataFrame) -> Section:
    """How often the Sheriff's best guess at a role is right, lap by lap."""
    section = Section(
        "How fast roles are read", "The share of the living players whose true role is the Sheriff's best guess."
    )
    belief_in_truth = pl.sum_horizontal(pl.col(role) * (pl.col("target_role") == role) for role in _HIDDEN_ROLES)
    highest_belief = pl.max_horizontal(_HIDDEN_ROLES)
    best_guesses = pl.sum_horizontal(pl.col(role) == highest_belief for role in _HIDDEN_ROLES)
    is_right = (belief_in_truth == highest_belief) / best_guesses  # a tie counts as a random guess
    accuracy_by_run = rates(readings, is_right, ["target_role", "lap", POPULATION])
    accuracy = present(section, "reading", "Roles guessed right", accuracy_by_run)

    for lap in _QUOTED_LAPS:
        section.say(f"In lap {lap}: {listing(accuracy.filter(lap=lap), '{target_role}')}.")
    section.draw(
        "reading",
        "Bars are 95% intervals across the populations.",
        plot_curves,
        accuracy,
        x="lap",
        series="target_role",
        label="guessed right by the Sheriff",
        title="How fast roles are read",
    )
    return section
