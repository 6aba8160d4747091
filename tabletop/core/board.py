"""A table laid out for a reader, as one seat or a spectator sees it. Text and pictures show this."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from tabletop.core.ruleset import Json, Ruleset

# Okabe and Ito's colours, which stay distinct to colour-blind readers. A role's number is its index.
ROLE_COLOURS = ("#E69F00", "#0072B2", "#D55E00", "#009E73", "#CC79A7")


class Card(NamedTuple):
    """A card, or anything else that is drawn as a small labelled box."""

    name: str
    face: str = ""  # its rank and suit
    colour: str = ""  # "brown", "blue", "grey", "green", "black" or "#RRGGBB"
    remark: str = ""
    is_hollow: bool = False  # drawn as an outline: the card is secret, or cannot be used yet


class Row(NamedTuple):
    """A labelled row of cards, such as a hand."""

    label: str
    cards: Sequence[Card]
    unseen: int = 0  # further cards, face down

    def text(self) -> str:
        """The row on one line, as in `hand: beer, 2 unseen`."""
        names = [f"{card.name} ({card.remark})" if card.remark else card.name for card in self.cards]
        if self.unseen:
            names.append(f"{self.unseen} unseen")
        return f"{self.label}: {', '.join(names) or 'empty'}"


class Gauge(NamedTuple):
    """A quantity that is drawn as a bar, such as life or cash."""

    label: str
    value: int
    full: int
    caption: str = ""  # beside the bar in a picture


class Panel(NamedTuple):
    """One player's part of the board."""

    role: str | None  # `None` while it is unknown, and empty in a game without roles
    character: str | None
    is_in: bool
    gauge: Gauge | None
    facts: Sequence[str]
    rows: Sequence[Row]
    history: Sequence[str]  # what they are known to have done
    # A spectator's board also has these.
    title: str = ""
    role_card: Card | None = None
    is_mover: bool = False
    has_won: bool = False
    badge: str = ""  # a change of sides, which a page marks clearly

    def headline(self) -> str:
        """Who the player is and how they stand, on one line."""
        parts = []
        if self.role is None:
            parts.append("role unknown")
        elif self.role:
            parts.append(self.role)
        if self.character:
            parts.append(self.character)
        if self.gauge:
            parts.append(f"{self.gauge.label} {self.gauge.value} of {self.gauge.full}")
        return ", ".join([*parts, *self.facts])


class Act(NamedTuple):
    """The latest move. A picture shows it in the middle, on an arrow from its seat to its target."""

    card: Card
    seat: int | None = None
    target: int | None = None


class Board(NamedTuple):
    """The whole table: what the players share, and a panel for each of them."""

    facts: Sequence[str]
    rows: Sequence[Row]
    history: Sequence[str]
    panels: Sequence[Panel]  # by seat
    question: str  # what is being decided; at the end it is empty, or for a spectator the result
    act: Act | None = None

    def names(self) -> Iterator[str]:
        """The names of the characters and cards on show."""
        rows = list(self.rows)
        for panel in self.panels:
            rows += panel.rows
            if panel.character and panel.is_in:
                yield panel.character
        for row in rows:
            for card in row.cards:
                yield card.name

    def text(self, viewer: int) -> str:
        """A seat's board as text, for a person or a language model.

        Args:
            viewer: The seat that is marked as "you".
        """
        shared = [*self.facts, *(row.text() for row in self.rows)]
        lines = ["; ".join(shared), *self.history]
        for seat, panel in enumerate(self.panels):
            you = " (you)" if seat == viewer else ""
            lines.append(f"Seat {seat}{you}: {panel.headline()}")
            if panel.rows:
                lines.append("    " + "; ".join(row.text() for row in panel.rows))
            if panel.history:
                lines.append("    " + "; ".join(panel.history))
        return "\n".join(lines)

    def screen(self, heading: str, players: Sequence[str], middle: str) -> str:
        """A spectator's board as text, which is what `render` returns.

        Args:
            heading: The first line.
            players: A line for each seat.
            middle: A line about the middle of the table. It is left out if it is empty.
        """
        lines = [heading]
        for seat, line in enumerate(players):
            pointer = ">" if self.panels[seat].is_mover else " "
            lines.append(f"{pointer} {seat} {line}")
        if middle:
            lines.append(f"  {middle}")
        log = [f"  {line}" for line in self.history]
        return "\n".join([*lines, "", *log, "", self.question, ""])


class Wording(Protocol):
    """A module that puts a game into words, such as `bang_env.display.text`.

    Only `secrets` is ever given more than one seat's knowledge. A game that has no use for `HISTORY_HELP`,
    `MILESTONES`, `warning` or `summary` leaves them empty.
    """

    @property
    def HISTORY_HELP(self) -> str:
        """For replays: an explanation of the panels' `history`."""

    @property
    def MILESTONES(self) -> Mapping[str, str]:
        """For replays: the kinds of event that appear on the timeline, each with its mark."""

    def title(self, rules: Ruleset) -> str:
        """The name of the game, with its edition."""

    def brief(self, rules: Ruleset) -> str:
        """The rules in brief."""

    def glossary(self, rules: Ruleset) -> dict[str, str]:
        """Help on each role, card, character and kind of move, by name."""

    def role_names(self, rules: Ruleset) -> Sequence[str]:
        """The roles that beliefs are about, by number."""

    def board(self, rules: Ruleset, view: Json) -> Board:
        """The table as one seat sees it, from `Game.view`."""

    def warning(self, view: Json) -> str:
        """A sentence that is added to the question for the mover alone, or an empty string."""

    def secrets(self, rules: Ruleset, snapshot: Json) -> list[Row]:
        """What no seat knows, for a spectator."""

    def summary(self, opening: Json, closing: Json) -> list[list[str]]:
        """For replays: a round's result, as a heading and a row for each seat.

        It is called only for games that log `round` events.

        Args:
            opening: One seat's view at the start of the round.
            closing: The same seat's view after the round.
        """

    def sentence(self, event: Json) -> str:
        """An event of `Game.events` in words."""

    def ending(self, info: Json) -> str:
        """The result in words, from a game's final `info`."""


def seat_list(seats: Sequence[int]) -> str:
    """Seats in words: `nobody`, `seat 1` or `seats 1, 3`."""
    if not seats:
        return "nobody"
    noun = "seat" if len(seats) == 1 else "seats"
    return f"{noun} {', '.join(map(str, seats))}"
