"""The heuristic's weights and styles. The unit of a score is about one card."""

from typing import Annotated

from tabletop.core.state import MAX_SEATS
from tabletop.jit.structs import Struct


class Weights(Struct):
    """The numbers that make a style of play. `agents.heuristic` takes any of them as a keyword."""

    # Inference, in log odds for each act
    evidence: float = 1.0  # scales the rest; at 0 only the count of unaccounted roles is used
    outlaw_if_against_law: float = 1.3
    deputy_if_against_law: float = -1.4
    outlaw_if_for_law: float = -0.8
    deputy_if_for_law: float = 0.2

    # How much each role wants to hurt each other role. Below zero, it wants to help.
    law_to_outlaw: float = 0.7
    law_to_renegade: float = 0.15  # while Outlaws live; after that he is the enemy
    law_to_deputy: float = -0.8
    deputy_to_sheriff: float = -1.4
    outlaw_to_sheriff: float = 1.9
    outlaw_to_deputy: float = 0.55
    outlaw_to_renegade: float = 0.4
    outlaw_to_outlaw: float = -0.65
    living_to_walker: float = 0.7
    walker_fear: float = 0.5  # the share of hostility to the living that is gone when one more kill is one too many

    # The Renegade, until only he and the Sheriff are left
    renegade_base: float = 0.6  # hostility to both sides
    renegade_for_law: float = 0.2  # shifts it from Deputies to Outlaws
    renegade_balance: float = 0.14  # shifts it to the stronger side, for each life of its lead
    renegade_raid: float = 0.0  # shifts it from Outlaws to the law while a Deputy lives
    renegade_guard: float = 1.1  # his wish to keep a weak Sheriff alive
    sheriff_safe_life: float = 5.5  # at this life the Sheriff needs no guarding
    renegade_aggression: float = 1.0  # scales all wish to hurt

    # Attacks
    life: float = 2.0  # the value of a point of life
    focus: float = 0.65  # extra for a point of a weak player's
    bounty_card: float = 0.6
    killing_deputy: float = 1.0  # the Sheriff's loss for each card of his
    the_game: float = 40.0  # the value of winning it, and the cost of losing it
    forced_dodge: float = 0.4  # a dodged shot, as a share of a hit
    attack_threshold: float = 0.45
    jail: float = 2.0
    dynamite: float = 0.3  # an Outlaw's wish to light it
    greed: float = 0.55  # the share of a stolen card's worth that counts beside the harm done

    # Cards in hand
    unknown_card: float = 1.5
    bang: float = 1.35
    dodge: float = 2.2
    beer: float = 1.9
    spare_copy: float = 0.6  # each further copy is worth this share of the one before
    defence: float = 2.9  # a Barrel or Mustang
    reach: float = 0.1  # each point that a weapon or Scope adds
    volcanic: float = 0.35  # each further shot that it allows
    morgan_life: float = 4.0  # he trades life for cards from this much


STYLES: dict[str, dict[str, float]] = {
    "balancer": {"renegade_base": 0.2, "renegade_for_law": 0.0, "renegade_balance": 0.3},
    "loyalist": {"renegade_base": 0.15, "renegade_for_law": 0.9, "renegade_balance": 0.0, "sheriff_safe_life": 99.0},
    "raider": {"renegade_for_law": 0.0, "renegade_balance": 0.0, "renegade_raid": 1.0, "sheriff_safe_life": 3.0},
    "lurker": {"renegade_aggression": 0.0},
    "naive": {"evidence": 0.0},
}


class Estimate(Struct):
    """What the mover thinks of one seat."""

    deputy: float  # the probability that it holds this role
    outlaw: float
    renegade: float
    outlaw_look: float  # how it looks to the whole table: from -1, for the law, to 1
    hostility: float
    hit: float  # the value of taking one life from it


class Scratch(Struct):
    """Scratch space for one decision."""

    of: Annotated[list[Estimate], MAX_SEATS]
    deputies: int  # how many are living, which is public
    outlaws: int
    renegades: int
    walkers: int
    hidden_seats: Annotated[list[int], MAX_SEATS]
