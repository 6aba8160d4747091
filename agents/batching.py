"""A function from observations and masks to logits, as an agent."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.network.arithmetic import masked_softmax, sample
from tabletop.core.engine import Ints, Mask
from tabletop.inputs.arrays import as_array
from tabletop.inputs.checks import flag
from tabletop.play.turns import Turns
from tabletop.sim.encoders import EncoderChoice


class Batched:
    """The agent that `batched` makes."""

    def __init__(
        self, function: Callable[[NDArray[Any], Mask], Any], encoder: EncoderChoice, name: str, greedy: bool
    ) -> None:
        self.function = function
        self.encoder = encoder
        self.name = name
        self.greedy = greedy

    def act_batch(self, turns: Turns) -> Ints:
        """Return an action for each waiting seat."""
        logits = self.function(turns.observations, turns.masks.copy())  # the function may write into its masks
        return actions_from(logits, turns, self.name, self.greedy)


def batched(
    function: Callable[[NDArray[Any], Mask], Any],
    encoder: EncoderChoice = "flat",
    name: str | None = None,
    greedy: bool = False,
) -> Batched:
    """Make an agent that calls `function(observations, masks)` once for all its pending decisions.

    Args:
        function: Takes NumPy arrays, and returns logits `[row, action]` as an array or a tensor. It need not mask them.
        encoder: The encoder of the observations.
        name: The agent's name in results. By default it is the function's own.
        greedy: Whether to make the likeliest legal move. Otherwise the agent samples from its policy.

    Example:
        >>> uniform = agents.batched(lambda observations, masks: np.zeros(masks.shape), name="uniform")
        >>> rows = experiments.match("bang", seats={"sheriff": uniform}, games=100)
    """
    if not callable(function):
        raise ValueError(f"batched takes a function from observations and masks to logits, not {function!r}.")
    if name is None:
        name = getattr(function, "__name__", type(function).__name__).replace("<lambda>", "batched")
    return Batched(function, encoder, str(name), flag("greedy", greedy))


def actions_from(logits: Any, turns: Turns, name: str, greedy: bool = False) -> Ints:
    """Check the logits of the user's agent `name`, and choose a legal action from each row."""
    logits = checked_logits(logits, turns.masks, name)
    if greedy:
        return np.asarray(np.where(turns.masks, logits, -np.inf).argmax(1), np.int64)
    return sample(masked_softmax(logits, turns.masks), turns.draws)


def checked_logits(given: object, masks: Mask, name: str) -> NDArray[Any]:
    """Convert what the user's agent `name` gave as logits to an array of floats that kernels can read.

    Raises:
        ValueError: If they do not have the masks' shape, are not numbers, or give a row no probabilities.
    """
    logits = _array_in_shape(given, masks.shape, name)
    if logits.dtype.kind not in "fiub":  # floats, signed and unsigned integers, and booleans
        raise ValueError(f"The agent {name} must give numbers as its logits, and gave {logits.dtype}.")
    dtype = np.float32 if logits.dtype == np.float32 else np.float64
    logits = np.require(logits, dtype, ["C_CONTIGUOUS", "ALIGNED", "WRITEABLE"])
    if not np.isfinite(logits).all():
        _check_infinite_logits(logits, masks, name)
    return logits


def _array_in_shape(given: object, shape: tuple[int, ...], name: str) -> NDArray[Any]:
    needed = (
        f"The agent {name} must give logits in shape {shape}, with a row for each turn and a column for each action,"
    )
    if given is None:
        raise ValueError(f"{needed} and gave None.")
    if isinstance(given, tuple | dict):
        raise ValueError(f"{needed} and gave a {type(given).__name__}.")
    try:
        array = as_array(given)
    except (ValueError, RuntimeError):
        raise ValueError(f"{needed} and gave a {type(given).__name__} that is not one array.") from None
    if array.shape != shape:
        raise ValueError(f"{needed} and gave shape {array.shape}.")
    return array


def _check_infinite_logits(logits: NDArray[Any], masks: Mask, name: str) -> None:
    """A logit of -inf is the usual way to rule an action out, and is fine while a legal action is left."""
    if np.isnan(logits).any():
        raise ValueError(f"The agent {name} gave NaN among its logits.")
    highest_legal = np.where(masks, logits, -np.inf).max(1)
    if np.isposinf(highest_legal).any():
        raise ValueError(f"The agent {name} gave a legal action a logit of inf, so it has no probabilities.")
    if np.isneginf(highest_legal).any():
        raise ValueError(f"The agent {name} gave every legal action a logit of -inf, so it has no probabilities.")
