"""The PPO update, in torch: minibatches, the losses and the optimiser's steps."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch

from agents.network.arithmetic import Floats
from agents.network.in_torch import TORCH
from agents.network.layers import Outputs, forward, role_logits
from experiments.selfplay.critic import privileged_value
from experiments.selfplay.rollouts import Rollout
from experiments.selfplay.settings import Settings
from experiments.training.optimiser import Optimiser
from experiments.training.torch_setup import usable_device

_ILLEGAL = -1e9


class Learner:
    def __init__(self, settings: Settings, weights: Mapping[str, Floats]) -> None:
        self.settings, self.device = settings, usable_device(settings.device)
        self.parameters = {
            name: torch.tensor(array, device=self.device, requires_grad=True) for name, array in weights.items()
        }
        self.optimiser = Optimiser(self.parameters)
        self.pass_seconds = 0.0  # in forward and backward passes, during the last update

    def weights(self) -> dict[str, Floats]:
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self.parameters.items()}

    def update(
        self, rollout: Rollout, progress_remaining: float, imitating: bool, rng: np.random.Generator
    ) -> dict[str, float]:
        """Learn from a rollout, and give the mean of each metric. Both schedules are linear."""
        settings, self.pass_seconds = self.settings, 0.0
        lr = settings.imitation_rate if imitating else settings.learning_rate * progress_remaining
        ent_coef = settings.entropy * progress_remaining
        history = defaultdict(list)
        for _ in range(settings.epochs):
            for minibatch in self._minibatches(rollout, rng):
                started = time.perf_counter()
                loss, metrics = self._loss(minibatch, ent_coef, imitating)
                torch.autograd.backward(loss)
                self.pass_seconds += time.perf_counter() - started
                self.optimiser.step(lr)
                for name, metric in metrics.items():
                    history[name].append(metric.detach())
        return {name: float(torch.stack(values).mean()) for name, values in history.items()}

    def _minibatches(self, rollout: Rollout, rng: np.random.Generator) -> Iterator[Rollout]:
        order = rng.permutation(len(rollout.logit_index))
        for rows in np.array_split(order, max(len(order) // self.settings.minibatch, 1)):
            yield self._take(rollout, rows)

    def _take(self, arrays: Any, rows: Any) -> Any:
        return _each(arrays, lambda array: torch.from_numpy(array.take(rows, 0)).to(self.device))

    def _forward(self, inputs: Any) -> Outputs:
        return forward(self.parameters, inputs, TORCH)

    def _loss(self, batch: Rollout, ent_coef: float, imitating: bool) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
        settings, outputs = self.settings, self._forward(batch.inputs)
        log_probs = (outputs.logits + (1 - batch.inputs.legal) * _ILLEGAL).log_softmax(1)
        log_prob = log_probs.gather(1, batch.logit_index[:, None])[:, 0]
        value_loss = (outputs.value - batch.value_target).square().mean()
        loss, metrics = settings.value_weight * value_loss, {"value": value_loss}
        if imitating:
            imitation_loss = metrics["imitation"] = -log_prob.mean()
            loss = loss + imitation_loss
        else:
            ratio = log_prob.exp() / batch.old_prob
            clipped_ratio = ratio.clamp(1 - settings.clip, 1 + settings.clip)
            policy_loss = -torch.minimum(ratio * batch.advantage, clipped_ratio * batch.advantage).mean()
            entropy = -(log_probs.softmax(1) * log_probs).sum(1).mean()
            loss = loss + policy_loss - ent_coef * entropy
            metrics |= {"policy": policy_loss, "entropy": entropy, "clipped": (ratio != clipped_ratio).float().mean()}
        if settings.hidden_critic:
            detached = outputs._replace(value=outputs.value.detach())
            privileged = privileged_value(self.parameters, detached, batch.secrets, TORCH)
            critic_loss = metrics["critic"] = (privileged - batch.value_target).square().mean()
            loss = loss + settings.value_weight * critic_loss
        if settings.role_weight:
            # Along the first axis, since torch's softmax is slow along a short last one.
            log_beliefs = role_logits(self.parameters, outputs, TORCH).permute(2, 0, 1).log_softmax(0)
            truth = batch.hidden_roles.permute(2, 0, 1)
            role_loss = metrics["roles"] = -(log_beliefs * truth).sum() / truth.sum().clamp(min=1)
            loss = loss + settings.role_weight * role_loss
        return loss, metrics

    def restore(self, tensors: Mapping[str, Floats]) -> None:
        """Take up the weights and the optimiser's state from a checkpoint."""
        for name, parameter in self.parameters.items():
            parameter.detach().copy_(torch.tensor(tensors[name]))
        self.optimiser.restore(tensors)


def _each(arrays: Any, change: Callable[..., Any]) -> Any:
    """Change every array in nested named tuples."""
    if isinstance(arrays, tuple):
        return type(arrays)(*(_each(part, change) for part in arrays))
    return None if arrays is None else change(arrays)
