"""Muon (Jordan and others, 2024) for the hidden layers' matrices, and Adam for the rest.

Muon orthogonalises each step, so that rare cards and characters are learned as fast as common ones.
torch has one too, but it works in bfloat16, which most processors are very slow at.
"""

from collections.abc import Mapping
from typing import Any

import torch

from agents.network.arithmetic import Floats
from tabletop.jit.threads import on_threads

PREFIX = "training.optimiser"
_MOMENTUM = 0.9
_MAX_GRADIENT = 1.0
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ROUNDS = 3
_NEGLIGIBLE = 1e-12
_ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")


class Optimiser:
    def __init__(self, parameters: Mapping[str, torch.Tensor]) -> None:
        self._all, self.threads = parameters, 1
        matrices = [name for name, parameter in parameters.items() if parameter.ndim == 2 and "head" not in name]
        self._momenta = {name: torch.zeros_like(parameters[name]) for name in matrices}
        self._rest = {name: parameter for name, parameter in parameters.items() if name not in matrices}
        self._adam = torch.optim.Adam([{"params": [*self._rest.values()]}], betas=(0.9, 0.99), eps=1e-6, fused=True)

    @torch.no_grad()
    def step(self, lr: float, weight_decay: float = 0.0) -> None:
        """Follow the gradients, and clear them. The decay is decoupled, and for Muon's matrices alone."""
        if any(parameter.grad is not None for parameter in self._rest.values()):
            torch.nn.utils.clip_grad_norm_(self._rest.values(), _MAX_GRADIENT, foreach=True)
        self._adam.param_groups[0]["lr"] = lr
        self._adam.step()
        names = [name for name in self._momenta if self._all[name].grad is not None]
        names.sort(key=lambda name: -self._all[name].numel())  # the largest first, to keep threads evenly busy
        gradients: list[Any] = [self._all[name].grad for name in names]
        if names:
            torch._foreach_lerp_([self._momenta[name] for name in names], gradients, 1 - _MOMENTUM)
            torch._foreach_lerp_(gradients, [self._momenta[name] for name in names], _MOMENTUM)  # Nesterov's

        def move(job: int) -> None:
            torch.init_num_threads()  # or a helper ignores torch's limit, and MKL rounds otherwise
            matrix = self._all[names[job]].detach()
            if weight_decay:
                matrix.mul_(1 - lr * weight_decay)
            # The factor makes the step as large as Adam's, so that one rate serves both.
            matrix.sub_(_orthogonalise(gradients[job]), alpha=lr * 0.2 * max(matrix.shape) ** 0.5)

        on_threads(move, len(names), self.threads)
        for parameter in self._all.values():
            parameter.grad = None

    def flush_denormals(self) -> None:
        """Call this now and then. Without gradients, a weight's averages decay until arithmetic on them is slow."""
        for momentum in self._momenta.values():
            momentum.copy_(torch.nn.functional.hardshrink(momentum, _NEGLIGIBLE))
        for state in self._adam.state.values():
            for key, least in (("exp_avg", _NEGLIGIBLE), ("exp_avg_sq", _NEGLIGIBLE**2)):
                state[key].copy_(torch.nn.functional.hardshrink(state[key], least))

    def state(self) -> dict[str, Floats]:
        tensors = {f"{name}.momentum": momentum for name, momentum in self._momenta.items()}
        for name, parameter in self._rest.items():
            tensors |= {f"{name}.{key}": value for key, value in self._adam.state.get(parameter, {}).items()}
        return {f"{PREFIX}.{name}": tensor.cpu().numpy() for name, tensor in tensors.items()}

    def restore(self, tensors: Mapping[str, Floats]) -> None:
        for name, momentum in self._momenta.items():
            momentum.copy_(torch.tensor(tensors[f"{PREFIX}.{name}.momentum"]))
        state = {}
        for index, name in enumerate(self._rest):
            if f"{PREFIX}.{name}.step" in tensors:
                saved = {key: torch.tensor(tensors[f"{PREFIX}.{name}.{key}"]) for key in _ADAM_STATE}
                state[index] = saved | {"step": saved["step"].reshape(())}
        self._adam.load_state_dict(self._adam.state_dict() | {"state": state})


def _orthogonalise(matrix: torch.Tensor) -> torch.Tensor:
    """The matrix with its singular values pushed towards 1, by Newton and Schulz's iteration."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    first, third, fifth = _NEWTON_SCHULZ
    matrix = matrix / (torch.linalg.vector_norm(matrix) + 1e-12)
    for _ in range(_ROUNDS):
        square = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(square, square, square, beta=third, alpha=fifth), matrix, beta=first)
    return matrix
