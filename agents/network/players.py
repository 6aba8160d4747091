"""Networks as agents."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.network.arithmetic import Floats, linear, masked_softmax, sample
from agents.network.fused import decide
from agents.network.layers import Weights, forward, role_logits
from agents.network.packing import Packing
from agents.network.wiring import Wiring
from tabletop.core.engine import Ints, Mask


class PolicyOutput(NamedTuple):
    """What a network makes of a batch of decisions. An MLP has probabilities alone."""

    probs: Floats  # [decision, action]
    values: Floats | None = None  # the return that the mover expects
    roles: Floats | None = None  # [decision, place, role]; a role that the mover knows is certain


class Player(ABC):
    """The `decide` of a learned agent. A greedy one makes its likeliest move, and any other samples."""

    greedy = False

    @abstractmethod
    def policy_output(self, observations: Floats, masks: Mask) -> PolicyOutput: ...

    def probs(self, observations: Floats, masks: Mask) -> Floats:
        return self.policy_output(observations, masks).probs

    def __call__(self, observations: Floats, masks: Mask, draws: NDArray[np.float64]) -> Ints:
        probs = self.probs(observations, masks)
        return np.asarray(probs.argmax(1), np.int64) if self.greedy else sample(probs, draws)


class MlpPlayer(Player):
    def __init__(self, layers: list[tuple[Floats, Floats]], activation: str) -> None:
        self.layers, self.activation = layers, activation

    def logits(self, observations: Floats) -> Floats:
        values = linear(observations, *self.layers[0])
        for layer in self.layers[1:]:
            values = linear(np.tanh(values) if self.activation == "tanh" else np.maximum(values, 0), *layer)
        return values

    def policy_output(self, observations: Floats, masks: Mask) -> PolicyOutput:
        return PolicyOutput(masked_softmax(self.logits(observations), masks))


class SeatsPlayer(Player):
    def __init__(self, weights: Weights, wiring: Wiring) -> None:
        self.weights, self.wiring = weights, wiring
        self.packing = Packing(wiring, weights)
        self.packed, self._routes = self.packing.pack(weights)[0], self.packing.routes(whole_numbers=False)

    def set_weights(self, weights: Weights) -> None:
        """Others of the same shapes."""
        self.weights, self.packed = weights, self.packing.pack(weights)[0]

    def probs(self, observations: Floats, masks: Mask) -> Floats:
        probs = np.zeros(masks.shape, np.float32)
        self._decide(observations, masks, np.empty(0), np.empty(0, np.int64), probs)
        return probs

    def __call__(self, observations: Floats, masks: Mask, draws: NDArray[np.float64]) -> Ints:
        if self.greedy:
            return super().__call__(observations, masks, draws)
        actions = np.empty(len(draws), np.int64)
        self._decide(observations, masks, draws, actions, np.empty((0, 0), np.float32))
        return actions

    def _decide(self, observations: Floats, masks: Mask, draws: NDArray[np.float64], *outs: Any) -> None:
        """Compiled code checks no bounds."""
        needed = (len(masks), len(self._routes)), (len(draws) or len(masks), len(self.wiring.logit_index_of))
        if (observations[:, : len(self._routes)].shape, masks.shape) != needed:
            raise ValueError(f"The network takes shapes {needed}, not {(observations.shape, masks.shape)}.")
        seen, legal = np.ascontiguousarray(observations, np.float32), np.ascontiguousarray(masks, np.int8)
        decide(self.packed, self._routes, self.wiring.logit_index_of, self.packing.work(), seen, legal, draws, *outs)

    def policy_output(self, observations: Floats, masks: Mask) -> PolicyOutput:
        outputs = forward(self.weights, self.wiring.inputs(observations, masks))
        if "role_head.weight" not in self.weights:
            return PolicyOutput(self._by_action(outputs.logits, masks), outputs.value)
        known = observations[:, self.wiring.known_roles]
        logits = role_logits(self.weights, outputs).reshape(-1, self.wiring.roles)
        is_left = (
            known.sum(1, keepdims=True) < self.wiring.most_of_role
        )  # a role that is accounted for is nobody else's
        possible = np.broadcast_to(is_left | ~is_left.any(2, keepdims=True), known.shape).reshape(logits.shape)
        guessed = masked_softmax(logits, possible.astype(np.int8)).reshape(known.shape)
        roles = np.where(known.any(2, keepdims=True), known, guessed)
        return PolicyOutput(self._by_action(outputs.logits, masks), outputs.value, roles)

    def _by_action(self, logits: Floats, masks: Mask) -> Floats:
        return masked_softmax(logits.take(self.wiring.logit_index_of, 1), masks)
