"""The report on how the reward of a Walker's win changes the play of the living."""

import polars as pl

from experiments.analysis.differences import paired_differences
from experiments.analysis.rates import rates
from experiments.evaluation.parts import Frames
from experiments.studies.across import METHOD, POPULATION, POPULATIONS, draw_runs, present, stacked
from experiments.studies.answers import conclusions
from experiments.studies.sections import Report, Section, each, levels
from experiments.studies.walkers.games import NO_WALKERS, Walkers
from experiments.studies.wording import BANG_RULES

_RULES = "rules"
_WITH_RULES = "with '{rules}'"
_HEALS = "heals when dying"
_DEFENCES = {"dodges a shot": ("dodged", "could_dodge"), _HEALS: ("healed", "could_heal")}
_SIDES = ("walkers", "law", "outlaws", "renegade", "nobody")


def report(study: Walkers, tables: Frames) -> Report:
    """Make the report from the study's tables `rows` and `defences`."""
    rows = tables["rows"]
    return Report(
        "When do the living fight to stay alive?",
        f"{BANG_RULES} In the Walking Dead edition's Walker mode, an eliminated player returns as a Walker, and the "
        "Walkers all win if they outnumber the living. A living winner is paid 1 and a loser -1, while a winning "
        f"Walker is paid the reward that this study varies. These games had {study.players} players. {POPULATIONS} "
        f"Each trained by self-play for {study.steps:,} steps under each reward, and for as long without Walkers.",
        [self_defence(tables["defences"]), winners(rows.filter(pl.col(_RULES) != NO_WALKERS))],
        agents=levels(rows, POPULATION),
        statistics=METHOD,
    )


def self_defence(defences: pl.DataFrame) -> Section:
    """How often the living dodge and heal when they can, compared with the game without Walkers."""
    section = Section(
        "Do the living defend themselves?",
        "Only the decisions of living players who were able to defend themselves are counted. Each reward is compared "
        "with the same population's play in the game without Walkers, where being eliminated never pays.",
    )
    rates_by_defence = {}
    changes_by_defence = {}
    for defence, (did, could) in _DEFENCES.items():
        rates_by_defence[defence] = rates(defences, did, [_RULES, POPULATION], per=could)
        changes_by_defence[defence] = paired_differences(defences, did, _RULES, NO_WALKERS, POPULATION, per=could)
    rates_by_run = stacked("defence", rates_by_defence)
    shares = present(section, "defences", "How often a living player defends himself when he can", rates_by_run)
    changes = present(
        section, "defence_changes", "That rate, minus the one without Walkers", stacked("defence", changes_by_defence)
    )

    for defence in _DEFENCES:
        by_reward = each(shares.filter(defence=defence), _WITH_RULES)
        section.say(f"The share of his chances in which a living player {defence} is {by_reward}.")
    healing = changes.filter(defence=_HEALS)
    outcome = "how often a dying player healed, compared with the game without Walkers"
    section.answer = conclusions(healing, "training with '{rules}' for a Walker's win", outcome)
    section.reason = f"The share of his chances in which a dying player heals changes by {each(healing, _WITH_RULES)}."
    draw_runs(
        section,
        "defences",
        "How often the living defend themselves, by the reward of a Walker's win",
        rates_by_run,
        category=_RULES,
        panels=["defence"],
        label="share of the chances",
    )
    return section


def winners(games: pl.DataFrame) -> Section:
    """Each side's share of the games under each reward."""
    section = Section(
        "Who wins?",
        "The reward changes only what the players learn to do, and not the conditions of victory. At a reward of -1, "
        "a Walker is paid the same whatever happens, so it has no reason to play well.",
    )
    by_side = {side: rates(games, pl.col("outcome") == side, [_RULES, POPULATION]) for side in _SIDES}
    shares = present(section, "sides", "Each side's share of the games", stacked("side", by_side))
    section.say(f"The Walkers' share of the games is {each(shares.filter(side='walkers'), _WITH_RULES)}.")
    return section
