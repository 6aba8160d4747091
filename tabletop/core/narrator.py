"""A game as the browser shows it: the table, the events and the moves, in plain words and as plain data.

In every text, `@2` stands for the player in seat 2, whose name the page fills in. The viewer is "you".
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Literal, NotRequired, TypeAlias, TypedDict

from tabletop.core.board import Card, Panel, Row, Wording
from tabletop.core.moves import Move
from tabletop.core.ruleset import Json, Ruleset

Cue: TypeAlias = Literal[
    "heading", "card", "shot", "volley", "check", "draw", "hurt", "heal", "out", "speech", "money", "heist"
]
"""How an event is animated, and so how long it takes. It must follow from public facts alone."""


class Term(TypedDict):
    """A card, a role, a character or a group of moves."""

    kind: Literal["card", "role", "character", "move"]
    title: str  # its printed name
    icon: str  # the names of drawings in `experiments/table`, which are laid over each other
    line: str  # its rule, short enough for a card's face
    help: NotRequired[str]  # its rule in full
    colour: NotRequired[str]


class ShownCard(TypedDict):
    """One card. Its name is a term's, or else is shown as it is."""

    name: str
    face: NotRequired[str]  # its rank and suit
    title: NotRequired[str]  # in place of its term's
    note: NotRequired[str]


class Pile(TypedDict):
    """Cards in the middle of the table."""

    label: str
    cards: list[ShownCard]
    count: NotRequired[int]  # of a stack, of which at most the top card is seen


class Tag(TypedDict):
    """A short fact about a player."""

    text: str
    icon: NotRequired[str]


class Player(TypedDict):
    """One seat at the table."""

    name: str  # unless a person has given their own
    role: str | None  # `None` while it is unknown, and empty in a game without roles
    is_in: bool
    tags: list[Tag]
    history: list[str]  # what everyone has seen them do
    character: NotRequired[str]
    portrait: NotRequired[str]  # an icon, for a player without a character
    badge: NotRequired[str]  # a change of sides
    life: NotRequired[tuple[int, int]]  # now, and at most
    cash: NotRequired[tuple[int, int]]  # now, and to win
    hand: NotRequired[list[ShownCard]]
    unseen: NotRequired[int]  # further cards in the hand
    in_play: NotRequired[list[ShownCard]]
    distance: NotRequired[int]  # from the viewer
    in_reach: NotRequired[bool]


class Table(TypedDict):
    """The table as one seat sees it."""

    status: str
    mover: int | None
    piles: list[Pile]
    players: list[Player]
    history: list[str]  # public, like the players'


class Robber(TypedDict):
    """One player's part in a heist."""

    seat: int
    role: str
    claims: list[str]
    lied: bool
    survived: bool
    fate: str
    gain: str


class Line(TypedDict):
    """An event in words, and what is animated for it."""

    text: str
    cue: NotRequired[Cue]
    seat: NotRequired[int]
    target: NotRequired[int]
    card: NotRequired[ShownCard]
    flash: NotRequired[str]  # a word or a number that rises from the seat, or a check's result
    bubble: NotRequired[str]  # what the seat says
    words: NotRequired[str]  # a player's own words, which follow `text`, and in which `@2` is not special
    robbers: NotRequired[list[Robber]]


class Choice(TypedDict):
    """A legal move. A player picks its card if it has one, then its target, and then its label."""

    text: str
    label: str
    card: NotRequired[ShownCard]  # which may stand for a group of moves
    in_hand: NotRequired[bool]  # any other card is laid out beside the hand
    target: NotRequired[int]
    amount: NotRequired[int]
    icon: NotRequired[str]


class Lesson(TypedDict):
    """A page of the guided first game's introduction."""

    title: str
    text: str
    icons: list[str]


class Narrator:
    """Puts one game before a person in the browser. This default draws on the game's `Wording`, with plain buttons.

    A game may give its `GameSpec` a subclass. No method is given more than its viewer knows.
    """

    def __init__(self, rules: Ruleset, wording: Wording) -> None:
        self.rules = rules
        self.wording = wording

    def brief(self) -> list[str]:
        """The rules in brief, by paragraph."""
        return self.wording.brief(self.rules).splitlines()

    def terms(self) -> dict[str, Term]:
        """Every card, role, character and group of moves, by its name in views, events and moves."""
        glossary = dict.fromkeys(self.wording.role_names(self.rules), "") | self.wording.glossary(self.rules)
        return {name: Term(kind="card", title=printed(name), icon="", line=line) for name, line in glossary.items()}

    def lessons(self) -> list[Lesson]:
        """What to tell someone who has never played, before their first move."""
        return []

    def table(self, view: Json) -> Table:
        """The table, from `Game.view`."""
        board = self.wording.board(self.rules, view)
        return Table(
            status=" · ".join(board.facts),
            mover=view.get("mover"),
            piles=[pile_of(row) for row in board.rows],
            players=[_player_of(seat, panel) for seat, panel in enumerate(board.panels)],
            history=list(board.history),
        )

    def goal(self, view: Json) -> str:
        """What the viewer is playing for."""
        return ""

    def lines(self, view: Json, viewer: int | None, story: Sequence[Json], index: int) -> list[Line]:
        """The event `story[index]` in words. The events around it may tell why it happened.

        Args:
            view: A seat's view after the story, for its public facts.
            viewer: The seat that is "you", or `None` for a spectator.
            story: The viewer's latest events.
            index: The event to put into words.
        """
        sentence = self.wording.sentence(story[index])
        if sentence.startswith("-- "):
            return [Line(text=sentence.removeprefix("-- "), cue="heading")]
        return [Line(text=sentence)]

    def question(self, view: Json, viewer: int | None) -> str:
        """What is being decided, in a game that is not over."""
        return self.wording.board(self.rules, view).question

    def choice(self, view: Json, move: Move) -> Choice:
        """One of the viewer's legal moves."""
        return Choice(text=str(move), label=capitalised(move.replace("_", " ")))

    def obstacles(self, view: Json, moves: Sequence[Move]) -> dict[str, str]:
        """Why the mover cannot play a card of their hand now, by the card's name."""
        return {}

    def tip(self, view: Json, moves: Sequence[Move]) -> str:
        """Advice on the mover's decision, for someone who has never played."""
        return ""

    def ending(self, info: Json, viewer: int | None) -> str:
        """The result in words, from a game's final `info`."""
        return self.wording.ending(info)

    def summary(self, opening: Json, closing: Json, events: Sequence[Json]) -> list[list[str]]:
        """For replays: `Wording.summary`, with the round's public events to draw on as well."""
        return self.wording.summary(opening, closing)


def pile_of(row: Row) -> Pile:
    """A row of a `Board` as a pile."""
    return Pile(label=capitalised(row.label), cards=[_shown(card) for card in row.cards])


def _shown(card: Card) -> ShownCard:
    return ShownCard(name=card.name, face=card.face, note=card.remark)


def _player_of(seat: int, panel: Panel) -> Player:
    facts = list(panel.facts)
    if panel.gauge:
        facts.insert(0, f"{panel.gauge.label} {panel.gauge.value} of {panel.gauge.full}")
    return Player(
        name=f"Seat {seat}",
        role=panel.role,
        is_in=panel.is_in,
        tags=[Tag(text=fact) for fact in facts],
        history=list(panel.history),
        character=panel.character or "",
        badge=panel.badge,
        hand=[_shown(card) for row in panel.rows if row.label == "hand" for card in row.cards],
        unseen=sum(row.unseen for row in panel.rows),
        in_play=[_shown(card) for row in panel.rows if row.label != "hand" for card in row.cards],
    )


def printed(name: str) -> str:
    """A name as it is usually printed: `slab_the_killer` gives `Slab the Killer`."""
    return name.replace("_", " ").title().replace(" The ", " the ")


def capitalised(text: str) -> str:
    """The text with a capital first letter, and the rest unchanged."""
    return text[:1].upper() + text[1:]


def counted(count: int, noun: str) -> str:
    """`1 card`, or `2 cards`."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def how_often(count: int) -> str:
    """`once`, `twice`, or `3 times`."""
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def joined(parts: Iterable[str]) -> str:
    """`a`, `a and b`, or `a, b and c`."""
    *others, last = parts
    return f"{', '.join(others)} and {last}" if others else last


def mention(seat: int | None, viewer: int | None) -> str:
    """How a text refers to a seat."""
    return "you" if seat == viewer else f"@{seat}"


def voiced(template: str, viewer: int | None, seat: int | None, target: int | None = None, **words: object) -> str:
    """Fill in a sentence about `{seat}` and `{target}`.

    Brackets agree with `{seat}`. `play[s]` and `[are|is]` give `play` and `are` for "you", or else `plays` and `is`.
    """
    is_you = seat is not None and seat == viewer
    reflexive = "yourself" if is_you else "themselves"
    whom = reflexive if target == seat else mention(target, viewer)
    return capitalised(_conjugated(template, is_you).format(seat=mention(seat, viewer), target=whom, **words))


@cache
def _conjugated(template: str, is_you: bool) -> str:
    return re.sub(r"\[(?:([^|\]]*)\|)?([^\]]*)\]", r"\1" if is_you else r"\2", template)


def line_about(event: Json, text: str, cue: Cue | None) -> Line:
    """A line that points at an event's seats."""
    line = Line(text=text)
    if cue:
        line["cue"] = cue
    if event["seat"] is not None:
        line["seat"] = event["seat"]
    if event["target"] is not None:
        line["target"] = event["target"]
    return line
