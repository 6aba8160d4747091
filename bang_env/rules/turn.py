"""The phases of a turn."""

from bang_env.cards import Kind
from bang_env.rules import powers
from bang_env.rules.deck import amount_of
from bang_env.rules.effects import beer_heals, start_check
from bang_env.rules.eliminations import finish
from bang_env.rules.ledger import LATEST_ACT
from bang_env.rules.life import hit
from bang_env.rules.piles import (
    add_to_table,
    discard_from_table,
    has_on_table,
    lift_from_table,
)
from bang_env.rules.seating import in_range, next_in_play
from bang_env.rules.tasks import note, note_card, push_step, top
from bang_env.rules.tells import fade, noted, went_without
from bang_env.state import EventKind, Outcome, State, Step, Tell
from tabletop.core.events import NOTHING
from tabletop.core.state import NO_SEAT
from tabletop.jit.kernels import kernel


@kernel
def start_turn(state: State, seat: int) -> None:
    state.turn = seat
    state.bangs_played = 0
    state.deck_rebuilt = False
    state.players[seat].waiting_kinds = 0
    fade(state.players[seat])
    note(state, EventKind.TURN, seat, NO_SEAT, NOTHING)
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
        hit(state, seat, NO_SEAT, amount_of(state.rulings, kind))


@kernel
def pass_dynamite(state: State, seat: int) -> None:
    receiver = next_in_play(state, seat)
    while receiver != seat and has_on_table(state.players[receiver], Kind.DYNAMITE):
        receiver = next_in_play(state, receiver)
    if receiver != seat:
        card = lift_from_table(state.rulings, state.players[seat], Kind.DYNAMITE)
        add_to_table(state.rulings, state.players[receiver], card)
        note_card(state, EventKind.PASS_ON, seat, receiver, card)


@kernel
def draw_phase(state: State, seat: int) -> None:
    push_step(state, Step.PLAY, seat)
    powers.draw_for_turn(state, seat)


@kernel
def end_play_phase(state: State, seat: int) -> None:
    note(state, EventKind.END, seat, NO_SEAT, NOTHING)
    top(state).step = Step.DISCARD
    player = state.players[seat]
    if player.life < player.max_life and beer_heals(state, seat):
        went_without(state, seat, Tell.BEER)
    if not player.walker:  # `&` in place of `and`: branches that cannot be foreseen are slow
        held_fire = (player.hand.size > 0) & (state.bangs_played == 0)
        kept_peace = (seat != state.sheriff) & (player.harmed_lately[state.sheriff] < LATEST_ACT)
        spared = kept_peace & in_range(state, seat, state.sheriff, Kind.BANG)
        player.held_fire = noted(player.held_fire + held_fire)
        player.spared_sheriff = noted(player.spared_sheriff + spared)


@kernel
def end_turn(state: State, seat: int) -> None:
    state.turns_ended += 1
    if state.turns_ended >= state.rulings.max_turns:
        finish(state, Outcome.TRUNCATED)
    else:
        push_step(state, Step.START_TURN, next_in_play(state, seat))
