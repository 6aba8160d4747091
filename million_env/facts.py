"""What a trace says of the state at each decision. Some of it is secret. A negative number is null."""

from collections.abc import Mapping, Sequence

from million_env.cards import ROLE_NAMES
from million_env.observation import NO_PROPOSAL, proposal_in_question
from million_env.rules.table import part_of
from million_env.state import Deal, Question, State
from tabletop.core.ruleset import Ruleset
from tabletop.core.state import NO_SEAT
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Int8, Int16, Struct

FOR_ALL_SEATS = {"all_cash": "cash"}
EVENT_KEYS = {"role": str, "answer": str, "amount": int}


class Moment(Struct):
    round: Int8  # from 1
    lap: Int8
    loot: Int8
    players_in: Int8
    question: Int8
    proposal: Int8  # the kind of deal that the question is about
    proposal_amount: Int8
    other: Int8  # the other party to it


class SeatFacts(Struct):
    role: Int8  # in this round
    claim: Int8  # the latest
    cash: Int16
    is_in: bool


@kernel
def note_moment(state: State, moment: Moment) -> None:
    moment.round, moment.lap, moment.loot = state.round, state.lap, state.loot[state.played].amount
    moment.players_in, moment.question = state.players_in, state.question
    moment.proposal = moment.proposal_amount = moment.other = NO_SEAT
    index = proposal_in_question(state)
    if index != NO_PROPOSAL:
        proposal = state.proposals[index]
        moment.proposal, moment.proposal_amount = proposal.kind, proposal.amount
        moment.other = proposal.target if proposal.seat == state.mover else proposal.seat


@kernel
def note_seat(state: State, seat: int, facts: SeatFacts) -> None:
    part = part_of(state, seat)
    facts.role, facts.claim, facts.cash, facts.is_in = part.role, part.claim, state.players[seat].cash, part.is_in


def labels(rules: Ruleset) -> Mapping[str, Sequence[str]]:
    codes = {"question": [each.label for each in Question], "proposal": [each.label for each in Deal]}
    return codes | {"role": ROLE_NAMES, "claim": ROLE_NAMES}
