"""Resampling by beliefs about roles. A place is a seat counted clockwise from the believer, who is at place 0.

Beliefs give each seat's probabilities alone, while roles depend on each other: there is only one Renegade. Weighting
each deal by the product of its roles' probabilities would count that dependence twice, and turn a belief of 0.8 into
0.94. So a sample of deals is drawn, and its weights are fitted until each seat has each role as often as is believed.
"""

import reprlib
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabletop.core.engine import Ints
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.arrays import as_array
from tabletop.inputs.checks import MAX_SEED
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs, repeated

Doubles = NDArray[np.float64]

_SUM_TOLERANCE = 0.01  # leaves room for half precision
_DEALS_AT_ONCE = 256
_ENOUGH_DEALS = 128
_QUIET_BATCHES = 20  # beyond twice as many as it took to find the latest new way to deal the roles
_ENOUGH_BATCHES = 500  # after these, any sample that is not empty will do
_MOST_BATCHES = 8000  # a deal of seven seats with five roles each is then all but sure to have come up
_MOST_FITTING_STEPS = 300
_FIT_TOLERANCE = 0.001


class _Deals(NamedTuple):
    """Some resampled games."""

    seeds: Ints
    holds_role: NDArray[np.bool_]  # by deal, seat and role


def role_count(rules: Ruleset) -> int:
    """The length of the last axis of beliefs.

    Raises:
        ValueError: If the game has no roles.
    """
    count = len(rules.all_role_names)
    if not count:
        raise ValueError(f"{rules.env_id} has no roles, so there can be no beliefs about them.")
    return count


def checked_beliefs(given: object, shape: tuple[int, ...], whose: str) -> Doubles:
    """A user's probabilities `[row, place, role]` or `[place, role]`, as an array.

    Raises:
        ValueError: If they have another shape, or are no probabilities.
    """
    axes = ", ".join(("row", "place", "role")[-len(shape) :])
    needed = f"{whose} must be probabilities [{axes}] in shape {shape}"
    try:
        array = as_array(given)
    except (ValueError, RuntimeError):
        raise ValueError(f"{needed}, and are {reprlib.repr(given)}, which is not one array.") from None
    if array.dtype.kind not in "fiub":  # floats, signed and unsigned integers, and booleans
        raise ValueError(f"{needed}, and are {reprlib.repr(given)}.")
    if array.shape != shape:
        raise ValueError(f"{needed}, and have shape {array.shape}.")

    probs = array.astype(np.float64)
    if np.isnan(probs).any():
        raise ValueError(f"{whose} hold NaN.")
    if (probs < 0).any():
        raise ValueError(f"{whose} hold a negative number, {probs.min():g}. Give probabilities, and not logits.")
    sums = probs.sum(-1)
    worst = np.unravel_index(np.abs(sums - 1).argmax(), sums.shape)
    if abs(sums[worst] - 1) > _SUM_TOLERANCE:
        raise ValueError(
            f"{whose} must sum to 1 over the roles, and those of place {worst[-1]} sum to {sums[worst]:g}."
        )
    return probs


def seed_by_beliefs(rules: Ruleset, states: Structs, seat: int, beliefs: object, seed: int) -> int:
    """Draw a seed with which to resample `states[0]` for `seat`, so that the hidden roles follow the beliefs.

    Only resampled games are looked at, so the choice cannot depend on a secret.

    Raises:
        ValueError: If the beliefs are malformed, or rule out every deal that agrees with what the seat knows.
    """
    by_place = checked_beliefs(beliefs, (rules.players, role_count(rules)), "beliefs")
    rng = np.random.default_rng(seed)
    batches = _batches(rules, states, seat, rng)
    first = next(batches)

    is_possible = first.holds_role.any(0)  # by seat and role
    is_hidden = is_possible.sum(1) > 1
    if not is_hidden.any():
        return int(first.seeds[0])
    targets = (np.roll(by_place, seat, axis=0) * is_possible)[is_hidden]
    if not targets.any(1).all():
        raise _no_such_deal()
    targets /= targets.sum(1, keepdims=True)

    sample = _plausible_deals(chain([first], batches), is_hidden, targets, rng)
    return int(rng.choice(sample.seeds, p=_fitted_weights(sample.holds_role, targets)))


def _batches(rules: Ruleset, states: Structs, seat: int, rng: np.random.Generator) -> Iterator[_Deals]:
    """Resampled games, until they have long shown no new way to deal the roles."""
    seen: set[bytes] = set()
    last_with_news = 0
    for number in range(_MOST_BATCHES):
        seeds = rng.integers(MAX_SEED, size=_DEALS_AT_ONCE)
        worlds = repeated(states, len(seeds))
        _resampler(rules.engine.resample)(worlds, seat, seeds)
        roles = rules.current_roles(worlds)
        yield _Deals(seeds, roles[:, :, None] == np.arange(role_count(rules)))

        ways = {way.tobytes() for way in roles}
        if not ways <= seen:
            seen |= ways
            last_with_news = number
        if number > 2 * last_with_news + _QUIET_BATCHES:
            return


def _plausible_deals(
    batches: Iterable[_Deals], is_hidden: NDArray[np.bool_], targets: Doubles, rng: np.random.Generator
) -> _Deals:
    """A sample with the hidden seats alone. It leans to the targets by a square root, to keep unlikely roles too.

    This is rejection sampling, in which each deal is kept in proportion to its fit. The largest fit is not known
    beforehand, so deals that were kept earlier are dropped again as the best so far rises.
    """
    seeds = np.zeros(0, np.int64)
    holds_role = np.zeros((0, *targets.shape), np.bool_)
    bars = np.zeros(0)  # a deal stays in the sample until the best fit so far reaches its bar
    best_fit = 0.0
    for number, batch in enumerate(batches):
        hidden = batch.holds_role[:, is_hidden]
        fits = (hidden * np.sqrt(targets)).sum(2).prod(1)
        best_fit = max(best_fit, fits.max())
        bars = np.append(bars, fits / rng.random(len(fits)))
        is_kept = bars > best_fit
        bars = bars[is_kept]
        seeds = np.append(seeds, batch.seeds)[is_kept]
        holds_role = np.concatenate([holds_role, hidden])[is_kept]
        if len(seeds) >= _ENOUGH_DEALS or (len(seeds) and number >= _ENOUGH_BATCHES):
            break
    if not len(seeds):
        raise _no_such_deal()
    return _Deals(seeds, holds_role)


def _fitted_weights(holds_role: NDArray[np.bool_], targets: Doubles) -> Doubles:
    """Probabilities of the deals under which each seat's roles have the target's, by generalised iterative scaling.

    Where no probabilities can do that, no seat is favoured in the compromise.
    """
    deals, seats, _ = holds_role.shape
    features = holds_role.reshape(deals, -1)
    is_present = features.any(0)
    features = features[:, is_present].astype(np.float64)
    wanted = targets.reshape(-1)[is_present]

    weights: Doubles = np.full(deals, 1 / deals)
    for _ in range(_MOST_FITTING_STEPS):
        shares = np.maximum(weights @ features, np.finfo(np.float64).tiny)
        if np.abs(shares - wanted).max() < _FIT_TOLERANCE:
            break
        weights = weights * np.exp(features @ np.log(wanted / shares) / seats)
        weights /= weights.sum()
    return weights


def _no_such_deal() -> ValueError:
    return ValueError("These beliefs give a probability of 0 to every deal that agrees with what the seat knows.")


@cache
def _resampler(resample: Callable[[Any, int, int], None]) -> Callable[[Structs, int, Ints], None]:
    @kernel
    def resample_each(states: Structs, seat: int, seeds: Ints) -> None:
        for row in range(len(states)):
            resample(states[row : row + 1], seat, seeds[row])

    return resample_each
