"""A function from observations and masks to logits, as an agent."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.network.arithmetic import masked_softmax, sample
from tabletop.core.engine import Ints, Mask
from tabletop.inputs.checks import flag
from tabletop.play.asking import as_array
from tabletop.play.turns import Turns
from tabletop.sim.encoders import EncoderChoice


class Batched:
    def __init__(
        self, function: Callable[[NDArray[Any], Mask], Any], encoder: EncoderChoice, name: str, greedy: bool
    ) -> None:
        self.function, self.encoder, self.name, self.greedy = function, encoder, name, greedy

    def act_batch(self, turns: Turns) -> Ints:
        return actions_from(self.function(turns.observations, turns.masks.copy()), turns, self.name, self.greedy)


def batched(
    function: Callable[[NDArray[Any], Mask], Any],
    encoder: EncoderChoice = "flat",
    name: str | None = None,
    greedy: bool = False,
) -> Batched:
    """An agent that calls `function(observations, masks)` once for all its waiting seats.

    function: takes NumPy arrays, and gives logits `[row, action]` as an array or a tensor. It need not mask them.
    name: in results; by default the function's own.
    greedy: make the likeliest legal move. Otherwise it samples.
    """
    if not callable(function):
        raise ValueError(f"batched takes a function from observations and masks to logits, not {function!r}.")
    own = getattr(function, "__name__", type(function).__name__).replace("<lambda>", "batched")
    return Batched(function, encoder, own if name is None else str(name), flag("greedy", greedy))


def actions_from(logits: Any, turns: Turns, name: str, greedy: bool = False) -> Ints:
    """A legal action for each row of a user's logits."""
    logits = checked_logits(logits, turns.masks, name)
    if greedy:
        return np.asarray(np.where(turns.masks, logits, -np.inf).argmax(1), np.int64)
    return sample(masked_softmax(logits, turns.masks), turns.draws)


def checked_logits(given: Any, masks: Mask, name: str) -> NDArray[Any]:
    needed = f"The agent {name} must give logits in shape {masks.shape}, a row for each turn and a column an action,"
    if given is None or isinstance(given, tuple | dict):
        raise ValueError(f"{needed} and gave {'None' if given is None else f'a {type(given).__name__}'}.")
    try:
        logits = as_array(given)
    except (ValueError, RuntimeError):
        raise ValueError(f"{needed} and gave a {type(given).__name__} that is not one array.") from None
    if logits.shape != masks.shape:
        raise ValueError(f"{needed} and gave shape {logits.shape}.")
    if logits.dtype.kind not in "fiub":
        raise ValueError(f"The agent {name} must give numbers as its logits, and gave {logits.dtype}.")
    logits = np.require(logits, np.float32 if logits.dtype == np.float32 else np.float64, ["C", "A", "W"])
    if not np.isfinite(logits).all():
        if np.isnan(logits).any():
            raise ValueError(f"The agent {name} gave NaN among its logits.")
        if not np.isfinite(highest := np.where(masks, logits, -np.inf).max(1)).all():
            which = "a legal action a logit of inf" if highest.max() == np.inf else "every legal action a logit of -inf"
            raise ValueError(f"The agent {name} gave {which}, so it has no probabilities.")
    return logits
