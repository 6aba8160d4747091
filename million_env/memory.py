"""The `memory` encoder's own pieces: what a good player remembers, counts and works out from what it sees."""

from functools import partial
from typing import Annotated

from million_env.cards import NO_ROLE
from million_env.rules.table import knows_role, this_round
from million_env.state import MAX_ROUNDS, State
from tabletop.core.layout import Observation, Piece, Pieces, Span, cell, count_one, mark, put
from tabletop.core.state import MAX_SEATS, seat_at
from tabletop.jit.kernels import kernel

LEVELS = 4
_LEVEL = 3  # millions between two levels of `near_target`
_piece = partial(Piece, encoder="memory")
_by_round = partial(_piece, cap=MAX_ROUNDS, unit=4)


class MemorySpans(Pieces):
    """The pieces that the `memory` encoder adds to the flat ones."""

    ever_shown: Annotated[Span, _piece("seats x roles", "a heist has shown them with the role")]
    latest_seen: Annotated[Span, _piece("seats x roles", "the latest earlier role of theirs that the observer saw")]
    survivals: Annotated[Span, _by_round("seats x roles", "heists survived with each role")]
    past_claims: Annotated[Span, _by_round("seats x roles", "earlier rounds in which each was their last claim")]
    last_claim: Annotated[Span, _piece("seats x roles", "their last claim in the round before")]
    last_survived: Annotated[Span, _piece("seats", "survived that round's heist")]
    last_left: Annotated[Span, _piece("seats", "left in that round")]
    kept_role: Annotated[Span, _by_round("seats", "times that a role which the observer saw was the one seen before")]
    changed_role: Annotated[Span, _by_round("seats", "times that it differed from the one seen before")]
    stood_firm: Annotated[Span, _by_round("seats", "heists that they stayed for and were knocked out of")]
    claims_my_role: Annotated[Span, _piece("seats", "is still in, and claims the observer's true role")]
    has_my_role: Annotated[Span, _piece("seats", "is still in, and is known to have the observer's role")]
    had_my_role: Annotated[Span, _by_round("seats", "earlier rounds in which the observer saw them with that role")]
    claim_contested: Annotated[Span, _piece("seats", "another player who is still in makes the same claim")]
    near_target: Annotated[Span, _piece("seats x levels", "is within 3, 6, 9, 12 of the target")]
    behind: Annotated[Span, _piece("seats", "how far behind the richest", cap=32, unit=8)]
    richest: Annotated[Span, _piece("seats", "nobody has more")]
    own_role: Annotated[Span, _piece("roles", "the observer's role")]
    claimants: Annotated[Span, _piece("roles", "how many others who are still in claim each role", cap=MAX_SEATS)]
    holders: Annotated[Span, _piece("roles", "others whose latest seen role is each", cap=MAX_SEATS)]


@kernel
def observe_memory(state: State, seat: int, at: MemorySpans, out: Observation) -> None:
    """Write the `memory` encoder's own pieces for one seat."""
    my_role = this_round(state).parts[seat].role
    if my_role != NO_ROLE:
        mark(out, at.own_role, my_role)
    most = 0
    for other in range(state.seats):
        most = max(most, wealth(state, other))
    for place in range(state.seats):
        remember_rounds(state, seat, place, at, out)
        compare_claims(state, seat, place, at, out)
        own = wealth(state, seat_at(state, seat, place))
        put(out, at.behind, place, most - own)
        put(out, at.richest, place, int(own == most))
        for level in range(LEVELS):
            is_near = state.rulings.target - own <= _LEVEL * (level + 1)
            put(out, at.near_target, cell(at.near_target, place, level), int(is_near))


@kernel
def wealth(state: State, seat: int) -> int:
    return state.players[seat].cash + state.players[seat].ante


@kernel
def remember_rounds(state: State, seat: int, place: int, at: MemorySpans, out: Observation) -> None:
    """The pieces about the earlier rounds of the player at one place."""
    other = seat_at(state, seat, place)
    is_other = place != 0
    latest = NO_ROLE  # the last role of theirs that the observer saw
    for number in range(state.played):
        part = state.rounds[number].parts[other]
        if part.claim != NO_ROLE:
            count_one(out, at.past_claims, cell(at.past_claims, place, part.claim))
        if not knows_role(state.rounds[number], seat, other) or part.role == NO_ROLE:
            continue
        if part.shown:
            mark(out, at.ever_shown, cell(at.ever_shown, place, part.role))
        if part.survived:
            count_one(out, at.survivals, cell(at.survivals, place, part.role))
        elif part.is_in:
            count_one(out, at.stood_firm, place)
        if latest != NO_ROLE:
            count_one(out, at.kept_role if part.role == latest else at.changed_role, place)
        if part.role == this_round(state).parts[seat].role:
            count_one(out, at.had_my_role, place)
        latest = part.role
    if latest != NO_ROLE:
        mark(out, at.latest_seen, cell(at.latest_seen, place, latest))
        if is_other:
            count_one(out, at.holders, latest)
    if state.played:
        last = state.rounds[state.played - 1].parts[other]
        put(out, at.last_survived, place, int(last.survived))
        put(out, at.last_left, place, int(not last.is_in))
        if last.claim != NO_ROLE:
            mark(out, at.last_claim, cell(at.last_claim, place, last.claim))


@kernel
def compare_claims(state: State, seat: int, place: int, at: MemorySpans, out: Observation) -> None:
    """The pieces that compare one player's claim with the others' claims and the observer's role."""
    other = seat_at(state, seat, place)
    is_other = place != 0
    round_ = this_round(state)
    part = round_.parts[other]
    my_role = round_.parts[seat].role
    if not part.is_in:
        return
    if is_other and my_role != NO_ROLE and knows_role(round_, seat, other) and part.role == my_role:
        mark(out, at.has_my_role, place)
    if part.claim == NO_ROLE:
        return
    if is_other:
        count_one(out, at.claimants, part.claim)
        put(out, at.claims_my_role, place, int(part.claim == my_role))
    for rival in range(state.seats):
        if rival != other and round_.parts[rival].is_in and round_.parts[rival].claim == part.claim:
            mark(out, at.claim_contested, place)
