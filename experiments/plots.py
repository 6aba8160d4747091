"""Figures of the frames that the statistics give. Each function returns a Matplotlib figure, and needs no pyplot.

A role has one colour everywhere. Anything else, such as an agent, takes another colour and a marker and dashes of its
own. To keep those the same from figure to figure, make its column a `polars.Enum`.
"""

import io
import itertools
import math
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator
from PIL import Image

from experiments.analysis.differences import ALPHA
from experiments.analysis.frames import Frame, as_polars
from experiments.analysis.rates import Columns, column_names
from tabletop.inputs.outputs import Kind, writing

_ORANGE, _BLUE, _RED, _GREEN, _PINK = "#E69F00", "#0072B2", "#D55E00", "#009E73", "#CC79A7"  # Okabe and Ito's
ROLE_COLOURS = {
    **dict.fromkeys(["sheriff", "leader", "law", "brute"], _ORANGE),
    **dict.fromkeys(["deputy", "survivor", "driver"], _BLUE),
    **dict.fromkeys(["outlaw", "savior", "outlaws", "crook"], _RED),
    **dict.fromkeys(["renegade", "loner", "snitch"], _GREEN),
    **dict.fromkeys(["mastermind", "walkers"], _PINK),
}
_OTHER_COLOURS = ("#222222", "#AA4499", "#999933", "#66B8D9", "#882255", "#5544BB", "#8A8A8A")  # after Paul Tol's
_MARKERS = "osD^vPX*"
_DASHES = ("-", (0, (5, 1.5)), (0, (1.2, 1.2)), (0, (6, 1.5, 1.2, 1.5)), (0, (9, 2)), "-", (0, (3, 1, 1, 1, 1, 1)))
_GREY = "#777777"
_WIDTH = 9.5  # inches
_LONGEST_LINE = 30  # of a name, in characters


class Plot(Figure):
    """A figure that a notebook shows by itself."""

    def png(self, dpi: int = 150) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=dpi)
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        return self.png(dpi=90)


class _Style(NamedTuple):
    colour: str
    marker: str
    dashes: Any


def _is_figure(path: Path) -> bool:
    """One that Matplotlib made, in the formats that tell."""
    with suppress(OSError), Image.open(path) as image:
        return path.suffix.lower() != ".png" or "Matplotlib" in image.info.get("Software", "")
    with path.open("rb") as file:
        start = file.read(4096)
        file.seek(max(path.stat().st_size - 2**18, 0))
        return start.startswith((b"%", b"<?xml")) and b"Matplotlib v" in start + file.read()


FIGURE = Kind("a figure", _is_figure)


def save_figure(figure: Figure, path: str | Path) -> None:
    """Write the format that the suffix names, such as PNG or PDF."""
    file = Path(path)
    # Journals refuse the Type 3 fonts that a PDF has by default.
    with writing(file, FIGURE) as scratch, matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(scratch, format=file.suffix.removeprefix(".") or "png", dpi=150)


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
    """A dot and its interval for each row, with a line of the figure for each `category`.

    Differences get a line at zero, and are hollow unless they pass Holm's correction.
    """
    frame = _plottable(frame)
    value, names, styles = _value_column(frame), _levels(frame, category), _styles(frame, series)
    is_difference = value == "difference"
    height = 0.55 + len(names) * (0.16 + 0.085 * len(styles))
    figure, cells = _panels(frame, panels, title, height, share_x=same_scale, share_y=True, most_across=5)
    for axes, panel, part in cells:
        for number, (level, style) in enumerate(styles.items()):
            offset = (number - (len(styles) - 1) / 2) * 0.7 / len(styles)
            for row in _of_level(part, series, level).iter_rows(named=True):
                roles = [ROLE_COLOURS[name] for name in (row[category], *panel) if name in ROLE_COLOURS]
                colour = roles[0] if roles and series is None else style.colour
                place = names.index(row[category]) + offset
                face = "white" if row.get("p_holm", 0) >= ALPHA else colour
                axes.plot([row["low"], row["high"]], [place, place], color=colour, marker="|", ms=5, lw=1.3)
                axes.plot(row[value], place, style.marker, color=colour, markerfacecolor=face, ms=4.5)
        for place in range(1, len(names), 2):
            axes.axhspan(place - 0.5, place + 0.5, color="#F3F3F3", linewidth=0, zorder=0)
        if is_difference or reference is not None:
            axes.axvline(reference or 0.0, color=_GREY, linewidth=0.9, zorder=1)
        axes.set_yticks(range(len(names)), [_text(name) for name in names])
        axes.set_ylim(len(names) - 0.5, -0.5)
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="y", visible=False)
        _scale(axes.xaxis, percent, is_difference, 4 if len(cells) > 2 else 7)
    _finish(figure, label, category.replace("_", " "), series, styles, lines=False)
    return figure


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
    """A line for each `series` along the numbers in `x`. Intervals are bars on a short line and a band on a long one.

    references: columns to draw as thin dotted lines, such as what chance would give.
    """
    frame = _plottable(frame)
    value, styles = _value_column(frame), _styles(frame, series)
    longest = max(
        map(len, frame.partition_by([*column_names(frame, panels), series]) if series else [frame[x].unique()])
    )
    has_bands = steps or longest > 12
    figure, cells = _panels(frame, panels, title, 2.7, share_x=False, share_y=same_scale, most_across=3)
    # Where whole numbers put several series' bars on top of each other, they stand a little apart.
    apart = 0.012 * np.ptp(frame[x].to_numpy()) if frame[x].dtype.is_integer() else 0.0
    for axes, _, part in cells:
        for number, (level, style) in enumerate(styles.items()):
            line = _of_level(part, series, level).sort(x)
            places, middle, low, high = (line[name].to_numpy() for name in (x, value, "low", "high"))
            look: dict[str, Any] = {"color": style.colour, "linestyle": style.dashes, "linewidth": 1.5}
            if has_bands:
                step: Any = "post" if steps else None
                axes.fill_between(places, low, high, step=step, color=style.colour, alpha=0.16, linewidth=0)
                axes.plot(places, middle, drawstyle="steps-post" if steps else "default", **look)
            else:
                moved = places + apart * (number - (len(styles) - 1) / 2)
                axes.errorbar(moved, middle, _arms(middle, low, high), marker=style.marker, ms=4, capsize=2, **look)
            for reference in column_names(frame, references):
                axes.plot(places, line[reference], color=style.colour, linestyle=":", linewidth=1.1)
        if value == "difference":
            axes.axhline(0.0, color=_GREY, linewidth=0.9, zorder=1)
        axes.xaxis.set_major_locator(MaxNLocator(7, integer=frame[x].dtype.is_integer(), steps=[1, 2, 5, 10]))
        _scale(axes.yaxis, percent, value == "difference", 6)
    _finish(figure, x_label or x.replace("_", " "), label, series, styles, lines=True, markers=not has_bands)
    return figure


def plot_survival(
    curves: Frame, series: str | None = None, panels: Columns = (), *, title: str = "", bounds: bool = False
) -> Plot:
    """The frame of `survival_curves`. A curve stops when fewer than 5 seats, or than 1 in 100 games, are at risk.

    bounds: also draw, dotted, the two curves that assume nothing about the censored.
    """
    enough = (pl.col("at_risk") >= pl.max_horizontal(5, pl.col("games") / 100)) | (pl.col("turn") == 0)
    figure = plot_curves(
        _plottable(curves).filter(enough),
        "turn",
        series,
        panels,
        label="probability of not yet being eliminated",
        x_label="turn, counted over all players",
        title=title,
        references=["not_eliminated", "in_play"] if bounds else (),
        steps=True,
    )
    for axes in figure.axes:
        axes.set(ylim=(0, 1.02), xlim=(0, None))
    return figure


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
    """The shares of `up` against the estimates of `across`, with both intervals: a point for each `series`."""
    across, up = _plottable(across), _plottable(up)
    frame = up.join(across, on=[series, *column_names(up, panels)], suffix="_x", maintain_order="left")
    x, y, styles = _value_column(across), _value_column(up), _styles(frame, series)
    figure, cells = _panels(frame, panels, title, 2.7, share_x=False, share_y=same_scale, most_across=3)
    for axes, _, part in cells:
        for level, style in styles.items():
            point = _of_level(part, series, level)
            xs = [point[name].to_numpy() for name in (f"{x}_x" if x == y else x, "low_x", "high_x")]
            ys = [point[name].to_numpy() for name in (y, "low", "high")]
            look: dict[str, Any] = {"color": style.colour, "marker": style.marker, "linestyle": "none", "capsize": 2}
            axes.errorbar(xs[0], ys[0], _arms(*ys), _arms(*xs), ms=5, linewidth=1.1, **look)
        _scale(axes.xaxis, x_percent, False, 5)
        _scale(axes.yaxis, True, False, 6)
    _finish(figure, x_label, label, series, styles, lines=False)
    return figure


def plot_matrix(frame: Frame, down: str, across: str, *, label: str, title: str = "") -> Plot:
    """A table of shares as shaded cells, each with its interval."""
    frame = _plottable(frame)
    value, rows, columns = _value_column(frame), _levels(frame, down), _levels(frame, across)
    figure = Plot(figsize=(max(3.4 + 1.25 * len(columns), 7), 1.6 + 0.62 * len(rows)), layout="constrained")
    axes, shades = figure.subplots(), np.full((len(rows), len(columns)), np.nan)
    most = max(frame[value].to_list()) or 1.0
    for cell in frame.iter_rows(named=True):
        row, column = rows.index(cell[down]), columns.index(cell[across])
        shades[row, column] = cell[value]
        text = f"{cell[value]:.1%}\n{100 * cell['low']:.1f} to {100 * cell['high']:.1f}"
        axes.text(column, row, text, ha="center", va="center", size=9, color="w" if cell[value] > 0.6 * most else "k")
    image = axes.imshow(shades, cmap="Purples", vmin=0, vmax=most, aspect="auto")
    _scale(figure.colorbar(image, label=_escaped(label)).ax.yaxis, True, False, 5)
    axes.set_xticks(range(len(columns)), [_text(name, 15) for name in columns], size=9)
    axes.set_yticks(range(len(rows)), [_text(name) for name in rows], size=9)
    axes.set(xlabel=across.replace("_", " "), ylabel=down.replace("_", " "))
    figure.suptitle(_escaped(title), weight="bold", size=12)
    return figure


def plot_win_rates(rates: Frame, series: str, title: str, path: Path | None = None) -> Plot:
    """Bars of `win_rates` by role, with their intervals: a colour for each value of the column `series`."""
    rates = _plottable(rates)
    roles = rates["role"].unique(maintain_order=True).to_list()
    styles = _styles(rates, series)
    inches = max(8, 2.5 + 0.55 * len(roles) * len(styles))  # each bar as wide as its label
    figure = Plot(figsize=(inches, 4.5), layout="constrained")
    axes = figure.subplots()
    width, handles = 0.8 / len(styles), []
    for number, (level, style) in enumerate(styles.items()):
        group = _of_level(rates, series, level)
        places = [roles.index(role) + (number + 0.5) * width - 0.4 for role in group["role"]]
        errors = [group["win_rate"] - group["low"], group["high"] - group["win_rate"]]
        bars = axes.bar(places, group["win_rate"], width, yerr=errors, capsize=3, color=style.colour, alpha=0.7)
        axes.bar_label(bars, [f"{rate:.1%}" for rate in group["win_rate"]], padding=2, fontsize=8)
        handles.append(bars.patches[0])
    axes.set_xticks(range(len(roles)), roles)
    axes.set(xlabel="role", ylabel="win rate, with its 95% interval", title=_escaped(title))
    _scale(axes.yaxis, True, False, 7)
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(y=0.08)
    figure.legend(handles, [*map(_text, styles)], title=series, loc="outside right upper", frameon=False)
    if path is not None:
        save_figure(figure, path)
    return figure


def _plottable(frame: Frame) -> pl.DataFrame:
    """An interval that has no value stays NaN, which Matplotlib leaves out."""
    return as_polars(frame).with_columns(pl.selectors.by_name("low", "high", require_all=False).fill_null(np.nan))


def _escaped(text: str) -> str:
    return text.replace("$", r"\$")  # a name is text, not a formula


def _text(name: object, width: int = _LONGEST_LINE) -> str:
    return _escaped(textwrap.fill(str(name), width, break_on_hyphens=False))


def _value_column(frame: pl.DataFrame) -> str:
    if frame.is_empty():
        raise ValueError("There are no rows to plot.")
    column_names(frame, ["low", "high"])
    return column_names(frame, next((name for name in ("difference", "win_rate") if name in frame.columns), "value"))[0]


def _levels(frame: pl.DataFrame, column: str) -> list[Any]:
    values = frame[column_names(frame, column)[0]].unique(maintain_order=True)
    return (values if values.dtype == pl.String else values.sort()).to_list()


def _of_level(frame: pl.DataFrame, column: str | None, level: Any) -> pl.DataFrame:
    return frame if column is None else frame.filter(pl.col(column).eq_missing(level))


def _styles(frame: pl.DataFrame, series: str | None) -> dict[Any, _Style]:
    if series is None:
        return {None: _Style(_OTHER_COLOURS[0], _MARKERS[0], _DASHES[0])}
    levels, kind = _levels(frame, series), frame.schema[series]
    every = kind.categories.to_list() if isinstance(kind, pl.Enum) else levels
    has_roles = any(level in ROLE_COLOURS for level in levels)
    styles = {}
    for level in levels:
        number = every.index(level)
        colour = ROLE_COLOURS.get(level, _GREY) if has_roles else _OTHER_COLOURS[number % len(_OTHER_COLOURS)]
        dashes = _DASHES[0 if has_roles else number % len(_DASHES)]
        styles[level] = _Style(colour, _MARKERS[number % len(_MARKERS)], dashes)
    return styles


def _arms(middle: Any, low: Any, high: Any) -> Any:
    return np.maximum([middle - low, high - middle], 0.0)


def _panels(
    frame: pl.DataFrame, panels: Columns, title: str, height: float, share_x: bool, share_y: bool, most_across: int
) -> tuple[Plot, list[tuple[Axes, tuple[Any, ...], pl.DataFrame]]]:
    """One column's panels wrap. Of two columns, the first goes down and the second across."""
    columns = column_names(frame, panels)
    if len(columns) > 2:
        raise ValueError(f"Panels can follow one column or two, and not {len(columns)}.")
    keys = list(itertools.product(*(_levels(frame, column) for column in columns)))
    across = len(_levels(frame, columns[1])) if len(columns) == 2 else min(len(keys), most_across)
    if len(columns) == 1 and len(keys) > most_across:
        across = min(math.ceil(len(keys) / 2), 4)
    down = math.ceil(len(keys) / across)
    size = (7.5 if across == 1 else max(_WIDTH, 1.2 + 2.0 * across), 1.25 + down * height + 0.5 * (down == 1))
    figure = Plot(figsize=size, layout="constrained")
    grid = figure.subplots(down, across, sharex=share_x, sharey=share_y, squeeze=False).flatten()
    cells = []
    for axes, key in zip(grid, keys, strict=False):
        part = frame
        for column, level in zip(columns, key, strict=True):
            part = _of_level(part, column, level)
        names = [_panel_name(column, level, 100 // across) for column, level in zip(columns, key, strict=True)]
        axes.set_title("\n".join(names), size=9.5)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#E4E4E4", linewidth=0.6)
        axes.set_axisbelow(True)
        axes.tick_params(labelsize=9, labelbottom=True)
        cells.append((axes, key, part))
    for axes in grid[len(keys) :]:
        axes.remove()
    figure.suptitle(_escaped(textwrap.fill(title, int(9.5 * size[0]))), weight="bold", size=12)
    return figure, cells


def _panel_name(column: str, level: object, width: int) -> str:
    names = {"players": f"{level} players", "table": f"table: {level}", "reader": f"reader: {level}"}
    return _text(names.get(column, level), width)


def _scale(axis: Axis, percent: bool, signed: bool, ticks: int) -> None:
    """Shares are shown in percent, and their differences in points."""
    factor, unit = (100, "" if signed else "%") if percent else (1, "")
    sign = "+" if signed else ""

    def tick(value: float, _: int | None) -> str:
        shown = round(factor * value, 6)
        return f"{shown:{sign}g}{unit}".replace("-", "\N{MINUS SIGN}") if shown else f"0{unit}"

    axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(tick))


def _finish(
    figure: Plot,
    x_label: str,
    y_label: str,
    series: str | None,
    styles: dict[Any, _Style],
    lines: bool,
    markers: bool = True,
) -> None:
    figure.supxlabel(_escaped(x_label), size=10)
    figure.supylabel(_escaped(textwrap.fill(y_label, int(11 * figure.get_figheight()))), size=10, ma="center")
    if series is not None:
        handles = [
            Line2D([], [], color=colour, marker=marker if markers else "", ms=5, linestyle=dashes if lines else "none")
            for colour, marker, dashes in styles.values()
        ]
        names = [_text(level, 22) for level in styles]
        look: dict[str, Any] = {"frameon": False, "fontsize": 9, "alignment": "left", "handlelength": 2.8}
        figure.legend(handles, names, title=series.replace("_", " "), loc="outside right center", **look)
