"""Placing the cards that a position names. A seed decides which copy a bare name gets, and the order of the rest."""

from enum import auto

from bang_env.rules.deck import face_of, kind_of
from bang_env.rules.piles import add_to_table, discard, insert, put_on_top, remove_at, shuffle_deck
from bang_env.state import State
from tabletop.core.engine import Ints
from tabletop.core.rng import seed_stream
from tabletop.jit.kernels import Code, kernel
from tabletop.jit.structs import Int8, Struct, Structs

ANY_FACE = -1
_SHUFFLE_STREAM = -2


class Place(Code):
    """Where a position may list cards. Each one's label is its key in a position."""

    DECK = auto()
    DISCARD = auto()
    HAND = auto()
    TABLE = auto()


class Named(Struct):
    """A card that a position names."""

    place: Place
    seat: Int8
    kind: Int8
    face: Int8  # ANY_FACE for a bare name
    card: Int8  # the copy that was found for it


@kernel
def place_cards(states: Structs, seeds: Ints, wanted: Structs) -> None:
    """Move the named cards to their places in each state, and shuffle the rest.

    Args:
        states: States in which all cards are still in the deck.
        seeds: A seed for each state.
        wanted: The `Named` cards. Each pile is listed from its top.
    """
    for row in range(len(states)):
        state = states[row]
        seed_stream(state.rng, seeds[row], _SHUFFLE_STREAM)
        shuffle_deck(state)
        # Cards with faces go first, so that a bare name cannot use one of them up.
        for index in range(len(wanted)):
            if wanted[index].face != ANY_FACE:
                take_first_copy(state, wanted[index])
        for index in range(len(wanted)):
            if wanted[index].face == ANY_FACE:
                take_first_copy(state, wanted[index])
        # Shuffle again, because taking the first copies has left one end of the deck short of those kinds.
        shuffle_deck(state)
        for index in range(len(wanted) - 1, -1, -1):
            put_in_place(state, wanted[index])


@kernel
def take_first_copy(state: State, named: Named) -> None:
    for index in range(state.deck.size):
        card = state.deck.cards[index]
        if kind_of(state.rulings, card) != named.kind:
            continue
        if named.face == ANY_FACE or face_of(state.rulings, card) == named.face:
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
            player.waiting_kinds = 0  # in a position, every grey card is ready
