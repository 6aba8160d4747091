"""Writing a report: its figures as PNG and PDF, its tables as CSV, and one HTML page that holds them all."""

import base64
from importlib import resources

import jinja2
import polars as pl
import tomli_w

from experiments.frame_files import write_csv
from experiments.plots import save_figure
from experiments.studies.folder import StudyFolder
from experiments.studies.sections import Listing, Report, figure, interval
from tabletop.core.ruleset import Json
from tabletop.inputs.files import replacing

_HEADINGS = {"value": "estimate", "first": "estimate", "second": "compared with", "p_holm": "p (Holm)"}
_HEADINGS |= {"least": "lowest run", "most": "highest run"}


def write_report(report: Report, head: Json, rows: pl.DataFrame, folder: StudyFolder) -> None:
    images = {}
    for section in report.sections:
        for chart in section.charts:
            for suffix in ("pdf", "png"):
                save_figure(chart.figure, folder.figures / f"{chart.name}.{suffix}")
                chart.figure.set_layout_engine("none")  # laid out once, which is most of the cost
            images[chart.name] = base64.b64encode((folder.figures / f"{chart.name}.png").read_bytes()).decode()
        for listing in section.listings:
            write_csv(folder.estimates / f"{listing.name}.csv", listing.frame)

    games = rows.unique(["match", "game"])
    truncated = len(games.filter(pl.col("outcome") == "truncated")) / len(games)
    worst = games.group_by("match").agg(share=(pl.col("outcome") == "truncated").mean())["share"].to_numpy().max()
    template = (resources.files(__package__) / "report.html").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    page = environment.from_string(template).render(
        report=report,
        head=head,
        images=images,
        cells=_cells,
        games=f"{len(games):,}",
        truncated=f"{truncated:.3%}",
        most_truncated=f"{worst:.2%}",
        fallbacks=rows["fallbacks"].sum(),
        bot_calls=rows["bot_calls"].sum(),
        settings=tomli_w.dumps(head["settings"] | {"game": head["env_id"]}),
    )
    with replacing(folder.report) as scratch:
        scratch.write_text(page, "utf-8")


def _cells(listing: Listing) -> list[list[tuple[str, bool]]]:
    """A heading row and the rest. Each cell is its text, and whether its column holds numbers."""
    frame = listing.frame
    columns = [name for name in frame.columns if name not in ("high", "p")]
    difference = "difference, in points" if listing.form == "share" else "difference"
    headings = _HEADINGS | {"low": "95% interval", "difference": difference}
    texts = [[headings.get(name, name.replace("_", " ")) for name in columns]]
    texts += [[_cell(row, name, listing) for name in columns] for row in frame.iter_rows(named=True)]
    return [[(text, frame.schema[name].is_numeric()) for text, name in zip(row, columns, strict=True)] for row in texts]


def _cell(row: Json, name: str, listing: Listing) -> str:
    value = row[name]
    if value is None:
        return "\N{EN DASH}"
    if name == "low":
        return interval(row, listing.form)
    if name == "p_holm":
        return "< 0.001" if value < 0.001 else f"{value:.3f}"
    if isinstance(value, float):
        is_difference = name == "difference" or (name in ("least", "most") and "difference" in row)
        return figure(value, listing.form, is_difference) + "%" * (listing.form == "share" and not is_difference)
    return f"{value:,}" if name == "games" else str(value)
