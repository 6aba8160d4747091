"""Strength against time, from the evaluations that training runs keep."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import polars as pl
from matplotlib.figure import Figure

from experiments.frame_files import scan_frame
from experiments.plots import save_figure
from experiments.training.runs import RunFolder
from tabletop.inputs.terminal import printable

_STYLES = (("#000000", "o"), ("#CC79A7", "s"), ("#56B4E9", "^"), ("#999999", "D"))  # none is a BANG! role's colour


def plot_learning_curves(runs: Sequence[Path], path: Path) -> None:
    """A panel for each role, with a line and its 95% band for each run."""
    if path.suffix.lower() not in (".png", ".pdf"):
        raise ValueError(f"The figure must be a .png or a .pdf, not {path}.")
    curves = [_evaluations(run) for run in runs]
    places = list(dict.fromkeys(place for curve in curves for place in curve["place"]))
    figure = Figure(figsize=(2 + 2.2 * len(places), 3.4), layout="constrained")
    panels = dict(zip(places, figure.subplots(1, len(places), sharex=True, sharey=True, squeeze=False)[0], strict=True))
    lines = []
    for curve, (colour, marker) in zip(curves, itertools.cycle(_STYLES), strict=False):
        for (place,), rows in curve.group_by("place"):
            minutes, axes = rows["seconds"] / 60, panels[place]
            axes.fill_between(minutes, 100 * rows["low"], 100 * rows["high"], color=colour, alpha=0.2, linewidth=0)
            (line,) = axes.plot(minutes, 100 * rows["difference"], color=colour, marker=marker, markersize=3)
        lines.append(line)
    for place, axes in panels.items():
        axes.axhline(0, color="grey", linewidth=0.8)
        axes.set(title=place, xlabel="minutes of training", xlim=(0, None))
        axes.locator_params("x", nbins=4)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.spines[["top", "right"]].set_visible(False)
    panels[places[0]].set_ylabel("points of win rate over the heuristic")
    names = [
        printable(RunFolder(run).path.resolve().name).replace("$", r"\$") for run in runs
    ]  # a name is text, not a formula
    figure.legend(lines, names, loc="outside upper center", ncols=len(runs), frameon=False)
    save_figure(figure, path)


def _evaluations(run: Path) -> pl.DataFrame:
    folder = RunFolder(run)
    if not (file := folder.evaluations).is_file():
        is_a_run = folder.checkpoint.is_file()
        advice = "Train with --checkpoints to get one." if is_a_run else "Name each run's own folder, such as a seed's."
        raise ValueError(f"{run} has no {file.name}. {advice}")
    rows = scan_frame(file).collect()
    return rows.with_columns(place=pl.col("role") if "role" in rows.columns else pl.format("seat {}", "seat"))
