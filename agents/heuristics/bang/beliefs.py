"""Who holds which role, judged from who has harmed or helped whom, and from the roles that are unaccounted for."""

import math

from agents.heuristics.bang.weights import Scratch, Weights
from bang_env.characters import Role
from bang_env.rules.seating import is_living
from bang_env.state import State
from tabletop.jit.kernels import kernel

_MOST_EVIDENCE = 5.0  # acts; beyond this a mind could never be changed
_FITTING_ROUNDS = 5
_TINY = 1e-12


@kernel
def role_is_known(state: State, me: int, seat: int) -> bool:
    return (seat == me) | state.players[seat].role_shown


@kernel
def infer_roles(state: State, me: int, weights: Weights, scratch: Scratch) -> None:
    """Fill each seat's probabilities of the roles in `scratch.of`, as the mover sees them."""
    count_the_living(state, scratch)
    for seat in range(state.seats):
        scratch.of[seat].outlaw_look = outlaw_look(state, seat)
    for seat in range(state.seats):
        estimate = scratch.of[seat]
        if role_is_known(state, me, seat):
            role = state.players[seat].role
            estimate.deputy = 1.0 if role == Role.DEPUTY else 0.0
            estimate.outlaw = 1.0 if role == Role.OUTLAW else 0.0
            estimate.renegade = 1.0 if role == Role.RENEGADE else 0.0
        else:
            weigh_acts(state, seat, weights, scratch)
    fit_to_counts(state, me, scratch)


@kernel
def count_the_living(state: State, scratch: Scratch) -> None:
    """Count each role's living holders. That is the roles dealt minus those shown, so it tells no secret."""
    scratch.deputies = scratch.outlaws = scratch.renegades = scratch.walkers = 0
    for seat in range(state.seats):
        player = state.players[seat]
        if is_living(player):
            scratch.deputies += player.role == Role.DEPUTY
            scratch.outlaws += player.role == Role.OUTLAW
            scratch.renegades += player.role == Role.RENEGADE
        else:
            scratch.walkers += player.in_play


@kernel
def outlaw_look(state: State, seat: int) -> float:
    """How a seat looks to the whole table: from -1, for the law, to 1, for an Outlaw."""
    player = state.players[seat]
    if seat == state.sheriff:
        return -1.0
    # A role that was shown later is no guide to why a player was attacked: what counts is how they had behaved.
    acts = player.harmed[state.sheriff] - player.helped[state.sheriff]
    return acts / (abs(acts) + 0.5)


@kernel
def weigh_acts(state: State, seat: int, weights: Weights, scratch: Scratch) -> None:
    """Set each role's likelihood, relative to the Renegade's, who may do anything."""
    player = state.players[seat]
    for_law = against_law = 0.0
    for target in range(state.seats):
        net_harm = player.harmed[target] - player.helped[target]
        harm_to_outlaws = net_harm * scratch.of[target].outlaw_look
        for_law += max(harm_to_outlaws, 0.0)
        against_law += max(-harm_to_outlaws, 0.0)
    scale = weights.evidence * _MOST_EVIDENCE / max(for_law + against_law, _MOST_EVIDENCE)
    outlaw_log_odds = against_law * weights.outlaw_if_against_law + for_law * weights.outlaw_if_for_law
    deputy_log_odds = against_law * weights.deputy_if_against_law + for_law * weights.deputy_if_for_law
    estimate = scratch.of[seat]
    estimate.outlaw = math.exp(scale * outlaw_log_odds)
    estimate.deputy = math.exp(scale * deputy_log_odds)
    estimate.renegade = 1.0


@kernel
def fit_to_counts(state: State, me: int, scratch: Scratch) -> None:
    """Scale likelihoods until each seat has one role and each role its number of seats (Sinkhorn's method)."""
    hidden = hidden_deputies = hidden_outlaws = hidden_renegades = 0  # every player can count these
    for seat in range(state.seats):  # without branches, which would be slow here
        is_hidden = not role_is_known(state, me, seat)
        role = state.players[seat].role
        scratch.hidden_seats[hidden] = seat  # the next seat overwrites a known one
        hidden += is_hidden
        hidden_deputies += is_hidden & (role == Role.DEPUTY)
        hidden_outlaws += is_hidden & (role == Role.OUTLAW)
        hidden_renegades += is_hidden & (role == Role.RENEGADE)
    if hidden == 0:
        return
    for _ in range(_FITTING_ROUNDS):
        deputies = outlaws = renegades = _TINY  # as many as the estimates add up to
        for index in range(hidden):
            estimate = scratch.of[scratch.hidden_seats[index]]
            deputies += estimate.deputy
            outlaws += estimate.outlaw
            renegades += estimate.renegade
        deputy_scale = hidden_deputies / deputies
        outlaw_scale = hidden_outlaws / outlaws
        renegade_scale = hidden_renegades / renegades
        for index in range(hidden):
            estimate = scratch.of[scratch.hidden_seats[index]]
            total = estimate.deputy * deputy_scale + estimate.outlaw * outlaw_scale + estimate.renegade * renegade_scale
            seat_scale = 1.0 / total
            estimate.deputy *= deputy_scale * seat_scale
            estimate.outlaw *= outlaw_scale * seat_scale
            estimate.renegade *= renegade_scale * seat_scale
