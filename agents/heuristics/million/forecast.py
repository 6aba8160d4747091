"""What the heist is expected to pay each player, and what that is worth to the mover.

Players are taken to be independent, and so are the fates of the roles.
"""

from agents.heuristics.million.beliefs import safe_ratio
from agents.heuristics.million.weights import Scratch, Weights
from million_env.cards import CROOK_THEFT, DRIVER_FEE, LONE_SNITCH_FINE, MASTERMIND_BONUS, SYMBOL_BONUS, Role
from million_env.rules.rounds import loot_card
from million_env.rules.table import is_owed, part_of
from million_env.state import State
from tabletop.jit.kernels import kernel

UNNAMED = -2
"""For `named`: the Snitch has yet to decide."""


@kernel
def ramp(value: float) -> float:
    """Clip a value to between 0 and 1."""
    return min(max(value, 0.0), 1.0)


@kernel
def set_stakes(state: State, weights: Weights, scratch: Scratch) -> None:
    """Set what a million for each player is worth to the mover.

    Only the richest wins, so the others' gains count against the mover, and a front runner's most.
    """
    total = 0.0
    for seat in range(state.seats):
        lead = 1 + weights.front_runner * (state.players[seat].cash + state.players[seat].ante)
        scratch.seats[seat].stake = 0.0 if seat == state.mover else lead * lead * lead * lead
        total += scratch.seats[seat].stake
    scale = -weights.envy * safe_ratio(1.0, total)
    for seat in range(state.seats):
        scratch.seats[seat].stake = 1.0 if seat == state.mover else scratch.seats[seat].stake * scale


@kernel
def worth(state: State, weights: Weights, seat: int, gain: float) -> float:
    """A seat's gain, or loss, with the extra for coming near the target."""
    shortfall = state.rulings.target - state.players[seat].cash - state.players[seat].ante
    if min(shortfall, shortfall - gain) >= weights.finish_range:
        return gain
    progress = nearness(weights, shortfall - gain) - nearness(weights, float(shortfall))
    return gain + weights.finish * progress


@kernel
def nearness(weights: Weights, shortfall: float) -> float:
    return ramp(1 - shortfall / max(weights.finish_range, 1.0))


@kernel
def forecast(state: State, weights: Weights, scratch: Scratch, absent: int, named: int) -> float:
    """Return the worth of the heist to the mover, and fill each seat's `prob` and `payoff`.

    `absent` is a seat that is taken to leave, or NO_SEAT. `named` is the role that the Snitch names, or UNNAMED.
    """
    count_stayers(state, scratch, absent)
    expect_snitch(state, weights, scratch, named)
    expect_takes(state, weights, scratch)
    total = 0.0
    for seat in range(state.seats):
        reading = scratch.seats[seat]
        reading.prob = reading.payoff = 0.0
        if seat != absent and part_of(state, seat).is_in:
            expect_payoff(state, weights, scratch, seat)
        total += reading.stake * reading.payoff
    for index in range(state.proposal_count):
        promise = state.proposals[index]
        if is_owed(state, promise):
            payer = scratch.seats[promise.seat]
            payee = scratch.seats[promise.target]
            total += payer.prob * promise.amount * (payee.stake - payer.stake)
    return total


@kernel
def count_stayers(state: State, scratch: Scratch, absent: int) -> None:
    """Set each role's probabilities of having no holder at the heist, and of having exactly one."""
    for role in range(state.rulings.roles):
        product = 1.0
        total = 0.0
        for seat in range(state.seats):
            if seat != absent:
                product *= 1 + scratch.seats[seat].odds[role]
                total += scratch.seats[seat].odds[role]
        scratch.roles[role].vacant = 1 / product
        scratch.roles[role].alone = total * scratch.roles[role].vacant


@kernel
def expect_snitch(state: State, weights: Weights, scratch: Scratch, named: int) -> None:
    """Set each role's `spared`. A Snitch is expected to name roles as often as they would otherwise survive."""
    danger = 0.0
    if named == UNNAMED and state.rulings.roles > Role.SNITCH:
        targets = 0.0
        for role in range(state.rulings.roles):
            if role != Role.SNITCH:
                targets += scratch.roles[role].alone
        danger = ramp(weights.snitch_aim) * scratch.roles[Role.SNITCH].alone / max(targets, 1.0)
    for role in range(state.rulings.roles):
        prospect = scratch.roles[role]
        if role == named:
            prospect.spared = 0.0
        elif role == Role.SNITCH:
            prospect.spared = 1.0
        else:
            prospect.spared = 1 - danger * prospect.alone


@kernel
def survives(state: State, scratch: Scratch, role: int) -> float:
    """The probability that a holder of this role survives the heist."""
    if role >= state.rulings.roles:  # it is not in play at this size of table
        return 0.0
    return scratch.roles[role].alone * scratch.roles[role].spared


@kernel
def expect_takes(state: State, weights: Weights, scratch: Scratch) -> None:
    """Set what each role is expected to take if it survives."""
    card = loot_card(state)
    survivors = variance = 0.0  # the mean and the variance of their number
    for role in range(state.rulings.roles):
        prob = survives(state, scratch, role)
        survivors += prob
        variance += prob * (1 - prob)
    for role in range(state.rulings.roles):
        prob = survives(state, scratch, role)
        others = survivors - prob
        others_variance = variance - prob * (1 - prob)
        even = 1 / (1 + others)
        portion = even + others_variance * even * even * even  # the mean of 1 / sharers, to second order
        mastermind = 1.0 if role == Role.MASTERMIND else survives(state, scratch, Role.MASTERMIND)
        take = (card.amount + MASTERMIND_BONUS * mastermind) * portion
        if role == card.symbol:
            take += SYMBOL_BONUS
        scratch.roles[role].take = take + power(state, weights, scratch, role, others)
    if state.rulings.official and state.rulings.roles > Role.SNITCH:
        scratch.roles[Role.SNITCH].take -= snitch_left_alone(state, scratch) * (card.amount + LONE_SNITCH_FINE)


@kernel
def power(state: State, weights: Weights, scratch: Scratch, role: int, others: float) -> float:
    """What a survivor gains or loses by the roles' powers."""
    if role == Role.DRIVER:
        return DRIVER_FEE * others
    fee = DRIVER_FEE * survives(state, scratch, Role.DRIVER)
    if role == Role.CROOK:
        return CROOK_THEFT * survives(state, scratch, Role.BRUTE) - fee
    if role == Role.BRUTE:
        return weights.threat_card - CROOK_THEFT * survives(state, scratch, Role.CROOK) - fee
    return -fee


@kernel
def snitch_left_alone(state: State, scratch: Scratch) -> float:
    """The probability that no other role survives."""
    prob = 1.0
    for role in range(state.rulings.roles):
        if role != Role.SNITCH:
            prob *= 1 - survives(state, scratch, role)
    return prob


@kernel
def expect_payoff(state: State, weights: Weights, scratch: Scratch, seat: int) -> None:
    """Set a seat's probability of surviving, and its expected gain over leaving."""
    reading = scratch.seats[seat]
    ante = state.players[seat].ante
    prob = payoff = 0.0
    for role in range(state.rulings.roles):
        prospect = scratch.roles[role]
        survives_in_role = reading.odds[role] * prospect.vacant * prospect.spared
        prob += survives_in_role
        payoff += survives_in_role * worth(state, weights, seat, prospect.take)
        if role != Role.BRUTE:  # a Brute who is knocked out usually gets the ante back
            falls_in_role = reading.stays * reading.belief[role] - survives_in_role
            payoff -= falls_in_role * ante
    reading.prob = prob
    reading.payoff = payoff
