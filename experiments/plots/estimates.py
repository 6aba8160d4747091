"""A forest plot: a dot and its interval for each estimate."""

from collections.abc import Iterable

from matplotlib.axes import Axes

from experiments.analysis.differences import ALPHA
from experiments.analysis.frames import Columns, Frame
from experiments.plots.files import Plot
from experiments.plots.frames import Level, levels_of, plottable, rows_at, value_column
from experiments.plots.labels import add_legend, column_title, format_ticks, label_axes, noting_withheld, wrapped_name
from experiments.plots.panels import panel_grid
from experiments.plots.styles import GREY, ROLE_COLOURS, Style, offset_from_middle, series_styles
from tabletop.core.ruleset import Json

_SERIES_SPREAD = 0.7  # the share of a category's height that its series take up


def plot_estimates(
    frame: Frame,
    category: str,
    series: str | None = None,
    panels: Columns = (),
    *,
    label: str,
    title: str = "",
    percent: bool = True,
    reference: float | None = None,
    same_scale: bool = True,
) -> Plot:
    """Draw a dot and its interval for each row, with the categories one below another.

    Differences get a line at zero, and their dots are hollow unless they are significant after Holm's correction.

    Args:
        frame: Estimates, as `rates`, `means` or `paired_differences` give them.
        category: The column whose levels are listed down the y axis.
        series: A column whose levels get a colour and a marker each.
        panels: One or two columns whose levels get a panel each.
        label: The label of the x axis.
        title: The figure's title.
        percent: Whether the values are shares, to be shown in percent or points.
        reference: A value at which to draw a vertical line.
        same_scale: Whether all panels show the same range of values.

    Example:
        >>> plots.plot_estimates(experiments.win_rates(rows), "role", "agent", label="win rate")
    """
    frame = plottable(frame)
    value = value_column(frame)
    is_difference = value == "difference"
    if is_difference and reference is None:
        reference = 0.0
    categories = levels_of(frame, category)
    styles = series_styles(frame, series)
    height = 0.55 + len(categories) * (0.16 + 0.085 * len(styles))
    figure, grid = panel_grid(frame, panels, title, height=height, share_x=same_scale, share_y=True, most_across=5)
    most_ticks = 4 if len(grid) > 2 else 7

    for panel in grid:
        for number, (level, series_style) in enumerate(styles.items()):
            offset = offset_from_middle(number, len(styles)) * _SERIES_SPREAD / len(styles)
            for row in rows_at(panel.rows, series, level).iter_rows(named=True):
                style = series_style
                if series is None:
                    style = _in_role_colour(style, [row[category], *panel.levels])
                _draw_estimate(panel.axes, row, value, categories.index(row[category]) + offset, style)
        _draw_categories(panel.axes, categories)
        if reference is not None:
            panel.axes.axvline(reference, color=GREY, linewidth=0.9, zorder=1)
        format_ticks(panel.axes.xaxis, most_ticks, percent=percent, signed=is_difference)
    label_axes(figure, noting_withheld(label, frame), column_title(category))
    add_legend(figure, series, styles)
    return figure


def _in_role_colour(style: Style, names: Iterable[Level]) -> Style:
    """The style in the colour of the first of these names that is a role's, if any is."""
    for name in names:
        if name in ROLE_COLOURS:
            return style._replace(colour=ROLE_COLOURS[name])
    return style


def _draw_estimate(axes: Axes, row: Json, value: str, y: float, style: Style) -> None:
    is_hollow = "p_holm" in row and row["p_holm"] >= ALPHA
    face = "white" if is_hollow else style.colour
    axes.plot([row["low"], row["high"]], [y, y], color=style.colour, marker="|", markersize=5, linewidth=1.3)
    axes.plot(row[value], y, style.marker, color=style.colour, markerfacecolor=face, markersize=4.5)


def _draw_categories(axes: Axes, categories: list[Level]) -> None:
    """Name the categories from the top down, and shade every second one."""
    for y in range(1, len(categories), 2):
        axes.axhspan(y - 0.5, y + 0.5, color="#F3F3F3", linewidth=0, zorder=0)
    axes.set_yticks(range(len(categories)), [wrapped_name(name) for name in categories])
    axes.set_ylim(len(categories) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", visible=False)
