"""Who holds which role, judged from the ledger and from the roles that are unaccounted for."""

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
    """These are the roles that were dealt minus those that the eliminated showed, so they tell no secret."""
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
        lean = (player.harmed[target] - player.helped[target]) * scratch.of[target].outlaw_look
        for_law += max(lean, 0.0)
        against_law += max(-lean, 0.0)
    scale = weights.evidence * _MOST_EVIDENCE / max(for_law + against_law, _MOST_EVIDENCE)
    estimate = scratch.of[seat]
    estimate.outlaw = math.exp(
        scale * (against_law * weights.outlaw_if_against_law + for_law * weights.outlaw_if_for_law)
    )
    estimate.deputy = math.exp(
        scale * (against_law * weights.deputy_if_against_law + for_law * weights.deputy_if_for_law)
    )
    estimate.renegade = 1.0


@kernel
def fit_to_counts(state: State, me: int, scratch: Scratch) -> None:
    """Scale likelihoods until each seat has one role and each role its number of seats (Sinkhorn's method)."""
    hidden = hidden_deputies = hidden_outlaws = hidden_renegades = 0  # all can count these
    for seat in range(state.seats):
        is_hidden, role = not role_is_known(state, me, seat), state.players[seat].role
        scratch.hidden_seats[hidden] = seat  # the next seat overwrites a known one, which saves a slow branch
        hidden += is_hidden
        hidden_deputies += is_hidden & (role == Role.DEPUTY)
        hidden_outlaws += is_hidden & (role == Role.OUTLAW)
        hidden_renegades += is_hidden & (role == Role.RENEGADE)
    for _ in range(_FITTING_ROUNDS if hidden else 0):
        deputies = outlaws = renegades = _TINY
        for index in range(hidden):
            estimate = scratch.of[scratch.hidden_seats[index]]
            deputies += estimate.deputy
            outlaws += estimate.outlaw
            renegades += estimate.renegade
        deputies = hidden_deputies / deputies
        outlaws = hidden_outlaws / outlaws
        renegades = hidden_renegades / renegades
        for index in range(hidden):
            estimate = scratch.of[scratch.hidden_seats[index]]
            share = 1.0 / (estimate.deputy * deputies + estimate.outlaw * outlaws + estimate.renegade * renegades)
            estimate.deputy *= deputies * share
            estimate.outlaw *= outlaws * share
            estimate.renegade *= renegades * share
