"""The report of `balance`, with the one agent as its only population."""

import polars as pl

from experiments.evaluation.parts import Frames
from experiments.studies.across import ONE_RUN, POPULATION
from experiments.studies.balance.report import by_role, characters, variants, with_classic_roles
from experiments.studies.roles.games import Roles
from experiments.studies.sections import Report


def report(study: Roles, tables: Frames) -> Report:
    """Make the report from the study's tables."""
    rows = with_classic_roles(tables["rows"]).with_columns(pl.col("agent").alias(POPULATION))
    sections = [by_role(study, rows), variants(study, rows)]
    if study.character_editions:
        sections.append(characters(study, rows))
    introduction = (
        f"BANG! with {rows['agent'][0]} in every seat, under each edition and variant, on the same deals. Roles have "
        "their classic names in every edition. The intervals cover the luck of the deals, and say nothing about other "
        f"agents. A difference that passes Holm's correction over its table is labelled '{ONE_RUN}'."
    )
    return Report("What wins in each role?", introduction, sections)
