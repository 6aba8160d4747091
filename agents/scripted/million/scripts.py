"""What a scripted player consists of: for each kind of move, a rule that adds up a few weighted cues."""

from enum import auto
from typing import Annotated

from tabletop.jit.kernels import Code
from tabletop.jit.structs import Struct

MAX_TERMS = 18  # enough for the choice of a role, whose rule is the longest


class Topic(Code):
    """What a rule scores. A move is made if it beats `pass`, `stay`, `reject` or `break`, which score zero."""

    ROLE = auto()
    ASK_ROLES = auto()
    FORCE_END = auto()
    SPEAK = auto()  # making a claim unasked
    CLAIM = auto()  # which role to claim
    PEEK = auto()
    LEAVE = auto()
    OFFER = auto()
    DEMAND = auto()
    PROMISE = auto()
    BID = auto()  # the amount to offer or promise, in millions
    ASKING_PRICE = auto()  # the amount to demand
    SELL = auto()  # accepting an offer or a promise
    BUY = auto()  # accepting a demand
    FOLD = auto()  # leaving at the last call
    NAME = auto()
    KEEP = auto()


class Cue(Code):
    """What a rule can look at. Most cues are between 0 and 1."""

    # The mover's situation
    ALWAYS = auto()
    DANGER = auto()  # that someone else stays with the mover's role
    LOOT = auto()
    ANTE = auto()
    CASH = auto()
    BEHIND = auto()
    LATE_GAME = auto()
    LAST_LAP = auto()
    CROWD = auto()
    JUST_LOST = auto()
    HAS_CLAIMED = auto()
    AMOUNT = auto()  # of the deal in question, in millions
    ONLY_PROMISED = auto()

    # The other player
    RIVAL = auto()  # is suspected of having the mover's role
    RICHEST = auto()
    THEIR_CASH = auto()
    NEIGHBOUR = auto()
    LIAR = auto()
    PLIABLE = auto()
    QUITTER = auto()
    REFUSED_ME = auto()
    SILENT = auto()

    # The role
    FAVOURITE = auto()  # each seat has its own, so that copies of one player need not collide
    BRUTE = auto()
    DRIVER = auto()
    CROOK = auto()
    SNITCH = auto()
    MASTERMIND = auto()
    SYMBOL = auto()
    MINE = auto()
    MY_CLAIM = auto()
    JUST_WON_WITH = auto()
    JUST_FAILED_WITH = auto()
    NEXT_IN_CYCLE = auto()
    MY_SUCCESSES = auto()
    LAST_CENTRE = auto()
    HOLDERS = auto()
    POPULARITY = auto()
    RICHEST_HAS = auto()
    CLAIMANTS = auto()
    SUSPECTED = auto()  # of being held by another player who is in


class Term(Struct):
    """One cue, and its weight in a rule."""

    cue: Cue
    weight: float


class Rule(Struct):
    """A move's score is the sum of these terms, and some noise."""

    terms: Annotated[list[Term], MAX_TERMS]
    term_count: int
    noise: float


class Evidence(Struct):
    """How much each sign adds to the suspicion that a player has a role."""

    claim: float
    exposed_claim: float  # instead, if a heist has shown them to lie
    latest_role: float
    usual_role: float
    symbol: float
    centre: float
    approach: float  # they have made the mover a proposal, which hints at the mover's own role


class Script(Struct):
    """One member of the population."""

    rules: Annotated[list[Rule], len(Topic)]
    evidence: Evidence
