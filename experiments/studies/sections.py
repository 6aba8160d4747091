"""The parts of a report, and helpers that put its estimates into words. Every stated result is computed from the rows.

An estimate is a row with the columns `low`, `high` and either `value` or `difference`. Where a function takes a `name`,
that is a template of the row's columns which says what the estimate is for, such as `"for {agent}"`.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Concatenate, Literal, NamedTuple, ParamSpec

import polars as pl

from experiments.analysis.differences import ALPHA
from experiments.plots import Plot
from experiments.studies.wording import displayed_frame, displayed_row
from tabletop.core.ruleset import Json

Arguments = ParamSpec("Arguments")
Form = Literal["share", "number", "whole"]  # written as a percentage, with two decimals, or with none

PASSES = pl.col("p_holm") < ALPHA  # whether a difference is significant after Holm's correction
HOLLOW = "A hollow marker shows a difference that is not significant after Holm's correction."
NOT_MEASURED = "unknown (too few games)"
MIN_GAMES_TO_PLOT = 10  # a point from fewer games is mostly noise

_MAX_LISTED = 6  # a sentence lists this many differences in full, and summarises more
_LISTED_IN_SUMMARY = 3


class Chart(NamedTuple):
    """A figure of a report, which is saved as `figures/NAME.png` and `.pdf`."""

    name: str
    caption: str
    figure: Plot


class Listing(NamedTuple):
    """A table of a report, which is saved as `tables/NAME.csv`."""

    name: str
    caption: str
    frame: pl.DataFrame
    form: Form


@dataclass
class Section:
    """One question of a report, with its findings, figures and tables.

    Attributes:
        title: The heading.
        method: A paragraph that says what was measured, and what the limits of the measurement are.
        findings: The bullet points. The first also goes into the report's summary.
        charts: The figures, in order.
        listings: The tables, in order.
        answer: The conclusion, for the top of the report. The first chart of a section with an answer is shown there.
        reason: The evidence for that conclusion, which follows the answers.
    """

    title: str
    method: str
    findings: list[str] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)
    answer: str = ""
    reason: str = ""

    def say(self, *sentences: str) -> None:
        """Add one finding, which is these sentences with spaces between them."""
        self.findings.append(" ".join(sentence for sentence in sentences if sentence))

    def draw(
        self,
        name: str,
        caption: str,
        plot: Callable[Concatenate[pl.DataFrame, Arguments], Plot],
        frame: pl.DataFrame,
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> None:
        """Add the figure `plot(frame, *arguments, **options)`, unless the frame is empty, as in a very small study."""
        if not frame.is_empty():
            drawn = plot(displayed_frame(frame), *arguments, **options)
            self.charts.append(Chart(name, caption, drawn))

    def show(self, name: str, caption: str, frame: pl.DataFrame, form: Form = "share") -> None:
        """Add a table, unless it is empty."""
        if not frame.is_empty():
            self.listings.append(Listing(name, caption, frame, form))


@dataclass(frozen=True)
class Report:
    """Everything that a study's page shows.

    Attributes:
        title: The study's question.
        introduction: A paragraph that says how the game works and what was played.
        sections: The sections, in order.
        agents: The names of the agents that the report mentions. The page explains each of them.
        made_agents: For each agent that the study itself makes, the words that complete "NAME is ...".
        table_heading: The heading of the stored column `table`, which names the agent in all the remaining seats.
        statistics: A paragraph on the statistics that are particular to this study.
    """

    title: str
    introduction: str
    sections: list[Section]
    agents: Sequence[str]
    made_agents: Mapping[str, str] = field(default_factory=dict)
    table_heading: str = "opponents"
    statistics: str = ""


def levels(rows: pl.DataFrame, column: str) -> list[Any]:
    """A column's distinct values, sorted. A study's labels are enums, so they come in the order of its settings."""
    return rows[column].unique().sort().to_list()


def figure(value: float, form: Form, signed: bool = False) -> str:
    """A number as text.

    Args:
        value: The number.
        form: How to write it. A share is given in percent, without the % sign.
        signed: Whether a positive number gets a plus sign.
    """
    if form == "share":
        text = f"{100 * value:+.1f}"
    elif form == "number":
        text = f"{value:+.2f}"
    else:
        text = f"{value:+.0f}"
    if signed or value < 0:
        return text.replace("-", "\N{MINUS SIGN}")
    return text[1:]


def interval(row: Json, form: Form) -> str:
    """A row's interval, such as `13.5 to 14.4`."""
    if math.isnan(row["low"]):
        return f"no interval: {row['withheld']}" if row.get("withheld") else "no interval"
    signed = "difference" in row
    return f"{figure(row['low'], form, signed)} to {figure(row['high'], form, signed)}"


def _amount(row: Json, form: Form) -> str:
    """A row's estimate with its unit, such as `13.9%` or `+3.2 points`."""
    if "difference" in row:
        text = figure(row["difference"], form, signed=True)
        unit = " points"
    else:
        text = figure(row["value"], form)
        unit = "%"
    return text + unit if form == "share" else text


def estimate(row: Json, form: Form = "share") -> str:
    """A row's estimate with its interval and any verdict, such as `+3.2 points (+2.7 to +3.8; significant)`."""
    remark = f"; {displayed_row(row)['verdict']}" if "verdict" in row else ""
    return f"{_amount(row, form)} ({interval(row, form)}{remark})"


def only(frame: pl.DataFrame, form: Form = "share") -> str:
    """The estimate of a frame that has at most one row."""
    if frame.is_empty():
        return NOT_MEASURED
    return estimate(frame.row(0, named=True), form)


def filled(template: str, row: Json) -> str:
    """The template with the row's values in it, as a report displays them."""
    return template.format(**displayed_row(row))


def joined(phrases: Iterable[str], conjunction: str = "and") -> str:
    """The phrases as `a, b and c`, or `none`."""
    items = list(phrases)
    if not items:
        return "none"
    if len(items) == 1:
        return items[0]
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}"


def each(frame: pl.DataFrame, name: str, form: Form = "share") -> str:
    """Every row's estimate followed by its name, as a list in words."""
    if frame.is_empty():
        return NOT_MEASURED
    return joined(f"{estimate(row, form)} {filled(name, row)}" for row in frame.iter_rows(named=True))


def extremes(frame: pl.DataFrame, name: str, form: Form = "share") -> str:
    """The lowest and highest estimates, as a predicate: `ranges from ESTIMATE NAME to ESTIMATE NAME`."""
    if len(frame) < 2:
        return f"is {each(frame, name, form)}"
    ordered = frame.sort("value", maintain_order=True)
    return f"ranges from {each(ordered.head(1), name, form)} to {each(ordered.tail(1), name, form)}"


def verdicts(subject: str, differences: pl.DataFrame, name: str, form: Form = "share") -> str:
    """Sentences that say which differences are significant after Holm's correction, largest first, and which are not.

    Args:
        subject: The start of the first sentence, such as "Compared with heuristic, the win rate".
        differences: The differences, with their `p_holm`.
        name: A template that says what each difference is for.
        form: How to write the numbers.
    """
    if differences.is_empty():
        return f"{subject} could not be tested in these games."
    significant = differences.filter(PASSES).sort(pl.col("difference").abs(), descending=True, maintain_order=True)
    groups = {
        "is significantly higher": significant.filter(pl.col("difference") > 0),
        "is significantly lower": significant.filter(pl.col("difference") < 0),
        "does not differ significantly": differences.filter(~PASSES),
    }
    sentences: list[str] = []
    for predicate, group in groups.items():
        if not group.is_empty():
            start = "It" if sentences else subject
            sentences.append(f"{start} {predicate} {_cases(group, len(differences), name, form)}.")
    return " ".join(sentences)


def _cases(group: pl.DataFrame, total: int, name: str, form: Form) -> str:
    """Name each difference of a group that shares a verdict, or summarise the group if it is long."""
    cases = [
        f"{filled(name, row)} ({_amount(row, form)}; {interval(row, form)})" for row in group.iter_rows(named=True)
    ]
    if len(cases) <= _MAX_LISTED:
        return joined(cases)
    count = f"in {len(cases)} of {total} comparisons"
    if group.filter(PASSES).is_empty():
        return f"{count}, whose intervals together span {_span(group, form)}"
    return f"{count}, most of all {joined(cases[:_LISTED_IN_SUMMARY])}"


def _span(differences: pl.DataFrame, form: Form) -> str:
    """The interval that covers the intervals of all these differences."""
    ends = differences.select(pl.min("low"), pl.max("high"), difference=0)
    return interval(ends.row(0, named=True), form)
