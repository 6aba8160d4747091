"""The last call, the Snitch, and who survives."""

from million_env.cards import NO_ROLE, Role
from million_env.rules.split import split
from million_env.rules.table import (
    ask,
    first_in,
    leave,
    next_in,
    note_role,
    part_of,
    refund,
    say,
    show_centre,
    this_round,
)
from million_env.state import NO_ANSWER, Answer, EventKind, Question, State
from tabletop.core.events import NOTHING, Audience, log_secret
from tabletop.core.state import NO_SEAT, seat_at
from tabletop.jit.kernels import kernel


@kernel
def start_last_call(state: State) -> None:
    """Somebody is always in, because the talk stops at one."""
    say(state, EventKind.LAST_CALL, NO_SEAT)
    ask(state, first_in(state, 0), Question.LAST_CALL)


@kernel
def answer_last_call(state: State, seat: int, answer: Answer) -> None:
    state.players[seat].answer = answer
    log_secret(state.log, Audience.SEAT, EventKind.ANSWER, seat, NO_SEAT, NOTHING, answer)
    following = next_in(state, seat)
    if following != NO_SEAT:
        ask(state, following, Question.LAST_CALL)
    else:
        carry_out_answers(state)
        start_heist(state)


@kernel
def carry_out_answers(state: State) -> None:
    for place in range(state.seats):
        seat = seat_at(state, state.leader, place)
        player = state.players[seat]
        if player.answer == Answer.LEAVE:
            leave(state, seat)
            player.late_leaves += 1
        player.answer = NO_ANSWER


@kernel
def sole_stayer(state: State, role: int) -> int:
    """The seat of the only stayer with this role, or NO_SEAT."""
    found = NO_SEAT
    for seat in range(state.seats):
        if part_of(state, seat).is_in and part_of(state, seat).role == role:
            if found != NO_SEAT:
                return NO_SEAT
            found = seat
    return found


@kernel
def can_be_named(state: State, role: int) -> bool:
    return role != Role.SNITCH and (not state.rulings.official or this_round(state).centre[role] > 0)


@kernel
def start_heist(state: State) -> None:
    snitch = sole_stayer(state, Role.SNITCH)
    if snitch != NO_SEAT:
        part_of(state, snitch).shown = True
        say(state, EventKind.SNITCH, snitch)
        for role in range(state.rulings.roles):
            if can_be_named(state, role):
                ask(state, snitch, Question.NAME)
                return
    finish_heist(state)


@kernel
def snitch_names(state: State, seat: int, role: int) -> None:
    """NO_ROLE is a pass."""
    this_round(state).named = role
    note_role(state, EventKind.PASS if role == NO_ROLE else EventKind.NAME, seat, role, NOTHING)
    finish_heist(state)


@kernel
def finish_heist(state: State) -> None:
    if not this_round(state).centre_shown:
        show_centre(state)
    for place in range(state.seats):
        seat = seat_at(state, state.leader, place)
        part = part_of(state, seat)
        if part.is_in:
            show_role(state, seat)
            if part.role != this_round(state).named and sole_stayer(state, part.role) == seat:
                survive(state, seat)
            else:
                knock_out(state, seat)
    split(state)


@kernel
def show_role(state: State, seat: int) -> None:
    player, part = state.players[seat], part_of(state, seat)
    part.shown = True
    player.heists[part.role] += 1
    for role in range(state.rulings.roles):
        if role == part.role:
            player.truths_shown += part.claims[role]
        else:
            player.lies_shown += part.claims[role]


@kernel
def survive(state: State, seat: int) -> None:
    part = part_of(state, seat)
    part.survived = True
    note_role(state, EventKind.SURVIVE, seat, part.role, state.players[seat].ante)
    refund(state, seat)
    if part.role == Role.BRUTE:
        state.players[seat].threats += 1
        say(state, EventKind.THREAT, seat)


@kernel
def knock_out(state: State, seat: int) -> None:
    player, part = state.players[seat], part_of(state, seat)
    if part.role == Role.BRUTE and (this_round(state).named != Role.BRUTE or state.rulings.official):
        refund(state, seat)
    note_role(state, EventKind.KNOCKED_OUT, seat, part.role, player.ante)
    part.loss += player.ante
    player.ante = 0
