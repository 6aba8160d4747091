"""Random numbers that live inside a struct, so that a copy of a game has the same future (SplitMix64)."""

from collections.abc import Callable, MutableSequence
from typing import Any

import numpy as np

from tabletop.inputs.checks import MAX_SEED
from tabletop.jit.kernels import COMPILED, kernel
from tabletop.jit.structs import Struct, UInt64

# The streams of a game's seed that `tabletop` itself uses.
DEAL_STREAM = 0
RANDOM_PLAY_STREAM = 1
RESAMPLE_STREAM = -1

GOLDEN_GAMMA = 0x9E3779B97F4A7C15
"""SplitMix64's increment."""


def _wrap_to_64_bits(value: Any) -> int:
    return int(value) & (2**64 - 1)


# Compiled arithmetic wraps at 64 bits by itself. Python's integers have to be masked.
u64: Callable[[Any], Any] = np.uint64 if COMPILED else _wrap_to_64_bits
i64: Callable[[Any], Any] = np.int64 if COMPILED else int


class Rng(Struct):
    """A generator's whole state."""

    counter: UInt64


@kernel
def scramble(value: int) -> int:
    """Mix 64 bits one-to-one. Zero stays zero."""
    value = u64((value ^ (value >> u64(30))) * u64(0xBF58476D1CE4E5B9))
    value = u64((value ^ (value >> u64(27))) * u64(0x94D049BB133111EB))
    mixed: int = value ^ (value >> u64(31))
    return mixed


@kernel
def seed_stream(rng: Rng, seed: int, stream: int) -> None:
    """Start one of a seed's many independent streams."""
    rng.counter = scramble(u64(scramble(u64(seed)) + u64(stream)))


@kernel
def next_bits(rng: Rng) -> int:
    """Draw 64 random bits."""
    rng.counter = u64(rng.counter + u64(GOLDEN_GAMMA))
    return scramble(rng.counter)


@kernel
def below(rng: Rng, limit: int) -> int:
    """A whole number from 0 to `limit - 1`, for a limit under 2**16. Each probability is right to one part in 2**32."""
    fraction = next_bits(rng) >> u64(16)  # out of 2**48
    number: int = i64((fraction * u64(limit)) >> u64(48))
    return number


@kernel
def uniform(rng: Rng) -> float:
    """A number from 0 up to but not including 1."""
    return as_uniform(next_bits(rng))


@kernel
def as_uniform(bits: int) -> float:
    """Turn 64 random bits into such a number."""
    return float(bits >> u64(11)) / 9007199254740992.0  # 53 bits, divided by 2**53


@kernel
def shuffle(rng: Rng, items: MutableSequence[int], count: int) -> None:
    """Shuffle the first `count` items."""
    for last in range(count - 1, 0, -1):
        other = below(rng, last + 1)
        items[last], items[other] = items[other], items[last]


@kernel
def deal_seed(seed: int, number: int) -> int:
    """The seed of game `number` in the series that `seed` starts. Game 0 has the seed itself.

    Unlike `seed + number`, this keeps the series of neighbouring seeds apart.
    """
    result: int = i64((u64(seed) ^ scramble(u64(number))) & u64(MAX_SEED))
    return result
