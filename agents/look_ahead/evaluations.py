"""What a network makes of one decision: its likeliest moves, and its value."""

import math
from typing import Annotated

from tabletop.core.rng import GOLDEN_GAMMA, scramble, u64
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Float32, Int16, Struct, UInt64

_MOST_MOVES = 19  # with these an `Evaluation` takes 128 bytes


class Evaluation(Struct):
    """A decision with more moves than fit keeps the likeliest."""

    key: UInt64  # a hash of the network's inputs, if it is cached
    value: Float32  # the return that the mover expects
    probs: Annotated[list[Float32], _MOST_MOVES]
    actions: Annotated[list[Int16], _MOST_MOVES]
    count: Int16


@kernel
def add_move(evaluation: Evaluation, action: int, prob: float) -> None:
    """Insert a move, so that the likeliest come first. Among equals, the one that was added earlier does."""
    index = evaluation.count
    while index > 0 and evaluation.probs[index - 1] < prob:
        if index < _MOST_MOVES:
            evaluation.probs[index] = evaluation.probs[index - 1]
            evaluation.actions[index] = evaluation.actions[index - 1]
        index -= 1
    if index < _MOST_MOVES:
        evaluation.probs[index] = prob
        evaluation.actions[index] = action
    evaluation.count = min(evaluation.count + 1, _MOST_MOVES)


@kernel
def sampled_index(evaluation: Evaluation, luck: int) -> int:
    """Sample a move by the Gumbel-max trick, given 64 random bits.

    Each action's noise depends on `luck` and on that action alone. So two similar decisions that have the same luck
    mostly get the same move, even where their lists of moves differ.
    """
    best = 0
    best_score = 0.0
    for index in range(evaluation.count):
        bits = scramble(u64(u64(luck) + u64(evaluation.actions[index]) * u64(GOLDEN_GAMMA)))
        draw = (float(bits >> u64(12)) + 0.5) / 2.0**52  # strictly between 0 and 1
        score = evaluation.probs[index] / -math.log(draw)
        if score > best_score:
            best = index
            best_score = score
    return best
