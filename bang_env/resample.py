"""Dealing again all that one seat cannot know."""

from bang_env.cards import NO_CARD
from bang_env.rules.deck import is_held_over
from bang_env.rules.legal import list_legal
from bang_env.rules.piles import from_top, insert, knows, put_on_top, remove_at, shuffle_deck
from bang_env.rules.tasks import top
from bang_env.state import PUBLIC, Heap, State
from tabletop.core.rng import below
from tabletop.core.state import NO_SEAT
from tabletop.jit.kernels import kernel


@kernel
def redeal(state: State, seat: int) -> None:
    """Deal the hidden roles and cards again from `state.rng`, and keep no trace of the true ones."""
    redeal_roles(state, seat)
    redeal_cards(state, seat)
    if state.second_card != NO_CARD and state.mover != seat:
        choose_second_card(state, seat)
    clear_leftovers(state)
    if state.mover != NO_SEAT:
        list_legal(state, top(state))


@kernel
def redeal_roles(state: State, seat: int) -> None:
    """Sort the hidden roles, so that nothing is left of the true order, and shuffle them."""
    for first in range(state.seats):
        for second in range(first + 1, state.seats):
            both_hidden = is_hidden(state, seat, first) and is_hidden(state, seat, second)
            if both_hidden and state.players[first].role > state.players[second].role:
                swap_roles(state, first, second)
    shuffled = 0
    for other in range(state.seats):
        if is_hidden(state, seat, other):
            shuffled += 1
            swap_roles(state, other, nth_hidden(state, seat, below(state.rng, shuffled)))


@kernel
def swap_roles(state: State, first: int, second: int) -> None:
    players = state.players
    players[first].role, players[second].role = players[second].role, players[first].role


@kernel
def is_hidden(state: State, seat: int, other: int) -> bool:
    return other != seat and not state.players[other].role_shown


@kernel
def nth_hidden(state: State, seat: int, number: int) -> int:
    """The seat that is this number, from 0, among those whose roles are hidden from `seat`."""
    other = -1
    while number >= 0:
        other += 1
        if is_hidden(state, seat, other):
            number -= 1
    return other


@kernel
def redeal_cards(state: State, seat: int) -> None:
    """Pool the unknown cards in the deck, in sorted order as with the roles, shuffle, and refill the hands from it."""
    deck = state.deck
    # Only Kit Carlson ever knows cards of the deck, and they are its top ones. That he knows them is public.
    peeked = 0
    while peeked < deck.size and state.seen_by[from_top(deck, peeked)]:
        peeked += 1
    peeker_bit = state.seen_by[from_top(deck, 0)] if peeked else 0
    is_peeker = (peeker_bit >> seat) & 1
    kept = peeked if is_peeker else 0
    move_top_cards(deck, state.discard, kept)  # set aside for a moment

    sort_cards(deck)
    for other in range(state.seats):
        pool_unknown_cards(state, seat, other)
    for index in range(deck.size):
        state.seen_by[deck.cards[index]] = 0
    shuffle_deck(state)
    deal_held_over(state)
    for other in range(state.seats):
        refill(state.players[other].hand, deck)

    move_top_cards(state.discard, deck, kept)
    for depth in range(peeked):
        state.seen_by[from_top(deck, depth)] = peeker_bit


@kernel
def move_top_cards(source: Heap, target: Heap, count: int) -> None:
    for _ in range(count):
        put_on_top(target, remove_at(source, source.size - 1))


@kernel
def sort_cards(heap: Heap) -> None:
    """An insertion sort in place."""
    size = heap.size
    heap.size = 0
    for index in range(size):
        insert(heap, heap.cards[index])


@kernel
def refill(hand: Heap, deck: Heap) -> None:
    """Replace each NO_CARD in a hand with the deck's top card."""
    while hand.size and hand.cards[0] == NO_CARD:
        remove_at(hand, 0)
        insert(hand, remove_at(deck, deck.size - 1))


@kernel
def pool_unknown_cards(state: State, seat: int, holder: int) -> None:
    """Move a hand's unknown cards to the deck. NO_CARD holds their places, and sorts first."""
    hand = state.players[holder].hand
    for index in range(hand.size):
        card = hand.cards[index]
        if holder != seat and not knows(state, seat, card):
            insert(state.deck, remove_at(hand, index))
            insert(hand, NO_CARD)
        elif state.seen_by[card] != PUBLIC:
            state.seen_by[card] = 1 << seat  # who else knows of it can depend on hidden cards


@kernel
def deal_held_over(state: State) -> None:
    """Cards that missed the last rebuilt deck go back to hands that can hold them, each open place equally likely."""
    deck = state.deck
    cards = 0
    places = 0
    for index in range(deck.size):
        cards += is_held_over(state, deck.cards[index])
    for holder in range(state.seats):
        places += room_for_held_over(state, holder)
    index = 0
    for holder in range(state.seats):
        hand = state.players[holder].hand
        for _ in range(room_for_held_over(state, holder)):
            if cards and below(state.rng, places) < cards:
                while not is_held_over(state, deck.cards[index]):
                    index += 1
                remove_at(hand, 0)
                insert(hand, remove_at(deck, index))
                cards -= 1
            places -= 1


@kernel
def room_for_held_over(state: State, holder: int) -> int:
    """How many of a hand's empty places could hold a held-over card."""
    player = state.players[holder]
    empty = 0
    allowed = int(player.most_held_over)
    for index in range(player.hand.size):
        card = player.hand.cards[index]
        if card == NO_CARD:
            empty += 1
        else:
            allowed -= is_held_over(state, card)
    return min(empty, allowed)


@kernel
def choose_second_card(state: State, seat: int) -> None:
    """Any unknown card of Black Jack's could be the one that he has just drawn."""
    hand = state.players[state.mover].hand
    candidates = 0
    for index in range(hand.size):
        if not knows(state, seat, hand.cards[index]):
            candidates += 1
            if below(state.rng, candidates) == 0:  # reservoir sampling
                state.second_card = hand.cards[index]


@kernel
def clear_leftovers(state: State) -> None:
    """Wipe the unused ends of the lists, which still show cards that were there."""
    for other in range(state.seats):
        clear_tail(state.players[other].hand)
        table = state.players[other].table
        for index in range(table.size):
            state.seen_by[table.cards[index]] = 0
    for index in range(state.discard.size):
        state.seen_by[state.discard.cards[index]] = 0
    for index in range(state.store.size):
        state.seen_by[state.store.cards[index]] = 0
    clear_tail(state.deck)
    clear_tail(state.discard)
    for index in range(len(state.legal)):
        state.legal[index] = 0
    state.legal_count = 0


@kernel
def clear_tail(heap: Heap) -> None:
    for index in range(heap.size, len(heap.cards)):
        heap.cards[index] = 0
