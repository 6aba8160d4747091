"""Making and answering proposals."""

from agents.heuristics.million.beliefs import share
from agents.heuristics.million.forecast import UNNAMED, forecast, ramp, worth
from agents.heuristics.million.weights import TIE, Scratch, Weights
from million_env import actions
from million_env.cards import MAX_PRICE
from million_env.rules.legal import can_afford
from million_env.rules.table import latest_proposal, part_of
from million_env.state import Deal, State
from tabletop.core.rng import Rng, uniform
from tabletop.core.state import NO_SEAT, is_legal, seat_at
from tabletop.jit.kernels import kernel


@kernel
def transfer(state: State, weights: Weights, scratch: Scratch, payer: int, payee: int, amount: int) -> float:
    """What a payment is worth to the mover."""
    paid = scratch.seats[payer].stake * worth(state, weights, payer, -float(amount))
    return paid + scratch.seats[payee].stake * worth(state, weights, payee, float(amount))


@kernel
def trust(state: State, weights: Weights, seat: int) -> float:
    """The probability that a player who survives keeps a promise."""
    if state.rulings.binding:
        return 1.0
    kept = state.players[seat].promises_kept + weights.assumed_kept
    return share(kept, kept + state.players[seat].promises_broken + weights.assumed_broken)


@kernel
def accepts(state: State, weights: Weights, scratch: Scratch, rng: Rng) -> bool:
    proposal, me = latest_proposal(state), state.mover
    other, whim = proposal.seat, weights.price_noise * (uniform(rng) - 0.5)
    staying = forecast(state, weights, scratch, NO_SEAT, UNNAMED)
    leaving = forecast(state, weights, scratch, me, UNNAMED)
    if proposal.kind == Deal.DEMAND:
        rid = forecast(state, weights, scratch, other, UNNAMED)
        deal = rid + transfer(state, weights, scratch, me, other, proposal.amount)
        return deal > max(staying, leaving) + weights.paying_price + whim
    pay = transfer(state, weights, scratch, other, me, proposal.amount)
    if proposal.kind == Deal.PROMISE:
        pay *= scratch.seats[other].prob * trust(state, weights, other)
    return leaving + pay > max(staying, leaving) + weights.leaving_price + whim


@kernel
def best_proposal(state: State, weights: Weights, scratch: Scratch) -> tuple[int, float]:
    """The proposal with the highest expected gain over saying nothing, and that gain. It is a pass if none gains."""
    me = state.mover
    staying = forecast(state, weights, scratch, NO_SEAT, UNNAMED)
    for seat in range(state.seats):
        scratch.seats[seat].plain_payoff = scratch.seats[seat].payoff
    leaving = forecast(state, weights, scratch, me, UNNAMED)
    fallback = max(staying, leaving)
    scratch.best_action, scratch.best_gain = actions.PASS, 0.0
    for place in range(1, state.seats):
        if part_of(state, seat_at(state, me, place)).is_in:
            size_up(state, weights, scratch, seat_at(state, me, place))
            consider_demands(state, weights, scratch, place, leaving - fallback - weights.leaving_price)
    for place in range(1, state.seats):
        if part_of(state, seat_at(state, me, place)).is_in:
            rid = forecast(state, weights, scratch, seat_at(state, me, place), UNNAMED)
            consider_paying(state, weights, scratch, place, rid - fallback - weights.paying_price)
    return scratch.best_action, scratch.best_gain


@kernel
def size_up(state: State, weights: Weights, scratch: Scratch, seat: int) -> None:
    """Judge from the ledger how a player answers proposals."""
    player, reading = state.players[seat], scratch.seats[seat]
    accepted = player.accepted + weights.assumed_accepts
    reading.willingness = share(accepted, accepted + player.rejected + weights.assumed_rejects)
    reading.price = weights.their_price
    for index in range(state.proposal_count):
        if state.proposals[index].seat == state.mover and state.proposals[index].target == seat:
            reading.price += weights.concession


@kernel
def consider(
    state: State, weights: Weights, scratch: Scratch, action: int, target: int, own_gain: float, their_gain: float
) -> None:
    """Keep a proposal if it is the best so far."""
    reading = scratch.seats[target]
    appeal = ramp(0.5 + (their_gain - reading.price) / max(weights.their_range, 0.1))
    careless = weights.gullibility * reading.willingness
    gain = own_gain * reading.willingness * (careless + (1 - careless) * appeal)
    if own_gain > 0 and gain > scratch.best_gain + TIE and is_legal(state, action):
        scratch.best_action, scratch.best_gain = action, gain


@kernel
def consider_demands(state: State, weights: Weights, scratch: Scratch, place: int, leaving: float) -> None:
    """The latest forecast must be the one without the mover."""
    me, target = state.mover, seat_at(state, state.mover, place)
    relief = scratch.seats[target].payoff - scratch.seats[target].plain_payoff
    for amount in range(1, can_afford(state, target) + 1):
        own_gain = leaving + transfer(state, weights, scratch, target, me, amount)
        consider(state, weights, scratch, actions.DEMAND[place] + amount, target, own_gain, relief - amount)


@kernel
def consider_paying(state: State, weights: Weights, scratch: Scratch, place: int, relief: float) -> None:
    """The latest forecast must be the one without the target."""
    me, target = state.mover, seat_at(state, state.mover, place)
    prob, forgone = scratch.seats[me].prob, scratch.seats[target].plain_payoff
    credit = prob * trust(state, weights, me)
    for amount in range(MAX_PRICE + 1):
        cost = transfer(state, weights, scratch, me, target, amount)
        if relief + prob * cost <= 0:
            break
        if amount <= can_afford(state, me):
            consider(state, weights, scratch, actions.OFFER[place] + amount, target, relief + cost, amount - forgone)
        if amount > 0:
            own_gain = relief + prob * cost
            consider(
                state, weights, scratch, actions.PROMISE[place] + amount, target, own_gain, credit * amount - forgone
            )
