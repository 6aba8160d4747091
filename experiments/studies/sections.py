"""The parts of a report, and its figures put into words. Every sentence with a result in it is made from the rows."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Concatenate, Literal, NamedTuple, ParamSpec

import polars as pl

from experiments.analysis.differences import ALPHA
from experiments.plots import Plot
from tabletop.core.ruleset import Json

Arguments = ParamSpec("Arguments")
Form = Literal["share", "number", "whole"]

PASSES = pl.col("p_holm") < ALPHA
HOLLOW = "A hollow marker does not pass Holm's correction."
_MOST_NAMED = 6


class Chart(NamedTuple):
    name: str
    caption: str
    figure: Plot


class Listing(NamedTuple):
    name: str
    caption: str
    frame: pl.DataFrame
    form: Form


@dataclass
class Section:
    title: str
    method: str
    findings: list[str] = field(default_factory=list)  # the first also goes into the report's summary
    charts: list[Chart] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)
    answer: str = (
        ""  # one plain sentence for the top of the report, where the first such section's first chart stands too
    )

    def say(self, *sentences: str) -> None:
        self.findings.append(" ".join(filter(None, sentences)))

    def draw(
        self,
        name: str,
        caption: str,
        plot: Callable[Concatenate[pl.DataFrame, Arguments], Plot],
        frame: pl.DataFrame,
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> None:
        """A small run may have nothing to draw."""
        if len(frame):
            self.charts.append(Chart(name, caption, plot(frame, *arguments, **options)))

    def show(self, name: str, caption: str, frame: pl.DataFrame, form: Form = "share") -> None:
        if len(frame):
            self.listings.append(Listing(name, caption, frame, form))


class Report(NamedTuple):
    title: str
    introduction: str
    sections: list[Section]


def levels(rows: pl.DataFrame, column: str) -> list[Any]:
    """A label's values, in the order of the settings."""
    return rows[column].unique().sort().to_list()


def figure(value: float, form: Form, signed: bool = False) -> str:
    """A share is given in percent, without the % sign."""
    text = {"share": f"{100 * value:+.1f}", "number": f"{value:+.2f}", "whole": f"{value:+.0f}"}[form]
    return text.replace("-", "\N{MINUS SIGN}") if signed or value < 0 else text[1:]


def interval(row: Json, form: Form) -> str:
    if math.isnan(row["low"]):
        return "no interval"
    return " to ".join(figure(row[end], form, "difference" in row) for end in ("low", "high"))


def estimate(row: Json, form: Form = "share") -> str:
    """A row's estimate or difference with its interval: `13.9% (13.5 to 14.4)`, `+3.2 points (+2.7 to +3.8)`."""
    is_difference = "difference" in row
    unit = "" if form != "share" else " points" if is_difference else "%"
    return (
        f"{figure(row['difference' if is_difference else 'value'], form, is_difference)}{unit} ({interval(row, form)})"
    )


def only(frame: pl.DataFrame, form: Form = "share") -> str:
    """The estimate of a frame with one row, or with none."""
    return estimate(frame.row(0, named=True), form) if len(frame) else "not measured (too few games)"


def joined(phrases: Iterable[str]) -> str:
    words = list(phrases)
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]])) or "none"


def each(frame: pl.DataFrame, name: str, form: Form = "share") -> str:
    """Every row as `name` and its estimate. `name` is a template of the row's columns, such as `{agent}`."""
    return joined(f"{name.format(**row)} {estimate(row, form)}" for row in frame.iter_rows(named=True))


def extremes(frame: pl.DataFrame, name: str, form: Form = "share") -> str:
    ordered = frame.sort("value", maintain_order=True)
    if len(ordered) < 2:
        return only(ordered, form)
    lowest, highest = ordered.row(0, named=True), ordered.row(-1, named=True)
    return (
        f"from {estimate(lowest, form)} {name.format(**lowest)} to {estimate(highest, form)} {name.format(**highest)}"
    )


def verdicts(differences: pl.DataFrame, name: str, form: Form = "share") -> str:
    """Which differences pass Holm's correction, largest first, and which are not significant."""
    if differences.is_empty():
        return "There is nothing to compare."
    found = differences.filter(PASSES).sort(pl.col("difference").abs(), descending=True, maintain_order=True)
    groups = {
        "Higher": found.filter(pl.col("difference") > 0),
        "Lower": found.filter(pl.col("difference") < 0),
        "Not significant": differences.filter(~PASSES),
    }
    sentences = []
    for heading, group in groups.items():
        if len(group) > _MOST_NAMED:
            ends = group.select(pl.min("low"), pl.max("high"), difference=0).row(0, named=True)
            largest = f"most of all {each(group.head(3), name, form)}"
            more = f"whose intervals span {interval(ends, form)}" if heading.startswith("No") else largest
            sentences.append(f"{heading} in {len(group)} of {len(differences)}, {more}.")
        elif len(group):
            sentences.append(f"{heading}: {each(group, name, form)}.")
    return " ".join(sentences)
