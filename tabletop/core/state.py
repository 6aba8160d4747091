"""The part of its state that every game has: who moves, what is legal, the result, randomness and the event log."""

from typing import Annotated

from tabletop.core.events import Log
from tabletop.core.rng import Rng
from tabletop.jit.kernels import constant, kernel
from tabletop.jit.structs import Int8, Int16, Struct
from tabletop.jit.words import WORD, equal_to, first_of

MAX_SEATS = 8
MAX_LEGAL = 160
"""The most actions that a game may offer in one decision."""
ACTION_LIMIT = 2**15
"""Every action is below this."""
NO_SEAT = -1
UNDECIDED = 0
"""The `outcome` of a game in play. Each game numbers its own outcomes from 1."""


def _seats_from(seats: int, seat: int) -> int:
    return int.from_bytes([*range(seat, seats), *range(seat), *range(seats, MAX_SEATS)][:WORD], "little")


_SEATS_FROM = constant(
    [[_seats_from(seats, seat) for seat in range(MAX_SEATS)] for seats in range(MAX_SEATS + 1)], "int64"
)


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
def as_index(number: int) -> int:
    """A number from 0 to 255, in a form that spares compiled code the test for a negative index at every use."""
    return number & 0xFF


@kernel
def allow(state: GameState, action: int) -> None:
    """Add an action to the mover's legal ones."""
    state.legal[as_index(state.legal_count)] = action
    state.legal_count += 1


@kernel
def allow_if(state: GameState, action: int, is_allowed: bool) -> None:
    """`allow` without a branch, for a condition that the CPU cannot predict. The list must not be full."""
    count = as_index(state.legal_count)
    state.legal[count] = action if is_allowed else 0
    state.legal_count = count + int(is_allowed)


@kernel
def is_legal(state: GameState, action: int) -> bool:
    """Whether the mover may make this action."""
    if not 0 <= action < ACTION_LIMIT:
        return False
    for start in range(0, state.legal_count, WORD):
        if first_of(equal_to(state.legal, start, action), min(state.legal_count - start, WORD)):
            return True
    return False


@kernel
def seat_at(state: GameState, seat: int, place: int) -> int:
    """The seat that is `place` steps clockwise from `seat`. Both are below the table's size."""
    other = seat + place
    return as_index(other - state.seats if other >= state.seats else other)


@kernel
def seats_from(state: GameState, seat: int) -> int:
    """A word with the seat at each place. The places that the table lacks have the seats that it lacks."""
    return int(_SEATS_FROM[as_index(state.seats), as_index(seat)])


@kernel
def place_of(state: GameState, seat: int, other: int) -> int:
    """How many steps clockwise `other` sits from `seat`."""
    place = other - seat
    return place + state.seats if place < 0 else place
