"""The heuristic's weights and styles. A score counts millions in the mover's pocket, and nearness to the target."""

from typing import Annotated

from million_env.cards import ROLES
from tabletop.core.state import MAX_SEATS
from tabletop.jit.kernels import constant
from tabletop.jit.structs import Struct


class Weights(Struct):
    """The numbers that make a style of play. `agents.heuristic` takes any of them as a keyword."""

    # Who holds which role. Each role starts with a count of 1.
    own_habit: float = 3.5  # added for each heist in which that player showed the role
    table_habit: float = 0.03  # added for each heist in which anyone did
    driver_odds: float = 0.84  # multiplies the Driver's count
    symbol_odds: float = 1.14  # multiplies the count of the role on the loot card
    assumed_truths: float = 3.86  # claims that a player is credited with before any is checked
    assumed_lies: float = 1.6
    rival_odds: float = 1.83  # multiplies the odds of the role that the target of a player's proposal has claimed
    assumed_stays: float = 1.97  # last calls that a player is taken to have stayed at

    # What money is worth
    envy: float = 0.61  # the cost of the others' gains, if all gained a million
    front_runner: float = 0.23  # how fast a player's share of that envy grows with cash
    finish: float = 14.0  # extra for reaching the target
    finish_range: float = 20.0  # that extra starts this far below it
    threat_card: float = 0.0
    snitch_aim: float = 0.59  # how often a Snitch is expected to name somebody

    # Choosing a role
    role_noise: float = 4.38  # each role's score gains up to this much at random, so that nobody can count on one
    wild_rate: float = 0.04  # how often that noise drowns the scores, so that no role can be ruled out
    habit: float = 4.85  # for each heist in which the mover showed the role: others learn to keep off it
    success: float = 2.5  # more for each that the mover survived with it
    brute: float = 0.0
    driver: float = 0.0
    crook: float = 0.0
    snitch: float = 0.0
    mastermind: float = 0.0

    # Talking
    lie_rate: float = 0.02
    snitch_lie_rate: float = 0.16
    mimicry: float = 0.0  # how much a lie prefers a role that another is thought to hold, who may pay to be rid of it
    ask_rate: float = 0.84  # how often a Leader asks for roles
    content: float = 0.49  # a Leader with this probability to survive forces the end
    peek_doubt: float = 0.07  # the least probability, either way, that makes a possible rival worth a threat card
    claim: float = 0.16  # the worth of a first claim, against that of a proposal

    # Bargaining
    leaving_price: float = 5.0  # how much a deal to leave must beat staying; high, as a leaver gives up a role
    paying_price: float = -0.94  # how much a deal to pay must beat the alternative
    price_noise: float = 0.23  # both prices move by up to half this at random
    their_price: float = 3.01  # how much a proposal is thought to have to gain the other party
    their_range: float = 3.03  # from sure refusal to the best probability of a yes
    concession: float = 1.49  # added to their price for each refusal in this round
    assumed_accepts: float = 0.62  # a player's record before any proposal
    assumed_rejects: float = 3.39
    gullibility: float = 0.05  # the probability of a yes to a bad deal, as a share of a player's rate of accepting
    assumed_kept: float = 1.72  # promises, where they are not binding
    assumed_broken: float = 0.7
    reputation: float = 0.21  # the worth of keeping a promise, for each round to come
    honour: float = 0.0  # and its worth in itself
    nerve: float = 4.0  # added to the worth of staying at the last call


# Added to each role's score: by `official`, the number of players from 4, and the role. They are tuned against players
# who always take one role, though at a table of four that still pays.
ROLE_BALANCE = constant(
    [
        [
            [-3.1, 1.3, 1.8, 0.0, 0.0],
            [-2.5, 1.1, 1.6, 2.8, 0.0],
            [-3.5, 0.4, 1.1, 2.1, 0.0],
            [-3.8, 0.2, 0.8, 1.8, 1.0],
            [-2.9, 0.0, 0.7, 1.5, 0.7],
        ],
        [
            [-3.2, 1.2, 2.0, 0.0, 0.0],
            [-0.4, -1.0, -0.2, 1.7, 0.0],
            [-0.3, -0.9, -0.1, 1.3, 0.0],
            [-0.9, -0.7, 0.1, 1.4, 0.1],
            [-0.4, -0.7, 0.1, 1.1, 0.0],
        ],
    ]
)

DECISIVE = 1e6  # a weight that outweighs everything else
TIE = 1e-9  # closer scores differ only by rounding, which depends on seat numbers and must not favour one

STYLES = {
    "honest": {"lie_rate": 0.0, "snitch_lie_rate": 0.0, "honour": DECISIVE},
    "bluffer": {"lie_rate": 0.8, "snitch_lie_rate": 0.8, "mimicry": 2.0, "honour": -DECISIVE},
    "stubborn": {"leaving_price": DECISIVE, "nerve": DECISIVE},
    "driver": {"driver": DECISIVE},
}


class Reading(Struct):
    """What the mover makes of one player."""

    belief: Annotated[list[float], ROLES]
    stays: float  # the probability of being in at the heist
    odds: Annotated[list[float], ROLES]  # of staying with each role
    stake: float  # the worth to the mover of a million for this player
    prob: float  # of surviving, in the latest forecast
    payoff: float  # beyond what leaving would give, in the latest forecast
    plain_payoff: float  # the same if nobody is persuaded to leave
    willingness: float  # the share of proposals that they accept
    price: float  # what a proposal must gain them


class Prospect(Struct):
    """One role in the latest forecast."""

    vacant: float  # the probability that no stayer has it
    alone: float  # that exactly one has
    spared: float  # that the Snitch does not name it
    take: float  # if it survives


class Scratch(Struct):
    """Scratch space for one decision."""

    seats: Annotated[list[Reading], MAX_SEATS]
    roles: Annotated[list[Prospect], ROLES]
    prior: Annotated[list[float], ROLES]
    best_action: int  # of the proposals considered so far
    best_gain: float
