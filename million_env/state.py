"""The whole of a game of Millions of Dollars, as one fixed-size struct."""

from enum import auto
from typing import Annotated

from million_env.cards import FULL_GAME, ROLES
from tabletop.core.state import MAX_SEATS, GameState
from tabletop.jit.kernels import Code
from tabletop.jit.structs import Int8, Int16, Struct

MAX_ROUNDS = FULL_GAME.rounds
MAX_LAPS = 4
MAX_PROPOSALS = MAX_LAPS * MAX_SEATS  # one a turn
MAX_PILE = 200  # the loot deck, and the cards that a position lays on it


class Outcome(Code):
    """Why the game ended: someone reached the target, or the rounds ran out."""

    UNDECIDED = auto()
    TARGET = auto()
    ROUNDS = auto()


class Question(Code):
    """What the mover is asked."""

    CHOOSE = auto()
    CHAIR = auto()
    CLAIM = auto()  # after `ask_roles`
    TURN = auto()
    PROPOSAL = auto()
    LAST_CALL = auto()
    NAME = auto()
    PROMISE = auto()  # keep or break


class EventKind(Code):
    """The kinds of event in the log."""

    ROUND = auto()
    LOOT = auto()
    ANTE = auto()
    CHOOSE = auto()
    CENTRE = auto()
    PASS = auto()
    ASK_ROLES = auto()
    FORCE_END = auto()
    CLAIM = auto()
    PEEK = auto()
    LEAVE = auto()
    OFFER = auto()
    DEMAND = auto()
    PROMISE = auto()
    ACCEPT = auto()
    REJECT = auto()
    LAST_CALL = auto()
    ANSWER = auto()
    SNITCH = auto()
    NAME = auto()
    SURVIVE = auto()
    KNOCKED_OUT = auto()
    THREAT = auto()
    MASTERMIND = auto()
    SHARE = auto()
    FEE = auto()
    THEFT = auto()
    SYMBOL = auto()
    FINE = auto()
    KEEP = auto()
    BREAK = auto()
    LAPSE = auto()


class Answer(Code):
    """An answer to the last call."""

    STAY = auto()
    LEAVE = auto()


NO_ANSWER = -1


class Deal(Code):
    """The kinds of proposal."""

    OFFER = auto()
    DEMAND = auto()
    PROMISE = auto()


class Status(Code):
    """How a proposal stands."""

    OPEN = auto()
    REJECTED = auto()
    ACCEPTED = auto()
    # What becomes of an accepted promise.
    KEPT = auto()
    BROKEN = auto()
    LAPSED = auto()


class Proposal(Struct):
    """An offer, a demand or a promise, made by `seat` to `target`."""

    kind: Deal
    seat: Int8
    target: Int8
    amount: Int8
    status: Status


class Loot(Struct):
    """A loot card."""

    amount: Int8
    ante: Int8
    symbol: Int8  # a role


class Part(Struct):
    """One player's part in one round."""

    role: Int8  # secret unless `shown`
    shown: bool
    is_in: bool
    survived: bool
    claim: Int8  # the latest
    claims: Annotated[list[Int8], ROLES]  # how often each role was claimed
    peeked: Int16  # a bit for each seat
    take: Int8  # a share, fees, a theft and the symbol
    loss: Int8  # an ante, a fee, a theft and the fine


class Round(Struct):
    """One round. Past rounds are kept whole: their leavers' roles stay secret, and `resample` deals them again."""

    parts: Annotated[list[Part], MAX_SEATS]
    centre_shown: bool
    centre: Annotated[list[Int8], ROLES]  # zeros until shown
    set_aside: Int8  # the secret role that an official centre lacks
    named: Int8  # by the Snitch


class Player(Struct):
    """One seat, apart from its `Part` in each round."""

    cash: Int16
    ante: Int8  # on the table
    threats: Int8
    answer: Int8  # secret, while the last call lasts
    # The public record of the game so far.
    heists: Annotated[list[Int8], ROLES]  # how often each role was shown
    has_spoken: bool  # of their own accord: a claim on their turn, a proposal or `ask_roles`
    leaves: Int8
    late_leaves: Int8  # those at the last call
    truths_shown: Int8  # claims that a heist bore out
    lies_shown: Int8
    accepted: Int16  # proposals
    rejected: Int16
    promises_kept: Int8
    promises_broken: Int8
    paid: Int16  # in deals
    received: Int16


class Rulings(Struct):
    """The options, as the kernels read them."""

    official: bool
    binding: bool
    roles: Int8  # how many of `Role` are in play
    laps: Int8
    target: Int8
    rounds: Int8


class State(GameState):
    """One game of Millions of Dollars."""

    rulings: Rulings
    question: Question
    round: Int8  # from 1
    played: Int8  # rounds finished since the deal or the position: this round's index in `rounds` and `loot`
    leader: Int8
    lap: Int8  # from 1; 0 before the talk
    roles_asked: bool  # in this round
    all_passed: bool  # so far in this lap
    players_in: Int8
    proposal_count: Int8
    players: Annotated[list[Player], MAX_SEATS]
    proposals: Annotated[list[Proposal], MAX_PROPOSALS]  # of this round, in the order made
    rounds: Annotated[list[Round], MAX_ROUNDS]
    loot_size: Int16
    loot_listed: Int16  # the top cards that a position gave, which the deal leaves in order
    loot: Annotated[list[Loot], MAX_PILE]  # top card first, drawn ones included
