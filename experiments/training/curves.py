"""Learning curves: strength against training time, from the evaluations that runs store."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from experiments.frame_files import scan_frame
from experiments.plots import save_figure
from experiments.training.runs import RunFolder
from tabletop.inputs.terminal import printable

# A colour and a marker for each run. None of the colours is that of a BANG! role.
_STYLES = (("#000000", "o"), ("#CC79A7", "s"), ("#56B4E9", "^"), ("#999999", "D"))


def plot_learning_curves(runs: Sequence[Path], path: Path) -> None:
    """Draw a panel for each role, with a line and its 95% band for each run.

    Args:
        runs: The folders of training runs that have evaluations.
        path: The figure to write: a .png or a .pdf.
    """
    if path.suffix.lower() not in (".png", ".pdf"):
        raise ValueError(f"The figure must be a .png or a .pdf, not {path}.")
    evaluations = [_evaluations(run) for run in runs]
    places = pl.concat(each["place"] for each in evaluations).unique(maintain_order=True).to_list()

    figure = Figure(figsize=(2 + 2.2 * len(places), 3.4), layout="constrained")
    grid = figure.subplots(1, len(places), sharex=True, sharey=True, squeeze=False)
    panels = dict(zip(places, grid[0], strict=True))

    legend_lines = []
    for run_rows, (colour, marker) in zip(evaluations, itertools.cycle(_STYLES), strict=False):
        for (place,), rows in run_rows.group_by("place"):
            line = _draw_curve(panels[place], rows, colour, marker)
        legend_lines.append(line)

    for place, axes in panels.items():
        _label_panel(axes, place)
    panels[places[0]].set_ylabel("points of win rate over the heuristic")
    names = [_legend_name(run) for run in runs]
    figure.legend(legend_lines, names, loc="outside upper center", ncols=len(runs), frameon=False)
    save_figure(figure, path)


def _evaluations(run: Path) -> pl.DataFrame:
    """A run's evaluations, with the role or the seat of each in the column `place`."""
    folder = RunFolder(run)
    if not folder.evaluations.is_file():
        is_a_run = folder.checkpoint.is_file()
        advice = "Train with --checkpoints to get one." if is_a_run else "Name each run's own folder, such as a seed's."
        raise ValueError(f"{run} has no {folder.evaluations.name}. {advice}")
    rows = scan_frame(folder.evaluations).collect()
    place = pl.col("role") if "role" in rows.columns else pl.format("seat {}", "seat")
    return rows.with_columns(place=place.cast(pl.String))


def _draw_curve(axes: Axes, rows: pl.DataFrame, colour: str, marker: str) -> Line2D:
    minutes = rows["seconds"] / 60
    axes.fill_between(minutes, 100 * rows["low"], 100 * rows["high"], color=colour, alpha=0.2, linewidth=0)
    (line,) = axes.plot(minutes, 100 * rows["difference"], color=colour, marker=marker, markersize=3)
    return line


def _label_panel(axes: Axes, place: str) -> None:
    axes.axhline(0, color="grey", linewidth=0.8)
    axes.set(title=place, xlabel="minutes of training", xlim=(0, None))
    axes.locator_params("x", nbins=4)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)


def _legend_name(run: Path) -> str:
    name = printable(RunFolder(run).path.resolve().name)
    return name.replace("$", r"\$")  # or matplotlib would read it as a formula
