"""What a trace records of the state at each decision. Some of it is secret. A negative number is null."""

from collections.abc import Mapping, Sequence

from million_env.cards import ROLE_NAMES
from million_env.observation import NO_PROPOSAL, proposal_in_question
from million_env.rules.table import part_of
from million_env.state import Deal, Question, State
from tabletop.core.ruleset import Ruleset
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Int8, Int16, Struct

FOR_ALL_SEATS = {"all_cash": "cash"}
EVENT_KEYS = {"role": str, "answer": str, "amount": int}

_NULL = -1


class Moment(Struct):
    """The columns about the whole table."""

    round: Int8  # from 1
    lap: Int8
    loot: Int8
    players_in: Int8
    question: Int8
    proposal: Int8  # the kind of deal that the question is about
    proposal_amount: Int8
    other: Int8  # the other party to it


class SeatFacts(Struct):
    """The columns about one seat."""

    role: Int8  # in this round
    claim: Int8  # the latest
    cash: Int16
    is_in: bool


@kernel
def note_moment(state: State, moment: Moment) -> None:
    """Fill the columns about the whole table."""
    moment.round = state.round
    moment.lap = state.lap
    moment.loot = state.loot[state.played].amount
    moment.players_in = state.players_in
    moment.question = state.question
    index = proposal_in_question(state)
    if index == NO_PROPOSAL:
        moment.proposal = moment.proposal_amount = moment.other = _NULL
    else:
        proposal = state.proposals[index]
        moment.proposal = proposal.kind
        moment.proposal_amount = proposal.amount
        moment.other = proposal.target if proposal.seat == state.mover else proposal.seat


@kernel
def note_seat(state: State, seat: int, facts: SeatFacts) -> None:
    """Fill the columns about one seat."""
    part = part_of(state, seat)
    facts.role = part.role
    facts.claim = part.claim
    facts.cash = state.players[seat].cash
    facts.is_in = part.is_in


def labels(rules: Ruleset) -> Mapping[str, Sequence[str]]:
    """The names of the codes in each column that holds codes."""
    return {
        "question": [question.label for question in Question],
        "proposal": [deal.label for deal in Deal],
        "role": ROLE_NAMES,
        "claim": ROLE_NAMES,
    }
