"""The negotiation: the chair, the turns and the deals."""

from million_env.rules.heist import start_last_call
from million_env.rules.table import (
    ask,
    first_in,
    latest_proposal,
    leave,
    next_in,
    note,
    note_role,
    part_of,
    pay_for_deal,
    say,
)
from million_env.state import Deal, EventKind, Question, State, Status
from tabletop.core.events import NOTHING, Audience, log_secret
from tabletop.core.state import NO_SEAT, seat_at
from tabletop.jit.kernels import kernel


@kernel
def next_lap(state: State) -> None:
    if state.lap == state.rulings.laps or state.all_passed:
        start_last_call(state)
        return
    state.lap += 1
    state.all_passed = True
    if part_of(state, state.leader).is_in:
        ask(state, state.leader, Question.CHAIR)
    else:
        start_turns(state)


@kernel
def chair_passes(state: State) -> None:
    say(state, EventKind.PASS, state.leader)
    start_turns(state)


@kernel
def force_end(state: State) -> None:
    say(state, EventKind.FORCE_END, state.leader)
    start_last_call(state)


@kernel
def ask_roles(state: State) -> None:
    state.roles_asked = True
    state.players[state.leader].has_spoken = True
    say(state, EventKind.ASK_ROLES, state.leader)
    ask_next_claim(state, state.leader)


@kernel
def ask_next_claim(state: State, seat: int) -> None:
    seat = seat_at(state, seat, 1)
    while not part_of(state, seat).is_in:
        seat = seat_at(state, seat, 1)
    ask(state, seat, Question.CLAIM)


@kernel
def claim(state: State, seat: int, role: int) -> None:
    part = part_of(state, seat)
    part.claim = role
    part.claims[role] += 1
    note_role(state, EventKind.CLAIM, seat, role, NOTHING)
    if state.question == Question.TURN:
        state.players[seat].has_spoken = True
        end_turn(state, seat)
    elif seat == state.leader:
        start_turns(state)
    else:
        ask_next_claim(state, seat)


@kernel
def start_turns(state: State) -> None:
    ask(state, first_in(state, 0), Question.TURN)


@kernel
def end_turn(state: State, seat: int) -> None:
    """End a turn in which something was said or done."""
    state.all_passed = False
    next_turn(state, seat)


@kernel
def next_turn(state: State, seat: int) -> None:
    following = next_in(state, seat)
    if state.players_in < 2:
        start_last_call(state)
    elif following == NO_SEAT:
        next_lap(state)
    else:
        ask(state, following, Question.TURN)


@kernel
def pass_turn(state: State, seat: int) -> None:
    say(state, EventKind.PASS, seat)
    next_turn(state, seat)


@kernel
def walk_out(state: State, seat: int) -> None:
    leave(state, seat)
    end_turn(state, seat)


@kernel
def peek(state: State, seat: int, target: int) -> None:
    """The turn goes on."""
    state.players[seat].threats -= 1
    part_of(state, seat).peeked |= 1 << target
    log_secret(state.log, Audience.SEAT, EventKind.PEEK, seat, target, part_of(state, target).role, NOTHING)


@kernel
def propose(state: State, kind: Deal, words: EventKind, seat: int, target: int, amount: int) -> None:
    state.players[seat].has_spoken = True
    state.proposal_count += 1
    proposal = latest_proposal(state)
    proposal.kind = kind
    proposal.seat = seat
    proposal.target = target
    proposal.amount = amount
    proposal.status = Status.OPEN
    note(state, words, seat, target, amount)
    ask(state, target, Question.PROPOSAL)


@kernel
def reject(state: State) -> None:
    proposal = latest_proposal(state)
    proposal.status = Status.REJECTED
    state.players[proposal.target].rejected += 1
    note(state, EventKind.REJECT, proposal.target, proposal.seat, NOTHING)
    end_turn(state, proposal.seat)


@kernel
def accept(state: State) -> None:
    proposal = latest_proposal(state)
    proposal.status = Status.ACCEPTED
    state.players[proposal.target].accepted += 1
    note(state, EventKind.ACCEPT, proposal.target, proposal.seat, NOTHING)
    if proposal.kind == Deal.DEMAND:
        payer, leaver = proposal.target, proposal.seat
    else:
        payer, leaver = proposal.seat, proposal.target
    if proposal.kind != Deal.PROMISE:
        pay_for_deal(state, payer, leaver, proposal.amount)
    leave(state, leaver)
    end_turn(state, proposal.seat)
