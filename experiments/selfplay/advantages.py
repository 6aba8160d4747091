"""Generalised advantage estimation (GAE)."""

import numpy as np
from numpy.typing import NDArray

from agents.network.arithmetic import Floats
from tabletop.jit.kernels import kernel


def compute_advantages(
    rewards: NDArray[np.float64], values: Floats, is_last: NDArray[np.bool_], gae_lambda: float
) -> Floats:
    """Generalised advantage estimates, without discounting, of episodes that lie end to end."""
    out = np.empty(len(values), np.float32)
    _fill_advantages(rewards, values, is_last, gae_lambda, out)
    return out


@kernel
def _fill_advantages(
    rewards: NDArray[np.float64], values: Floats, is_last: NDArray[np.bool_], gae_lambda: float, out: Floats
) -> None:
    for index in range(len(values) - 1, -1, -1):
        future = 0.0 if is_last[index] else values[index + 1] + gae_lambda * out[index + 1]
        out[index] = rewards[index] + future - values[index]
