"""Sentences for the answer that opens a report. They claim a result only if the study's own games support it."""

from collections.abc import Iterator

import polars as pl

from experiments.studies.across import DISAGREE, EACH_RUN, HOLDS, ONE_RUN, POPULATION
from experiments.studies.sections import PASSES, filled, joined


def conclusions(differences: pl.DataFrame, change: str, outcome: str, setting: str = "") -> str:
    """Say which changes raised an outcome, which lowered it, and for which there is no significant evidence.

    Args:
        differences: A row for each change, with either a `verdict` or a `p_holm`.
        change: A template of the row's columns that names the change, such as `"playing with {roles}"`.
        outcome: What was measured, such as "the Renegade's win rate".
        setting: If the changes are values of one setting, its name, which gives phrases like "a lie rate of 0.5 or 1".
    """
    if differences.is_empty():
        return f"There is no significant evidence about {outcome}, because there are too few games."
    is_significant = PASSES
    is_disputed = pl.lit(False)
    if "verdict" in differences.columns:
        is_significant = pl.col("verdict").is_in([HOLDS, ONE_RUN, EACH_RUN])
        is_disputed = pl.col("verdict") == DISAGREE

    def changes(*conditions: pl.Expr, conjunction: str = "and") -> str:
        names = list(_names(differences.filter(*conditions), change))
        if not names:
            return ""
        return f"{setting} of {joined(names, 'or')}" if setting else joined(names, conjunction)

    sentences = []
    if raised := changes(is_significant, pl.col("difference") > 0):
        sentences.append(f"{_capitalised(raised)} raised {outcome}.")
    if lowered := changes(is_significant, pl.col("difference") < 0):
        sentences.append(f"{_capitalised(lowered)} lowered {outcome}.")
    if disputed := changes(is_disputed):
        sentences.append(f"The populations disagree on how {disputed} changed {outcome}.")
    if unclear := changes(~is_significant, ~is_disputed, conjunction="or"):
        sentences.append(f"There is no significant evidence that {unclear} changed {outcome}.")
    return " ".join(sentences)


def against_baseline(differences: pl.DataFrame, did: str, baseline: str) -> str:
    """Say which agents did something significantly more or less often than a baseline.

    Args:
        differences: A row for each `agent`, with its difference from the baseline.
        did: What was counted, in the past tense, such as "won".
        baseline: The baseline's name.
    """
    significant = differences.filter(PASSES)
    clauses = []
    if more := list(_names(significant.filter(pl.col("difference") > 0), "{agent}")):
        clauses.append(f"{joined(more)} {did} more often")
    if less := list(_names(significant.filter(pl.col("difference") < 0), "{agent}")):
        clauses.append(f"{joined(less)} {did} less often")
    if not clauses:
        return f"There is no significant evidence that any agent {did} more or less often than {baseline}."
    return f"Compared with {baseline}, {', while '.join(clauses)}."


def clear_leader(estimates: pl.DataFrame, column: str) -> str | None:
    """The level of `column` whose interval lies above all the others' in every population, or None if none does.

    Separate intervals imply a significant difference however the estimates are correlated, so this test is cautious.
    """
    if estimates.is_empty():
        return None
    groups = estimates.partition_by(POPULATION) if POPULATION in estimates.columns else [estimates]
    leaders = set()
    for group in groups:
        best, *others = group.sort("value", descending=True).iter_rows(named=True)
        if not others or not all(best["low"] > other["high"] for other in others):
            return None
        leaders.add(best[column])
    return leaders.pop() if len(leaders) == 1 else None


def _names(frame: pl.DataFrame, template: str) -> Iterator[str]:
    return (filled(template, row) for row in frame.iter_rows(named=True))


def _capitalised(text: str) -> str:
    """Unlike `str.capitalize`, this leaves the later capitals alone."""
    return text[:1].upper() + text[1:]
