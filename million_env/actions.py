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
    verb: Verb
    role: Int8
    place: Int8  # the target, in steps clockwise from the mover
    amount: Int8


_meanings: list[tuple[int, int, int, int]] = []


def _add(verb: Verb, role: int = NO_ROLE, place: int = NO_PLACE, amount: int = NO_AMOUNT) -> int:
    _meanings.append((verb, role, place, amount))
    return len(_meanings) - 1


def _add_proposals(verb: Verb, lowest: int) -> list[int]:
    """Add an action for each place and amount. Give, by place, the number to which an amount is added."""
    amounts, places = range(lowest, MAX_PRICE + 1), range(1, MAX_SEATS)
    return [-1, *(min(_add(verb, place=place, amount=amount) for amount in amounts) - lowest for place in places)]


PASS = _add(Verb.PASS)
ASK_ROLES = _add(Verb.ASK_ROLES)
FORCE_END = _add(Verb.FORCE_END)
LEAVE = _add(Verb.LEAVE)
STAY = _add(Verb.STAY)
ACCEPT = _add(Verb.ACCEPT)
REJECT = _add(Verb.REJECT)
KEEP = _add(Verb.KEEP)
BREAK = _add(Verb.BREAK)

# Add a role to these.
CHOOSE = min(_add(Verb.CHOOSE, role) for role in Role)
CLAIM = min(_add(Verb.CLAIM, role) for role in Role)
NAME = min(_add(Verb.NAME, role) for role in Role)

# Add a place to this.
PEEK = min(_add(Verb.PEEK, place=place) for place in range(1, MAX_SEATS)) - 1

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
