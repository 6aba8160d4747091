"""Estimates along a numeric axis, such as survival by turn."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from experiments.analysis.frames import Columns, Frame, column_names, require_columns
from experiments.plots.files import Plot
from experiments.plots.frames import Intervals, plottable, rows_at, value_column
from experiments.plots.labels import ROUND_STEPS, add_legend, column_title, format_ticks, label_axes, noting_withheld
from experiments.plots.panels import panel_grid
from experiments.plots.styles import GREY, Style, offset_from_middle, series_styles

_MOST_POINTS_WITH_BARS = 12
_BAR_SPACING = 0.012  # as a share of the x axis
_LINE_WIDTH = 1.5


def plot_curves(
    frame: Frame,
    x: str,
    series: str | None = None,
    panels: Columns = (),
    *,
    label: str,
    x_label: str | None = None,
    title: str = "",
    percent: bool = True,
    references: Columns = (),
    steps: bool = False,
    same_scale: bool = True,
) -> Plot:
    """Draw a line for each series. Intervals are error bars on a line of few points, and a band on a longer one.

    Args:
        frame: Estimates, as `rates`, `means` or `paired_differences` give them.
        x: The numeric column for the x axis.
        series: A column whose levels get a line each.
        panels: One or two columns whose levels get a panel each.
        label: The label of the y axis.
        x_label: The label of the x axis. By default it is the name of the column `x`.
        title: The figure's title.
        percent: Whether the values are shares, to be shown in percent or points.
        references: Columns to draw as thin dotted lines, such as the rate that chance would give.
        steps: Whether each value holds until the next, as on a staircase.
        same_scale: Whether all panels show the same range of values.

    Example:
        >>> plots.plot_curves(experiments.win_rates(rows, ["role", "players"]), "players", "role", label="win rate")
    """
    frame = plottable(frame)
    value = value_column(frame)
    require_columns(frame, x)
    is_difference = value == "difference"
    styles = series_styles(frame, series)
    has_bands = steps or _most_points(frame, x, series, panels) > _MOST_POINTS_WITH_BARS
    has_integer_x = frame[x].dtype.is_integer()
    # Whole numbers would put the error bars of several series on top of each other, so these stand a little apart.
    spacing = _BAR_SPACING * np.ptp(frame[x].to_numpy()) if has_integer_x else 0.0
    figure, grid = panel_grid(frame, panels, title, share_x=False, share_y=same_scale)

    for panel in grid:
        axes = panel.axes
        for number, (level, style) in enumerate(styles.items()):
            line = rows_at(panel.rows, series, level).sort(x)
            xs = line[x].to_numpy()
            ys = Intervals.of(line, value)
            if has_bands:
                _draw_with_band(axes, xs, ys, style, steps)
            else:
                _draw_with_bars(axes, xs + spacing * offset_from_middle(number, len(styles)), ys, style)
            for reference in column_names(frame, references):
                axes.plot(xs, line[reference], color=style.colour, linestyle=":", linewidth=1.1)
        if is_difference:
            axes.axhline(0.0, color=GREY, linewidth=0.9, zorder=1)
        axes.xaxis.set_major_locator(MaxNLocator(7, integer=has_integer_x, steps=ROUND_STEPS))
        format_ticks(axes.yaxis, 6, percent=percent, signed=is_difference)
    label_axes(figure, noting_withheld(x_label or column_title(x), frame), label)
    add_legend(figure, series, styles, lines=True, markers=not has_bands)
    return figure


def plot_survival(
    curves: Frame, series: str | None = None, panels: Columns = (), *, title: str = "", bounds: bool = False
) -> Plot:
    """Draw survival curves. A curve stops when fewer than 5 seats are at risk, or fewer than 1 for each 100 games.

    Args:
        curves: The frame that `survival_curves` gives.
        series: A column whose levels get a curve each.
        panels: One or two columns whose levels get a panel each.
        title: The figure's title.
        bounds: Whether to add dotted upper and lower bounds, which assume nothing about the censored seats.

    Example:
        >>> plots.plot_survival(experiments.survival_curves(rows, by="role"), "role")
    """
    enough_at_risk = pl.col("at_risk") >= pl.max_horizontal(5, pl.col("games") / 100)
    is_start = pl.col("turn") == 0
    figure = plot_curves(
        plottable(curves).filter(enough_at_risk | is_start),
        "turn",
        series,
        panels,
        label="probability of surviving to this turn",
        x_label="turn, counted over all players",
        title=title,
        references=["not_eliminated", "in_play"] if bounds else (),
        steps=True,
    )
    for axes in figure.axes:
        axes.set(ylim=(0, 1.02), xlim=(0, None))
    return figure


def _most_points(frame: pl.DataFrame, x: str, series: str | None, panels: Columns) -> int:
    """The number of points on the longest line."""
    if series is None:
        return frame[x].n_unique()
    lines = frame.partition_by([*column_names(frame, panels), series])
    return max(len(line) for line in lines)


def _draw_with_band(axes: Axes, xs: ArrayLike, ys: Intervals, style: Style, steps: bool) -> None:
    axes.fill_between(xs, ys.low, ys.high, step="post" if steps else None, color=style.colour, alpha=0.16, linewidth=0)
    drawstyle = "steps-post" if steps else "default"
    axes.plot(xs, ys.values, drawstyle=drawstyle, color=style.colour, linestyle=style.dashes, linewidth=_LINE_WIDTH)


def _draw_with_bars(axes: Axes, xs: ArrayLike, ys: Intervals, style: Style) -> None:
    axes.errorbar(
        xs,
        ys.values,
        yerr=ys.error_bars(),
        color=style.colour,
        linestyle=style.dashes,
        linewidth=_LINE_WIDTH,
        marker=style.marker,
        markersize=4,
        capsize=2,
    )
