"""Making and answering proposals."""

from agents.heuristics.million.beliefs import safe_ratio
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
    to_payer = scratch.seats[payer].stake * worth(state, weights, payer, -float(amount))
    to_payee = scratch.seats[payee].stake * worth(state, weights, payee, float(amount))
    return to_payer + to_payee


@kernel
def trust(state: State, weights: Weights, seat: int) -> float:
    """The probability that a player who survives keeps a promise."""
    if state.rulings.binding:
        return 1.0
    kept = state.players[seat].promises_kept + weights.assumed_kept
    return safe_ratio(kept, kept + state.players[seat].promises_broken + weights.assumed_broken)


@kernel
def accepts(state: State, weights: Weights, scratch: Scratch, rng: Rng) -> bool:
    """Whether the latest proposal beats both staying and leaving, by the mover's price."""
    proposal = latest_proposal(state)
    me = state.mover
    proposer = proposal.seat
    noise = weights.price_noise * (uniform(rng) - 0.5)
    staying = forecast(state, weights, scratch, NO_SEAT, UNNAMED)
    leaving = forecast(state, weights, scratch, me, UNNAMED)
    fallback = max(staying, leaving)
    if proposal.kind == Deal.DEMAND:  # the mover pays, and the proposer leaves
        without_them = forecast(state, weights, scratch, proposer, UNNAMED)
        deal = without_them + transfer(state, weights, scratch, me, proposer, proposal.amount)
        return deal > fallback + weights.paying_price + noise
    pay = transfer(state, weights, scratch, proposer, me, proposal.amount)
    if proposal.kind == Deal.PROMISE:
        pay *= scratch.seats[proposer].prob * trust(state, weights, proposer)
    return leaving + pay > fallback + weights.leaving_price + noise


@kernel
def best_proposal(state: State, weights: Weights, scratch: Scratch) -> tuple[int, float]:
    """The proposal with the highest expected gain over saying nothing, and that gain. It is a pass if none gains."""
    me = state.mover
    staying = forecast(state, weights, scratch, NO_SEAT, UNNAMED)
    for seat in range(state.seats):
        scratch.seats[seat].plain_payoff = scratch.seats[seat].payoff
    leaving = forecast(state, weights, scratch, me, UNNAMED)
    fallback = max(staying, leaving)
    scratch.best_action = actions.PASS
    scratch.best_gain = 0.0
    for place in range(1, state.seats):
        target = seat_at(state, me, place)
        if part_of(state, target).is_in:
            size_up(state, weights, scratch, target)
            consider_demands(state, weights, scratch, place, leaving - fallback - weights.leaving_price)
    for place in range(1, state.seats):
        target = seat_at(state, me, place)
        if part_of(state, target).is_in:
            without_them = forecast(state, weights, scratch, target, UNNAMED)
            consider_paying(state, weights, scratch, place, without_them - fallback - weights.paying_price)
    return scratch.best_action, scratch.best_gain


@kernel
def size_up(state: State, weights: Weights, scratch: Scratch, seat: int) -> None:
    """Judge from their earlier answers how willing a player is to accept a proposal, and at what price."""
    player = state.players[seat]
    reading = scratch.seats[seat]
    accepted = player.accepted + weights.assumed_accepts
    reading.willingness = safe_ratio(accepted, accepted + player.rejected + weights.assumed_rejects)
    reading.price = weights.their_price
    for index in range(state.proposal_count):
        proposal = state.proposals[index]
        if proposal.seat == state.mover and proposal.target == seat:
            reading.price += weights.concession


@kernel
def consider(
    state: State, weights: Weights, scratch: Scratch, action: int, target: int, own_gain: float, their_gain: float
) -> None:
    """Keep a proposal if its gain, times the probability that it is accepted, is the best so far."""
    reading = scratch.seats[target]
    appeal = ramp(0.5 + (their_gain - reading.price) / max(weights.their_range, 0.1))
    careless = weights.gullibility * reading.willingness
    gain = own_gain * reading.willingness * (careless + (1 - careless) * appeal)
    if own_gain > 0 and gain > scratch.best_gain + TIE and is_legal(state, action):
        scratch.best_action = action
        scratch.best_gain = gain


@kernel
def consider_demands(state: State, weights: Weights, scratch: Scratch, place: int, leaving: float) -> None:
    """Consider asking each price for leaving. The latest forecast must be the one without the mover."""
    me = state.mover
    target = seat_at(state, me, place)
    relief = scratch.seats[target].payoff - scratch.seats[target].plain_payoff  # theirs, if the mover leaves
    for amount in range(1, can_afford(state, target) + 1):
        own_gain = leaving + transfer(state, weights, scratch, target, me, amount)
        consider(state, weights, scratch, actions.DEMAND[place] + amount, target, own_gain, relief - amount)


@kernel
def consider_paying(state: State, weights: Weights, scratch: Scratch, place: int, relief: float) -> None:
    """Consider offering or promising each price to a target for leaving, which gains the mover `relief`.

    The latest forecast must be the one without the target.
    """
    me = state.mover
    target = seat_at(state, me, place)
    prob_of_surviving = scratch.seats[me].prob  # a promise costs nothing otherwise
    credibility = prob_of_surviving * trust(state, weights, me)
    forgone = scratch.seats[target].plain_payoff
    for amount in range(MAX_PRICE + 1):
        payment = transfer(state, weights, scratch, me, target, amount)  # its worth to the mover, so negative
        gain_by_promise = relief + prob_of_surviving * payment
        if gain_by_promise <= 0:
            break
        if amount <= can_afford(state, me):
            offer = actions.OFFER[place] + amount
            consider(state, weights, scratch, offer, target, relief + payment, amount - forgone)
        if amount > 0:
            promise = actions.PROMISE[place] + amount
            consider(state, weights, scratch, promise, target, gain_by_promise, credibility * amount - forgone)
