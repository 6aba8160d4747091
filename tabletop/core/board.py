"""A table laid out for a reader, as one seat or a spectator sees it. Text, pictures and replays all show this."""

from collections.abc import Iterator, Sequence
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
    is_hollow: bool = False  # secret, or not yet of use


class Row(NamedTuple):
    label: str
    cards: Sequence[Card]
    unseen: int = 0  # further cards, face down

    def text(self) -> str:
        names = [f"{card.name} ({card.remark})" if card.remark else card.name for card in self.cards]
        return f"{self.label}: {', '.join([*names, *([f'{self.unseen} unseen'] if self.unseen else [])]) or 'empty'}"


class Gauge(NamedTuple):
    label: str
    value: int
    full: int
    caption: str = ""  # beside the bar in a picture


class Panel(NamedTuple):
    """One player."""

    role: str | None  # `None` while it is unknown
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


class Act(NamedTuple):
    """The latest thing done. A picture has it in the middle, on an arrow from its seat to its target."""

    card: Card
    seat: int | None = None
    target: int | None = None


class Board(NamedTuple):
    facts: Sequence[str]
    rows: Sequence[Row]
    history: Sequence[str]
    panels: Sequence[Panel]  # by seat
    question: str  # what is being decided; at the end nothing, or for a spectator the result
    act: Act | None = None

    def names(self) -> Iterator[str]:
        """The characters and cards on show."""
        yield from (panel.character for panel in self.panels if panel.character and panel.is_in)
        for row in [*self.rows, *(row for panel in self.panels for row in panel.rows)]:
            yield from (card.name for card in row.cards)

    def text(self, viewer: int) -> str:
        lines = ["; ".join([*self.facts, *(row.text() for row in self.rows)]), *self.history]
        for seat, panel in enumerate(self.panels):
            gauge = [f"{panel.gauge.label} {panel.gauge.value} of {panel.gauge.full}"] if panel.gauge else []
            who = filter(None, [panel.role or "role unknown", panel.character, *gauge, *panel.facts])
            lines.append(f"Seat {seat}{' (you)' if seat == viewer else ''}: {', '.join(who)}")
            details = ("; ".join(row.text() for row in panel.rows), "; ".join(panel.history))
            lines += [f"    {line}" for line in details if line]
        return "\n".join(lines)

    def screen(self, heading: str, players: Sequence[str], middle: str) -> str:
        """A spectator's board as `render` gives it, from the game's own lines."""
        seats = [f"{'>' if self.panels[seat].is_mover else ' '} {seat} {line}" for seat, line in enumerate(players)]
        log = [f"  {line}" for line in self.history]
        return "\n".join([heading, *seats, *[f"  {middle}"] * bool(middle), "", *log, "", self.question, ""])


class Wording(Protocol):
    """A game's `display.text` module. Only `secrets` is ever given more than one seat's knowledge.

    It may also have `warning(view)`, a sentence for the mover; and for replays `HISTORY_HELP`, `MILESTONES`, which has
    a mark for each kind of event on the timeline, and `summary(opening, closing)` of the views around a round.
    """

    def title(self, rules: Ruleset) -> str: ...

    def brief(self, rules: Ruleset) -> str:
        """The rules in brief."""

    def glossary(self, rules: Ruleset) -> dict[str, str]:
        """Help on each role, card, character and kind of move, by name."""

    def role_names(self, rules: Ruleset) -> Sequence[str]:
        """The roles that beliefs are about, by number."""

    def board(self, rules: Ruleset, view: Json) -> Board: ...

    def secrets(self, rules: Ruleset, snapshot: Json) -> list[Row]:
        """What no seat knows, for a spectator."""

    def sentence(self, event: Json) -> str: ...

    def ending(self, info: Json) -> str:
        """The result, from a game's final `info`."""


def seat_list(seats: Sequence[int]) -> str:
    return f"seat{'s' if len(seats) > 1 else ''} {', '.join(map(str, seats))}" if seats else "nobody"
