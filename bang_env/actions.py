"""The numbering of actions. It follows from the card table, and the base game's actions come first."""

from collections.abc import Sequence
from enum import auto

import numpy as np

from bang_env.cards import FACTS, KINDS, NO_KIND, Aim, Colour, Kind
from tabletop.core.moves import Action
from tabletop.core.state import MAX_SEATS
from tabletop.jit.kernels import Code, constant
from tabletop.jit.structs import Int8, Struct

NO_PLACE = -1
KIT_SEES = 3
"""The number of cards that Kit Carlson looks at, which is also the number of `choose` actions."""


class Verb(Code):
    """The first word of a move."""

    END = auto()
    PASS = auto()
    POWER = auto()
    CHOOSE = auto()
    TAKE = auto()
    PLAY = auto()
    USE = auto()
    DISCARD = auto()
    PICK = auto()


class Meaning(Struct):
    """What an action stands for. Kernels read it as `MEANINGS[action]`."""

    verb: Verb
    kind: Int8  # NO_KIND in `take hand`
    place: Int8  # the target, in steps clockwise from the mover
    option: Int8  # of `choose`


_meanings: list[tuple[int, int, int, int]] = []


def _add(verb: Verb, kind: int = NO_KIND, place: int = NO_PLACE, option: int = 0) -> int:
    """Add an action, and return its number."""
    _meanings.append((verb, kind, place, option))
    return len(_meanings) - 1


def _add_aimed(verb: Verb, kind: int, aim: Aim) -> int:
    """Add an action for each place. Return `base`, such that `base + place` is the action for a place."""
    nearest = 0 if aim == Aim.ANYONE else 1
    actions = [_add(verb, kind, place) for place in range(nearest, MAX_SEATS)]
    return actions[0] - nearest


def _add_choices() -> int:
    """Add an action for each option. Return `base`, such that `base + option` is the action for an option."""
    actions = [_add(Verb.CHOOSE, option=option) for option in range(KIT_SEES)]
    return actions[0]


END = _add(Verb.END)
PASS = _add(Verb.PASS)
POWER = _add(Verb.POWER)
POWER_AT = _add_aimed(Verb.POWER, NO_KIND, Aim.ANYONE)
CHOOSE = _add_choices()
TAKE_HAND = _add(Verb.TAKE)

# Each of these gives a kind's action, or -1 if it has none. `AIM[kind] + place` is the action with a target, which is a
# `use` for a grey card and a `play` for any other.
PLAY, USE, AIM, DISCARD, PICK, TAKE = (np.full(KINDS, -1, np.int64) for _ in range(6))

for _kind in Kind:
    _facts = FACTS[_kind]
    _grey = _facts.colour == Colour.GREY
    if _grey or _facts.aim == Aim.NOBODY or _kind == Kind.BANG:  # a BANG! also answers Duels and Indians!
        PLAY[_kind] = _add(Verb.PLAY, _kind)
    if _grey and _facts.aim == Aim.NOBODY:
        USE[_kind] = _add(Verb.USE, _kind)
    if _facts.aim != Aim.NOBODY:
        AIM[_kind] = _add_aimed(Verb.USE if _grey else Verb.PLAY, _kind, _facts.aim)
    if _kind == Kind.MISSED:  # Calamity Janet shoots with it
        AIM[_kind] = _add_aimed(Verb.PLAY, _kind, Aim.ANOTHER)
    DISCARD[_kind] = _add(Verb.DISCARD, _kind)
    PICK[_kind] = _add(Verb.PICK, _kind)
    if _facts.colour != Colour.BROWN:
        TAKE[_kind] = _add(Verb.TAKE, _kind)

PLAY, USE, AIM, DISCARD, PICK, TAKE = map(constant, (PLAY, USE, AIM, DISCARD, PICK, TAKE))
MEANINGS = constant(_meanings, Meaning.DTYPE)


def named_actions(kind_names: Sequence[str]) -> list[Action]:
    """The actions of a game, in order.

    Args:
        kind_names: The edition's name for each kind of card that the game has.
    """
    return [
        Action(
            verb=Verb(verb).label,
            card=_card_word(verb, kind, kind_names),
            place=None if place == NO_PLACE else place,
            amount=option if verb == Verb.CHOOSE else None,
        )
        for verb, kind, place, option in _meanings
        if kind < len(kind_names)
    ]


def _card_word(verb: int, kind: int, kind_names: Sequence[str]) -> str | None:
    if kind != NO_KIND:
        return kind_names[kind]
    return "hand" if verb == Verb.TAKE else None
