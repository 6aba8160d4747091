"""The report on what secret roles are worth."""

import polars as pl

from experiments.analysis.differences import differences_from_rest, paired_differences
from experiments.analysis.rates import rates
from experiments.evaluation.parts import Frames
from experiments.plots import plot_curves
from experiments.studies.across import METHOD, POPULATION, POPULATIONS, draw_runs, present, stacked
from experiments.studies.answers import conclusions
from experiments.studies.balance.report import for_each_side
from experiments.studies.deception.games import AS_IT_IS, SECRET, TRAINED, Deception
from experiments.studies.sections import Report, Section, each, levels, only
from experiments.studies.wording import BANG_RULES, displayed_value

# The stored column `lap` counts the Sheriff's own turns.
_LAST_LAP = 10  # few games go further
_QUOTED_LAPS = (2, 4, 6)  # the report's sentences give these
_TESTED_LAP = 4  # fixed in advance, so that the answer rests on a single test
_LAP_LABEL = "the Sheriff's turn"
_SIDES = ("law", "outlaws", "renegade")
_HIDDEN_ROLES = ("deputy", "outlaw", "renegade")


def report(study: Deception, tables: Frames) -> Report:
    """Make the report from the study's tables `rows` and `readings`, which holds the Sheriff's beliefs."""
    rows = tables["rows"]
    readings = tables["readings"].filter(pl.col("lap") <= _LAST_LAP)
    watched_games = rows.filter(stage=AS_IT_IS, roles=SECRET)
    return Report(
        "What is secrecy worth?",
        f"{BANG_RULES} These games had {study.players} players. The same deals were played with the usual secret "
        f"roles, and with some roles open, which means dealt face up. {POPULATIONS}",
        [secrecy(study, rows), passing(readings, watched_games), reading(readings)],
        agents=levels(rows, POPULATION),
        statistics=METHOD,
    )


def secrecy(study: Deception, rows: pl.DataFrame) -> Section:
    """How each side's share of the wins changes when roles are dealt face up."""
    method = (
        "Each estimate is a side's share of the games with open roles, minus its share with secret roles, on the same "
        "deals. A network that was trained with secret roles may not know how to use a role that it can see."
    )
    if study.steps:
        method += (
            f" Each population therefore trained by self-play for {study.steps:,} more steps with each set of open "
            "roles, and is compared with a copy that trained for as long with secret roles."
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
    shifts = present(
        section, "secrecy", "Each side's share with open roles, minus that with secret roles", shifts_by_run
    )
    present(section, "sides", "Each side's share of the games", stacked("side", side_shares))

    stages = [TRAINED, AS_IT_IS] if study.steps else [AS_IT_IS]
    main_stage = stages[0]
    for stage in stages:
        for name in study.open_roles:
            section.say(
                f"With '{name}', {displayed_value('stage', stage)}, the share of the games won changes by",
                f"{for_each_side(shifts.filter(stage=stage, roles=name))}.",
            )
    for_renegade = shifts.filter(stage=main_stage, side="renegade")
    changes = each(for_renegade, "with '{roles}'")
    section.answer = conclusions(for_renegade, "playing with '{roles}'", "the Renegade's win rate")
    section.reason = (
        f"An open role is dealt face up. Compared with secret roles on the same deals, and "
        f"{displayed_value('stage', main_stage)}, the Renegade's win rate changes by {changes}."
    )
    draw_runs(
        section,
        "secrecy",
        "How open roles change each side's share of the games",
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
        "The Renegade passes as a Deputy if the Sheriff, at the start of his turn, thinks him more likely to be a "
        "Deputy than a real Deputy. Only turns on which both are alive are counted, and a tie counts as half. A "
        "perfect disguise would pass half of the time. Any link between passing and winning is a correlation. The "
        "experiment on secrecy is the comparison with open roles above.",
    )
    pairs = _renegades_beside_deputies(readings)
    pass_share = pl.when("is_tied").then(0.5).otherwise("passes")
    pass_rates = rates(pairs, pass_share, ["lap", POPULATION])
    win_gaps = _wins_by_passing(pairs, games)
    by_lap = present(section, "passing", "How often the Renegade passes as a Deputy", pass_rates)
    wins = present(section, "passing_wins", "His win rate when he passes, minus that when he does not", win_gaps)

    tested = by_lap.filter(lap=_TESTED_LAP)
    section.answer = _disguise_answer(tested)
    section.reason = (
        f"On the Sheriff's turn {_TESTED_LAP}, the share of games in which the Renegade seems more like a Deputy than "
        f"a real Deputy does is {only(tested)}. A perfect disguise would give 50%."
    )
    on_turn = "on the Sheriff's turn {lap}"
    quoted = by_lap.filter(pl.col("lap").is_in(_QUOTED_LAPS))
    section.say(f"The share of games in which the Renegade passes is {each(quoted, on_turn)}.")
    section.say(f"His win rate when he passes, minus that when he does not, is {each(wins, on_turn)}.")
    section.draw(
        "passing",
        "Bars are 95% intervals. The dotted line shows what a perfect disguise would give.",
        plot_curves,
        by_lap.with_columns(perfect=0.5),
        x="lap",
        label="share of games in which he passes",
        x_label=_LAP_LABEL,
        title="How often the Renegade passes as a Deputy",
        references="perfect",
    )
    return section


def _disguise_answer(pass_rate: pl.DataFrame) -> str:
    """Compare the rate at which the Renegade passes with the half that a perfect disguise would give."""
    when = f"by his turn {_TESTED_LAP}"
    pass_rate = pass_rate.fill_nan(None)  # Polars takes NaN to be above every number
    if not pass_rate.filter(pl.col("high") < 0.5).is_empty():
        return f"The Sheriff could tell the Renegade from a Deputy better than chance {when}."
    if not pass_rate.filter(pl.col("low") > 0.5).is_empty():
        return f"The Sheriff tended to trust the Renegade more than a real Deputy {when}."
    return f"There is no significant evidence that the Sheriff can tell the Renegade from a Deputy {when}."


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
    """How often the Sheriff's best guess at a role is right, on each of his turns."""
    section = Section(
        "How quickly the Sheriff infers the roles",
        "Accuracy is the share of the living players whose true role is the one that the Sheriff thinks most likely.",
    )
    belief_in_truth = pl.sum_horizontal(pl.col(role) * (pl.col("target_role") == role) for role in _HIDDEN_ROLES)
    highest_belief = pl.max_horizontal(_HIDDEN_ROLES)
    best_guesses = pl.sum_horizontal(pl.col(role) == highest_belief for role in _HIDDEN_ROLES)
    is_right = (belief_in_truth == highest_belief) / best_guesses  # a tie counts as a random guess
    accuracy_by_run = rates(readings, is_right, ["target_role", "lap", POPULATION])
    accuracy = present(section, "reading", "The accuracy of the Sheriff's guesses", accuracy_by_run)

    for lap in _QUOTED_LAPS:
        by_role = each(accuracy.filter(lap=lap), "for the role {target_role}")
        section.say(f"On his turn {lap}, the Sheriff's accuracy is {by_role}.")
    section.draw(
        "reading",
        "Bars are 95% intervals across the populations.",
        plot_curves,
        accuracy,
        x="lap",
        series="target_role",
        label="accuracy of the Sheriff's guess",
        x_label=_LAP_LABEL,
        title=section.title,
    )
    return section
