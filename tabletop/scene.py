"""What a picture of a table shows. A game's `drawing` module fills this in, and `tabletop.picture` draws it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

# Okabe and Ito's colours, which stay distinct to colour-blind readers. A role's number is its index.
ROLE_COLOURS = ("#E69F00", "#0072B2", "#D55E00", "#009E73", "#CC79A7")
NEUTRAL, INK = "#DDDAD2", "#1F2326"
LOG_EVENTS = 24  # more than a picture has room for


class Chip(NamedTuple):
    """A card, a role or a remark, as a small labelled box."""

    text: str
    colour: str = NEUTRAL
    hollow: bool = False  # for what is secret, or does not count yet


class Gauge(NamedTuple):
    """Life or money, as a bar with a segment for each unit."""

    value: int
    full: int
    label: str


class Seat(NamedTuple):
    name: str
    role: Chip | None
    gauge: Gauge
    rows: Mapping[str, Sequence[Chip]]  # by their labels; an empty row is left out
    in_play: bool
    to_move: bool
    won: bool


class Act(NamedTuple):
    """The latest thing done. It lies in the middle, on an arrow from its seat to its target."""

    chip: Chip
    seat: int | None = None
    target: int | None = None


class Scene(NamedTuple):
    title: str
    seats: Sequence[Seat]
    rows: Mapping[str, Sequence[Chip]]  # what belongs to no seat
    act: Act | None
    log: Sequence[str]  # oldest first; the last lines that fit are drawn
    status: str
