"""Placing the cards that a position names. A seed decides which copy a bare name gets, and the order of the rest."""

from enum import auto

from bang_env.rules.deck import face_of, kind_of
from bang_env.rules.piles import add_to_table, discard, insert, put_on_top, remove_at
from bang_env.state import State
from tabletop.core.engine import Ints
from tabletop.core.rng import seed_stream, shuffle
from tabletop.jit.kernels import Code, kernel
from tabletop.jit.structs import Int8, Struct, Structs

ANY_FACE = -1
_SHUFFLE_STREAM = -2


class Place(Code):
    DECK = auto()
    DISCARD = auto()
    HAND = auto()
    TABLE = auto()


class Named(Struct):
    place: Place
    seat: Int8
    kind: Int8
    face: Int8
    card: Int8  # the copy that was found for it


@kernel
def place_cards(states: Structs, seeds: Ints, wanted: Structs) -> None:
    """In each state, all cards are still in the deck. `wanted` lists each pile from its top."""
    for row in range(len(states)):
        state = states[row]
        seed_stream(state.rng, seeds[row], _SHUFFLE_STREAM)
        shuffle(state.rng, state.deck.cards, state.deck.size)
        for is_bare in range(2):  # those with faces go first, so that a bare name cannot use one up
            for index in range(len(wanted)):
                if int(wanted[index].face == ANY_FACE) == is_bare:
                    take_first_copy(state, wanted[index])
        # Taking the first copy that fits leaves the late cards of the shuffle poorer in that kind.
        shuffle(state.rng, state.deck.cards, state.deck.size)
        for index in range(len(wanted) - 1, -1, -1):
            put_in_place(state, wanted[index])


@kernel
def take_first_copy(state: State, named: Named) -> None:
    for index in range(state.deck.size):
        card = state.deck.cards[index]
        if kind_of(state.rulings, card) == named.kind and (
            named.face == ANY_FACE or face_of(state.rulings, card) == named.face
        ):
            named.card = remove_at(state.deck, index)
            return


@kernel
def put_in_place(state: State, named: Named) -> None:
    player = state.players[named.seat]
    match named.place:
        case Place.DECK:
            put_on_top(state.deck, named.card)
        case Place.DISCARD:
            discard(state, named.card)
        case Place.HAND:
            insert(player.hand, named.card)
        case Place.TABLE:
            add_to_table(state.rulings, player, named.card)
            player.waiting_kinds = 0
