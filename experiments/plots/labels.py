"""The text on a figure: names, ticks, titles and the legend."""

import textwrap

import polars as pl
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from experiments.plots.frames import Level
from experiments.plots.styles import Style

ROUND_STEPS = [1, 2, 5, 10]
"""Ticks lie one of these apart, times a power of ten."""

_NAME_WIDTH = 30  # characters
_LEGEND_WIDTH = 22
_LABEL_CHARACTERS_AN_INCH = 11


def escaped(text: str) -> str:
    """Text that Matplotlib shows as it is, and does not read as a formula."""
    return text.replace("$", r"\$")


def wrapped_name(name: object, width: int = _NAME_WIDTH) -> str:
    """A user's name for something, escaped and in lines of at most `width` characters."""
    return escaped(textwrap.fill(str(name), width, break_on_hyphens=False))


def column_title(column: str) -> str:
    """A column's name as words. The column `table` names the agent in all the remaining seats."""
    return "opponents" if column == "table" else column.replace("_", " ")


def set_title(figure: Figure, title: str) -> None:
    """Put a title over the whole figure."""
    figure.suptitle(escaped(title), weight="bold", size=12)


def label_axes(figure: Figure, x_label: str, y_label: str) -> None:
    """Put one label under all the panels, and one to their left."""
    y_width = int(_LABEL_CHARACTERS_AN_INCH * figure.get_figheight())
    figure.supxlabel(escaped(x_label), size=10)
    figure.supylabel(escaped(textwrap.fill(y_label, y_width)), size=10, multialignment="center")


def noting_withheld(label: str, *frames: pl.DataFrame) -> str:
    """The label, with a line under it if some of these estimates have no interval."""
    reasons = {reason for frame in frames if "withheld" in frame.columns for reason in frame["withheld"].drop_nulls()}
    if not reasons:
        return label
    return f"{label}\nSome intervals are withheld: {'; '.join(sorted(reasons))}."


def format_ticks(axis: Axis, most: int, *, percent: bool, signed: bool = False) -> None:
    """Put round ticks on an axis.

    Args:
        axis: The x or y axis of a panel.
        most: The most intervals between ticks.
        percent: Whether the values are shares, which are shown in percent.
        signed: Whether the values are differences. A difference of shares is shown in points.
    """
    factor = 100 if percent else 1
    unit = "%" if percent and not signed else ""
    number_format = "+g" if signed else "g"

    def tick_label(value: float, position: int | None) -> str:
        shown = round(factor * value, 6)
        if shown == 0:
            return f"0{unit}"
        return f"{shown:{number_format}}{unit}".replace("-", "\N{MINUS SIGN}")

    axis.set_major_locator(MaxNLocator(most, steps=ROUND_STEPS))
    axis.set_major_formatter(FuncFormatter(tick_label))


def add_legend(
    figure: Figure, series: str | None, styles: dict[Level, Style], *, lines: bool = False, markers: bool = True
) -> None:
    """Add a legend to the right of the panels, with each series' line, marker or both. `series=None` adds nothing."""
    if series is None:
        return
    handles = []
    for style in styles.values():
        marker = style.marker if markers else ""
        linestyle = style.dashes if lines else "none"
        handles.append(Line2D([], [], color=style.colour, marker=marker, markersize=5, linestyle=linestyle))
    figure.legend(
        handles,
        [wrapped_name(level, _LEGEND_WIDTH) for level in styles],
        title=column_title(series),
        loc="outside right center",
        frameon=False,
        fontsize=9,
        alignment="left",
        handlelength=2.8,
    )
