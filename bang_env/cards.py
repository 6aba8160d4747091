"""Card facts. A *kind* is a name such as BANG!; a *card* is one copy, with its face, from `deck.csv`."""

import csv
from enum import auto
from pathlib import Path
from typing import NamedTuple

from tabletop.inputs.checks import look_up
from tabletop.jit.kernels import Code, constant
from tabletop.jit.structs import Int8, Struct

NO_CARD = -1
NO_KIND = -1


class Kind(Code):
    """The kinds of card. The base game's come first, so that its actions and observations leave the others out."""

    BANG = auto()
    MISSED = auto()
    BEER = auto()
    SALOON = auto()
    STAGECOACH = auto()
    WELLS_FARGO = auto()
    GENERAL_STORE = auto()
    PANIC = auto()
    CAT_BALOU = auto()
    GATLING = auto()
    INDIANS = auto()
    DUEL = auto()
    BARREL = auto()
    SCOPE = auto()
    MUSTANG = auto()
    JAIL = auto()
    DYNAMITE = auto()
    VOLCANIC = auto()
    SCHOFIELD = auto()
    REMINGTON = auto()
    REV_CARABINE = auto()
    WINCHESTER = auto()
    # The expansion
    PET_WALKER = auto()
    TANK = auto()
    ESCAPE = auto()
    WALKER_RAID = auto()
    BANDAGE = auto()
    MEDICINE = auto()
    FENCE = auto()
    BINOCULAR = auto()
    CROSSBOW = auto()
    CARBINE = auto()
    ROAMER = auto()
    AMBUSH = auto()
    WALKER_BOMB = auto()
    LURKER = auto()
    WALKER_BRAWL = auto()
    WALKER_SHIELD = auto()
    BODY_ARMOR = auto()
    RIOT_SHIELD = auto()
    CAMOUFLAGE = auto()
    FRESH_WATER = auto()


class Colour(Code):
    """A card's border, which says where it goes when it is played."""

    BROWN = auto()  # resolves and is discarded
    BLUE = auto()  # stays on a table
    GREY = auto()  # waits on a table until it is used


class Effect(Code):
    """What a card does. Several kinds may share one effect."""

    DRAW = auto()  # nothing but the card's `draws`
    SHOOT = auto()
    SHOOT_ALL = auto()
    DODGE = auto()
    BEER = auto()
    HEAL = auto()
    HEAL_ALL = auto()
    STORE = auto()
    STEAL = auto()
    STRIP = auto()  # discard a card of the target's
    STRIP_ALL = auto()
    INDIANS = auto()
    DUEL = auto()
    BARREL = auto()
    SCOPE = auto()
    MUSTANG = auto()
    WEAPON = auto()
    JAIL = auto()
    DYNAMITE = auto()


class Aim(Code):
    """Who may be a card's target."""

    NOBODY = auto()
    ANOTHER = auto()
    ANYONE = auto()  # yourself included


ANY_DISTANCE = 99
WEAPON_REACH = -1  # as a card's range: as far as its player's weapon reaches


class Facts(Struct):
    """What is printed on a kind of card. Kernels read it as `FACTS[kind]`."""

    colour: Colour
    effect: Effect
    aim: Aim
    range: Int8  # the farthest target
    amount: Int8  # life healed, or a weapon's reach
    draws: Int8  # cards drawn before the effect
    cost: Int8  # further cards discarded to play it


def _row(
    colour: Colour,
    effect: Effect,
    aim: Aim = Aim.NOBODY,
    range: int = ANY_DISTANCE,
    amount: int = 0,
    draws: int = 0,
    cost: int = 0,
) -> tuple[int, ...]:
    return colour, effect, aim, range, amount, draws, cost


BROWN, BLUE, GREY = Colour

_ROWS = {
    Kind.BANG: _row(BROWN, Effect.SHOOT, Aim.ANOTHER, range=WEAPON_REACH),
    Kind.MISSED: _row(BROWN, Effect.DODGE),
    Kind.BEER: _row(BROWN, Effect.BEER, amount=1),
    Kind.SALOON: _row(BROWN, Effect.HEAL_ALL, amount=1),
    Kind.STAGECOACH: _row(BROWN, Effect.DRAW, draws=2),
    Kind.WELLS_FARGO: _row(BROWN, Effect.DRAW, draws=3),
    Kind.GENERAL_STORE: _row(BROWN, Effect.STORE),
    Kind.PANIC: _row(BROWN, Effect.STEAL, Aim.ANYONE, range=1),
    Kind.CAT_BALOU: _row(BROWN, Effect.STRIP, Aim.ANYONE),
    Kind.GATLING: _row(BROWN, Effect.SHOOT_ALL),
    Kind.INDIANS: _row(BROWN, Effect.INDIANS),
    Kind.DUEL: _row(BROWN, Effect.DUEL, Aim.ANOTHER),
    Kind.BARREL: _row(BLUE, Effect.BARREL),
    Kind.SCOPE: _row(BLUE, Effect.SCOPE),
    Kind.MUSTANG: _row(BLUE, Effect.MUSTANG),
    Kind.JAIL: _row(BLUE, Effect.JAIL, Aim.ANOTHER),
    Kind.DYNAMITE: _row(BLUE, Effect.DYNAMITE, amount=3),
    Kind.VOLCANIC: _row(BLUE, Effect.WEAPON, amount=1),
    Kind.SCHOFIELD: _row(BLUE, Effect.WEAPON, amount=2),
    Kind.REMINGTON: _row(BLUE, Effect.WEAPON, amount=3),
    Kind.REV_CARABINE: _row(BLUE, Effect.WEAPON, amount=4),
    Kind.WINCHESTER: _row(BLUE, Effect.WEAPON, amount=5),
    Kind.PET_WALKER: _row(BROWN, Effect.SHOOT, Aim.ANOTHER, range=1),
    Kind.TANK: _row(BROWN, Effect.SHOOT, Aim.ANOTHER, cost=1),
    Kind.ESCAPE: _row(BROWN, Effect.DODGE, draws=1),
    Kind.WALKER_RAID: _row(BROWN, Effect.STRIP_ALL, cost=1),
    Kind.BANDAGE: _row(BROWN, Effect.HEAL, Aim.ANYONE, amount=1, cost=1),
    Kind.MEDICINE: _row(BROWN, Effect.HEAL, amount=2, cost=1),
    Kind.FENCE: _row(BLUE, Effect.MUSTANG),
    Kind.BINOCULAR: _row(BLUE, Effect.SCOPE),
    Kind.CROSSBOW: _row(BLUE, Effect.WEAPON, amount=3),
    Kind.CARBINE: _row(BLUE, Effect.WEAPON, amount=4),
    Kind.ROAMER: _row(GREY, Effect.SHOOT, Aim.ANOTHER),
    Kind.AMBUSH: _row(GREY, Effect.SHOOT, Aim.ANOTHER),
    Kind.WALKER_BOMB: _row(GREY, Effect.SHOOT_ALL),
    Kind.LURKER: _row(GREY, Effect.SHOOT, Aim.ANOTHER, range=1),
    Kind.WALKER_BRAWL: _row(GREY, Effect.SHOOT, Aim.ANOTHER, range=1, draws=1),
    Kind.WALKER_SHIELD: _row(GREY, Effect.DODGE),
    Kind.BODY_ARMOR: _row(GREY, Effect.DODGE),
    Kind.RIOT_SHIELD: _row(GREY, Effect.DODGE),
    Kind.CAMOUFLAGE: _row(GREY, Effect.DODGE, draws=1),
    Kind.FRESH_WATER: _row(GREY, Effect.HEAL, amount=1),
}

FACTS = constant([_ROWS[kind] for kind in Kind], Facts.DTYPE)
KINDS = len(Kind)
BASE_KINDS = int(Kind.PET_WALKER)
TABLE_KINDS = [kind for kind in Kind if FACTS[kind].colour != BROWN]
NUMBERS = [(kind, name) for kind in Kind for name in ("amount", "draws") if FACTS[kind][name]]
"""The numbers on cards that a house rule may change, each as its kind and its field of `Facts`."""
NOT_FOR_BEGINNERS = (Kind.DUEL, Kind.DYNAMITE, Kind.GENERAL_STORE, Kind.INDIANS, Kind.JAIL, Kind.VOLCANIC)
"""The kinds that the option `simplified` leaves out."""
assert KINDS < 64, "a set of kinds is the bits of one integer"
USED_IN_PLAY = sum(
    1 << kind for kind in Kind if FACTS[kind].colour == Colour.GREY and FACTS[kind].effect != Effect.DODGE
)
"""A bit for each kind that its owner lays down, and then uses in a later play phase."""


class Suit(Code):
    """A card's suit, which decides checks."""

    HEARTS = auto()
    DIAMONDS = auto()
    CLUBS = auto()
    SPADES = auto()


_RANKS = ("2", "3", "4", "5", "6", "7", "8", "9", "10", "j", "q", "k", "a")
FACES = [rank + suit.label[0] for suit in Suit for rank in _RANKS]
"""Each rank and suit as text: `qh` is the queen of hearts."""


class Card(Struct):
    """One printed card. Kernels read it as `CARDS[card]`."""

    kind: Kind
    face: Int8  # an index into FACES
    suit: Suit
    rank: Int8  # 2 to 14
    has_twin: bool  # another card has the same name and face
    in_expansion: bool


class _Line(NamedTuple):
    """A line of `deck.csv`."""

    number: int
    kind: Kind
    face: int
    in_expansion: bool


def _read_lines() -> list[_Line]:
    kinds = {kind.label: kind for kind in Kind}
    faces = {face: number for number, face in enumerate(FACES)}
    with Path(__file__).with_name("deck.csv").open(encoding="utf-8-sig", newline="") as file:
        return [
            _Line(
                number=number,
                kind=look_up("card in deck.csv", row["card"], kinds),
                face=look_up("face in deck.csv", row["face"], faces),
                in_expansion=look_up("set in deck.csv", row["set"], {"base": False, "expansion": True}),
            )
            for number, row in enumerate(csv.DictReader(file))
        ]


def _read_deck() -> tuple[list[tuple[int, ...]], list[int]]:
    """The cards, and each one's row in the file. They keep the file's order, except that twins are put together."""
    twins: dict[tuple[Kind, int], list[_Line]] = {}
    for line in _read_lines():
        twins.setdefault((line.kind, line.face), []).append(line)
    cards: list[tuple[int, ...]] = []
    rows = []
    for copies in twins.values():
        has_twin = len(copies) > 1
        for line in copies:
            suit, rank_index = divmod(line.face, len(_RANKS))
            cards.append((line.kind, line.face, suit, rank_index + 2, has_twin, line.in_expansion))
            rows.append(line.number)
    return cards, rows


_CARDS, ROW_IN_FILE = _read_deck()
CARDS = constant(_CARDS, Card.DTYPE)
DECK_SIZE = len(CARDS)
MAX_CARDS = 127
"""The most cards in one game, under any house rule."""
assert DECK_SIZE <= MAX_CARDS, "a card is one signed byte"
