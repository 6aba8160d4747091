"""The report on secrecy."""

import polars as pl

from experiments.analysis.differences import differences_from_rest, paired_differences
from experiments.analysis.rates import rates
from experiments.evaluation.parts import Frames
from experiments.plots import plot_curves
from experiments.studies.across import METHOD, POPULATION, draw_runs, listing, present, stacked
from experiments.studies.balance.report import SIDES
from experiments.studies.deception.games import AS_IT_IS, SECRET, TRAINED, Deception
from experiments.studies.sections import Report, Section

_LAPS = 10  # few games go further
_TOLD_LAPS = (2, 4, 6)
_HIDDEN = ("deputy", "outlaw", "renegade")


def report(study: Deception, tables: Frames) -> Report:
    rows, readings = tables["rows"], tables["readings"].filter(pl.col("lap") <= _LAPS)
    return Report(
        "What is secrecy worth?",
        f"BANG! at {study.players} players, with its roles secret and with some dealt face up. {METHOD}",
        [secrecy(study, rows), passing(readings, rows.filter(stage=AS_IT_IS, roles=SECRET)), reading(readings)],
    )


def secrecy(study: Deception, rows: pl.DataFrame) -> Section:
    trained = (
        f" So each population also trained by self-play for {study.steps:,} decisions under each rule, and is compared "
        "with itself after as much training with secret roles."
    )
    section = Section(
        "Open roles",
        "Each side's share of the games with open roles, minus that with secret ones, on the same deals. A network "
        f"that has never seen a living player's role may not know what to do with it.{trained * bool(study.steps)}",
    )
    by = ["stage", POPULATION]
    shifts = stacked(
        "side", {side: paired_differences(rows, pl.col("outcome") == side, "roles", SECRET, by) for side in SIDES}
    )
    found = present(section, "secrecy", "Open roles minus secret ones", shifts)
    present(
        section,
        "sides",
        "Each side's share",
        stacked("side", {side: rates(rows, pl.col("outcome") == side, ["roles", *by]) for side in SIDES}),
    )
    stages = [TRAINED] * bool(study.steps) + [AS_IT_IS]
    for stage in stages:
        for name in study.open_roles:
            section.say(f"With {name}, {stage}: {listing(found.filter(stage=stage, roles=name), '{side}')}.")
    told = listing(found.filter(stage=stages[0], side="renegade"), "with {roles},")
    section.answer = f"The difference that open roles make to the Renegade's wins is: {told}."
    draw_runs(
        section,
        "secrecy",
        "What open roles change",
        shifts.filter(stage=stages[0]),
        "side",
        ["roles"],
        "the side's share minus that with secret roles, in points",
    )
    return section


def passing(readings: pl.DataFrame, games: pl.DataFrame) -> Section:
    section = Section(
        "Does the Renegade pass as a Deputy?",
        "He passes if the Sheriff, at the start of a turn, holds him likelier to be a Deputy than a true one. Only "
        "laps in which both are alive count, and a perfect disguise would pass in half of them, as a tie does. "
        "Whether passing goes with winning is observed, and not assigned: the open Renegade above is the experiment.",
    )
    keys = [POPULATION, "seed", "players", "lap"]
    renegades, deputies = (readings.filter(target_role=role).select(*keys, "deputy") for role in ("renegade", "deputy"))
    pairs = renegades.join(deputies, on=keys, maintain_order="left").with_columns(
        passes=pl.col("deputy") > pl.col("deputy_right"), is_tied=pl.col("deputy") == pl.col("deputy_right")
    )
    share = pl.when("is_tied").then(0.5).otherwise("passes")
    by_lap = present(section, "passing", "He passes", rates(pairs, share, ["lap", POPULATION]))
    told = listing(by_lap.filter(pl.col("lap").is_in(_TOLD_LAPS)), "in lap {lap} in")
    section.answer = (
        f"The Sheriff takes him for the likelier Deputy {told} of games, where 50% would be a perfect disguise."
    )
    section.say(f"He passes {told} of games.")
    outcomes = games.select(POPULATION, "seed", won=pl.col("outcome") == "renegade")
    later = pairs.filter(pl.col("lap").is_in(_TOLD_LAPS), ~pl.col("is_tied"))
    later = later.join(outcomes, on=[POPULATION, "seed"], maintain_order="left")
    apart = differences_from_rest(later, "won", "passes", ["lap", POPULATION]).filter("passes").drop("passes")
    wins = present(section, "passing_wins", "Wins when he passes, minus otherwise", apart)
    section.say(f"His wins when he passes, minus when he does not: {listing(wins, 'in lap {lap}')}.")
    section.draw(
        "passing",
        "The dotted line is a perfect disguise.",
        plot_curves,
        by_lap.with_columns(perfect=0.5),
        "lap",
        label="he seems the likelier Deputy, while both live",
        title="How long the Renegade passes",
        references="perfect",
    )
    return section


def reading(readings: pl.DataFrame) -> Section:
    section = Section(
        "How fast roles are read", "The share of the living players whose true role is the Sheriff's best guess."
    )
    truth = pl.sum_horizontal(pl.col(role) * (pl.col("target_role") == role) for role in _HIDDEN)
    best = pl.max_horizontal(_HIDDEN)
    is_right = (truth == best) / pl.sum_horizontal(pl.col(role) == best for role in _HIDDEN)  # a tie is a random guess
    found = present(
        section, "reading", "Roles guessed right", rates(readings, is_right, ["target_role", "lap", POPULATION])
    )
    for lap in _TOLD_LAPS:
        section.say(f"In lap {lap}: {listing(found.filter(lap=lap), '{target_role}')}.")
    section.draw(
        "reading",
        "Bars are 95% intervals across the populations.",
        plot_curves,
        found,
        "lap",
        "target_role",
        label="guessed right by the Sheriff",
        title="How fast roles are read",
    )
    return section
