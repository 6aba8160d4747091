"""What each card of a game is, and what its numbers are. House rules change both, so other rules ask here."""

from bang_env.cards import CARDS, MAX_CARDS, NO_CARD, NUMBERS, Kind
from bang_env.state import Rulings, State
from tabletop.core.state import as_index
from tabletop.jit.kernels import constant, kernel

_AMOUNT, _DRAWS = (
    constant([1 + NUMBERS.index((kind, name)) if (kind, name) in NUMBERS else 0 for kind in Kind], "int8")
    for name in ("amount", "draws")
)


@kernel
def printed(rulings: Rulings, card: int) -> int:
    """Its index in `CARDS`."""
    return rulings.copy_of[card] if rulings.has_own_deck and card != NO_CARD else card


@kernel
def kind_of(rulings: Rulings, card: int) -> int:
    return as_index(CARDS[as_index(rulings.copy_of[card] if rulings.has_own_deck else card)].kind)


@kernel
def face_of(rulings: Rulings, card: int) -> int:
    return int(CARDS[as_index(rulings.copy_of[card] if rulings.has_own_deck else card)].face)


@kernel
def has_twin(rulings: Rulings, card: int) -> bool:
    """Whether another card has the same name and face. A house rule's repeats lie side by side."""
    own = printed(rulings, card)
    if CARDS[own].has_twin or not rulings.has_own_deck:
        return bool(CARDS[own].has_twin)
    return (card > 0 and rulings.copy_of[card - 1] == own) or (
        card + 1 < MAX_CARDS and rulings.copy_of[card + 1] == own
    )


@kernel
def amount_of(rulings: Rulings, kind: int) -> int:
    return int(rulings.numbers[_AMOUNT[kind]])


@kernel
def draws_of(rulings: Rulings, kind: int) -> int:
    return int(rulings.numbers[_DRAWS[kind]])


@kernel
def is_held_over(state: State, card: int) -> int:
    """1 if it missed the last rebuilt deck, so that all know that it is in a hand."""
    return (int(state.held_over[card >> 3]) >> (card & 7)) & 1


@kernel
def set_held_over(state: State, card: int, is_held: bool) -> None:
    state.held_over[card >> 3] = (int(state.held_over[card >> 3]) & ~(1 << (card & 7))) | int(is_held) << (card & 7)
