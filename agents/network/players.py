"""Networks as agents."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.network.arithmetic import Floats, linear, masked_softmax, sample
from agents.network.fused import decide
from agents.network.layers import Outputs, Weights, forward, role_logits
from agents.network.packing import Packing
from agents.network.wiring import Wiring
from tabletop.core.engine import Ints, Mask


class PolicyOutput(NamedTuple):
    """A network's outputs for a batch of decisions. An MLP has probabilities alone."""

    probs: Floats  # [decision, action]
    values: Floats | None = None  # the return that the mover expects
    roles: Floats | None = None  # [decision, place, role]; a role that the mover knows is certain


class Player(ABC):
    """The `decide` of a learned agent. A greedy one makes its likeliest move, and any other samples."""

    greedy = False

    @abstractmethod
    def policy_output(self, observations: Floats, masks: Mask) -> PolicyOutput:
        """Return all that the network computes for a batch of decisions."""

    def probs(self, observations: Floats, masks: Mask) -> Floats:
        """Return the probabilities `[decision, action]` alone, which may be faster."""
        return self.policy_output(observations, masks).probs

    def __call__(self, observations: Floats, masks: Mask, draws: NDArray[np.float64]) -> Ints:
        """Choose an action for each decision, given a uniform random number for each."""
        probs = self.probs(observations, masks)
        if self.greedy:
            return np.asarray(probs.argmax(1), np.int64)
        return sample(probs, draws)


class MlpPlayer(Player):
    """A stack of linear layers.

    Args:
        layers: Each layer's weight, inputs by outputs, and bias.
        activation: "relu" or "tanh", between the layers.
    """

    def __init__(self, layers: list[tuple[Floats, Floats]], activation: str) -> None:
        self.layers = layers
        self.activation = activation

    def logits(self, observations: Floats) -> Floats:
        """Return the unmasked logits `[decision, action]`."""
        outputs = linear(observations, *self.layers[0])
        for weight, bias in self.layers[1:]:
            hidden = np.tanh(outputs) if self.activation == "tanh" else np.maximum(outputs, 0)
            outputs = linear(hidden, weight, bias)
        return outputs

    def policy_output(self, observations: Floats, masks: Mask) -> PolicyOutput:
        return PolicyOutput(masked_softmax(self.logits(observations), masks))


class SeatsPlayer(Player):
    """The self-play network. It plays by the fused kernels, and gives its value and beliefs by the plain form.

    Args:
        weights: The named weights of `agents.network.layers`.
        wiring: The game's inputs and actions, at the size of table that it is to play.
    """

    def __init__(self, weights: Weights, wiring: Wiring) -> None:
        self.wiring = wiring
        self.packing = Packing(wiring, weights)
        self._routes = self.packing.routes(whole_numbers=False)
        self.set_weights(weights)

    def set_weights(self, weights: Weights) -> None:
        """Replace the weights with others of the same shapes."""
        self.weights = weights
        self.packed = self.packing.pack(weights)[0]

    def probs(self, observations: Floats, masks: Mask) -> Floats:
        probs = np.zeros(masks.shape, np.float32)
        self._decide(observations, masks, draws=np.empty(0), actions=np.empty(0, np.int64), probs=probs)
        return probs

    def __call__(self, observations: Floats, masks: Mask, draws: NDArray[np.float64]) -> Ints:
        if self.greedy:
            return super().__call__(observations, masks, draws)
        actions = np.empty(len(draws), np.int64)
        self._decide(observations, masks, draws, actions, probs=np.empty((0, 0), np.float32))
        return actions

    def _decide(
        self, observations: Floats, masks: Mask, draws: NDArray[np.float64], actions: Ints, probs: Floats
    ) -> None:
        self._check_shapes(observations, masks, draws)
        observations = np.ascontiguousarray(observations, np.float32)
        masks = np.ascontiguousarray(masks, np.int8)
        works = self.packing.borrow_works(len(masks) or 1)
        decide(self.packed, self._routes, self.wiring.logit_index_of, works, observations, masks, draws, actions, probs)

    def _check_shapes(self, observations: Floats, masks: Mask, draws: NDArray[np.float64]) -> None:
        """Compiled code checks no bounds. An observation may be longer than the network reads."""
        inputs = self.wiring.layout.size
        observations_shape = (len(masks), inputs)
        masks_shape = (len(draws) or len(masks), len(self.wiring.logit_index_of))
        if observations[:, :inputs].shape != observations_shape or masks.shape != masks_shape:
            raise ValueError(
                f"The network takes shapes {(observations_shape, masks_shape)}, "
                f"not {(observations.shape, masks.shape)}."
            )

    def policy_output(self, observations: Floats, masks: Mask) -> PolicyOutput:
        outputs = forward(self.weights, self.wiring.inputs(observations, masks))
        logits_by_action = outputs.logits.take(self.wiring.logit_index_of, 1)
        probs = masked_softmax(logits_by_action, masks)
        if "role_head.weight" not in self.weights:
            return PolicyOutput(probs, outputs.value)
        return PolicyOutput(probs, outputs.value, self._role_probs(observations, outputs))

    def _role_probs(self, observations: Floats, outputs: Outputs) -> Floats:
        """The roles that the mover knows, and the role head's guesses at the rest."""
        known = observations[:, self.wiring.known_roles]  # [decision, place, role]
        # A role whose holders are all known is nobody else's.
        is_unclaimed = known.sum(1, keepdims=True) < self.wiring.most_of_role
        are_all_claimed = ~is_unclaimed.any(2, keepdims=True)
        is_possible = np.broadcast_to(is_unclaimed | are_all_claimed, known.shape)

        logits = role_logits(self.weights, outputs).reshape(-1, self.wiring.roles)
        guessed = masked_softmax(logits, is_possible.reshape(logits.shape).astype(np.int8))
        return np.where(known.any(2, keepdims=True), known, guessed.reshape(known.shape))
