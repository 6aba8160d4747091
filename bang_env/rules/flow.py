"""The deal, and running a game from one decision to the next."""

from bang_env.actions import MEANINGS, NO_PLACE, Verb
from bang_env.characters import TO_BE_DEALT, Role
from bang_env.rules import effects, ledger, powers, turn
from bang_env.rules.eliminations import after_hit, mark_last_two, settle_eliminations
from bang_env.rules.legal import is_asked, list_legal
from bang_env.rules.life import hit
from bang_env.rules.piles import discard, draw, shuffle_deck, take_kind_from_hand
from bang_env.rules.powers import TRAITS
from bang_env.rules.seating import close_ranks
from bang_env.rules.tasks import note, note_card, pop, push_step, top
from bang_env.rules.tells import noted, went_without
from bang_env.state import QUESTIONS, EventKind, Outcome, State, Step, Task, Tell
from tabletop.core.events import NOTHING
from tabletop.core.rng import below
from tabletop.core.state import NO_SEAT, as_index, seat_at
from tabletop.jit.kernels import kernel, shared_kernel


@kernel
def deal(state: State) -> None:
    """Deal a game, or go on from a position: either way, run to the first decision."""
    if state.depth == 0:
        deal_roles(state)
        deal_characters(state)
        deal_hands(state)
        mark_last_two(state, Outcome.UNDECIDED)
        push_step(state, Step.START_TURN, state.sheriff)
    close_ranks(state)
    advance(state)


@kernel
def deal_roles(state: State) -> None:
    players = state.players
    if state.rulings.deal_roles:
        for seat in range(state.seats - 1, 0, -1):
            other = below(state.rng, seat + 1)
            players[seat].role, players[other].role = players[other].role, players[seat].role
    for seat in range(state.seats):
        if players[seat].role == Role.SHERIFF:
            state.sheriff = seat
        players[seat].role_shown = is_dealt_openly(state, seat)


@kernel
def is_dealt_openly(state: State, seat: int) -> bool:
    role = state.players[seat].role
    return role == Role.SHERIFF or (state.rulings.open_roles >> int(role)) & 1 == 1


@kernel
def deal_characters(state: State) -> None:
    for seat in range(state.seats):
        player = state.players[seat]
        while player.character == TO_BE_DEALT:
            character = 1 + below(state.rng, state.rulings.characters - 1)
            if state.seat_of[character] == NO_SEAT:
                state.seat_of[character] = seat
                player.character = character  # type: ignore[assignment]
        bonus = state.rulings.sheriff_bonus if seat == state.sheriff else 0
        player.life = player.max_life = int(TRAITS[player.character].life) + bonus


@kernel
def deal_hands(state: State) -> None:
    shuffle_deck(state)
    for place in range(state.seats):
        seat = seat_at(state, state.sheriff, place)
        draw(state, seat, state.players[seat].life)


@shared_kernel
def apply(state: State, action: int) -> None:
    meaning, task, seat = MEANINGS[action], top(state), as_index(state.mover)
    target = NO_SEAT if meaning.place == NO_PLACE else seat_at(state, seat, meaning.place)
    match meaning.verb:
        case Verb.PLAY | Verb.USE if task.step != Step.PLAY:
            answer(state, task, meaning.kind)
        case Verb.PLAY:
            effects.play(state, seat, meaning.kind, target)
        case Verb.USE:
            effects.use(state, seat, meaning.kind, target)
            effects.take_effect(state, seat, meaning.kind, target)
        case Verb.END:
            turn.end_play_phase(state, seat)
        case Verb.PASS:
            note(state, EventKind.PASS, seat, NO_SEAT, NOTHING)
            pop(state)
            perform(state, task)
        case Verb.DISCARD:
            discard_from_hand(state, task, meaning.kind)
        case Verb.PICK:
            effects.pick(state, seat, meaning.kind)
        case Verb.TAKE:
            pop(state)
            ledger.record_taking(state, seat, task.other, meaning.kind, task.kind)
            effects.take(state, seat, task.other, meaning.kind, task.keeps)
        case Verb.CHOOSE:
            powers.choose(state, task, meaning.option)
        case Verb.POWER:
            powers.use_power(state, seat, target)
    advance(state)


@kernel
def answer(state: State, task: Task, kind: int) -> None:
    effects.answer_with(state, task.seat, kind)
    match task.step:
        case Step.DODGE:
            state.dodges_needed -= 1
            state.players[task.seat].dodged = noted(state.players[task.seat].dodged + 1)
        case Step.INDIANS:
            pop(state)
        case Step.DUEL:
            task.seat, task.other = task.other, task.seat
        case Step.RESCUE:
            effects.drink_beer(state, task.seat)


@kernel
def discard_from_hand(state: State, task: Task, kind: int) -> None:
    card = take_kind_from_hand(state, task.seat, kind)
    discard(state, card)
    note_card(state, EventKind.DISCARD, task.seat, NO_SEAT, card)
    if task.step == Step.DISCARD:
        state.players[task.seat].threw_away = noted(state.players[task.seat].threw_away + 1)
    else:
        task.cards -= 1
        if task.cards == 0:
            pop(state)
            powers.after_paying(state, task)


@shared_kernel
def advance(state: State) -> None:
    """Run tasks until a player must decide or the game is over."""
    state.legal_count = 0
    while state.outcome == Outcome.UNDECIDED:
        if powers.acts_at_every_step(state):  # this test is inlined, and the call is too large for that
            powers.at_every_step(state)
        task = top(state)
        if state.fallen_count and state.depth == 1:
            settle_eliminations(state)
        elif task.step < QUESTIONS and is_asked(state, task):
            state.mover = task.seat
            list_legal(state, task)
            return
        else:
            pop(state)
            perform(state, task)
    state.mover = NO_SEAT
    state.depth = 0


@shared_kernel
def perform(state: State, task: Task) -> None:
    """Carry out a task that needs no decision, or a question that was passed. It is off the stack already."""
    seat, other, kind = as_index(task.seat), task.other, task.kind
    match task.step:
        case Step.START_TURN:
            turn.start_turn(state, seat)
        case Step.JAIL_PHASE:
            turn.jail_phase(state, seat)
        case Step.DRAW_PHASE:
            turn.draw_phase(state, seat)
        case Step.DISCARD | Step.END_TURN:
            turn.end_turn(state, seat)
        case Step.DODGE if state.dodges_needed > 0:
            if state.dodges_needed == 1:  # where two are needed, one is of no use
                went_without(state, seat, Tell.DODGE)
            hit(state, seat, other, 1)
        case Step.INDIANS:
            went_without(state, seat, Tell.BANG)
            hit(state, seat, other, 1)
        case Step.DUEL:
            went_without(state, seat, Tell.BANG)
            effects.lose_duel(state, seat)
        case Step.AFTER_HIT:
            after_hit(state, seat, other, task.damage)
        case Step.NEXT_TARGET:
            effects.next_target(state, seat, other, kind)
        case Step.BARREL_CHECK if state.dodges_needed > 0:
            effects.start_check(state, seat, kind)
        case Step.CHECK_RESULT:
            turn.check_result(state, seat, kind, task.is_lucky)
        case Step.EFFECT:
            effects.take_effect(state, seat, kind, other)
        case Step.DRAW:
            draw(state, seat, task.cards)
        case _:
            powers.decline(state, task)
