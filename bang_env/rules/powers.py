"""The characters. Each has a row, and one whose power is more than a trait also has a case in a function here.

The other rules name no character: they read `TRAITS`, and call these functions at the moments that their names say.
"""

from typing import NamedTuple

import numpy as np

from bang_env import actions
from bang_env.actions import KIT_SEES
from bang_env.cards import CARDS, NO_CARD, NO_KIND, Suit
from bang_env.characters import Character
from bang_env.rules.deck import printed
from bang_env.rules.ledger import record_harm
from bang_env.rules.life import heal
from bang_env.rules.piles import (
    draw,
    give_openly,
    mark_held_over,
    put_on_top,
    remove_at,
    steal_from_hand,
    take_from_deck,
    take_from_discard,
)
from bang_env.rules.tasks import note, note_card, pop, push, push_step, top
from bang_env.state import PUBLIC, EventKind, Player, State, Step, Task
from tabletop.core.events import NOTHING
from tabletop.core.state import NO_SEAT, allow, seat_at
from tabletop.jit.kernels import constant, kernel
from tabletop.jit.structs import Int8, Struct, Structs

CARDS_DRAWN = 2


class Traits(Struct):
    life: Int8 = 4
    draws: Int8 = CARDS_DRAWN  # at the start of a turn
    farther: Int8  # from everyone else
    nearer: Int8  # than others see each other
    barrels: Int8  # checks against a BANG!, besides a Barrel's
    bang_takes: Int8 = 1  # dodges
    beer: Int8  # the least life that a Beer gives
    has_no_bang_limit: bool
    swaps_cards: bool  # BANG! and Missed!
    checks_twice: bool
    ignores_tables: bool  # other players', in their own turn


class _Row(NamedTuple):
    help: str  # `{bang}` stands for the edition's name of that card
    official_help: str
    traits: Structs


def _row(text: str, official: str = "", **traits: int) -> _Row:
    return _Row(text, official or text, Traits.array(**traits))


_ROWS = {
    Character.NONE: _row("No power."),
    Character.BART_CASSIDY: _row("Draws a card for each life lost."),
    Character.BLACK_JACK: _row(
        "If the second card drawn in a turn is red, may show it (`power`) to draw one more.",
        official="Shows the second card drawn in a turn, and draws one more if it is red.",
    ),
    Character.CALAMITY_JANET: _row("May play {bang} as {missed}, and the other way round.", swaps_cards=True),
    Character.EL_GRINGO: _row("For each life lost to a player, takes a random card from their hand.", life=3),
    Character.JESSE_JONES: _row("May take a turn's first card from another player's hand (`power SEAT`)."),
    Character.JOURDONNAIS: _row(
        "When shot with {bang}, checks as if with one more {barrel}.",
        official="When shot, checks as if with one more {barrel}.",
        barrels=1,
    ),
    Character.KIT_CARLSON: _row("Draws by looking at three cards and putting one back (`choose N`)."),
    Character.LUCKY_DUKE: _row("Checks with two cards, and says which counts (`choose N`).", checks_twice=True),
    Character.PAUL_REGRET: _row("Is 1 farther from others.", life=3, farther=1),
    Character.PEDRO_RAMIREZ: _row("May take a turn's first card from the top of the discard pile (`power`)."),
    Character.ROSE_DOOLAN: _row("Sees others 1 nearer.", nearer=1),
    Character.SID_KETCHUM: _row("May discard two cards to gain 1 life (`power`)."),
    Character.SLAB_THE_KILLER: _row("A {bang} from this player takes two dodges.", bang_takes=2),
    Character.SUZY_LAFAYETTE: _row("Draws a card on having an empty hand."),
    Character.VULTURE_SAM: _row("Collects the cards of the eliminated."),
    Character.WILLY_THE_KID: _row("May play {bang} any number of times in a turn.", has_no_bang_limit=True),
    Character.GABRIEL: _row("In this player's turn, cards on other tables have no effect.", ignores_tables=True),
    Character.MORGAN: _row("With 2 life or more, may lose 1 to draw two cards (`power`)."),
    Character.ROSITA: _row("Draws two cards for each other player eliminated."),
    Character.HOLLY: _row(
        "In others' turns, draws a card for each one played or used outside a {duel}, "
        "or lost to {cat_balou} or {walker_raid}.",
        official="In others' turns, draws a card for each one played from the hand.",
    ),
    Character.AXEL: _row(
        "May take a card from another player's table in place of drawing (`power SEAT`).",
        official="May take a card from any table in place of drawing (`power SEAT`).",
    ),
    Character.HEATH: _row("Draws three cards in a turn.", life=3, draws=3),
    Character.LORI: _row("Gains 2 life from {beer}.", beer=2),
}
TRAITS = constant(np.concatenate([_ROWS.get(character, _row("")).traits for character in Character]), Traits.DTYPE)
LIFE = constant(TRAITS["life"], np.int64)


def help_on(character: Character, official: bool) -> str:
    row = _ROWS.get(character, _row(""))
    return row.official_help if official else row.help


# The draw phase


@kernel
def draw_for_turn(state: State, seat: int) -> None:
    character = state.players[seat].character
    match character:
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
        case _:
            draw(state, seat, TRAITS[character].draws)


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
    note_card(state, EventKind.SHOW, seat, NO_SEAT, card)
    if is_red(printed(state.rulings, card)):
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


# Powers that a player chooses to use. Whether one is offered, and who is asked, must depend on public facts alone.


@kernel
def can_use(state: State, seat: int) -> bool:
    """Whether the move `power` is legal in the play phase."""
    player = state.players[seat]
    match player.character:
        case Character.MORGAN:
            return player.life >= 2
    return can_answer(player)


@kernel
def can_answer(player: Player) -> bool:
    """Whether it is also legal against an attack, and in a rescue."""
    return player.character == Character.SID_KETCHUM and player.hand.size >= 2 and player.life < player.max_life


@kernel
def use_power(state: State, seat: int, target: int) -> None:
    note(state, EventKind.POWER, seat, target, NOTHING)
    match state.players[seat].character:
        case Character.SID_KETCHUM:
            push(state, Step.SID_KETCHUM, seat, top(state).other, top(state).kind).cards = 2
        case Character.MORGAN:
            state.players[seat].life -= 1
            note(state, EventKind.LOSE_LIFE, seat, NO_SEAT, 1)
            draw(state, seat, 2)
        case Character.BLACK_JACK:
            pop(state)
            black_jack_shows(state, seat)
        case Character.JESSE_JONES:
            pop(state)
            record_harm(state, seat, target)
            steal_from_hand(state, seat, target)
            push(state, Step.DRAW, seat, NO_SEAT, NO_KIND).cards = CARDS_DRAWN - 1  # a task, so that Suzy draws first
        case Character.PEDRO_RAMIREZ:
            pop(state)
            card = take_from_discard(state)
            give_openly(state, seat, card)
            note_card(state, EventKind.TAKE, seat, NO_SEAT, card)
            draw(state, seat, CARDS_DRAWN - 1)
        case Character.AXEL:
            pop(state)
            push(state, Step.TAKE, seat, target, NO_KIND).keeps = True


@kernel
def after_paying(state: State, task: Task) -> None:
    if task.step == Step.SID_KETCHUM:
        heal(state, task.seat, 1)


# A power's own questions


@kernel
def is_asked(state: State, task: Task) -> bool:
    match task.step:
        case Step.PEDRO_RAMIREZ:
            return state.discard.size > 0
        case Step.JESSE_JONES | Step.AXEL:
            for target in range(state.seats):
                if can_rob(state, task, target):
                    return True
            return False
    return True


@kernel
def allow_choices(state: State, task: Task) -> None:
    match task.step:
        case Step.KIT_CARLSON | Step.LUCKY_DUKE:
            for option in range(KIT_SEES if task.step == Step.KIT_CARLSON else 2):
                allow(state, actions.CHOOSE + option)
        case Step.BLACK_JACK | Step.PEDRO_RAMIREZ:
            allow(state, actions.PASS)
            if task.step == Step.PEDRO_RAMIREZ or is_red(printed(state.rulings, state.second_card)):
                allow(state, actions.POWER)
        case Step.JESSE_JONES | Step.AXEL:
            allow(state, actions.PASS)
            for place in range(state.seats):
                if can_rob(state, task, seat_at(state, task.seat, place)):
                    allow(state, actions.POWER_AT + place)


@kernel
def can_rob(state: State, task: Task, target: int) -> bool:
    if task.step == Step.JESSE_JONES:
        return target != task.seat and state.players[target].hand.size > 0
    return (target != task.seat or state.rulings.official) and state.players[target].table.size > 0  # Axel


@kernel
def choose(state: State, task: Task, option: int) -> None:
    note(state, EventKind.CHOOSE, task.seat, NO_SEAT, option)
    pop(state)
    if task.step == Step.KIT_CARLSON:
        kit_carlson_chooses(state, task.seat, option)
    else:
        top(state).is_lucky = option == task.lucky_option


@kernel
def decline(state: State, task: Task) -> None:
    """The question was passed, or not put."""
    match task.step:
        case Step.JESSE_JONES | Step.PEDRO_RAMIREZ | Step.AXEL:
            draw(state, task.seat, CARDS_DRAWN)
        case Step.BLACK_JACK:
            state.second_card = NO_CARD


# Powers that act by themselves


@kernel
def standing(state: State, character: Character) -> int:
    """The character's seat if they are at the table with life above 0, else NO_SEAT."""
    seat = state.seat_of[character]
    return seat if seat != NO_SEAT and state.players[seat].life > 0 else NO_SEAT


@kernel
def after_losing_life(state: State, seat: int, source: int, points: int) -> None:
    """For a player who has survived it. `source` is NO_SEAT if nobody is to blame."""
    match state.players[seat].character:
        case Character.BART_CASSIDY:
            draw(state, seat, points)
        case Character.EL_GRINGO if source != NO_SEAT:
            for _ in range(min(points, state.players[source].hand.size)):
                steal_from_hand(state, seat, source)


@kernel
def heir(state: State) -> int:
    """Who gets an eliminated player's cards, or NO_SEAT."""
    return standing(state, Character.VULTURE_SAM)


@kernel
def after_elimination(state: State) -> None:
    rosita = standing(state, Character.ROSITA)
    if rosita != NO_SEAT:
        draw(state, rosita, 2)


@kernel
def after_answering(state: State, seat: int, from_table: bool) -> None:
    if seat == state.seat_of[Character.HOLLY] and seat != state.turn:
        if top(state).step == Step.DUEL:
            state.holly_owed += state.rulings.official
        elif not (from_table and state.rulings.official):
            draw(state, seat, 1)


@kernel
def after_being_stripped(state: State, seat: int) -> None:
    if seat == state.seat_of[Character.HOLLY] and seat != state.turn and not state.rulings.official:
        draw(state, seat, 1)


@kernel
def after_duel(state: State) -> None:
    at_every_step(state)
    if state.holly_owed:
        draw(state, state.seat_of[Character.HOLLY], state.holly_owed)
        state.holly_owed = 0


@kernel
def acts_at_every_step(state: State) -> bool:
    """Whether the game has a character for whom `at_every_step` may do anything."""
    return state.seat_of[Character.SUZY_LAFAYETTE] != NO_SEAT


@kernel
def at_every_step(state: State) -> None:
    suzy = standing(state, Character.SUZY_LAFAYETTE)
    if suzy != NO_SEAT and state.players[suzy].hand.size == 0 and not suzy_must_wait(state, suzy):
        draw(state, suzy, 1)


@kernel
def suzy_must_wait(state: State, suzy: int) -> bool:
    task = top(state)
    gaining = task.step == Step.PICK or (task.step == Step.TAKE and task.keeps)
    if gaining and task.seat == suzy and suzy == state.turn:
        return True  # her own General Store or Panic! is about to give her a card
    if state.rulings.suzy_waits_for_duels:
        for index in range(state.depth):
            task = state.tasks[index]
            if task.step == Step.DUEL and (task.seat == suzy or task.other == suzy):
                return True
    return False
