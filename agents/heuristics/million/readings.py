"""The heuristic's beliefs about roles, for search and for studies."""

import numpy as np
from numpy.typing import NDArray

from agents.heuristics.million.beliefs import form_beliefs
from agents.heuristics.million.weights import Scratch, Weights
from million_env.rules.table import part_of
from million_env.state import State
from tabletop.jit.kernels import kernel


@kernel
def read_roles(state: State, weights: Weights, scratch: Scratch, probs: NDArray[np.float64]) -> None:
    """Fill the zeroed `probs[seat, role]` as the mover sees them."""
    form_beliefs(state, weights, scratch)
    for seat in range(state.seats):
        for role in range(state.rulings.roles):
            probs[seat, role] = scratch.seats[seat].belief[role]


@kernel
def role_of(state: State, seat: int) -> int:
    """The role in this round, which is negative until it is chosen."""
    return part_of(state, seat).role
