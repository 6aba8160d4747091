"""A figure with a grid of panels, one for each level of a column or for each pair of levels of two."""

import itertools
import math
import textwrap
from typing import NamedTuple

import polars as pl
from matplotlib.axes import Axes

from experiments.analysis.frames import Columns, column_names
from experiments.plots.files import Plot
from experiments.plots.frames import Level, levels_of, rows_at
from experiments.plots.labels import set_title, wrapped_name

_TITLE_CHARACTERS_AN_INCH = 9.5
_CHARACTERS_ACROSS = 100  # which the titles of a row of panels share
_MOST_ACROSS_WHEN_WRAPPED = 4
_PANEL_TITLES = {
    "players": "{} players",
    "table": "opponents: {}",
    "played_by": "played by {}",
    "observer": "observer: {}",
    "reader": "reader: {}",
}


class Panel(NamedTuple):
    """One panel, with its level in each of the columns that the panels follow, and the rows that have those levels."""

    axes: Axes
    levels: tuple[Level, ...]
    rows: pl.DataFrame


def panel_grid(
    frame: pl.DataFrame,
    panels: Columns,
    title: str,
    *,
    height: float = 2.7,
    share_x: bool,
    share_y: bool,
    most_across: int = 3,
) -> tuple[Plot, list[Panel]]:
    """Make a figure with empty panels.

    Args:
        frame: The rows to divide among the panels.
        panels: Up to two columns. With two, the first gives the rows of the grid and the second its columns.
        title: The figure's title.
        height: The height of a panel, in inches.
        share_x: Whether all panels have the same x axis.
        share_y: Whether all panels have the same y axis.
        most_across: One column's panels wrap into several rows if there are more than this.
    """
    columns = column_names(frame, panels)
    if len(columns) > 2:
        raise ValueError(f"panels takes at most two columns, but {len(columns)} were given.")
    levels_by_column = [levels_of(frame, column) for column in columns]
    combinations = list(itertools.product(*levels_by_column))
    across = _panels_across(levels_by_column, most_across)
    down = math.ceil(len(combinations) / across)

    figure = Plot(figsize=_figure_size(across, down, height), layout="constrained")
    grid = figure.subplots(down, across, sharex=share_x, sharey=share_y, squeeze=False).flatten()
    made = []
    for axes, levels in zip(grid, combinations, strict=False):
        rows = frame
        title_lines = []
        for column, level in zip(columns, levels, strict=True):
            rows = rows_at(rows, column, level)
            title_lines.append(_panel_title(column, level, _CHARACTERS_ACROSS // across))
        _decorate(axes, "\n".join(title_lines))
        made.append(Panel(axes, levels, rows))
    for unused in grid[len(combinations) :]:
        unused.remove()
    set_title(figure, textwrap.fill(title, int(_TITLE_CHARACTERS_AN_INCH * figure.get_figwidth())))
    return figure, made


def _panels_across(levels_by_column: list[list[Level]], most_across: int) -> int:
    if not levels_by_column:
        return 1
    count = len(levels_by_column[-1])
    if len(levels_by_column) == 2 or count <= most_across:
        return count
    return min(math.ceil(count / 2), _MOST_ACROSS_WHEN_WRAPPED)


def _figure_size(across: int, down: int, panel_height: float) -> tuple[float, float]:
    """The width and height in inches, with room for the labels."""
    width = 7.5 if across == 1 else max(9.5, 1.2 + 2.0 * across)
    height = 1.25 + down * panel_height
    if down == 1:
        height += 0.5
    return width, height


def _panel_title(column: str, level: Level, width: int) -> str:
    template = _PANEL_TITLES.get(column, "{}")
    return wrapped_name(template.format(level), width)


def _decorate(axes: Axes, title: str) -> None:
    axes.set_title(title, size=9.5)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#E4E4E4", linewidth=0.6)
    axes.set_axisbelow(True)
    axes.tick_params(labelsize=9, labelbottom=True)
