"""A running average of the learner's weights. It is less noisy than they are, and does not cycle between strategies."""

from agents.network.arithmetic import Floats
from agents.network.layers import Weights


def moved_towards(weights: Weights, target: Weights, fraction: float) -> dict[str, Floats]:
    """Interpolate linearly: a fraction of 0 gives `weights`, and 1 gives `target`."""
    moved = {}
    for name, array in weights.items():
        if array.dtype.kind == "f":
            moved[name] = array + array.dtype.type(fraction) * (target[name] - array)
        else:  # an integer counter of a user's module, such as batch normalisation has
            moved[name] = target[name]
    return moved


def averaged(average: Weights, weights: Weights, new_steps: int, steps: int, averaging: float) -> dict[str, Floats]:
    """Update the running average after a batch.

    Its window is a fixed fraction of the run so far. So it soon forgets the random initial weights, and does not
    depend on the run's length.

    Args:
        average: The average before the batch.
        weights: The learner's weights after it.
        new_steps: The number of steps in the batch.
        steps: The number of steps in the run so far.
        averaging: The window, as a fraction of `steps`.
    """
    window = averaging * steps
    return moved_towards(average, weights, min(new_steps / window, 1.0))
