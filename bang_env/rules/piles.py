"""Moving cards between deck, hands, tables and the discard pile, and who knows where they are."""

from bang_env.cards import FACTS, KINDS, NO_CARD, NO_KIND, USED_IN_PLAY, Effect
from bang_env.rules.deck import amount_of, face_of, has_twin, is_held_over, kind_of, set_held_over
from bang_env.rules.tasks import note, note_card
from bang_env.rules.tells import gained_unseen
from bang_env.state import PUBLIC, UNARMED_REACH, EventKind, Heap, Pile, Player, Rulings, State
from tabletop.core.events import Audience, log_secret
from tabletop.core.rng import below, shuffle
from tabletop.core.state import NO_SEAT, as_index
from tabletop.jit.kernels import kernel


@kernel
def insert(pile: Pile, card: int) -> None:
    """Add a card, and keep the order of `deck.csv`."""
    index = as_index(pile.size)
    while index > 0 and pile.cards[index - 1] > card:
        pile.cards[index] = pile.cards[index - 1]
        index -= 1
    pile.cards[index] = card
    pile.size += 1


@kernel
def remove_at(pile: Pile, index: int) -> int:
    card = pile.cards[as_index(index)]
    pile.size -= 1
    for later in range(as_index(index), pile.size):
        pile.cards[later] = pile.cards[later + 1]
    return as_index(card)


@kernel
def find_kind(rulings: Rulings, pile: Pile, kind: int) -> int:
    """The index of the first card of a kind, or -1."""
    for index in range(pile.size):
        if kind_of(rulings, pile.cards[index]) == kind:
            return index
    return -1


@kernel
def put_on_top(heap: Heap, card: int) -> None:
    heap.cards[as_index(heap.size)] = card
    heap.size += 1


@kernel
def from_top(heap: Heap, depth: int) -> int:
    return heap.cards[as_index(heap.size - 1 - depth)]


@kernel
def discard(state: State, card: int) -> None:
    put_on_top(state.discard, card)
    state.discard_counts[kind_of(state.rulings, card)] += 1


@kernel
def take_from_discard(state: State) -> int:
    card = from_top(state.discard, 0)
    state.discard.size -= 1
    state.discard_counts[kind_of(state.rulings, card)] -= 1
    return card


@kernel
def shuffle_deck(state: State) -> None:
    shuffle(state.rng, state.deck.cards, state.deck.size)
    state.shuffled_cards = state.deck.size


@kernel
def rebuild_deck(state: State) -> None:
    for index in range(state.discard.size):
        card = state.discard.cards[index]
        put_on_top(state.deck, card)
        state.seen_by[as_index(card)] = 0
    for kind in range(KINDS):
        state.discard_counts[kind] = 0
    state.discard.size = 0
    state.deck_rebuilt = True
    mark_held_over(state, True)
    shuffle_deck(state)
    note(state, EventKind.SHUFFLE, NO_SEAT, NO_SEAT, state.deck.size)


@kernel
def mark_held_over(state: State, known: bool) -> None:
    """Twins are never marked: when one is played, nobody can tell whether it was the one that was held over."""
    for seat in range(state.seats):
        player = state.players[seat]
        player.most_held_over = player.hand.size if known else 0
        for index in range(player.hand.size):
            card = player.hand.cards[index]
            set_held_over(state, card, known and not has_twin(state.rulings, card))


@kernel
def take_from_deck(state: State) -> int:
    """The top card, or NO_CARD. The deck is rebuilt once a turn at most, or a Stagecoach could draw itself for ever."""
    if state.deck.size == 0:
        if state.deck_rebuilt or state.discard.size == 0:
            return NO_CARD
        rebuild_deck(state)
    state.deck.size -= 1
    return as_index(state.deck.cards[as_index(state.deck.size)])


@kernel
def draw(state: State, seat: int, count: int) -> int:
    """Draw cards, and give the last one, or NO_CARD if there were too few."""
    seat = as_index(seat)
    card, drawn = NO_CARD, 0
    gained_unseen(state, seat, count)
    while drawn < count:
        card = take_from_deck(state)
        if card == NO_CARD:
            break
        insert(state.players[seat].hand, card)
        drawn += 1
    if drawn:
        note(state, EventKind.DRAW, seat, NO_SEAT, drawn)
    return card


@kernel
def knows(state: State, seat: int, card: int) -> bool:
    """Whether `seat` knows the place of a card that is in the deck or in another player's hand."""
    return (state.seen_by[as_index(card)] >> seat) & 1 == 1


@kernel
def give_openly(state: State, seat: int, card: int) -> None:
    state.seen_by[card] = PUBLIC
    insert(state.players[seat].hand, card)


@kernel
def take_from_hand(state: State, seat: int, index: int) -> int:
    hand = state.players[as_index(seat)].hand
    card = remove_at(hand, index)
    if not has_twin(state.rulings, card):
        return card
    # Twins look alike. Whoever knew of one and sees the other leave must take it for the one that they knew.
    surprised = ~int(state.seen_by[card])
    for other in range(hand.size):
        twin = hand.cards[other]
        if face_of(state.rulings, twin) == face_of(state.rulings, card) and kind_of(state.rulings, twin) == kind_of(
            state.rulings, card
        ):
            mistaken = int(state.seen_by[twin]) & surprised
            state.seen_by[twin] &= ~mistaken
            surprised &= ~mistaken
    return card


@kernel
def show_from_hand(state: State, seat: int, index: int) -> int:
    """Take a card out of a hand for all to see."""
    player = state.players[as_index(seat)]
    card = as_index(take_from_hand(state, seat, index))
    player.most_held_over = min(player.most_held_over - is_held_over(state, card), player.hand.size)
    set_held_over(state, card, False)
    return card


@kernel
def copy_to_show(state: State, hand: Heap, kind: int) -> int:
    """The index of a copy that the whole table knows of, or else of a random one, so that its face tells nothing."""
    found = copies = 0
    for index in range(hand.size):
        card = hand.cards[index]
        if kind_of(state.rulings, card) == kind:
            if state.seen_by[card] == PUBLIC:
                return index
            copies += 1
            if copies == 1 or below(state.rng, copies) == 0:
                found = index
    return found


@kernel
def take_kind_from_hand(state: State, seat: int, kind: int) -> int:
    seat = as_index(seat)
    hand = state.players[seat].hand
    return show_from_hand(
        state,
        seat,
        copy_to_show(state, hand, kind) if state.rulings.random_copy else find_kind(state.rulings, hand, kind),
    )


@kernel
def take_random_from_hand(state: State, seat: int) -> int:
    return show_from_hand(state, seat, below(state.rng, state.players[seat].hand.size))


@kernel
def steal_from_hand(state: State, thief: int, victim: int) -> None:
    robbed, hand = state.players[victim], state.players[victim].hand
    card = take_from_hand(state, victim, below(state.rng, hand.size))
    state.players[thief].most_held_over += robbed.most_held_over > 0
    robbed.most_held_over = min(robbed.most_held_over, hand.size)
    if hand.size:  # onlookers cannot tell which card went, so they are no longer sure of any
        state.seen_by[card] = 0
        for index in range(hand.size):
            state.seen_by[hand.cards[index]] &= 1 << thief
    state.seen_by[card] |= 1 << victim
    gained_unseen(state, thief, 1)
    insert(state.players[thief].hand, card)
    log_secret(
        state.log,
        Audience.SEAT_AND_TARGET,
        EventKind.TAKE,
        thief,
        victim,
        kind_of(state.rulings, card),
        face_of(state.rulings, card),
    )


@kernel
def has_on_table(player: Player, kind: int) -> bool:
    return (player.table_kinds >> kind) & 1 == 1


@kernel
def is_ready(player: Player, kind: int) -> bool:
    """Whether a grey card on the table may be used."""
    return (player.waiting_kinds >> kind) & 1 == 0


@kernel
def has_cards(player: Player) -> bool:
    return player.hand.size + player.table.size > 0


@kernel
def add_to_table(rulings: Rulings, player: Player, card: int) -> None:
    kind = kind_of(rulings, card)
    facts = FACTS[kind]
    insert(player.table, card)
    player.table_kinds |= 1 << kind
    player.mustangs += facts.effect == Effect.MUSTANG
    player.scopes += facts.effect == Effect.SCOPE
    if facts.effect == Effect.WEAPON:
        player.weapon, player.weapon_reach = kind, amount_of(rulings, kind)
    player.waiting_kinds |= (1 << kind) & USED_IN_PLAY


@kernel
def lift_from_table(rulings: Rulings, player: Player, kind: int) -> int:
    player.table_kinds &= ~(1 << kind)
    player.waiting_kinds &= ~(1 << kind)
    player.mustangs -= FACTS[kind].effect == Effect.MUSTANG
    player.scopes -= FACTS[kind].effect == Effect.SCOPE
    if player.weapon == kind:
        player.weapon = NO_KIND
        player.weapon_reach = UNARMED_REACH
    return remove_at(player.table, find_kind(rulings, player.table, kind))


@kernel
def discard_from_table(state: State, seat: int, kind: int) -> None:
    card = lift_from_table(state.rulings, state.players[seat], kind)
    discard(state, card)
    note_card(state, EventKind.DISCARD, seat, NO_SEAT, card)


@kernel
def give_up_everything(state: State, seat: int, heir: int) -> None:
    """Hand first and then table go to the heir's hand, or to the discard pile if `heir` is NO_SEAT."""
    player = state.players[seat]
    if heir != NO_SEAT:
        gained_unseen(state, heir, player.hand.size)
    for index in range(player.hand.size):
        card = player.hand.cards[index]
        if heir == NO_SEAT:
            set_held_over(state, card, False)
            discard(state, card)
        else:
            state.seen_by[card] |= 1 << seat
            insert(state.players[heir].hand, card)
    if heir != NO_SEAT:
        state.players[heir].most_held_over += player.most_held_over
    player.hand.size = player.most_held_over = 0
    while player.table.size:
        card = lift_from_table(state.rulings, player, kind_of(state.rulings, player.table.cards[0]))
        if heir == NO_SEAT:
            discard(state, card)
        else:
            give_openly(state, heir, card)
