"""What the mover may do. It follows from public facts alone."""

from million_env import actions
from million_env.cards import MAX_PRICE
from million_env.rules.heist import can_be_named
from million_env.rules.table import has_peeked, part_of
from million_env.state import Question, State
from tabletop.core.state import allow, seat_at
from tabletop.jit.kernels import kernel


@kernel
def list_legal(state: State) -> None:
    match state.question:
        case Question.CHOOSE:
            allow_range(state, actions.CHOOSE, 0, state.rulings.roles - 1)
        case Question.CHAIR:
            list_chair(state)
        case Question.CLAIM:
            allow_range(state, actions.CLAIM, 0, state.rulings.roles - 1)
        case Question.TURN:
            list_turn(state, state.mover)
        case Question.PROPOSAL:
            allow(state, actions.ACCEPT)
            allow(state, actions.REJECT)
        case Question.LAST_CALL:
            allow(state, actions.LEAVE)
            allow(state, actions.STAY)
        case Question.NAME:
            list_names(state)
        case Question.PROMISE:
            allow(state, actions.KEEP)
            allow(state, actions.BREAK)


@kernel
def allow_range(state: State, base: int, lowest: int, highest: int) -> None:
    """Allow `base + lowest` to `base + highest`."""
    count = state.legal_count  # a local counter is several times faster, and a turn has up to 126 moves
    for offset in range(lowest, highest + 1):
        state.legal[count] = base + offset
        count += 1
    state.legal_count = count


@kernel
def list_chair(state: State) -> None:
    allow(state, actions.PASS)
    if not state.roles_asked:
        allow(state, actions.ASK_ROLES)
    if state.lap >= 2:
        allow(state, actions.FORCE_END)


@kernel
def can_peek(state: State, seat: int, target: int) -> bool:
    return state.players[seat].threats > 0 and not has_peeked(part_of(state, seat), target)


@kernel
def can_afford(state: State, seat: int) -> int:
    """The highest price that a player can pay at once."""
    return min(state.players[seat].cash, MAX_PRICE)


@kernel
def list_turn(state: State, seat: int) -> None:
    allow(state, actions.PASS)
    allow(state, actions.LEAVE)
    allow_range(state, actions.CLAIM, 0, state.rulings.roles - 1)
    for place in range(1, state.seats):
        target = seat_at(state, seat, place)
        if part_of(state, target).is_in:
            if can_peek(state, seat, target):
                allow(state, actions.PEEK + place)
            allow_range(state, actions.OFFER[place], 0, can_afford(state, seat))
            allow_range(state, actions.DEMAND[place], 1, can_afford(state, target))
            allow_range(state, actions.PROMISE[place], 1, MAX_PRICE)


@kernel
def list_names(state: State) -> None:
    if not state.rulings.official:
        allow(state, actions.PASS)
    for role in range(state.rulings.roles):
        if can_be_named(state, role):
            allow(state, actions.NAME + role)
