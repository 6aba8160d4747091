"""Evaluations by a user's torch module, which is asked about all of a round's rollouts at once. This imports torch."""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch

from agents.batching import checked_logits
from agents.look_ahead.evaluations import Evaluation, add_move
from agents.look_ahead.rollouts import Search, Steps, steps_of
from agents.network.arithmetic import Floats, masked_softmax
from agents.network.modules import run, state_size
from tabletop.core.engine import Ints
from tabletop.core.ruleset import Ruleset
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs
from tabletop.play.asking import Decisions
from tabletop.sim.encoders import EncoderChoice, make_encoder


class ModuleEvaluator:
    """A module at `size` tables.

    A recurrent module takes its own seat's memory into a rollout. The other seats begin it with none, because their
    memories would hold their secrets.
    """

    def __init__(self, module: torch.nn.Module, rules: Ruleset, encoder: EncoderChoice, size: int) -> None:
        self._module = module
        self._name = type(module).__name__
        self._rules = rules
        self._encoder = make_encoder(rules, encoder)
        self._memories = np.zeros((size, rules.players, state_size(module)), np.float32)  # by table and seat

    def forget_games(self, rows: Ints) -> None:
        self._memories[rows] = 0

    def evaluate(self, waiting: Decisions) -> Structs:
        return self._evaluate(waiting.states, waiting.rows, self._memories)

    def play_out(self, search: Search, count: int) -> None:
        rollouts = search.rollouts[:count]
        states = np.zeros(count, self._rules.state_type.DTYPE)
        memories = np.zeros((count, *self._memories.shape[1:]), np.float32)
        tables = search.rows[rollouts["decision"]]
        memories[np.arange(count), rollouts["seat"]] = self._memories[tables, rollouts["seat"]]

        begin_many, follow_many = _kernels(steps_of(self._rules.engine.apply))
        begin_many(search, states)
        while not rollouts["is_over"].all():
            running = np.flatnonzero(~rollouts["is_over"])
            follow_many(search, states, running, self._evaluate(states, running, memories))

    @torch.no_grad()
    def _evaluate(self, states: Structs, rows: Ints, memories: Floats) -> Structs:
        """Evaluate the movers' decisions in these games, and update their `memories[game, seat]`."""
        seats = states["mover"][rows].astype(np.int64)
        observations, masks = self._encoder.many(states, rows, seats)
        one_step = torch.from_numpy(observations).float()[None]
        outputs = run(self._module, one_step, torch.from_numpy(memories[rows, seats]), masks.shape[1])
        memories[rows, seats] = outputs.state.numpy()

        values = outputs.value[0].float().numpy()
        if not np.isfinite(values).all():
            raise ValueError(f"The network {self._name} gave a value that is NaN or infinite, so it cannot search.")
        evaluations = Evaluation.array(len(rows), value=values)
        logits = checked_logits(outputs.logits[0], masks, self._name)
        _add_moves(evaluations, masked_softmax(logits, masks))
        return evaluations


@kernel
def _add_moves(evaluations: Structs, probs: Floats) -> None:
    for row in range(len(probs)):
        for action in range(probs.shape[1]):
            if probs[row, action] > 0:
                add_move(evaluations[row], action, probs[row, action])


@cache
def _kernels(steps: Steps) -> tuple[Callable[..., None], Callable[..., None]]:
    begin, follow = steps

    @kernel
    def begin_many(search: Search, states: Structs) -> None:
        for row in range(len(states)):
            begin(search, search.rollouts[row], states, row)

    @kernel
    def follow_many(search: Search, states: Structs, rows: Ints, evaluations: Structs) -> None:
        for index in range(len(rows)):
            follow(search, search.rollouts[rows[index]], states[rows[index]], evaluations[index])

    return begin_many, follow_many
