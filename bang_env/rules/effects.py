"""What each card does, and the answers to it."""

from bang_env.cards import CARDS, FACTS, MAX_CARDS, NO_CARD, NO_KIND, Colour, Effect, Kind, Suit
from bang_env.rules import powers
from bang_env.rules.deck import amount_of, draws_of, kind_of, printed
from bang_env.rules.ledger import record_attack, record_harm, record_help
from bang_env.rules.life import heal, hit
from bang_env.rules.piles import (
    add_to_table,
    discard,
    discard_from_table,
    draw,
    find_kind,
    give_openly,
    has_cards,
    has_on_table,
    insert,
    lift_from_table,
    remove_at,
    steal_from_hand,
    take_from_deck,
    take_kind_from_hand,
    take_random_from_hand,
)
from bang_env.rules.powers import TRAITS
from bang_env.rules.seating import beer_works, next_in_play, table_works
from bang_env.rules.tasks import note_card, pop, push, top
from bang_env.state import EventKind, State, Step
from tabletop.core.state import NO_SEAT
from tabletop.jit.kernels import kernel

# Playing a card


@kernel
def play(state: State, seat: int, kind: int, target: int) -> None:
    """Play a hand card in the play phase."""
    card = take_kind_from_hand(state, seat, kind)
    note_card(state, EventKind.PLAY, seat, target, card)
    if kind == Kind.MISSED:  # only as a BANG!
        kind = Kind.BANG
    if FACTS[kind].colour != Colour.BROWN:
        lay_down(state, seat, card, target)
        return
    discard(state, card)
    if FACTS[kind].cost:
        push(state, Step.EFFECT, seat, target, kind)
        push(state, Step.PAY, seat, target, kind).cards = FACTS[kind].cost
    else:
        take_effect(state, seat, kind, target)


@kernel
def use(state: State, seat: int, kind: int, target: int) -> None:
    """Discard a grey card from the table, for its effect."""
    card = lift_from_table(state.rulings, state.players[seat], kind)
    note_card(state, EventKind.USE, seat, target, card)
    discard(state, card)


@kernel
def lay_down(state: State, seat: int, card: int, target: int) -> None:
    holder = state.players[seat if target == NO_SEAT else target]
    effect = FACTS[kind_of(state.rulings, card)].effect
    if effect == Effect.WEAPON and holder.weapon != NO_KIND:
        discard_from_table(state, seat, holder.weapon)
    if effect == Effect.JAIL:
        record_harm(state, seat, target)
    add_to_table(state.rulings, holder, card)


@kernel
def take_effect(state: State, seat: int, kind: int, target: int) -> None:
    facts = FACTS[kind]
    draw(state, seat, draws_of(state.rulings, kind))
    match facts.effect:
        case Effect.SHOOT:
            state.bangs_played = min(state.bangs_played + (kind == Kind.BANG), MAX_CARDS)
            record_attack(state, seat, target)
            shoot(state, seat, target, kind)
        case Effect.DUEL:
            record_attack(state, seat, target)
            push(state, Step.DUEL, target, seat, kind)
        case Effect.SHOOT_ALL | Effect.INDIANS | Effect.STRIP_ALL:
            push(state, Step.NEXT_TARGET, seat, seat, kind)
        case Effect.STEAL | Effect.STRIP:
            push(state, Step.TAKE, seat, target, kind).keeps = facts.effect == Effect.STEAL
        case Effect.BEER:
            drink_beer(state, seat)
        case Effect.HEAL:
            bandage(state, seat, seat if target == NO_SEAT else target, amount_of(state.rulings, kind))
        case Effect.HEAL_ALL:
            saloon(state, amount_of(state.rulings, kind))
        case Effect.STORE:
            open_store(state, seat)


@kernel
def next_target(state: State, seat: int, previous: int, kind: int) -> None:
    """Bring a card that hits everyone to the next player clockwise."""
    target = next_in_play(state, previous)
    if target == seat:
        return
    push(state, Step.NEXT_TARGET, seat, target, kind)
    if FACTS[kind].effect == Effect.SHOOT_ALL:
        shoot(state, seat, target, kind)
    elif FACTS[kind].effect == Effect.INDIANS:
        push(state, Step.INDIANS, target, seat, kind)
    elif has_cards(state.players[target]):
        push(state, Step.TAKE, seat, target, kind)


# Shots and Duels


@kernel
def shoot(state: State, seat: int, target: int, kind: int) -> None:
    state.dodges_needed = TRAITS[state.players[seat].character].bang_takes if kind == Kind.BANG else 1
    push(state, Step.DODGE, target, seat, kind)
    for _ in range(barrels(state, target, kind)):
        push(state, Step.BARREL_CHECK, target, seat, Kind.BARREL)


@kernel
def barrels(state: State, seat: int, kind: int) -> int:
    """How many checks a player gets against a shot made with this kind of card."""
    player = state.players[seat]
    own = int(TRAITS[player.character].barrels) if kind == Kind.BANG or state.rulings.official else 0
    return own + int(has_on_table(player, Kind.BARREL) and table_works(state, seat))


@kernel
def answer_with(state: State, seat: int, kind: int) -> None:
    """Spend a hand card, or a grey dodge, on a shot, Indians!, a Duel or a rescue."""
    grey = FACTS[kind].colour == Colour.GREY
    if grey:
        use(state, seat, kind, NO_SEAT)
    else:
        card = take_kind_from_hand(state, seat, kind)
        note_card(state, EventKind.PLAY, seat, NO_SEAT, card)
        discard(state, card)
    draw(state, seat, draws_of(state.rulings, kind))
    powers.after_answering(state, seat, grey)


@kernel
def lose_duel(state: State, loser: int) -> None:
    powers.after_duel(state)
    hit(state, loser, NO_SEAT if loser == state.turn else state.turn, 1)


# Checks


@kernel
def check_is_lucky(kind: int, card: int) -> bool:
    """Whether a check goes its player's way: a heart for a Barrel or a Jail, and no explosion for Dynamite."""
    if kind == Kind.DYNAMITE:
        return card == NO_CARD or not (CARDS[card].suit == Suit.SPADES and CARDS[card].rank <= 9)
    return card != NO_CARD and bool(CARDS[card].suit == Suit.HEARTS)


@kernel
def start_check(state: State, seat: int, kind: int) -> None:
    first = take_from_deck(state)
    second = take_from_deck(state) if TRAITS[state.players[seat].character].checks_twice else NO_CARD
    for card in (int(first), int(second)):
        if card != NO_CARD:
            discard(state, card)
            note_card(state, EventKind.CHECK, seat, NO_SEAT, card)
    lucky = check_is_lucky(kind, printed(state.rulings, first))
    push(state, Step.CHECK_RESULT, seat, NO_SEAT, kind).is_lucky = lucky
    if second != NO_CARD and check_is_lucky(kind, printed(state.rulings, second)) != lucky:
        push(state, Step.LUCKY_DUKE, seat, NO_SEAT, kind).lucky_option = 0 if lucky else 1


# Healing


@kernel
def beer_heals(state: State, seat: int) -> int:
    if not beer_works(state):
        return 0
    return max(int(TRAITS[state.players[seat].character].beer), amount_of(state.rulings, Kind.BEER))


@kernel
def drink_beer(state: State, seat: int) -> None:
    heal(state, seat, beer_heals(state, seat))


@kernel
def bandage(state: State, seat: int, patient: int, points: int) -> None:
    if state.players[patient].life < state.players[patient].max_life:
        record_help(state, seat, patient)
    heal(state, patient, points)


@kernel
def saloon(state: State, points: int) -> None:
    for seat in range(state.seats):
        if state.players[seat].in_play:
            heal(state, seat, points)


# Gaining and taking cards


@kernel
def open_store(state: State, seat: int) -> None:
    for _ in range(state.in_play):
        card = take_from_deck(state)
        if card != NO_CARD:
            insert(state.store, card)
            note_card(state, EventKind.SHOW, NO_SEAT, NO_SEAT, card)
    if state.store.size:
        push(state, Step.PICK, seat, seat, Kind.GENERAL_STORE)


@kernel
def pick(state: State, seat: int, kind: int) -> None:
    card = remove_at(state.store, find_kind(state.rulings, state.store, kind))
    give_openly(state, seat, card)
    note_card(state, EventKind.PICK, seat, NO_SEAT, card)
    if state.store.size:
        top(state).seat = next_in_play(state, seat)
    else:
        pop(state)


@kernel
def take(state: State, seat: int, victim: int, kind: int, keep: bool) -> None:
    """Take a table card, or a random hand card if `kind` is NO_KIND, to keep or to discard."""
    if kind == NO_KIND and keep:
        steal_from_hand(state, seat, victim)
        return
    card = (
        take_random_from_hand(state, victim)
        if kind == NO_KIND
        else lift_from_table(state.rulings, state.players[victim], kind)
    )
    if keep:
        give_openly(state, seat, card)
        note_card(state, EventKind.TAKE, seat, victim, card)
        return
    discard(state, card)
    note_card(state, EventKind.STRIP, seat, victim, card)
    powers.after_being_stripped(state, victim)
