"""The value of each cue. They come from the mover's `memory` observation, so a script can use no secret."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.scripted.million.scripts import Cue, Evidence
from million_env.observation import Spans
from million_env.state import Deal
from tabletop.core.layout import Span, cell
from tabletop.jit.kernels import kernel

ME = 0  # the mover's place


class Sight(NamedTuple):
    """What a script knows at one decision."""

    seen: NDArray[np.uint8]  # the observation, in whole numbers
    at: Spans
    evidence: Evidence
    taste: float  # in [0, 1), for the whole game: it picks the seat's favourite role


@kernel
def read(sight: Sight, span: Span, index: int) -> float:
    return float(sight.seen[span.start + index])


@kernel
def read_cell(sight: Sight, span: Span, row: int, column: int) -> float:
    return read(sight, span, cell(span, row, column))


@kernel
def row_total(sight: Sight, span: Span, row: int) -> float:
    total = 0.0
    for column in range(span.width):
        total += read_cell(sight, span, row, column)
    return total


@kernel
def marked(sight: Sight, span: Span) -> int:
    """The index of a piece's first entry that is not zero, or -1."""
    for index in range(span.length):
        if sight.seen[span.start + index]:
            return index
    return -1


@kernel
def proposals(sight: Sight, maker: int, target: int) -> float:
    """1 if one player has made the other a proposal in this round."""
    offered = read_cell(sight, sight.at.offered, maker, target)
    demanded = read_cell(sight, sight.at.demanded, maker, target)
    promised = read_cell(sight, sight.at.promised, maker, target)
    return min(offered + demanded + promised, 1.0)


@kernel
def usual_share(sight: Sight, place: int, role: int) -> float:
    """The share of a player's heists in which they had a role."""
    return read_cell(sight, sight.at.heists, place, role) / max(row_total(sight, sight.at.heists, place), 1.0)


@kernel
def suspicion(sight: Sight, place: int, role: int) -> float:
    """How sure the script is, from 0 to 1, that another player has a role."""
    at = sight.at
    evidence = sight.evidence
    if row_total(sight, at.role, place):  # a peek settles it
        return read_cell(sight, at.role, place, role)
    is_mine = read(sight, at.own_role, role)
    others_in_centre = max(read(sight, at.centre, role) - is_mine, 0.0)
    trust = evidence.exposed_claim if read(sight, at.lies_shown, place) else evidence.claim
    total = trust * read_cell(sight, at.claim, place, role)
    total += evidence.latest_role * read_cell(sight, at.latest_seen, place, role)
    total += evidence.usual_role * usual_share(sight, place, role)
    total += evidence.symbol * read(sight, at.loot_symbol, role)
    total += evidence.centre * others_in_centre / (row_total(sight, at.seated, 0) - 1)
    total += evidence.approach * is_mine * proposals(sight, place, ME)
    return min(total, 1.0)


@kernel
def suspicion_of_anyone(sight: Sight, role: int) -> float:
    """How sure the script is that some other player who is in has a role."""
    nobody = 1.0
    for place in range(1, sight.at.is_in.length):
        if read(sight, sight.at.is_in, place):
            nobody *= 1 - suspicion(sight, place, role)
    return 1 - nobody


@kernel
def cue_value(sight: Sight, cue: Cue, place: int, role: int) -> float:
    """A cue's value for a move that is about this player or this role."""
    if cue >= Cue.FAVOURITE:
        return role_cue(sight, cue, role)
    if cue >= Cue.RIVAL:
        return player_cue(sight, cue, place)
    return situation_cue(sight, cue)


@kernel
def situation_cue(sight: Sight, cue: Cue) -> float:
    at = sight.at
    match cue:
        case Cue.DANGER:
            return suspicion_of_anyone(sight, marked(sight, at.own_role))
        case Cue.LOOT:
            return (read(sight, at.loot, 0) - 8) / 4  # the usual deck has 8 to 12
        case Cue.ANTE:
            return read(sight, at.ante, ME) / 2
        case Cue.CASH:
            return read(sight, at.cash, ME) / read(sight, at.target, 0)
        case Cue.BEHIND:
            return read(sight, at.behind, ME) / 10
        case Cue.LATE_GAME:
            return 1 / (1 + read(sight, at.rounds_left, 0))
        case Cue.LAST_LAP:
            return 1 - min(read(sight, at.laps_left, 0), 1.0)
        case Cue.CROWD:
            return row_total(sight, at.is_in, 0) / row_total(sight, at.seated, 0)
        case Cue.JUST_LOST:
            return row_total(sight, at.last_role, ME) - read(sight, at.last_survived, ME)
        case Cue.HAS_CLAIMED:
            return row_total(sight, at.claim, ME)
        case Cue.AMOUNT:
            return read(sight, at.question_amount, 0)
        case Cue.ONLY_PROMISED:
            return read(sight, at.question_deal, Deal.PROMISE)
        case _:  # ALWAYS
            return 1.0


@kernel
def player_cue(sight: Sight, cue: Cue, place: int) -> float:
    at = sight.at
    match cue:
        case Cue.RIVAL:
            return suspicion(sight, place, marked(sight, at.own_role))
        case Cue.RICHEST:
            return read(sight, at.richest, place)
        case Cue.THEIR_CASH:
            return read(sight, at.cash, place) / read(sight, at.target, 0)
        case Cue.NEIGHBOUR:
            return 1 / place
        case Cue.LIAR:
            return min(read(sight, at.lies_shown, place) + read(sight, at.promises_broken, place), 1.0)
        case Cue.PLIABLE:
            accepted = read(sight, at.accepted, place)
            return accepted / (1 + accepted + read(sight, at.rejected, place))
        case Cue.QUITTER:
            return read(sight, at.leaves, place) / 4
        case Cue.REFUSED_ME:
            return proposals(sight, ME, place)
        case _:  # SILENT
            return 1 - row_total(sight, at.claim, place)


@kernel
def role_cue(sight: Sight, cue: Cue, role: int) -> float:
    at = sight.at
    match cue:
        case Cue.FAVOURITE:
            return 1.0 if role == int(sight.taste * row_total(sight, at.roles_in_play, 0)) else 0.0
        case Cue.SYMBOL:
            return read(sight, at.loot_symbol, role)
        case Cue.MINE:
            return read(sight, at.own_role, role)
        case Cue.MY_CLAIM:
            return read_cell(sight, at.claim, ME, role)
        case Cue.JUST_WON_WITH:
            return read_cell(sight, at.last_role, ME, role) * read(sight, at.last_survived, ME)
        case Cue.JUST_FAILED_WITH:
            return read_cell(sight, at.last_role, ME, role) * (1 - read(sight, at.last_survived, ME))
        case Cue.NEXT_IN_CYCLE:
            roles = int(row_total(sight, at.roles_in_play, 0))
            return read_cell(sight, at.last_role, ME, (role + roles - 1) % roles)
        case Cue.MY_SUCCESSES:
            return read_cell(sight, at.survivals, ME, role) / 2
        case Cue.LAST_CENTRE:
            return read(sight, at.last_centre, role) / 2
        case Cue.HOLDERS:
            return read(sight, at.holders, role) / 2
        case Cue.POPULARITY:
            return popularity(sight, role)
        case Cue.RICHEST_HAS:
            return richest_has(sight, role)
        case Cue.CLAIMANTS:
            return read(sight, at.claimants, role) / 2
        case Cue.SUSPECTED:
            return suspicion_of_anyone(sight, role)
        case _:  # one of the five roles, which are in the order of `Role`
            return 1.0 if role == cue - Cue.BRUTE else 0.0


@kernel
def popularity(sight: Sight, role: int) -> float:
    """Half the number of other players who would have a role if all kept to their habits."""
    total = 0.0
    for place in range(1, sight.at.seated.length):
        total += usual_share(sight, place, role)
    return total / 2


@kernel
def richest_has(sight: Sight, role: int) -> float:
    """The suspicion that one of the richest other players has a role."""
    most = 0.0
    for place in range(1, sight.at.richest.length):
        if read(sight, sight.at.richest, place):
            most = max(most, suspicion(sight, place, role))
    return most
