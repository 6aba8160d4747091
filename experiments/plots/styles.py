"""The colour, marker and dashes of each series."""

from typing import NamedTuple

import polars as pl
from matplotlib.typing import LineStyleType

from experiments.plots.frames import Level, levels_of

# Okabe and Ito's colours, which stay distinct to colour-blind readers.
_ORANGE = "#E69F00"
_BLUE = "#0072B2"
_RED = "#D55E00"
_GREEN = "#009E73"
_PINK = "#CC79A7"
GREY = "#777777"

ROLE_COLOURS = {
    **dict.fromkeys(["sheriff", "leader", "law", "brute"], _ORANGE),
    **dict.fromkeys(["deputy", "survivor", "driver"], _BLUE),
    **dict.fromkeys(["outlaw", "savior", "outlaws", "crook"], _RED),
    **dict.fromkeys(["renegade", "loner", "snitch"], _GREEN),
    **dict.fromkeys(["mastermind", "walkers"], _PINK),
}
"""The colour of each role and side, by its name."""

_OTHER_COLOURS = ("#222222", "#AA4499", "#999933", "#66B8D9", "#882255", "#5544BB", "#8A8A8A")  # after Paul Tol's
_MARKERS = "osD^vPX*"
_SOLID: LineStyleType = "-"
_DASHES: tuple[LineStyleType, ...] = (
    _SOLID,
    (0, (5, 1.5)),
    (0, (1.2, 1.2)),
    (0, (6, 1.5, 1.2, 1.5)),
    (0, (9, 2)),
    _SOLID,
    (0, (3, 1, 1, 1, 1, 1)),
)


class Style(NamedTuple):
    """How one series is drawn."""

    colour: str
    marker: str
    dashes: LineStyleType


def series_styles(frame: pl.DataFrame, series: str | None) -> dict[Level, Style]:
    """The style of each level of the column `series`. Without a column there is one series, whose level is `None`."""
    if series is None:
        return {None: _numbered_style(0)}
    levels = levels_of(frame, series)
    dtype = frame.schema[series]
    all_levels = dtype.categories.to_list() if isinstance(dtype, pl.Enum) else levels
    has_roles = any(level in ROLE_COLOURS for level in levels)

    styles = {}
    for level in levels:
        style = _numbered_style(all_levels.index(level))
        if has_roles:
            style = style._replace(colour=ROLE_COLOURS.get(level, GREY), dashes=_SOLID)
        styles[level] = style
    return styles


def offset_from_middle(number: int, count: int) -> float:
    """How many steps one of `count` series lies from their middle. It keeps them from hiding each other."""
    return number - (count - 1) / 2


def _numbered_style(number: int) -> Style:
    return Style(
        colour=_OTHER_COLOURS[number % len(_OTHER_COLOURS)],
        marker=_MARKERS[number % len(_MARKERS)],
        dashes=_DASHES[number % len(_DASHES)],
    )
