"""A bar chart of win rates by role."""

from pathlib import Path

from experiments.analysis.frames import Frame
from experiments.plots.files import Plot, save_figure
from experiments.plots.frames import Intervals, plottable, rows_at
from experiments.plots.labels import escaped, format_ticks, wrapped_name
from experiments.plots.styles import series_styles

_GROUP_WIDTH = 0.8  # the share of a role's width that its bars take up
_INCHES_A_BAR = 0.55  # as wide as its label


def plot_win_rates(rates: Frame, series: str, title: str, path: Path | None = None) -> Plot:
    """Draw a group of bars for each role, with their intervals.

    Args:
        rates: The frame that `win_rates` gives, with a `role` column.
        series: The column whose levels get a bar in each group, such as `agent`.
        title: The figure's title.
        path: A file in which to save the figure too.

    Example:
        >>> plots.plot_win_rates(experiments.win_rates(rows), "agent", "Five players")
    """
    rates = plottable(rates)
    roles = rates["role"].unique(maintain_order=True).to_list()
    styles = series_styles(rates, series)
    figure_width = max(8, 2.5 + _INCHES_A_BAR * len(roles) * len(styles))
    figure = Plot(figsize=(figure_width, 4.5), layout="constrained")
    axes = figure.subplots()

    bar_width = _GROUP_WIDTH / len(styles)
    legend_handles = []
    for number, (level, style) in enumerate(styles.items()):
        rows = rows_at(rates, series, level)
        xs = [roles.index(role) + (number + 0.5) * bar_width - _GROUP_WIDTH / 2 for role in rows["role"]]
        ys = Intervals.of(rows, "win_rate")
        bars = axes.bar(xs, ys.values, bar_width, yerr=ys.error_bars(), capsize=3, color=style.colour, alpha=0.7)
        axes.bar_label(bars, [f"{rate:.1%}" for rate in ys.values], padding=2, fontsize=8)
        legend_handles.append(bars.patches[0])

    axes.set_xticks(range(len(roles)), roles)
    axes.set(xlabel="role", ylabel="win rate, with its 95% interval", title=escaped(title))
    format_ticks(axes.yaxis, 7, percent=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(y=0.08)
    names = [wrapped_name(level) for level in styles]
    figure.legend(legend_handles, names, title=series, loc="outside right upper", frameon=False)
    if path is not None:
        save_figure(figure, path)
    return figure
