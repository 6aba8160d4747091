"""Figures."""

from pathlib import Path

import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tabletop.files import replacing

_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00")  # Okabe and Ito's, colour-blind safe


def plot_win_rates(rates: pl.DataFrame, series: str, title: str, path: Path) -> None:
    """Bars of `win_rates` by role, with their intervals: a colour for each value of the column `series`."""
    roles = rates["role"].unique(maintain_order=True).to_list()
    groups = rates.partition_by(series, maintain_order=True)
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    width = 0.8 / len(groups)
    for number, group in enumerate(groups):
        places = [roles.index(role) + (number + 0.5) * width - 0.4 for role in group["role"]]
        errors = [group["win_rate"] - group["low"], group["high"] - group["win_rate"]]
        label = str(group[series][0]).replace("$", r"\$")  # a name is text, not a formula
        colour = _COLOURS[number % len(_COLOURS)]
        bars = axes.bar(places, group["win_rate"], width, yerr=errors, capsize=3, color=colour, label=label)
        axes.bar_label(bars, [f"{rate:.1%}" for rate in group["win_rate"]], padding=2, fontsize=8)
    axes.set_xticks(range(len(roles)), roles)
    axes.set(xlabel="role", ylabel="win rate, with its 95% interval", title=title)
    axes.yaxis.set_major_formatter(PercentFormatter(1.0, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(y=0.08)
    figure.legend(title=series, loc="outside right upper", frameon=False)
    with replacing(path) as scratch:
        figure.savefig(scratch, format=path.suffix.removeprefix("."), dpi=150)
