"""The choice among a decision's moves: which to try, when to give one up, and which to make.

All the moves that are still in the running have been tried in the same determinizations, with the same luck. So any
two are compared by their paired differences, which are far less noisy than their values.
"""

import math
from typing import Annotated

from agents.look_ahead.evaluations import Evaluation, sampled_index
from tabletop.core.rng import Rng
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Int8, Int64, Struct

MOST_CANDIDATES = 6
_PAIRS = MOST_CANDIDATES**2


class Tuning(Struct):
    """The search's settings, which are part of its fingerprint. Gains are in units of half the range of returns."""

    budget: Int64  # evaluations for one move
    unit: float  # half the range of the game's returns
    is_greedy: bool  # whether the network's own move is its likeliest, and not a sampled one
    worlds_a_round: int  # determinizations between one narrowing of the candidates and the next
    depth: int = 6  # decisions, after which a rollout ends at the seat's next one, where its value was learned
    least_prob: float = 1e-3  # of a move that is worth a try; the value is unreliable after one that it seldom met
    # The prior on one move's gain over another: its mean for each unit of logit, and its standard deviation.
    prior_slope: float = 0.008
    prior_spread: float = 0.03
    prior_noise: float = 0.12  # the difference between two moves in one made-up determinization
    clear_gain: float = 0.002  # that a move needs to replace the network's own
    price: float = 2.5  # a move is tried again only if its expected improvement exceeds this divided by the budget


class Choice(Struct):
    """The search of one decision. Its lists are indexed by candidate."""

    rng: Rng  # for its determinizations and rollouts
    count: int  # of the candidates
    leader: int  # the candidate that would be played now
    is_settled: bool
    worlds: Int64  # the determinizations so far
    spent: Int64  # the evaluations so far
    actions: Annotated[list[int], MOST_CANDIDATES]
    is_running: Annotated[list[Int8], MOST_CANDIDATES]  # 1 or 0
    priors: Annotated[list[float], MOST_CANDIDATES]
    latest: Annotated[list[float], MOST_CANDIDATES]  # the values in the latest determinization
    totals: Annotated[list[float], MOST_CANDIDATES]
    squares: Annotated[list[float], _PAIRS]  # by pair of candidates, the sum of their squared differences


@kernel
def open_choice(choice: Choice, evaluation: Evaluation, luck: int, tuning: Tuning) -> None:
    """Fill a zeroed choice with the network's own move, which `luck` samples, and its likeliest others."""
    own = 0 if tuning.is_greedy else sampled_index(evaluation, luck)
    _add_candidate(choice, evaluation, own, tuning)
    choice.priors[0] += tuning.clear_gain
    for index in range(evaluation.count):
        if index != own and evaluation.probs[index] >= tuning.least_prob and choice.count < MOST_CANDIDATES:
            _add_candidate(choice, evaluation, index, tuning)
    choice.is_settled = choice.count == 1


@kernel
def _add_candidate(choice: Choice, evaluation: Evaluation, index: int, tuning: Tuning) -> None:
    choice.actions[choice.count] = evaluation.actions[index]
    choice.priors[choice.count] = tuning.prior_slope * math.log(evaluation.probs[index])
    choice.is_running[choice.count] = 1
    choice.count += 1


@kernel
def count_world(choice: Choice) -> None:
    """Add the values in `latest` to the sums. Those of a candidate that is out of the running are never read again."""
    choice.worlds += 1
    for first in range(choice.count):
        choice.totals[first] += choice.latest[first]
        for second in range(choice.count):
            choice.squares[first * MOST_CANDIDATES + second] += (choice.latest[first] - choice.latest[second]) ** 2


@kernel
def narrow(choice: Choice, tuning: Tuning) -> None:
    """Find the leader, and give up each move that has too little hope of gaining on it."""
    for candidate in range(choice.count):
        if choice.is_running[candidate] and _gain(choice, candidate, choice.leader, tuning)[0] > 0:
            choice.leader = candidate

    rivals = 0
    for candidate in range(choice.count):
        if choice.is_running[candidate] and candidate != choice.leader:
            gain, error = _gain(choice, candidate, choice.leader, tuning)
            choice.is_running[candidate] = int(_expected_improvement(gain, error) > tuning.price / tuning.budget)
            rivals += choice.is_running[candidate]
    choice.is_settled = rivals == 0 or choice.spent >= tuning.budget


@kernel
def _gain(choice: Choice, candidate: int, rival: int, tuning: Tuning) -> tuple[float, float]:
    """One move's gain on another, shrunk towards the prior by how noisy it is, and its standard error."""
    mean = (choice.totals[candidate] - choice.totals[rival]) / choice.worlds
    deviations = choice.squares[candidate * MOST_CANDIDATES + rival] - choice.worlds * mean**2
    # A made-up determinization keeps the variance above zero where all the real ones agree.
    variance_of_mean = (deviations + tuning.prior_noise**2) / choice.worlds**2
    weight_of_data = tuning.prior_spread**2 / (tuning.prior_spread**2 + variance_of_mean)
    prior = choice.priors[candidate] - choice.priors[rival]
    return prior + weight_of_data * (mean - prior), math.sqrt(weight_of_data * variance_of_mean)


@kernel
def _expected_improvement(gain: float, error: float) -> float:
    """The mean of the positive part of a normal variable: what it would be worth to know the true gain."""
    score = gain / error
    density = math.exp(-(score**2) / 2) / math.sqrt(2 * math.pi)
    prob_of_gain = math.erfc(-score / math.sqrt(2)) / 2
    return error * density + gain * prob_of_gain
