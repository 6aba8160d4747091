"""Drawing again what chance has yet to decide, or has decided in the deal. Luck adjustment averages over these."""

from bang_env.rules.piles import from_top
from bang_env.state import State
from tabletop.core.rng import shuffle
from tabletop.jit.kernels import kernel

DECK_PIECES = ("next_cards",)


@kernel
def reshuffle(state: State) -> None:
    """Shuffle the deck, but for the top cards that Kit Carlson has seen or that a position has listed."""
    deck = state.deck
    peeked = 0
    while peeked < deck.size and state.seen_by[from_top(deck, peeked)]:
        peeked += 1
    shuffle(state.rng, deck.cards, min(deck.size - peeked, state.shuffled_cards))


@kernel
def keep_seating(opening: State, blank: State) -> None:
    """Make a blank state deal the roles and the characters of a game that has just begun."""
    blank.rulings.deal_roles = False
    for seat in range(opening.seats):
        blank.players[seat].role = opening.players[seat].role
        blank.players[seat].character = opening.players[seat].character
    for character in range(len(opening.seat_of)):
        blank.seat_of[character] = opening.seat_of[character]
