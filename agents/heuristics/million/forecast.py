"""What the heist is expected to pay each player, and what that is worth to the mover.

Players are taken to be independent, and so are the fates of the roles.
"""

from agents.heuristics.million.beliefs import share
from agents.heuristics.million.weights import Mind, Weights
from million_env.cards import CROOK_THEFT, DRIVER_FEE, LONE_SNITCH_FINE, MASTERMIND_BONUS, SYMBOL_BONUS, Role
from million_env.rules.rounds import loot_card
from million_env.rules.table import is_owed, part_of
from million_env.state import State
from tabletop.kernels import kernel

UNNAMED = -2
"""For `named`: the Snitch has yet to decide."""


@kernel
def ramp(value: float) -> float:
    return min(max(value, 0.0), 1.0)


@kernel
def set_stakes(state: State, weights: Weights, mind: Mind) -> None:
    """Only the richest wins, so the others' gains count against the mover, and a front runner's most."""
    total = 0.0
    for seat in range(state.seats):
        lead = 1 + weights.front_runner * (state.players[seat].cash + state.players[seat].ante)
        mind.seats[seat].stake = 0.0 if seat == state.mover else lead * lead * lead * lead
        total += mind.seats[seat].stake
    scale = -weights.envy * share(1.0, total)
    for seat in range(state.seats):
        mind.seats[seat].stake = 1.0 if seat == state.mover else mind.seats[seat].stake * scale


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
def forecast(state: State, weights: Weights, mind: Mind, absent: int, named: int) -> float:
    """The worth of the heist to the mover if `absent`, a seat or NO_SEAT, leaves. It fills `chance` and `payoff`."""
    count_stayers(state, mind, absent)
    expect_snitch(state, weights, mind, named)
    expect_takes(state, weights, mind)
    total = 0.0
    for seat in range(state.seats):
        reading = mind.seats[seat]
        reading.chance = reading.payoff = 0.0
        if seat != absent and part_of(state, seat).is_in:
            expect_payoff(state, weights, mind, seat)
        total += reading.stake * reading.payoff
    for index in range(state.proposal_count):
        promise = state.proposals[index]
        if is_owed(state, promise):
            payer, payee = mind.seats[promise.seat], mind.seats[promise.target]
            total += payer.chance * promise.amount * (payee.stake - payer.stake)
    return total


@kernel
def count_stayers(state: State, mind: Mind, absent: int) -> None:
    for role in range(state.rulings.roles):
        product, total = 1.0, 0.0
        for seat in range(state.seats):
            if seat != absent:
                product *= 1 + mind.seats[seat].odds[role]
                total += mind.seats[seat].odds[role]
        mind.roles[role].vacant = 1 / product
        mind.roles[role].alone = total * mind.roles[role].vacant


@kernel
def expect_snitch(state: State, weights: Weights, mind: Mind, named: int) -> None:
    """A Snitch is expected to name roles as often as they would otherwise survive."""
    danger = 0.0
    if named == UNNAMED and state.rulings.roles > Role.SNITCH:
        targets = 0.0
        for role in range(state.rulings.roles):
            targets += 0.0 if role == Role.SNITCH else mind.roles[role].alone
        danger = ramp(weights.snitch_aim) * mind.roles[Role.SNITCH].alone / max(targets, 1.0)
    for role in range(state.rulings.roles):
        prospect = mind.roles[role]
        prospect.spared = 0.0 if role == named else 1.0 if role == Role.SNITCH else 1 - danger * prospect.alone


@kernel
def survives(state: State, mind: Mind, role: int) -> float:
    return mind.roles[role].alone * mind.roles[role].spared if role < state.rulings.roles else 0.0


@kernel
def expect_takes(state: State, weights: Weights, mind: Mind) -> None:
    card, survivors, variance = loot_card(state), 0.0, 0.0
    for role in range(state.rulings.roles):
        chance = survives(state, mind, role)
        survivors += chance
        variance += chance * (1 - chance)
    for role in range(state.rulings.roles):
        chance = survives(state, mind, role)
        others = survivors - chance
        even = 1 / (1 + others)
        portion = even + (variance - chance * (1 - chance)) * even * even * even  # 1 / sharers, to second order
        mastermind = 1.0 if role == Role.MASTERMIND else survives(state, mind, Role.MASTERMIND)
        take = (card.amount + MASTERMIND_BONUS * mastermind) * portion + SYMBOL_BONUS * int(role == card.symbol)
        mind.roles[role].take = take + power(state, weights, mind, role, others)
    if state.rulings.official and state.rulings.roles > Role.SNITCH:
        mind.roles[Role.SNITCH].take -= snitch_left_alone(state, mind) * (card.amount + LONE_SNITCH_FINE)


@kernel
def power(state: State, weights: Weights, mind: Mind, role: int, others: float) -> float:
    """What a survivor gains or loses by the roles' powers."""
    if role == Role.DRIVER:
        return DRIVER_FEE * others
    fee = DRIVER_FEE * survives(state, mind, Role.DRIVER)
    if role == Role.CROOK:
        return CROOK_THEFT * survives(state, mind, Role.BRUTE) - fee
    if role == Role.BRUTE:
        return weights.threat_card - CROOK_THEFT * survives(state, mind, Role.CROOK) - fee
    return -fee


@kernel
def snitch_left_alone(state: State, mind: Mind) -> float:
    chance = 1.0
    for role in range(state.rulings.roles):
        chance *= 1.0 if role == Role.SNITCH else 1 - survives(state, mind, role)
    return chance


@kernel
def expect_payoff(state: State, weights: Weights, mind: Mind, seat: int) -> None:
    reading, ante = mind.seats[seat], state.players[seat].ante
    chance = payoff = 0.0
    for role in range(state.rulings.roles):
        prospect, odds = mind.roles[role], reading.odds[role]
        lives = odds * prospect.vacant * prospect.spared
        chance += lives
        payoff += lives * worth(state, weights, seat, prospect.take)
        if role != Role.BRUTE:
            payoff -= (reading.stays * reading.belief[role] - lives) * ante
    reading.chance, reading.payoff = chance, payoff
