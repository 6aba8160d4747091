"""The heuristic's beliefs about roles, for search and for studies."""

import numpy as np
from numpy.typing import NDArray

from agents.heuristics.bang.beliefs import infer_roles
from agents.heuristics.bang.weights import Scratch, Weights
from bang_env.characters import Role
from bang_env.state import State
from tabletop.jit.kernels import kernel


@kernel
def read_roles(state: State, weights: Weights, scratch: Scratch, probs: NDArray[np.float64]) -> None:
    """Fill the zeroed `probs[seat, role]` as the mover sees them."""
    infer_roles(state, state.mover, weights, scratch)
    for seat in range(state.seats):
        probs[seat, Role.SHERIFF] = 1.0 if seat == state.sheriff else 0.0
        probs[seat, Role.DEPUTY] = scratch.of[seat].deputy
        probs[seat, Role.OUTLAW] = scratch.of[seat].outlaw
        probs[seat, Role.RENEGADE] = scratch.of[seat].renegade


@kernel
def role_of(state: State, seat: int) -> int:
    """A seat's true role."""
    return state.players[seat].role
