"""What the heist is expected to pay each player, and what that is worth to the mover.

Players are taken to be independent, and so are the fates of the roles.
"""

from agents.heuristics.million.beliefs import share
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
    return min(max(value, 0.0), 1.0)


@kernel
def set_stakes(state: State, weights: Weights, scratch: Scratch) -> None:
    """Only the richest wins, so the others' gains count against the mover, and a front runner's most."""
    total = 0.0
    for seat in range(state.seats):
        lead = 1 + weights.front_runner * (state.players[seat].cash + state.players[seat].ante)
        scratch.seats[seat].stake = 0.0 if seat == state.mover else lead * lead * lead * lead
        total += scratch.seats[seat].stake
    scale = -weights.envy * share(1.0, total)
    for seat in range(state.seats):
        scratch.seats[seat].stake = 1.0 if seat == state.mover else scratch.seats[seat].stake * scale


@kernel
def worth(state: State, weights: Weights, seat: int, gain: float) -> float:
    """A gain, or a loss, with the extra for coming near the target."""
    short = state.rulings.target - state.players[seat].cash - state.players[seat].ante
    if min(short, short - gain) >= weights.finish_range:
        return gain
    return gain + weights.finish * (nearness(weights, short - gain) - nearness(weights, float(short)))


@kernel
def nearness(weights: Weights, short: float) -> float:
    return ramp(1 - short / max(weights.finish_range, 1.0))


@kernel
def forecast(state: State, weights: Weights, scratch: Scratch, absent: int, named: int) -> float:
    """The worth of the heist to the mover if `absent`, a seat or NO_SEAT, leaves. It fills `prob` and `payoff`."""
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
            payer, payee = scratch.seats[promise.seat], scratch.seats[promise.target]
            total += payer.prob * promise.amount * (payee.stake - payer.stake)
    return total


@kernel
def count_stayers(state: State, scratch: Scratch, absent: int) -> None:
    for role in range(state.rulings.roles):
        product, total = 1.0, 0.0
        for seat in range(state.seats):
            if seat != absent:
                product *= 1 + scratch.seats[seat].odds[role]
                total += scratch.seats[seat].odds[role]
        scratch.roles[role].vacant = 1 / product
        scratch.roles[role].alone = total * scratch.roles[role].vacant


@kernel
def expect_snitch(state: State, weights: Weights, scratch: Scratch, named: int) -> None:
    """A Snitch is expected to name roles as often as they would otherwise survive."""
    danger = 0.0
    if named == UNNAMED and state.rulings.roles > Role.SNITCH:
        targets = 0.0
        for role in range(state.rulings.roles):
            targets += 0.0 if role == Role.SNITCH else scratch.roles[role].alone
        danger = ramp(weights.snitch_aim) * scratch.roles[Role.SNITCH].alone / max(targets, 1.0)
    for role in range(state.rulings.roles):
        prospect = scratch.roles[role]
        prospect.spared = 0.0 if role == named else 1.0 if role == Role.SNITCH else 1 - danger * prospect.alone


@kernel
def survives(state: State, scratch: Scratch, role: int) -> float:
    return scratch.roles[role].alone * scratch.roles[role].spared if role < state.rulings.roles else 0.0


@kernel
def expect_takes(state: State, weights: Weights, scratch: Scratch) -> None:
    card, survivors, variance = loot_card(state), 0.0, 0.0
    for role in range(state.rulings.roles):
        prob = survives(state, scratch, role)
        survivors += prob
        variance += prob * (1 - prob)
    for role in range(state.rulings.roles):
        prob = survives(state, scratch, role)
        others = survivors - prob
        even = 1 / (1 + others)
        portion = even + (variance - prob * (1 - prob)) * even * even * even  # 1 / sharers, to second order
        mastermind = 1.0 if role == Role.MASTERMIND else survives(state, scratch, Role.MASTERMIND)
        take = (card.amount + MASTERMIND_BONUS * mastermind) * portion + SYMBOL_BONUS * int(role == card.symbol)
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
    prob = 1.0
    for role in range(state.rulings.roles):
        prob *= 1.0 if role == Role.SNITCH else 1 - survives(state, scratch, role)
    return prob


@kernel
def expect_payoff(state: State, weights: Weights, scratch: Scratch, seat: int) -> None:
    reading, ante = scratch.seats[seat], state.players[seat].ante
    prob = payoff = 0.0
    for role in range(state.rulings.roles):
        prospect, odds = scratch.roles[role], reading.odds[role]
        lives = odds * prospect.vacant * prospect.spared
        prob += lives
        payoff += lives * worth(state, weights, seat, prospect.take)
        if role != Role.BRUTE:
            payoff -= (reading.stays * reading.belief[role] - lives) * ante
    reading.prob, reading.payoff = prob, payoff
