"""Determinizations: whole games that agree with what a seat knows, drawn by what it believes of the roles."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabletop.core.engine import Ints
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.checks import MAX_SEED
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs
from tabletop.play.turn import Turn
from tabletop.registry import spec_of

MAX_ATTEMPTS = 40
"""At one plausible determinization."""
_MIN_PROB = 0.01  # of any role, since an agent may misread a player


def fits_of(probs: NDArray[Any]) -> NDArray[np.float64]:
    """Turn beliefs `[..., seat, role]` into fits: they are scaled so that each seat's likeliest role has 1."""
    fits: NDArray[np.float64] = np.maximum(probs.astype(np.float64), _MIN_PROB)
    fits /= fits.max(-1, keepdims=True)
    return fits


def determinize(rules: Ruleset, turn: Turn, fits: NDArray[np.float64], count: int) -> Structs:
    """Draw resampled games, each with a probability in proportion to the product of its roles' fits.

    Args:
        rules: The game.
        turn: The decision of the seat whose knowledge they agree with. Its `rng` gives the random numbers.
        fits: From `fits_of`.
        count: How many to draw.
    """
    seeds = turn.rng.integers(MAX_SEED, size=(count, MAX_ATTEMPTS))
    draws = turn.rng.random((count, MAX_ATTEMPTS, 2))
    states = np.zeros(count + 1, rules.state_type.DTYPE)  # the first is working memory
    sampler_of(rules)(turn.world.states, fits, seeds, draws, states)
    return states[1:]


def sampler_of(rules: Ruleset) -> Callable[..., None]:
    """The kernel `draw_games(known, fits, seeds, draws, states)`. In a game without `readings` it reads no fit."""
    readings = spec_of(rules).readings
    return _sampling_kernel(rules.engine.resample, _no_role if readings is None else readings.role_of)


@kernel
def _no_role(state: Any, seat: int) -> int:
    return -1


@cache
def _sampling_kernel(resample: Callable[..., None], role_of: Callable[[Any, int], int]) -> Callable[..., None]:
    @kernel
    def draw_games(
        known: Structs, fits: NDArray[np.float64], seeds: Ints, draws: NDArray[np.float64], states: Structs
    ) -> None:
        """Rejection sampling into `states[1:]`. If every attempt is rejected, one is kept in proportion to its fit."""
        for number in range(len(seeds)):
            total_fit = 0.0
            for attempt in range(seeds.shape[1]):
                states[0] = known[0]
                resample(states, known[0].mover, seeds[number, attempt])
                fit = 1.0
                for seat in range(known[0].seats):
                    role = role_of(states[0], seat)
                    if role >= 0:
                        fit *= fits[seat, role]
                total_fit += fit
                is_accepted = draws[number, attempt, 0] < fit
                is_new_fallback = draws[number, attempt, 1] * total_fit < fit  # reservoir sampling
                if is_accepted or is_new_fallback:
                    states[number + 1] = states[0]
                if is_accepted:
                    break

    return draw_games
