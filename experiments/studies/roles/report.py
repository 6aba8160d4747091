"""The report of `balance`, with the one agent as its only population."""

import polars as pl

from experiments.evaluation.parts import Frames
from experiments.studies.across import POPULATION
from experiments.studies.balance.report import by_role, characters, variants, with_classic_roles
from experiments.studies.roles.games import Roles
from experiments.studies.sections import Report
from experiments.studies.wording import BANG_RULES


def report(study: Roles, tables: Frames) -> Report:
    """Make the report from the study's tables."""
    rows = with_classic_roles(tables["rows"]).with_columns(pl.col("agent").alias(POPULATION))
    sections = [by_role(study, rows), variants(study, rows)]
    if study.character_editions:
        sections.append(characters(study, rows))
    agent = rows["agent"][0]
    introduction = (
        f"{BANG_RULES} This report uses these classic names in every edition. The agent {agent} played in every seat, "
        "on the same deals in each edition and variant. It is the only population in the tables below, so the "
        "intervals cover the randomness of the deals and say nothing about other agents."
    )
    return Report("How often does each role win?", introduction, sections, agents=[agent])
