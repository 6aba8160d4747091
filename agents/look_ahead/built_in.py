"""Evaluations by the self-play network, which plays each rollout to its end inside the engine."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.look_ahead.evaluations import Evaluation, add_move
from agents.look_ahead.rollouts import Search, Steps, steps_of
from agents.network.arithmetic import Floats
from agents.network.fused import head, policy, read
from agents.network.packing import TABLE_2
from agents.network.players import SeatsPlayer
from agents.network.quantized import Quantized, hidden_layers, quantize
from tabletop.core.engine import Ints, Mask
from tabletop.core.rng import GOLDEN_GAMMA, i64, scramble, u64
from tabletop.core.ruleset import Ruleset
from tabletop.jit.kernels import kernel, shared_kernel
from tabletop.jit.structs import Structs
from tabletop.play.asking import Decisions

_CACHED_FOR_EACH_TABLE = 2**11  # evaluations, of 128 bytes each
_MOST_CACHED = 2**18
_WORD = 8  # bytes


class _Network(NamedTuple):
    """All that the kernels work on."""

    quantized: Quantized
    packed: Floats  # the exact weights, for the heads
    routes: Structs
    logit_index_of: Ints
    spans: Structs
    # These are working memory.
    works: Structs
    states: Structs  # the game of the rollout in progress
    observation: NDArray[np.uint8]
    mask: Mask
    input_words: NDArray[np.uint64]  # the memory of those two, to hash
    cache: Structs  # evaluations, each at the place that its key gives


class BuiltInEvaluator:
    """The self-play network, with a cache of its evaluations.

    Determinizations look alike to the searching seat until a secret comes to light, and different orders of the same
    moves meet again. So many evaluations repeat. The cache changes only the time that a search takes.
    """

    def __init__(self, player: SeatsPlayer, rules: Ruleset, encoder: str, size: int) -> None:
        self._arguments = (player, rules, encoder, size)
        observation_size = player.wiring.layout.size
        input_bytes = observation_size + len(rules.actions)
        input_words = np.zeros(input_bytes // _WORD + 1, np.uint64)
        inputs = input_words.view(np.uint8)
        quantized, works = quantize(player)
        self._network = _Network(
            quantized=quantized,
            packed=player.packed,
            routes=player.packing.routes(whole_numbers=True),
            logit_index_of=player.wiring.logit_index_of,
            spans=rules.layout(encoder).whole_spans,
            works=works,
            states=rules.state_type.array(),
            observation=inputs[:observation_size],
            mask=inputs[observation_size:input_bytes].view(np.int8),
            input_words=input_words,
            cache=np.zeros(min(size * _CACHED_FOR_EACH_TABLE, _MOST_CACHED), Evaluation.DTYPE),
        )
        self._evaluate_many, self._play_out = _kernels(rules.engine.look, steps_of(rules.engine.apply))

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is built again, because its kernels and its aligned memory cannot be pickled."""
        return type(self), self._arguments

    def forget_games(self, rows: Ints) -> None:
        """It remembers nothing of a game."""

    def evaluate(self, waiting: Decisions) -> Structs:
        evaluations = Evaluation.array(len(waiting.rows))
        self._evaluate_many(waiting.states, waiting.rows, self._network, evaluations)
        return evaluations

    def play_out(self, search: Search, count: int) -> None:
        self._play_out(search, count, self._network)


@cache
def _kernels(look: Callable[..., None], steps: Steps) -> tuple[Callable[..., None], Callable[..., None]]:
    begin, follow = steps

    @shared_kernel
    def evaluate(states: Structs, row: int, network: _Network) -> int:
        """Evaluate the mover's decision, and return where in the cache the result lies."""
        look(states, row, states[row].mover, network.spans, network.observation, network.mask)
        key = _hash(network.input_words)
        place: int = i64(key % u64(len(network.cache)))
        if network.cache[place].key != key:
            network.cache[place].key = key
            _run_network(network, network.cache[place])
        return place

    @kernel
    def evaluate_many(states: Structs, rows: Ints, network: _Network, evaluations: Structs) -> None:
        for index in range(len(rows)):
            evaluations[index] = network.cache[evaluate(states, rows[index], network)]

    @kernel
    def play_out(search: Search, count: int, network: _Network) -> None:
        for index in range(count):
            rollout = search.rollouts[index]
            begin(search, rollout, network.states, 0)
            while not rollout.is_over:
                follow(search, rollout, network.states[0], network.cache[evaluate(network.states, 0, network)])

    return evaluate_many, play_out


@kernel
def _hash(words: NDArray[np.uint64]) -> int:
    """A sum of mixed words, which the CPU can work on side by side."""
    total = u64(0)
    offset = u64(0)
    for index in range(len(words)):
        offset = u64(offset + u64(GOLDEN_GAMMA))
        total = u64(total + scramble(u64(u64(words[index]) + offset)))
    key: int = total
    return key


@kernel
def _run_network(network: _Network, evaluation: Evaluation) -> None:
    work = network.works[0]
    read(network.observation, network.routes, work)
    hidden_layers(network.quantized, network.works)
    policy(network.packed, network.mask, network.logit_index_of, work)
    evaluation.value = head(network.packed, work.net.value_head, 0, work, TABLE_2)
    evaluation.count = 0
    for index in range(work.legal_count):
        add_move(evaluation, work.legal[index], work.probs[index])
