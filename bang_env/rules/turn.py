"""The phases of a turn, and the powers that a player chooses to use."""

from bang_env.actions import KIT_SEES
from bang_env.cards import CARDS, FACTS, NO_CARD, NO_KIND, Kind, Suit
from bang_env.characters import Character
from bang_env.rules.effects import record_harm, start_check
from bang_env.rules.life import finish, hit
from bang_env.rules.piles import (
    discard_from_table,
    draw,
    give_openly,
    has_on_table,
    mark_held_over,
    put_on_table,
    put_on_top,
    remove_at,
    steal_from_hand,
    take_from_deck,
    take_from_discard,
    take_from_table,
)
from bang_env.rules.seating import next_in_play
from bang_env.rules.tasks import note, note_card, pop, push, push_step, top
from bang_env.state import PUBLIC, Happening, Outcome, State, Step
from tabletop.events import NOTHING
from tabletop.kernels import kernel
from tabletop.state import NO_SEAT

CARDS_DRAWN = 2


@kernel
def start_turn(state: State, seat: int) -> None:
    state.turn = seat
    state.bangs_played = 0
    state.deck_rebuilt = False
    state.players[seat].waiting_kinds = 0
    note(state, Happening.TURN, seat, NO_SEAT, NOTHING)
    push_step(state, Step.JAIL_PHASE, seat)
    if has_on_table(state.players[seat], Kind.DYNAMITE):
        start_check(state, seat, Kind.DYNAMITE)


@kernel
def jail_phase(state: State, seat: int) -> None:
    push_step(state, Step.DRAW_PHASE, seat)
    if has_on_table(state.players[seat], Kind.JAIL):
        start_check(state, seat, Kind.JAIL)


@kernel
def check_result(state: State, seat: int, kind: int, lucky: bool) -> None:
    if kind == Kind.BARREL:
        state.dodges_needed -= lucky
    elif kind == Kind.JAIL:
        discard_from_table(state, seat, kind)
        if not lucky:
            top(state).step = Step.END_TURN
    elif lucky:
        pass_dynamite(state, seat)
    else:
        discard_from_table(state, seat, kind)
        hit(state, seat, NO_SEAT, FACTS[kind].amount)


@kernel
def pass_dynamite(state: State, seat: int) -> None:
    receiver = next_in_play(state, seat)
    while receiver != seat and has_on_table(state.players[receiver], Kind.DYNAMITE):
        receiver = next_in_play(state, receiver)
    if receiver != seat:
        card = take_from_table(state.players[seat], Kind.DYNAMITE)
        put_on_table(state.players[receiver], card)
        note_card(state, Happening.PASS_ON, seat, receiver, card)


@kernel
def draw_phase(state: State, seat: int) -> None:
    push_step(state, Step.PLAY, seat)
    match state.players[seat].character:
        case Character.JESSE_JONES:
            push_step(state, Step.JESSE_JONES, seat)
        case Character.PEDRO_RAMIREZ:
            push_step(state, Step.PEDRO_RAMIREZ, seat)
        case Character.AXEL:
            push_step(state, Step.AXEL, seat)
        case Character.KIT_CARLSON:
            kit_carlson_looks(state, seat)
        case Character.BLACK_JACK:
            black_jack_draws(state, seat)
        case Character.HEATH:
            draw(state, seat, CARDS_DRAWN + 1)
        case _:
            draw(state, seat, CARDS_DRAWN)


@kernel
def end_turn(state: State, seat: int) -> None:
    state.turns_ended += 1
    if state.turns_ended >= state.rulings.max_turns:
        finish(state, Outcome.TRUNCATED)
    else:
        push_step(state, Step.START_TURN, next_in_play(state, seat))


@kernel
def is_red(card: int) -> bool:
    return bool(CARDS[card].suit == Suit.HEARTS or CARDS[card].suit == Suit.DIAMONDS)


@kernel
def black_jack_draws(state: State, seat: int) -> None:
    state.second_card = draw(state, seat, CARDS_DRAWN)
    if state.second_card == NO_CARD:
        return
    if state.rulings.official:
        black_jack_shows(state, seat)
    else:
        push_step(state, Step.BLACK_JACK, seat)


@kernel
def black_jack_shows(state: State, seat: int) -> None:
    card, state.second_card = state.second_card, NO_CARD
    state.seen_by[card] = PUBLIC
    note_card(state, Happening.SHOW, seat, NO_SEAT, card)
    if is_red(card):
        draw(state, seat, 1)


@kernel
def kit_carlson_looks(state: State, seat: int) -> None:
    """He lifts the cards, which may rebuild the deck under them, and they lie on it again while he chooses."""
    left = state.deck.size
    first, second, third = take_from_deck(state), take_from_deck(state), take_from_deck(state)
    if 0 < left < KIT_SEES:  # onlookers cannot tell the cards that he had lifted from those held over
        mark_held_over(state, False)
    for card in (third, second, first):
        if card != NO_CARD:
            put_on_top(state.deck, card)
            state.seen_by[card] |= 1 << seat
    if third == NO_CARD:
        draw(state, seat, CARDS_DRAWN)
    else:
        push_step(state, Step.KIT_CARLSON, seat)


@kernel
def kit_carlson_chooses(state: State, seat: int, option: int) -> None:
    returned = remove_at(state.deck, state.deck.size - 1 - option)
    draw(state, seat, KIT_SEES - 1)
    put_on_top(state.deck, returned)


@kernel
def use_power(state: State, seat: int, target: int) -> None:
    note(state, Happening.POWER, seat, target, NOTHING)
    match state.players[seat].character:
        case Character.SID_KETCHUM:
            push(state, Step.SID_KETCHUM, seat, top(state).other, top(state).kind, 2)
        case Character.MORGAN:
            state.players[seat].life -= 1
            note(state, Happening.LOSE_LIFE, seat, NO_SEAT, 1)
            draw(state, seat, 2)
        case Character.BLACK_JACK:
            pop(state)
            black_jack_shows(state, seat)
        case Character.JESSE_JONES:
            pop(state)
            record_harm(state, seat, target)
            steal_from_hand(state, seat, target)
            push(state, Step.DRAW, seat, NO_SEAT, NO_KIND, CARDS_DRAWN - 1)  # a task, so that Suzy draws first
        case Character.PEDRO_RAMIREZ:
            pop(state)
            card = take_from_discard(state)
            give_openly(state, seat, card)
            note_card(state, Happening.TAKE, seat, NO_SEAT, card)
            draw(state, seat, CARDS_DRAWN - 1)
        case Character.AXEL:
            pop(state)
            push(state, Step.TAKE, seat, target, NO_KIND, 1)
