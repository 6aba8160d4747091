"""The PPO update of a user's own torch module, which may be recurrent."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch

from agents.network import modules
from agents.network.arithmetic import Floats
from agents.network.files import without_training_tensors
from experiments.selfplay.learner import ILLEGAL_LOGIT, Learner, Predictions, select_rows
from experiments.selfplay.module_rollouts import compact_encoder
from experiments.selfplay.rollouts import Rollout
from experiments.selfplay.settings import Settings
from experiments.training.optimiser import Optimiser
from experiments.training.torch_setup import usable_device
from tabletop.core.engine import Ints

_PADDING = -1


class _Sequences(NamedTuple):
    """A minibatch of short sequences, each of one seat's consecutive decisions."""

    observations: torch.Tensor  # [step, sequence, input], padded at the ends
    initial_states: torch.Tensor  # [sequence, feature]: the recurrent state before the first step
    unpadded: torch.Tensor  # the indices of the real decisions, in the flattened [step, sequence]
    decisions: Rollout  # those decisions, without their observations and states


class ModuleLearner(Learner):
    """A recurrent module learns by truncated backpropagation through time, from the states that it had in play.

    For any other module, each sequence is a single decision.
    """

    def __init__(self, settings: Settings, module: torch.nn.Module) -> None:
        self.settings = settings
        self.device = usable_device(settings.device)
        self.module = module.to(self.device).train()
        self.parameters = {name: tensor for name, tensor in self.module.named_parameters() if tensor.requires_grad}
        if not self.parameters:
            raise ValueError(f"The network {type(module).__name__} has no parameters to train.")
        self.optimiser = Optimiser(self.parameters)
        self.pass_seconds = 0.0
        scale = compact_encoder(settings).scale
        self._observation_scale = torch.tensor(1.0 if scale is None else scale, device=self.device)

    def weights(self) -> dict[str, Floats]:
        return modules.weights_of(self.module)

    def set_weights(self, weights: Mapping[str, Floats]) -> None:
        modules.set_weights(self.module, without_training_tensors(weights))

    def _minibatches(self, rollout: Rollout, rng: np.random.Generator) -> Iterator[_Sequences]:
        if rollout.observations.dtype != np.uint8:  # a custom encoder may give float64, which MPS lacks
            rollout = rollout._replace(observations=rollout.observations.astype(np.float32, copy=False))
        on_device = self._on_device(rollout)
        is_recurrent = rollout.rnn_states.size > 0
        sequences = _cut_into_sequences(rollout.episode, self.settings.sequence_length if is_recurrent else 1)
        num_minibatches = max(len(rollout.episode) // self.settings.minibatch, 1)
        num_minibatches = min(num_minibatches, len(sequences))
        for _ in range(self.settings.epochs):
            for chosen in np.array_split(rng.permutation(sequences), num_minibatches):
                yield self._minibatch(on_device, chosen)

    def _minibatch(self, rollout: Rollout, sequences: Ints) -> _Sequences:
        """Gather a minibatch. `sequences` holds rows of the rollout, indexed `[sequence, step]`."""
        is_step_used = (sequences != _PADDING).any(0)
        rows = sequences.T[is_step_used]  # [step, sequence], only as long as the longest sequence
        is_real = rows != _PADDING
        padded_rows = self._to_device(np.where(is_real, rows, rows[0]))  # padding repeats a sequence's first decision
        unpadded = self._to_device(np.flatnonzero(is_real))

        empty = torch.zeros(len(rollout.episode), 0, device=self.device)
        without_inputs = rollout._replace(observations=empty, rnn_states=empty)  # so that they are not gathered twice
        return _Sequences(
            observations=rollout.observations[padded_rows].float() * self._observation_scale,
            initial_states=rollout.rnn_states[padded_rows[0]],
            unpadded=unpadded,
            decisions=select_rows(without_inputs, padded_rows.flatten()[unpadded]),
        )

    def _to_device(self, indices: Ints) -> torch.Tensor:
        # On MPS, a non-blocking copy may read the array after it has been freed.
        return torch.from_numpy(indices).to(self.device, non_blocking=self.device.type == "cuda")

    def _backward(self, batch: _Sequences, ent_coef: float, imitating: bool) -> Mapping[str, Any]:
        loss, metrics = self._loss(batch.decisions, self._predict_sequences(batch), ent_coef, imitating)
        torch.autograd.backward(loss)
        return metrics

    def _predict_sequences(self, batch: _Sequences) -> Predictions:
        num_actions = batch.decisions.masks.shape[1]
        logits, values, *_ = modules.run(self.module, batch.observations, batch.initial_states, num_actions)
        logits = logits.flatten(0, 1).index_select(0, batch.unpadded)
        values = values.flatten(0, 1).index_select(0, batch.unpadded)
        return Predictions(logits.clamp(min=ILLEGAL_LOGIT), values)  # a logit of -inf would make the entropy NaN


def _cut_into_sequences(episodes: Ints, length: int) -> Ints:
    """Cut each seat's decisions into sequences. The result holds rows of the rollout, indexed `[sequence, step]`."""
    rows = np.argsort(episodes, kind="stable")  # each seat's decisions together, in order
    sorted_episodes = episodes[rows]
    episode_starts = np.searchsorted(sorted_episodes, sorted_episodes)
    step_in_game = np.arange(len(rows)) - episode_starts
    step_in_sequence = step_in_game % length
    sequence_number = np.cumsum(step_in_sequence == 0) - 1

    sequences = np.full((sequence_number[-1] + 1, length), _PADDING)
    sequences[sequence_number, step_in_sequence] = rows
    return sequences
