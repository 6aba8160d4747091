"""Who is in, who knows what, moving money, and the event log."""

from million_env.state import Deal, EventKind, Part, Proposal, Question, Round, State, Status
from tabletop.core.events import NOTHING, log_public
from tabletop.core.state import NO_SEAT, place_of, seat_at
from tabletop.jit.kernels import kernel


@kernel
def this_round(state: State) -> Round:
    return state.rounds[state.played]


@kernel
def part_of(state: State, seat: int) -> Part:
    return state.rounds[state.played].parts[seat]


@kernel
def ask(state: State, seat: int, question: Question) -> None:
    state.mover = seat
    state.question = question


@kernel
def first_in(state: State, start: int) -> int:
    """The first player who is in, at least `start` places from the Leader, or NO_SEAT."""
    for place in range(start, state.seats):
        seat = seat_at(state, state.leader, place)
        if part_of(state, seat).is_in:
            return seat
    return NO_SEAT


@kernel
def next_in(state: State, seat: int) -> int:
    """The next player who is in, or NO_SEAT if the Leader's seat comes first."""
    return first_in(state, place_of(state, state.leader, seat) + 1)


@kernel
def has_peeked(part: Part, other: int) -> bool:
    return (part.peeked >> other) & 1 == 1


@kernel
def knows_role(round_: Round, seat: int, other: int) -> bool:
    return other == seat or round_.parts[other].shown or has_peeked(round_.parts[seat], other)


@kernel
def latest_proposal(state: State) -> Proposal:
    return state.proposals[state.proposal_count - 1]


@kernel
def is_unsettled_promise(proposal: Proposal) -> bool:
    return proposal.kind == Deal.PROMISE and proposal.status == Status.ACCEPTED


@kernel
def is_owed(state: State, proposal: Proposal) -> bool:
    """Whether this is a promise that may yet be paid."""
    maker = part_of(state, proposal.seat)
    return is_unsettled_promise(proposal) and (maker.survived if state.question == Question.PROMISE else maker.is_in)


@kernel
def charge(state: State, seat: int, amount: int) -> int:
    """Take money from a player, and give how much. Nobody pays more than they hold."""
    player = state.players[seat]
    paid = min(amount, player.cash)
    player.cash -= paid
    return paid


@kernel
def pay_for_deal(state: State, payer: int, payee: int, amount: int) -> int:
    paid = charge(state, payer, amount)
    state.players[payer].paid += paid
    state.players[payee].cash += paid
    state.players[payee].received += paid
    return paid


@kernel
def refund(state: State, seat: int) -> None:
    player = state.players[seat]
    player.cash += player.ante
    player.ante = 0


@kernel
def leave(state: State, seat: int) -> None:
    note(state, EventKind.LEAVE, seat, NO_SEAT, state.players[seat].ante)
    refund(state, seat)
    part_of(state, seat).is_in = False
    state.players[seat].leaves += 1
    state.players_in -= 1


@kernel
def show_centre(state: State) -> None:
    """Show how many chose each role, leavers included, minus a role that was set aside."""
    round_ = this_round(state)
    round_.centre_shown = True
    for seat in range(state.seats):
        round_.centre[round_.parts[seat].role] += 1
    for role in range(state.rulings.roles):
        round_.centre[role] -= int(role == round_.set_aside)
        if round_.centre[role]:
            note_role(state, EventKind.CENTRE, NO_SEAT, role, round_.centre[role])


@kernel
def say(state: State, kind: EventKind, seat: int) -> None:
    log_public(state.log, kind, seat, NO_SEAT, NOTHING, NOTHING)


@kernel
def note(state: State, kind: EventKind, seat: int, target: int, amount: int) -> None:
    log_public(state.log, kind, seat, target, NOTHING, amount)


@kernel
def note_role(state: State, kind: EventKind, seat: int, role: int, amount: int) -> None:
    log_public(state.log, kind, seat, NO_SEAT, role, amount)
