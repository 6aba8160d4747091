"""The part of its state that every game has: who moves, what is legal, the result, randomness and the event log."""

from typing import Annotated

from tabletop.core.events import Log
from tabletop.core.rng import Rng
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Int8, Int16, Struct

MAX_SEATS = 8
MAX_LEGAL = 160
"""The most actions that a game may offer in one decision."""
NO_SEAT = -1
UNDECIDED = 0
"""The `outcome` of a game in play. Each game numbers its own outcomes from 1."""


class GameState(Struct):
    """A game's state extends this. The rules keep these fields current after the deal and after every action."""

    rng: Rng
    seats: Int8  # the size of the table
    mover: Int8  # NO_SEAT at the end
    outcome: Int8
    legal_count: Int16
    legal: Annotated[list[Int16], MAX_LEGAL]  # the mover's actions, in an order that depends on nothing hidden
    returns: Annotated[list[float], MAX_SEATS]  # zero until the end
    win_shares: Annotated[list[float], MAX_SEATS]  # above zero for winners: 1, or a part of a win that is split
    log: Log


@kernel
def allow(state: GameState, action: int) -> None:
    """Add an action to the mover's legal ones."""
    state.legal[state.legal_count] = action
    state.legal_count += 1


@kernel
def is_legal(state: GameState, action: int) -> bool:
    """Whether the mover may make this action."""
    for index in range(state.legal_count):
        if state.legal[index] == action:
            return True
    return False


@kernel
def seat_at(state: GameState, seat: int, place: int) -> int:
    """The seat that is `place` steps clockwise from `seat`. Both are below the table's size."""
    other = seat + place
    return other - state.seats if other >= state.seats else other


@kernel
def place_of(state: GameState, seat: int, other: int) -> int:
    """How many steps clockwise `other` sits from `seat`."""
    place = other - seat
    return place + state.seats if place < 0 else place
