"""A running average of the learner's weights. It is less noisy than they are, and does not go round in circles."""

from agents.network.arithmetic import Floats
from agents.network.layers import Weights


def moved_towards(weights: Weights, target: Weights, share: float) -> dict[str, Floats]:
    """A module's counters, which are whole numbers, are the target's."""
    return {
        name: array + array.dtype.type(share) * (target[name] - array) if array.dtype.kind == "f" else target[name]
        for name, array in weights.items()
    }


def averaged(average: Weights, weights: Weights, new_steps: int, steps: int, averaging: float) -> dict[str, Floats]:
    """Its memory is a fixed share of the run so far, so it soon forgets the random start, and needs no end."""
    return moved_towards(average, weights, min(new_steps / (averaging * steps), 1.0))
