"""The PPO update, in torch: minibatches, the losses and the optimiser's steps.

This runs on an accelerator, where it waits for the device once a rollout. On a processor, `FusedLearner` does the same.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch

from agents.network.arithmetic import Floats
from agents.network.in_torch import TORCH
from agents.network.layers import forward, role_logits
from agents.network.wiring import Wiring
from experiments.selfplay.critic import PrivilegedCritic, privileged_value
from experiments.selfplay.rollouts import Rollout
from experiments.selfplay.settings import Settings
from experiments.training.optimiser import Optimiser
from experiments.training.torch_setup import usable_device

_ILLEGAL = -1e9


class Predictions(NamedTuple):
    logits: torch.Tensor  # by action
    value: torch.Tensor
    privileged_value: torch.Tensor | None = None
    role_logits: torch.Tensor | None = None  # [decision, place, role]
    hidden_roles: torch.Tensor | None = None  # the truth, where the mover did not know it


class Learner:
    def __init__(self, settings: Settings, weights: Mapping[str, Floats]) -> None:
        self.settings, self.device = settings, usable_device(settings.device)
        self.parameters = {
            name: torch.tensor(array, device=self.device, requires_grad=True) for name, array in weights.items()
        }
        self.optimiser = Optimiser(self.parameters)
        self.pass_seconds = 0.0  # in forward and backward passes, during the last update
        self._layouts = cache(self._layouts_on_device)

    def weights(self) -> dict[str, Floats]:
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self.parameters.items()}

    def update(
        self, rollout: Rollout, progress_remaining: float, imitating: bool, rng: np.random.Generator
    ) -> dict[str, float]:
        """Learn from a rollout, and give the mean of each metric. Both schedules are linear."""
        settings, self.pass_seconds = self.settings, 0.0
        lr = settings.imitation_rate if imitating else settings.learning_rate * progress_remaining
        ent_coef = settings.entropy * progress_remaining + settings.final_entropy * (1 - progress_remaining)
        advantage = rollout.advantage
        rollout = rollout._replace(advantage=(advantage - advantage.mean()) / (advantage.std() + np.float32(1e-8)))
        history = defaultdict(list)
        for minibatch in self._minibatches(rollout, rng):
            started = time.perf_counter()
            for name, metric in self._backward(minibatch, ent_coef, imitating).items():
                history[name].append(metric)
            self.pass_seconds += time.perf_counter() - started
            self.optimiser.step(lr, settings.weight_decay)  # which also clears the gradients
        self.optimiser.flush_denormals()
        return {name: float(sum(values) / len(values)) for name, values in history.items()}

    def _minibatches(self, rollout: Rollout, rng: np.random.Generator) -> Iterator[Any]:
        on_device = self._on_device(rollout)
        for _ in range(self.settings.epochs):
            order = torch.from_numpy(rng.permutation(len(rollout.action))).to(self.device)
            for rows in order.tensor_split(max(len(order) // self.settings.minibatch, 1)):
                yield take(on_device, rows)

    def _on_device(self, rollout: Rollout) -> Rollout:
        return Rollout._make([*(torch.from_numpy(array).to(self.device) for array in rollout[:-1]), rollout.players])

    def _backward(self, batch: Any, ent_coef: float, imitating: bool) -> Mapping[str, Any]:
        return self._backward_from(batch, self._predict(batch), ent_coef, imitating)

    def _backward_from(self, batch: Rollout, found: Predictions, ent_coef: float, imitating: bool) -> Mapping[str, Any]:
        loss, metrics = self._loss(batch, found, ent_coef, imitating)
        torch.autograd.backward(loss)
        return {name: metric.detach() for name, metric in metrics.items()}

    def _predict(self, batch: Rollout) -> Predictions:
        wiring, scale, secrets, true_roles = self._layouts(batch.players)
        observations = batch.observations * scale
        outputs = forward(self.parameters, wiring.inputs(observations, batch.masks, TORCH), TORCH)
        found = Predictions(outputs.logits.index_select(1, wiring.logit_index_of), outputs.value)
        if self.settings.hidden_critic:  # its loss trains the hidden layers too, but not the value that it adds to
            detached = outputs._replace(value=outputs.value.detach())
            found = found._replace(
                privileged_value=privileged_value(self.parameters, detached, observations[:, secrets], TORCH)
            )
        if self.settings.role_weight:
            hidden_roles = observations[:, true_roles] - observations[:, wiring.known_roles]
            found = found._replace(role_logits=role_logits(self.parameters, outputs, TORCH), hidden_roles=hidden_roles)
        return found

    def _loss(
        self, batch: Rollout, found: Predictions, ent_coef: float, imitating: bool
    ) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
        settings, log_probs = self.settings, found.logits.masked_fill(batch.masks == 0, _ILLEGAL).log_softmax(1)
        log_prob = log_probs.gather(1, batch.action[:, None])[:, 0]
        value_loss = (found.value - batch.value_target).square().mean()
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
        if found.privileged_value is not None:
            critic_loss = metrics["critic"] = (found.privileged_value - batch.value_target).square().mean()
            loss = loss + settings.value_weight * critic_loss
        if found.role_logits is not None and found.hidden_roles is not None:
            log_beliefs, truth = found.role_logits.log_softmax(2), found.hidden_roles
            role_loss = metrics["roles"] = -(log_beliefs * truth).sum() / truth.sum().clamp(min=1)
            loss = loss + settings.role_weight * role_loss
        return loss, metrics

    def _layouts_on_device(self, players: int) -> tuple[Any, ...]:
        def on_device(array: Any) -> torch.Tensor:
            return torch.tensor(array, device=self.device)

        rules = self.settings.rules(players)
        wiring, critic = Wiring(rules, self.settings.encoder_name), PrivilegedCritic(rules, self.settings.encoder_name)
        return wiring.converted(on_device), *map(on_device, (critic.layout.scale, critic.secrets, critic.roles))

    def set_weights(self, weights: Mapping[str, Floats]) -> None:
        for name, parameter in self.parameters.items():
            parameter.detach().copy_(torch.tensor(weights[name]))

    def state(self) -> dict[str, Floats]:
        return self.weights() | self.optimiser.state()

    def restore(self, tensors: Mapping[str, Floats]) -> None:
        """Take up the weights and the optimiser's state from a checkpoint."""
        self.set_weights(tensors)
        self.optimiser.restore(tensors)


def take(rollout: Rollout, rows: torch.Tensor) -> Rollout:
    return Rollout._make([*(tensor.index_select(0, rows) for tensor in rollout[:-1]), rollout.players])
