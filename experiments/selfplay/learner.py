"""The network in torch: its losses and its optimiser."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch

from agents.network.arithmetic import Floats
from agents.network.layers import Backend, forward, role_logits
from experiments.selfplay.critic import informed_value
from experiments.selfplay.games import Experience
from experiments.selfplay.optimiser import Optimiser
from experiments.selfplay.settings import Settings
from experiments.torch_setup import usable_device

TORCH = Backend(
    lambda inputs, weight, bias: torch.addmm(bias, inputs.flatten(0, -2), weight).view(*inputs.shape[:-1], -1),
    torch.relu,
    lambda parts: torch.cat(list(parts), -1),
)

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

    def update(self, played: Experience, left: float, imitating: bool, rng: np.random.Generator) -> dict[str, float]:
        """Learn from a batch, with the share `left` of the run to go. Give the mean of each figure."""
        settings, self.pass_seconds = self.settings, 0.0
        rate = settings.imitation_rate if imitating else settings.learning_rate * left
        figures = defaultdict(list)
        for _ in range(settings.epochs):
            order = rng.permutation(len(played.column))
            for rows in np.array_split(order, max(len(order) // settings.minibatch, 1)):
                minibatch = _each(
                    played, lambda array, rows=rows: torch.from_numpy(array.take(rows, 0)).to(self.device)
                )
                started = time.perf_counter()
                loss, parts = self._loss(minibatch, settings.entropy * left, imitating)
                torch.autograd.backward(loss)
                self.pass_seconds += time.perf_counter() - started
                self.optimiser.step(rate)
                for name, part in parts.items():
                    figures[name].append(part.detach())
        return {name: float(torch.stack(parts).mean()) for name, parts in figures.items()}

    def _loss(self, batch: Experience, bonus: float, imitating: bool) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
        settings, outputs = self.settings, forward(self.parameters, batch.inputs, TORCH)
        log_chances = (outputs.logits + (1 - batch.inputs.legal) * _ILLEGAL).log_softmax(1)
        log_chance = log_chances.gather(1, batch.column[:, None])[:, 0]
        parts = {"value": (outputs.value - batch.target).square().mean()}
        loss = settings.value_weight * parts["value"]
        if imitating:
            parts["imitation"] = -log_chance.mean()
            loss = loss + parts["imitation"]
        else:
            ratio = log_chance.exp() / batch.chance
            clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
            parts["policy"] = -torch.minimum(ratio * batch.advantage, clipped * batch.advantage).mean()
            parts["entropy"] = -(log_chances.softmax(1) * log_chances).sum(1).mean()
            parts["clipped"] = (ratio != clipped).float().mean()
            loss = loss + parts["policy"] - bonus * parts["entropy"]
        if settings.hidden_critic:
            informed = informed_value(
                self.parameters, outputs._replace(value=outputs.value.detach()), batch.secrets, TORCH
            )
            parts["critic"] = (informed - batch.target).square().mean()
            loss = loss + settings.value_weight * parts["critic"]
        if settings.role_weight:
            # Along the first axis, since torch's softmax is slow along a short last one.
            log_beliefs = role_logits(self.parameters, outputs, TORCH).permute(2, 0, 1).log_softmax(0)
            truth = batch.hidden_roles.permute(2, 0, 1)
            parts["roles"] = -(log_beliefs * truth).sum() / truth.sum().clamp(min=1)
            loss = loss + settings.role_weight * parts["roles"]
        return loss, parts

    def restore(self, tensors: Mapping[str, Floats]) -> None:
        """Take up the weights and the optimiser's state from a checkpoint."""
        for name, parameter in self.parameters.items():
            parameter.detach().copy_(torch.tensor(tensors[name]))
        self.optimiser.restore(tensors)


def _each(arrays: Any, change: Callable[..., Any]) -> Any:
    """Change every array in nested named tuples."""
    return type(arrays)(*(_each(part, change) for part in arrays)) if isinstance(arrays, tuple) else change(arrays)
