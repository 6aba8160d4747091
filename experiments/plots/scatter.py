"""One estimate against another, with the intervals of both."""

from experiments.analysis.frames import Columns, Frame, column_names
from experiments.plots.files import Plot
from experiments.plots.frames import Intervals, plottable, rows_at, value_column
from experiments.plots.labels import add_legend, format_ticks, label_axes, noting_withheld
from experiments.plots.panels import panel_grid
from experiments.plots.styles import series_styles


def plot_scatter(
    across: Frame,
    up: Frame,
    series: str,
    panels: Columns = (),
    *,
    x_label: str,
    label: str,
    title: str = "",
    x_percent: bool = True,
    same_scale: bool = True,
) -> Plot:
    """Draw a point for each series, with error bars in both directions.

    Args:
        across: The estimates on the x axis.
        up: The estimates on the y axis, which are shares.
        series: The column, in both frames, whose levels get a point each.
        panels: One or two columns, in both frames, whose levels get a panel each.
        x_label: The label of the x axis.
        label: The label of the y axis.
        title: The figure's title.
        x_percent: Whether the values of `across` are shares too, to be shown in percent.
        same_scale: Whether all panels have the same y axis.
    """
    across = plottable(across)
    up = plottable(up)
    keys = [series, *column_names(up, panels)]
    x_estimates = across.select(*keys, _x=value_column(across), _x_low="low", _x_high="high")
    y_value = value_column(up)
    frame = up.join(x_estimates, on=keys, maintain_order="left")
    styles = series_styles(frame, series)
    figure, grid = panel_grid(frame, panels, title, share_x=False, share_y=same_scale)

    for panel in grid:
        for level, style in styles.items():
            point = rows_at(panel.rows, series, level)
            xs = Intervals.of(point, "_x", "_x_low", "_x_high")
            ys = Intervals.of(point, y_value)
            panel.axes.errorbar(
                xs.values,
                ys.values,
                xerr=xs.error_bars(),
                yerr=ys.error_bars(),
                color=style.colour,
                linestyle="none",
                linewidth=1.1,
                marker=style.marker,
                markersize=5,
                capsize=2,
            )
        format_ticks(panel.axes.xaxis, 5, percent=x_percent)
        format_ticks(panel.axes.yaxis, 6, percent=True)
    label_axes(figure, noting_withheld(x_label, across, up), label)
    add_legend(figure, series, styles)
    return figure
