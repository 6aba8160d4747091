"""What a seat knows, as an array. Rows of `seats` count clockwise from the observer, who is row 0."""

from typing import Annotated

from million_env.cards import MAX_PRICE, NO_ROLE, Role
from million_env.guard import guard
from million_env.memory import LEVELS, MemorySpans, observe_memory
from million_env.rules.rounds import loot_card
from million_env.rules.split import next_promise
from million_env.rules.table import has_peeked, is_owed, knows_role, this_round
from million_env.state import MAX_LAPS, MAX_ROUNDS, NO_ANSWER, Answer, Deal, Question, State
from tabletop.core.layout import Observation, Piece, Span, cell, count_one, mark, put
from tabletop.core.state import MAX_SEATS, NO_SEAT, place_of, seat_at
from tabletop.jit.kernels import kernel

NO_PROPOSAL = -1

AXIS_NAMES = {
    "roles": [role.label for role in Role],
    "questions": [question.label for question in Question],
    "deals": [deal.label for deal in Deal],
    "answers": [answer.label for answer in Answer],
}
DIMENSIONS = {axis: len(names) for axis, names in AXIS_NAMES.items()} | {"rounds": MAX_ROUNDS, "levels": LEVELS}


class Spans(MemorySpans):
    """The pieces of the observations of Millions of Dollars."""

    official: Annotated[Span, Piece("", "whether this option is on")]
    binding: Annotated[Span, Piece("", "whether this option is on")]
    target: Annotated[Span, Piece("", "the cash that ends the game", cap=32, unit=16)]
    roles_in_play: Annotated[Span, Piece("roles", "this role can be chosen")]
    rounds_left: Annotated[Span, Piece("", "rounds after this one, at most", cap=MAX_ROUNDS, unit=8)]
    loot: Annotated[Span, Piece("", "this round's loot", cap=128, unit=8)]
    loot_ante: Annotated[Span, Piece("", "the loot card's ante", cap=128, unit=2)]
    loot_symbol: Annotated[Span, Piece("roles", "the loot card's symbol")]
    lap: Annotated[Span, Piece("", "the lap of talk, from 1", cap=MAX_LAPS, unit=2)]
    laps_left: Annotated[Span, Piece("", "laps after this one, at most", cap=MAX_LAPS, unit=2)]
    roles_asked: Annotated[Span, Piece("", "the Leader has asked for roles in this round")]
    all_passed: Annotated[Span, Piece("", "every turn of this lap so far ended in a pass")]
    centre: Annotated[Span, Piece("roles", "the centre cards, once shown", cap=MAX_SEATS, unit=2)]
    seated: Annotated[Span, Piece("seats", "a player sits here")]
    leader: Annotated[Span, Piece("seats", "holds the Leader card")]
    is_in: Annotated[Span, Piece("seats", "is still in this round's heist")]
    survived: Annotated[Span, Piece("seats", "has survived this round's heist")]
    cash: Annotated[Span, Piece("seats", "cash", cap=128, unit=16)]
    ante: Annotated[Span, Piece("seats", "the ante on the table", cap=128, unit=2)]
    threats: Annotated[Span, Piece("seats", "threat cards", cap=16, unit=2)]
    role: Annotated[Span, Piece("seats x roles", "the role, if it is the observer's own, peeked at or shown")]
    claim: Annotated[Span, Piece("seats x roles", "the latest claim of this round")]
    claim_changed: Annotated[Span, Piece("seats", "has claimed another role earlier in this round")]
    peeked: Annotated[Span, Piece("seats x seats", "the row has peeked at the column in this round")]
    offered: Annotated[
        Span, Piece("seats x seats", "1 + this round's latest offer by the row to the column", cap=6, unit=4)
    ]
    demanded: Annotated[Span, Piece("seats x seats", "the same for demands", cap=MAX_PRICE, unit=4)]
    promised: Annotated[Span, Piece("seats x seats", "the same for promises, accepted or not", cap=MAX_PRICE, unit=4)]
    owed: Annotated[Span, Piece("seats x seats", "an accepted promise that may yet be paid", cap=MAX_PRICE, unit=4)]
    answer: Annotated[Span, Piece("answers", "the observer's answer to the open last call: stay, leave")]
    mover: Annotated[Span, Piece("seats", "who must decide now")]
    question: Annotated[Span, Piece("questions", "the kind of decision")]
    question_deal: Annotated[Span, Piece("deals", "the offer, demand or promise in question")]
    question_other: Annotated[Span, Piece("seats", "the other party to that deal")]
    question_amount: Annotated[Span, Piece("", "the amount of that deal", cap=MAX_PRICE, unit=4)]
    heists: Annotated[Span, Piece("seats x roles", "how often heists have shown each role", cap=MAX_ROUNDS, unit=4)]
    last_role: Annotated[Span, Piece("seats x roles", "the role in the round before, if the observer saw it")]
    last_centre: Annotated[Span, Piece("roles", "the centre cards of the round before", cap=MAX_SEATS, unit=2)]
    leaves: Annotated[Span, Piece("seats", "times that they have left", cap=MAX_ROUNDS, unit=4)]
    late_leaves: Annotated[Span, Piece("seats", "times that they have left at the last call", cap=MAX_ROUNDS, unit=4)]
    truths_shown: Annotated[Span, Piece("seats", "claims that a heist showed to be true", cap=40, unit=4)]
    lies_shown: Annotated[Span, Piece("seats", "claims that a heist showed to be lies", cap=40, unit=4)]
    accepted: Annotated[Span, Piece("seats", "proposals accepted", cap=32, unit=4)]
    rejected: Annotated[Span, Piece("seats", "proposals rejected", cap=32, unit=8)]
    promises_kept: Annotated[Span, Piece("seats", "promises kept", cap=32, unit=2)]
    promises_broken: Annotated[Span, Piece("seats", "promises broken", cap=32, unit=2)]
    past_loot: Annotated[Span, Piece("rounds", "the loot of earlier rounds, latest first", cap=128, unit=8)]
    past_symbols: Annotated[Span, Piece("roles", "the symbols on those cards", cap=MAX_ROUNDS)]
    unguarded: Annotated[Span, Piece("", "two other players have spoken, so nothing is blanked", encoder="guarded")]
    all_roles: Annotated[Span, Piece("seats x roles", "every role", encoder="oracle")]
    all_answers: Annotated[Span, Piece("seats x answers", "every answer to the open last call", encoder="oracle")]
    set_aside: Annotated[Span, Piece("roles", "the role that the centre lacks", encoder="oracle")]
    next_loot: Annotated[Span, Piece("rounds", "the loot of the rounds to come", cap=128, unit=8, encoder="oracle")]
    next_antes: Annotated[Span, Piece("rounds", "the antes of the rounds to come", cap=128, unit=2, encoder="oracle")]
    next_symbols: Annotated[Span, Piece("rounds x roles", "the symbols of the rounds to come", encoder="oracle")]


@kernel
def observe(state: State, seat: int, at: Spans, out: Observation) -> None:
    """Write what `seat` knows into the zeroed array `out`. `at` says where each piece lies."""
    observe_round(state, at, out)
    for place in range(state.seats):
        observe_player(state, seat, place, at, out)
        observe_record(state, seat, place, at, out)
    mark(out, at.leader, place_of(state, seat, state.leader))
    if state.players[seat].answer != NO_ANSWER:
        mark(out, at.answer, state.players[seat].answer)
    observe_proposals(state, seat, at, out)
    if state.played:
        observe_past(state, seat, at, out)
    if state.mover != NO_SEAT:
        observe_question(state, seat, at, out)
    if at.holders.length:  # only `memory` and `guarded` have this piece
        observe_memory(state, seat, at, out)
    if at.unguarded.length:  # only the `guarded` encoder has this one
        guard(state, seat, at, out)
    if at.all_roles.length:  # only the `oracle` encoder has this one
        observe_secrets(state, seat, at, out)


@kernel
def mark_role(out: Observation, span: Span, row: int, role: int) -> None:
    if role != NO_ROLE:
        mark(out, span, cell(span, row, role))


@kernel
def observe_round(state: State, at: Spans, out: Observation) -> None:
    rulings = state.rulings
    card = loot_card(state)
    put(out, at.official, 0, int(rulings.official))
    put(out, at.binding, 0, int(rulings.binding))
    put(out, at.target, 0, rulings.target)
    put(out, at.rounds_left, 0, rulings.rounds - state.round)
    put(out, at.loot, 0, card.amount)
    put(out, at.loot_ante, 0, card.ante)
    mark_role(out, at.loot_symbol, 0, card.symbol)
    put(out, at.lap, 0, state.lap)
    put(out, at.laps_left, 0, rulings.laps - state.lap)
    put(out, at.roles_asked, 0, int(state.roles_asked))
    put(out, at.all_passed, 0, int(state.all_passed))
    for role in range(rulings.roles):
        mark(out, at.roles_in_play, role)
        put(out, at.centre, role, this_round(state).centre[role])


@kernel
def observe_player(state: State, seat: int, place: int, at: Spans, out: Observation) -> None:
    """The pieces about this round of the player at one place, counted clockwise from the observer."""
    other = seat_at(state, seat, place)
    round_ = this_round(state)
    player = state.players[other]
    part = round_.parts[other]
    mark(out, at.seated, place)
    put(out, at.is_in, place, int(part.is_in))
    put(out, at.survived, place, int(part.survived))
    put(out, at.cash, place, player.cash)
    put(out, at.ante, place, player.ante)
    put(out, at.threats, place, player.threats)
    if knows_role(round_, seat, other):
        mark_role(out, at.role, place, part.role)
    if part.claim != NO_ROLE:
        mark_role(out, at.claim, place, part.claim)
        for role in range(state.rulings.roles):
            if part.claims[role] and role != part.claim:
                mark(out, at.claim_changed, place)
    if part.peeked:
        for column in range(state.seats):
            target = seat_at(state, seat, column)
            put(out, at.peeked, cell(at.peeked, place, column), int(has_peeked(part, target)))


@kernel
def observe_record(state: State, seat: int, place: int, at: Spans, out: Observation) -> None:
    """The public counts of what the player at one place has done in the game so far."""
    player = state.players[seat_at(state, seat, place)]
    for role in range(state.rulings.roles):
        put(out, at.heists, cell(at.heists, place, role), player.heists[role])
    put(out, at.leaves, place, player.leaves)
    put(out, at.late_leaves, place, player.late_leaves)
    put(out, at.truths_shown, place, player.truths_shown)
    put(out, at.lies_shown, place, player.lies_shown)
    put(out, at.accepted, place, player.accepted)
    put(out, at.rejected, place, player.rejected)
    put(out, at.promises_kept, place, player.promises_kept)
    put(out, at.promises_broken, place, player.promises_broken)


@kernel
def observe_proposals(state: State, seat: int, at: Spans, out: Observation) -> None:
    for index in range(state.proposal_count):
        proposal = state.proposals[index]
        row = place_of(state, seat, proposal.seat)
        column = place_of(state, seat, proposal.target)
        pair = cell(at.offered, row, column)  # the four pieces have the same shape
        match proposal.kind:
            case Deal.OFFER:
                put(out, at.offered, pair, proposal.amount + 1)
            case Deal.DEMAND:
                put(out, at.demanded, pair, proposal.amount)
            case Deal.PROMISE:
                put(out, at.promised, pair, proposal.amount)
        if is_owed(state, proposal):
            put(out, at.owed, pair, proposal.amount)


@kernel
def observe_past(state: State, seat: int, at: Spans, out: Observation) -> None:
    last = state.rounds[state.played - 1]
    for place in range(state.seats):
        other = seat_at(state, seat, place)
        if knows_role(last, seat, other):
            mark_role(out, at.last_role, place, last.parts[other].role)
    for role in range(state.rulings.roles):
        put(out, at.last_centre, role, last.centre[role])
    for age in range(state.played):
        card = state.loot[state.played - 1 - age]
        put(out, at.past_loot, age, card.amount)
        if card.symbol != NO_ROLE:
            count_one(out, at.past_symbols, card.symbol)


@kernel
def proposal_in_question(state: State) -> int:
    """The index in `proposals` of the one that the mover decides on, or NO_PROPOSAL."""
    if state.question == Question.PROPOSAL:
        return state.proposal_count - 1
    return next_promise(state) if state.question == Question.PROMISE else NO_PROPOSAL


@kernel
def observe_question(state: State, seat: int, at: Spans, out: Observation) -> None:
    mark(out, at.mover, place_of(state, seat, state.mover))
    mark(out, at.question, state.question)
    index = proposal_in_question(state)
    if index != NO_PROPOSAL:
        proposal = state.proposals[index]
        other = proposal.target if proposal.seat == state.mover else proposal.seat
        mark(out, at.question_deal, proposal.kind)
        mark(out, at.question_other, place_of(state, seat, other))
        put(out, at.question_amount, 0, proposal.amount)


@kernel
def observe_secrets(state: State, seat: int, at: Spans, out: Observation) -> None:
    """The `oracle` encoder's own pieces."""
    round_ = this_round(state)
    for place in range(state.seats):
        other = seat_at(state, seat, place)
        mark_role(out, at.all_roles, place, round_.parts[other].role)
        if state.players[other].answer != NO_ANSWER:
            mark(out, at.all_answers, cell(at.all_answers, place, state.players[other].answer))
    mark_role(out, at.set_aside, 0, round_.set_aside)
    for wait in range(state.rulings.rounds - state.round):
        card = state.loot[state.played + 1 + wait]
        put(out, at.next_loot, wait, card.amount)
        put(out, at.next_antes, wait, card.ante)
        mark_role(out, at.next_symbols, wait, card.symbol)
