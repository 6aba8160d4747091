"""The heuristic's beliefs about roles, for search and for studies."""

import numpy as np
from numpy.typing import NDArray

from agents.heuristics.bang.beliefs import infer_roles
from agents.heuristics.bang.weights import Mind, Weights
from bang_env.characters import Role
from bang_env.state import State
from tabletop.kernels import kernel


@kernel
def read_roles(state: State, weights: Weights, mind: Mind, chances: NDArray[np.float64]) -> None:
    """Fill the zeroed `chances[seat, role]` as the mover sees them."""
    infer_roles(state, state.mover, weights, mind)
    for seat in range(state.seats):
        chances[seat, Role.SHERIFF] = 1.0 if seat == state.sheriff else 0.0
        chances[seat, Role.DEPUTY] = mind.of[seat].deputy
        chances[seat, Role.OUTLAW] = mind.of[seat].outlaw
        chances[seat, Role.RENEGADE] = mind.of[seat].renegade


@kernel
def role_of(state: State, seat: int) -> int:
    return state.players[seat].role
