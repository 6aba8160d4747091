"""The numbering of actions. It is the same at every table."""

from enum import auto

from million_env.cards import MAX_PRICE, NO_ROLE, Role, role_name
from tabletop.core.moves import Action
from tabletop.core.state import MAX_SEATS
from tabletop.jit.kernels import Code, constant
from tabletop.jit.structs import Int8, Struct

NO_PLACE = -1
NO_AMOUNT = -1


class Verb(Code):
    """The first word of a move."""

    PASS = auto()
    ASK_ROLES = auto()
    FORCE_END = auto()
    LEAVE = auto()
    STAY = auto()
    ACCEPT = auto()
    REJECT = auto()
    KEEP = auto()
    BREAK = auto()
    CHOOSE = auto()
    CLAIM = auto()
    NAME = auto()
    PEEK = auto()
    OFFER = auto()
    DEMAND = auto()
    PROMISE = auto()


class Meaning(Struct):
    """What an action stands for. Kernels read it as `MEANINGS[action]`."""

    verb: Verb
    role: Int8
    place: Int8  # the target, in steps clockwise from the mover
    amount: Int8


_meanings: list[tuple[int, int, int, int]] = []


def _add(verb: Verb, role: int = NO_ROLE, place: int = NO_PLACE, amount: int = NO_AMOUNT) -> int:
    """Add an action, and return its number."""
    _meanings.append((verb, role, place, amount))
    return len(_meanings) - 1


def _add_roles(verb: Verb) -> int:
    """Add an action for each role. Return `base`, such that `base + role` is the action for a role."""
    actions = [_add(verb, role) for role in Role]
    return actions[0]


def _add_places(verb: Verb) -> int:
    """Add an action for each other place. Return `base`, such that `base + place` is the action for a place."""
    actions = [_add(verb, place=place) for place in range(1, MAX_SEATS)]
    return actions[0] - 1


def _add_proposals(verb: Verb, lowest: int) -> list[int]:
    """Add an action for each other place and each amount. Return `bases`, for use as `bases[place] + amount`."""
    bases = [-1]  # place 0 is the mover's own
    for place in range(1, MAX_SEATS):
        actions = [_add(verb, place=place, amount=amount) for amount in range(lowest, MAX_PRICE + 1)]
        bases.append(actions[0] - lowest)
    return bases


PASS = _add(Verb.PASS)
ASK_ROLES = _add(Verb.ASK_ROLES)
FORCE_END = _add(Verb.FORCE_END)
LEAVE = _add(Verb.LEAVE)
STAY = _add(Verb.STAY)
ACCEPT = _add(Verb.ACCEPT)
REJECT = _add(Verb.REJECT)
KEEP = _add(Verb.KEEP)
BREAK = _add(Verb.BREAK)

# `CHOOSE + role`
CHOOSE = _add_roles(Verb.CHOOSE)
CLAIM = _add_roles(Verb.CLAIM)
NAME = _add_roles(Verb.NAME)

# `PEEK + place`
PEEK = _add_places(Verb.PEEK)

# `OFFER[place] + amount`
OFFER = constant(_add_proposals(Verb.OFFER, lowest=0))
DEMAND = constant(_add_proposals(Verb.DEMAND, lowest=1))
PROMISE = constant(_add_proposals(Verb.PROMISE, lowest=1))

MEANINGS = constant(_meanings, Meaning.DTYPE)

NAMED_ACTIONS = [
    Action(
        verb=Verb(verb).label,
        role=role_name(role),
        place=None if place == NO_PLACE else place,
        amount=None if amount == NO_AMOUNT else amount,
    )
    for verb, role, place, amount in _meanings
]
