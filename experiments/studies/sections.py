"""The parts of a report, and helpers that put its estimates into words. Every stated result is made from the rows.

An estimate is a row with the columns `low`, `high` and either `value` or `difference`. Where a function takes a `name`,
that is a template of the row's columns, such as `"{agent} at {players} players"`.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Concatenate, Literal, NamedTuple, ParamSpec

import polars as pl

from experiments.analysis.differences import ALPHA
from experiments.plots import Plot
from tabletop.core.ruleset import Json

Arguments = ParamSpec("Arguments")
Form = Literal["share", "number", "whole"]  # written as a percentage, with two decimals, or with none

PASSES = pl.col("p_holm") < ALPHA  # whether a difference is significant after Holm's correction
HOLLOW = "A hollow marker does not pass Holm's correction."
NOT_MEASURED = "not measured (too few games)"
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
        method: A paragraph on what was measured, and its limits.
        findings: The bullet points. The first also goes into the report's summary.
        charts: The figures, in order.
        listings: The tables, in order.
        answer: A plain sentence for the top of the report. The first chart of the sections with one is shown there too.
    """

    title: str
    method: str
    findings: list[str] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)
    answer: str = ""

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
            self.charts.append(Chart(name, caption, plot(frame, *arguments, **options)))

    def show(self, name: str, caption: str, frame: pl.DataFrame, form: Form = "share") -> None:
        """Add a table, unless it is empty."""
        if not frame.is_empty():
            self.listings.append(Listing(name, caption, frame, form))


class Report(NamedTuple):
    """All that a study's page shows."""

    title: str
    introduction: str
    sections: list[Section]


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


def estimate(row: Json, form: Form = "share", remark: str = "") -> str:
    """A row's estimate with its interval, such as `13.9% (13.5 to 14.4)` or `+3.2 points (+2.7 to +3.8; remark)`."""
    if "difference" in row:
        text = figure(row["difference"], form, signed=True)
        unit = " points"
    else:
        text = figure(row["value"], form)
        unit = "%"
    if form == "share":
        text += unit
    if remark:
        return f"{text} ({interval(row, form)}; {remark})"
    return f"{text} ({interval(row, form)})"


def only(frame: pl.DataFrame, form: Form = "share") -> str:
    """The estimate of a frame that has one row, or none."""
    if frame.is_empty():
        return NOT_MEASURED
    return estimate(frame.row(0, named=True), form)


def joined(phrases: Iterable[str]) -> str:
    """The phrases as `a, b and c`, or `none`."""
    items = list(phrases)
    if not items:
        return "none"
    if len(items) == 1:
        return items[0]
    return f"{', '.join(items[:-1])} and {items[-1]}"


def each(frame: pl.DataFrame, name: str, form: Form = "share") -> str:
    """Every row's name and estimate, as a list in words."""
    return joined(f"{name.format(**row)} {estimate(row, form)}" for row in frame.iter_rows(named=True))


def extremes(frame: pl.DataFrame, name: str, form: Form = "share") -> str:
    """The lowest and highest estimates, as `from ESTIMATE NAME to ESTIMATE NAME`."""
    if len(frame) < 2:
        return only(frame, form)
    ordered = frame.sort("value", maintain_order=True)
    lowest = ordered.row(0, named=True)
    highest = ordered.row(-1, named=True)
    return (
        f"from {estimate(lowest, form)} {name.format(**lowest)} to {estimate(highest, form)} {name.format(**highest)}"
    )


def verdicts(differences: pl.DataFrame, name: str, form: Form = "share") -> str:
    """Sentences that say which differences pass Holm's correction, largest first, and which are not significant."""
    if differences.is_empty():
        return "There is nothing to compare."
    significant = differences.filter(PASSES).sort(pl.col("difference").abs(), descending=True, maintain_order=True)
    groups = {
        "Higher": significant.filter(pl.col("difference") > 0),
        "Lower": significant.filter(pl.col("difference") < 0),
        "Not significant": differences.filter(~PASSES),
    }
    sentences = []
    for heading, group in groups.items():
        if group.is_empty():
            continue
        if len(group) <= _MAX_LISTED:
            sentences.append(f"{heading}: {each(group, name, form)}.")
            continue
        if heading == "Not significant":
            summary = f"whose intervals span {_span(group, form)}"
        else:
            summary = f"most of all {each(group.head(_LISTED_IN_SUMMARY), name, form)}"
        sentences.append(f"{heading} in {len(group)} of {len(differences)}, {summary}.")
    return " ".join(sentences)


def _span(differences: pl.DataFrame, form: Form) -> str:
    """The interval that covers all these differences' intervals."""
    ends = differences.select(pl.min("low"), pl.max("high"), difference=0)
    return interval(ends.row(0, named=True), form)
