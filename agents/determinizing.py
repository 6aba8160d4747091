"""Determinizations: whole games that agree with what a seat knows, drawn by what it believes of the roles."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.games import readings_of
from tabletop.core.engine import Ints
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.checks import MAX_SEED
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs
from tabletop.play.turn import Turn

_MOST_TRIES = 40  # at one plausible determinization
_LEAST_PROB = 0.01  # of any role, since an agent may misread a player


def fits_of(probs: NDArray[Any]) -> NDArray[np.float64]:
    """Beliefs `[seat, role]`, with 1 for each seat's likeliest role."""
    fits: NDArray[np.float64] = np.maximum(probs.astype(np.float64), _LEAST_PROB)
    fits /= fits.max(1, keepdims=True)
    return fits


def determinize(rules: Ruleset, turn: Turn, fits: NDArray[np.float64], count: int) -> Structs:
    """Resampled games, each as likely as the product of its roles' fits."""
    states = np.zeros(count + 1, rules.state_type.DTYPE)
    seeds, dice = turn.rng.integers(MAX_SEED, size=(count, _MOST_TRIES)), turn.rng.random((count, _MOST_TRIES, 2))
    _determinizer(rules.engine.resample, readings_of(rules).role_of)(turn.world.states, fits, seeds, dice, states)
    return states[1:]


@cache
def _determinizer(resample: Callable[..., None], role_of: Callable[[Any, int], int]) -> Callable[..., None]:
    @kernel
    def draw(
        known: Structs, fits: NDArray[np.float64], seeds: Ints, dice: NDArray[np.float64], states: Structs
    ) -> None:
        """Rejection sampling into `states[1:]`. If every try is rejected, one is kept in proportion to its fit."""
        for number in range(len(seeds)):
            total = 0.0
            for attempt in range(seeds.shape[1]):
                states[0] = known[0]
                resample(states, known[0].mover, seeds[number, attempt])
                fit = 1.0
                for seat in range(known[0].seats):
                    if role_of(states[0], seat) >= 0:
                        fit *= fits[seat, role_of(states[0], seat)]
                total += fit
                accepted = dice[number, attempt, 0] < fit
                if accepted or dice[number, attempt, 1] * total < fit:
                    states[number + 1] = states[0]
                if accepted:
                    break

    return draw
