"""The roles, the loot deck and the game's numbers. Money is in whole millions."""

from enum import auto
from typing import NamedTuple

from tabletop.jit.kernels import Code


class Role(Code):
    """The roles, in the order in which larger tables add them."""

    BRUTE = auto()
    DRIVER = auto()
    CROOK = auto()
    SNITCH = auto()
    MASTERMIND = auto()


ROLES = len(Role)
NO_ROLE = -1
ROLE_NAMES = [role.label for role in Role]
ROLES_IN_PLAY = {4: 3, 5: 4, 6: 4, 7: 5, 8: 5}  # by the number of players

LOOT_DECK = [
    *({"amount": 8, "ante": 1, "symbol": name} for name in ROLE_NAMES),
    {"amount": 9, "ante": 1, "symbol": None},
    {"amount": 9, "ante": 1, "symbol": None},
    {"amount": 10, "ante": 2, "symbol": None},
    {"amount": 11, "ante": 2, "symbol": None},
    {"amount": 12, "ante": 2, "symbol": None},
]


class Length(NamedTuple):
    """A game ends after a round in which someone has `target` in cash, or else after `rounds` rounds."""

    target: int
    rounds: int


FULL_GAME = Length(target=20, rounds=8)
QUICK_GAME = Length(target=16, rounds=6)

MASTERMIND_BONUS = 2
DRIVER_FEE = 1
CROOK_THEFT = 2
SYMBOL_BONUS = 1
LONE_SNITCH_FINE = 3
OFFICIAL_STARTING_CASH = 5
MAX_PRICE = 5  # of an offer, a demand or a promise


def role_name(role: int) -> str | None:
    """A role's name, or `None` for NO_ROLE."""
    return None if role == NO_ROLE else ROLE_NAMES[role]


ROLE_OR_NONE = {role: role_name(role) for role in (NO_ROLE, *range(len(ROLE_NAMES)))}
"""`role_name` as a table. Calling a function is slow, and a bot reads dozens of roles at every decision."""
