"""The answer to each question. An action constraint may forbid any move, so each is checked to be legal."""

from agents.heuristics.million.beliefs import be_sure, fill_odds, form_beliefs, known_role
from agents.heuristics.million.deals import accepts, best_proposal, transfer
from agents.heuristics.million.forecast import UNNAMED, forecast, set_stakes
from agents.heuristics.million.weights import ROLE_BALANCE, TIE, Scratch, Weights
from million_env import actions
from million_env.actions import MEANINGS
from million_env.cards import NO_ROLE, ROLES_IN_PLAY, Role
from million_env.rules.split import next_promise
from million_env.rules.table import part_of
from million_env.state import Question, State
from tabletop.core.engine import random_action
from tabletop.core.rng import Rng, uniform
from tabletop.core.state import NO_SEAT, is_legal, seat_at
from tabletop.jit.kernels import kernel, shared_kernel

_FEWEST_PLAYERS = min(ROLES_IN_PLAY)
_NO_PLACE = 0
_WILD = 20  # multiplies the noise in a wild choice of role
_WORST = -1e300


@shared_kernel
def choose(state: State, weights: Weights, scratch: Scratch, rng: Rng) -> int:
    """Return the mover's action."""
    if state.question == Question.CHAIR:  # these two seldom need beliefs, which are slow
        return chair(state, weights, scratch, rng)
    if state.question == Question.CLAIM:
        return actions.CLAIM + pick_claim(state, weights, scratch, rng)
    form_beliefs(state, weights, scratch)
    set_stakes(state, weights, scratch)
    match state.question:
        case Question.CHOOSE:
            return actions.CHOOSE + pick_role(state, weights, scratch, rng)
        case Question.TURN:
            return take_turn(state, weights, scratch, rng)
        case Question.PROPOSAL:
            return actions.ACCEPT if accepts(state, weights, scratch, rng) else actions.REJECT
        case Question.LAST_CALL:
            return actions.STAY if stays(state, weights, scratch) else actions.LEAVE
        case Question.NAME:
            return name_role(state, weights, scratch)
        case _:
            return actions.KEEP if keeps_promise(state, weights, scratch) else actions.BREAK


@kernel
def liking(state: State, weights: Weights, role: int) -> float:
    """The mover's taste for a role, apart from what the role is expected to earn."""
    bias_by_role = (weights.brute, weights.driver, weights.crook, weights.snitch, weights.mastermind)
    score = float(ROLE_BALANCE[int(state.rulings.official), state.seats - _FEWEST_PLAYERS, role])
    score += bias_by_role[role]
    for index in range(state.played):
        part = state.rounds[index].parts[state.mover]
        if part.shown and part.role == role:
            score += weights.habit + (weights.success if part.survived else 0.0)
    return score


@kernel
def pick_role(state: State, weights: Weights, scratch: Scratch, rng: Rng) -> int:
    """Forecast the heist with the mover in each role, and take the best after some noise."""
    me = scratch.seats[state.mover]
    is_wild = uniform(rng) < weights.wild_rate
    noise = weights.role_noise * (_WILD if is_wild else 1)
    best = 0
    best_score = _WORST
    for role in range(state.rulings.roles):
        be_sure(state, me, role)
        fill_odds(state, me, 1.0)
        score = forecast(state, weights, scratch, NO_SEAT, UNNAMED) + liking(state, weights, role)
        score += noise * uniform(rng)
        if score > best_score and is_legal(state, actions.CHOOSE + role):
            best = role
            best_score = score
    return best


@kernel
def chair(state: State, weights: Weights, scratch: Scratch, rng: Rng) -> int:
    """The Leader's choice: to force the end once it is likely to survive, to ask for roles, or to pass."""
    if state.lap >= 2:
        form_beliefs(state, weights, scratch)
        set_stakes(state, weights, scratch)
        forecast(state, weights, scratch, NO_SEAT, UNNAMED)
        if scratch.seats[state.mover].prob > weights.content and is_legal(state, actions.FORCE_END):
            return actions.FORCE_END
    if not state.roles_asked and uniform(rng) < weights.ask_rate and is_legal(state, actions.ASK_ROLES):
        return actions.ASK_ROLES
    return actions.PASS if is_legal(state, actions.PASS) else random_action(state, rng)


@kernel
def pick_claim(state: State, weights: Weights, scratch: Scratch, rng: Rng) -> int:
    """The role to claim. A claim, once made, is kept for the round."""
    truth = known_role(state, state.mover)
    told = part_of(state, state.mover).claim
    if told != NO_ROLE and is_legal(state, actions.CLAIM + told):
        return told
    lie_rate = weights.snitch_lie_rate if truth == Role.SNITCH else weights.lie_rate
    if uniform(rng) >= lie_rate and is_legal(state, actions.CLAIM + truth):
        return truth
    return pick_lie(state, weights, scratch, rng, truth)


@kernel
def pick_lie(state: State, weights: Weights, scratch: Scratch, rng: Rng, truth: int) -> int:
    """A false role to claim, or the true one if no lie is legal."""
    form_beliefs(state, weights, scratch)
    best = truth
    best_score = _WORST
    for role in range(state.rulings.roles):
        holders = 0.0
        for seat in range(state.seats):
            holders += scratch.seats[seat].stays * scratch.seats[seat].belief[role]
        score = weights.mimicry * min(holders, 1.0) + uniform(rng)
        if role != truth and score > best_score and is_legal(state, actions.CLAIM + role):
            best = role
            best_score = score
    return best


@kernel
def take_turn(state: State, weights: Weights, scratch: Scratch, rng: Rng) -> int:
    """Peek, claim or propose. It never leaves unpaid: the last call allows that too, and warns nobody."""
    place = pick_peek(state, weights, scratch)
    if place != _NO_PLACE:
        return actions.PEEK + place
    action, gain = best_proposal(state, weights, scratch)
    is_allowed = is_legal(state, action)
    prefers_to_claim = part_of(state, state.mover).claim == NO_ROLE and weights.claim > gain
    if prefers_to_claim or not is_allowed:
        claim = actions.CLAIM + pick_claim(state, weights, scratch, rng)
        if is_legal(state, claim):
            return claim
    return action if is_allowed else random_action(state, rng)


@kernel
def pick_peek(state: State, weights: Weights, scratch: Scratch) -> int:
    """The place of the player of whom it is least clear whether they share the mover's role, or _NO_PLACE."""
    role = known_role(state, state.mover)
    best = _NO_PLACE
    most_doubt = weights.peek_doubt
    for place in range(1, state.seats):
        seat = seat_at(state, state.mover, place)
        prob_of_rival = scratch.seats[seat].belief[role]
        doubt = min(prob_of_rival, 1 - prob_of_rival)
        if doubt > most_doubt and is_legal(state, actions.PEEK + place):
            best = place
            most_doubt = doubt
    return best


@kernel
def stays(state: State, weights: Weights, scratch: Scratch) -> bool:
    staying = forecast(state, weights, scratch, NO_SEAT, UNNAMED)
    leaving = forecast(state, weights, scratch, state.mover, UNNAMED)
    return staying + weights.nerve > leaving


@kernel
def name_role(state: State, weights: Weights, scratch: Scratch) -> int:
    """The Snitch's action that leaves it the best forecast."""
    best = int(state.legal[0])
    best_score = _WORST
    for index in range(state.legal_count):
        action = state.legal[index]
        score = forecast(state, weights, scratch, NO_SEAT, MEANINGS[action].role)
        if score > best_score + TIE:
            best = action
            best_score = score
    return best


@kernel
def keeps_promise(state: State, weights: Weights, scratch: Scratch) -> bool:
    promise = state.proposals[next_promise(state)]
    good_name = weights.honour + weights.reputation * (state.rulings.rounds - state.round)
    return good_name + transfer(state, weights, scratch, promise.seat, promise.target, promise.amount) > 0
