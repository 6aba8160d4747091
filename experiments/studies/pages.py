"""Writes a report: its figures as PNG and PDF, its tables as CSV, and one HTML page that holds them all."""

import base64
from functools import partial
from importlib import resources
from typing import NamedTuple

import jinja2
import polars as pl
import tomli_w

from agents.games import rules_of
from experiments.evaluation.rows import total_of
from experiments.frame_files import write_csv
from experiments.plots import save_figure
from experiments.studies.agent_descriptions import describe_agent
from experiments.studies.folder import StudyFolder
from experiments.studies.sections import Chart, Listing, Report, figure, interval
from experiments.studies.wording import displayed_frame, displayed_heading
from tabletop.core.ruleset import Json
from tabletop.inputs.files import replacing

_HIDDEN_COLUMNS = ("high", "withheld", "p")  # the first two share `low`'s cell, and `p_holm` stands for `p`


class _Cell(NamedTuple):
    text: str
    is_number: bool


def write_report(report: Report, head: Json, rows: pl.DataFrame, folder: StudyFolder) -> None:
    """Write a report's figures, tables and page.

    Args:
        report: What to write.
        head: The header of the study's rows, which holds its settings.
        rows: The study's rows, from which the page counts games, truncations and fallbacks.
        folder: Where to write.
    """
    images = {}
    for section in report.sections:
        for chart in section.charts:
            images[chart.name] = _save_chart(chart, folder)
        for listing in section.listings:
            write_csv(folder.estimates / f"{listing.name}.csv", listing.frame)

    games = rows.unique(["match", "game"])
    is_truncated = pl.col("outcome") == "truncated"
    truncated = len(games.filter(is_truncated)) / len(games)
    truncated_by_match = games.group_by("match").agg(share=is_truncated.mean())
    rules = rules_of(head["env_id"])
    agents = {name: describe_agent(name, rules) for name in report.agents}
    page = _template().render(
        report=report,
        head=head,
        agents=agents | dict(report.made_agents),
        images=images,
        cells=partial(_cells, table_heading=report.table_heading),
        games=f"{len(games):,}",
        truncated=f"{truncated:.3%}",
        most_truncated=f"{max(truncated_by_match['share']):.2%}",
        fallbacks=total_of(rows, "fallbacks"),
        bot_calls=total_of(rows, "bot_calls"),
        settings=tomli_w.dumps(head["settings"] | {"game": head["env_id"]}),
    )
    with replacing(folder.report) as scratch:
        scratch.write_text(page, "utf-8")


def _save_chart(chart: Chart, folder: StudyFolder) -> str:
    """Save a chart in both formats, and return the PNG in base64 for the page."""
    save_figure(chart.figure, folder.figures / f"{chart.name}.pdf")
    chart.figure.set_layout_engine("none")  # keep the PDF's layout, since laying out is most of the cost
    png = folder.figures / f"{chart.name}.png"
    save_figure(chart.figure, png)
    return base64.b64encode(png.read_bytes()).decode()


def _template() -> jinja2.Template:
    source = (resources.files(__package__) / "report.html").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.from_string(source)


def _cells(listing: Listing, table_heading: str) -> list[list[_Cell]]:
    """A table's rows as the page shows them. The first row holds the headings."""
    frame = displayed_frame(listing.frame)
    columns = [name for name in frame.columns if name not in _HIDDEN_COLUMNS]
    is_number = {name: frame.schema[name].is_numeric() for name in columns}
    cells = [[_Cell(_heading(name, listing, table_heading), is_number[name]) for name in columns]]
    for row in frame.iter_rows(named=True):
        cells.append([_Cell(_text(row, name, listing), is_number[name]) for name in columns])
    return cells


def _heading(column: str, listing: Listing, table_heading: str) -> str:
    if column == "table":
        return table_heading
    if column == "difference" and listing.form == "share":
        return "difference, in points"
    return displayed_heading(column)


def _text(row: Json, column: str, listing: Listing) -> str:
    value = row[column]
    if value is None:
        return "\N{EN DASH}"
    if column == "low":
        return interval(row, listing.form)
    if column == "p_holm":
        return "< 0.001" if value < 0.001 else f"{value:.3f}"
    if not isinstance(value, float):
        return f"{value:,}" if column == "games" else str(value)
    if "difference" in row and column in ("difference", "least", "most"):
        return figure(value, listing.form, signed=True)
    unit = "%" if listing.form == "share" else ""
    return figure(value, listing.form) + unit
