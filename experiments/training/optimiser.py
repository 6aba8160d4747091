"""Muon (Jordan and others, 2024) for the hidden layers' matrices, and Adam for all other parameters.

Muon orthogonalises each step, so that rare cards and characters are learned as fast as common ones.
torch has its own Muon, but it works in bfloat16, which is very slow on most CPUs.
"""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch.optim.adam import adam

from agents.network.arithmetic import Floats
from experiments.training.notes import OPTIMISER_PREFIX
from tabletop.jit.threads import on_threads

_MUON_MOMENTUM = 0.9
_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)
_NEWTON_SCHULZ_STEPS = 3
_ADAM_MAX_GRAD_NORM = 1.0
_NEGLIGIBLE = 1e-12


class _AdamState(NamedTuple):
    """For one parameter. Checkpoints store the tensors under these names."""

    step: torch.Tensor
    exp_avg: torch.Tensor
    exp_avg_sq: torch.Tensor


class Optimiser:
    """Updates named parameters from their gradients. A matrix with "head" in its name is an output layer, for Adam."""

    def __init__(self, parameters: Mapping[str, torch.Tensor]) -> None:
        self.threads = 1  # for Muon's matrices; their number does not change the result
        self._parameters = parameters
        self._muon_momenta: dict[str, torch.Tensor] = {}
        self._adam_parameters: dict[str, torch.Tensor] = {}
        for name, parameter in parameters.items():
            if parameter.ndim == 2 and "head" not in name:
                self._muon_momenta[name] = torch.zeros_like(parameter)
            else:
                self._adam_parameters[name] = parameter
        self._adam_states: dict[str, _AdamState] = {}  # of those that have had a gradient

    @torch.no_grad()
    def step(self, lr: float, weight_decay: float = 0.0) -> None:
        """Take one step, and clear the gradients. Weight decay is decoupled, and applies to Muon's matrices alone."""
        self._adam_step(lr)
        self._muon_step(lr, weight_decay)
        for parameter in self._parameters.values():
            parameter.grad = None

    def _adam_step(self, lr: float) -> None:
        with_gradients = {name: each for name, each in self._adam_parameters.items() if each.grad is not None}
        if not with_gradients:
            return
        parameters = list(with_gradients.values())
        torch.nn.utils.clip_grad_norm_(parameters, _ADAM_MAX_GRAD_NORM)
        for name in with_gradients.keys() - self._adam_states.keys():
            self._adam_states[name] = _new_adam_state(with_gradients[name])
        states = [self._adam_states[name] for name in with_gradients]
        # This is the function behind `torch.optim.Adam`. That class imports torch's compiler, which takes seconds.
        adam(
            params=parameters,
            grads=[each.grad for each in parameters if each.grad is not None],
            exp_avgs=[state.exp_avg for state in states],
            exp_avg_sqs=[state.exp_avg_sq for state in states],
            max_exp_avg_sqs=[],
            state_steps=[state.step for state in states],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.99,
            lr=lr,
            weight_decay=0,
            eps=1e-6,
            maximize=False,
        )

    def _muon_step(self, lr: float, weight_decay: float) -> None:
        matrices, gradients, momenta = [], [], []
        # The largest matrices come first, to keep the threads evenly busy.
        for name in sorted(self._muon_momenta, key=lambda name: self._parameters[name].numel(), reverse=True):
            parameter = self._parameters[name]
            if parameter.grad is not None:
                matrices.append(parameter.detach())
                gradients.append(parameter.grad)
                momenta.append(self._muon_momenta[name])
        if not matrices:
            return

        # Nesterov momentum, in place: first update the momenta, then blend them into the gradients.
        torch._foreach_lerp_(momenta, gradients, 1 - _MUON_MOMENTUM)
        torch._foreach_lerp_(gradients, momenta, _MUON_MOMENTUM)

        def update_matrix(index: int) -> None:
            torch.init_num_threads()  # or a new thread ignores torch's thread limit, and MKL rounds differently
            matrix = matrices[index]
            if weight_decay:
                matrix.mul_(1 - lr * weight_decay)
            # This scaling makes the step as large as Adam's, so that one learning rate serves both.
            step_size = lr * 0.2 * max(matrix.shape) ** 0.5
            matrix.sub_(_orthogonalise(gradients[index]), alpha=step_size)

        on_threads(update_matrix, len(matrices), self.threads)

    def flush_denormals(self) -> None:
        """Zero the moving averages that are tiny. Call this now and then.

        The averages of a weight that gets no gradient decay into denormal floats, on which arithmetic is slow.
        """
        for momentum in self._muon_momenta.values():
            _zero_below(momentum, _NEGLIGIBLE)
        for state in self._adam_states.values():
            _zero_below(state.exp_avg, _NEGLIGIBLE)
            _zero_below(state.exp_avg_sq, _NEGLIGIBLE**2)

    def state(self) -> dict[str, Floats]:
        """The optimiser's tensors, under their names in a checkpoint."""
        tensors = {f"{OPTIMISER_PREFIX}.{name}.momentum": momentum for name, momentum in self._muon_momenta.items()}
        for name, state in self._adam_states.items():
            for key, tensor in state._asdict().items():
                tensors[f"{OPTIMISER_PREFIX}.{name}.{key}"] = tensor
        return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}

    def restore(self, tensors: Mapping[str, Floats]) -> None:
        """Load what `state` returned."""
        for name, momentum in self._muon_momenta.items():
            momentum.copy_(torch.tensor(tensors[f"{OPTIMISER_PREFIX}.{name}.momentum"]))

        self._adam_states.clear()
        for name, parameter in self._adam_parameters.items():
            if f"{OPTIMISER_PREFIX}.{name}.step" in tensors:
                state = self._adam_states[name] = _new_adam_state(parameter)
                for key, tensor in state._asdict().items():
                    saved = torch.tensor(tensors[f"{OPTIMISER_PREFIX}.{name}.{key}"])
                    tensor.copy_(saved.reshape(tensor.shape))


def _new_adam_state(parameter: torch.Tensor) -> _AdamState:
    step = torch.zeros((), dtype=torch.float32, device=parameter.device)
    return _AdamState(step, torch.zeros_like(parameter), torch.zeros_like(parameter))


def _zero_below(tensor: torch.Tensor, threshold: float) -> None:
    tensor.masked_fill_(tensor.abs() <= threshold, 0)  # not `hardshrink`, which MPS long lacked


def _orthogonalise(matrix: torch.Tensor) -> torch.Tensor:
    """Push a matrix's singular values towards 1, by the Newton-Schulz iteration."""
    rows, columns = matrix.shape
    if rows > columns:
        return _orthogonalise(matrix.T).T
    a, b, c = _NEWTON_SCHULZ_COEFFICIENTS
    matrix = matrix / (torch.linalg.vector_norm(matrix) + 1e-12)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=b, alpha=c)  # b * gram + c * gram @ gram
        matrix = torch.addmm(matrix, polynomial, matrix, beta=a)  # a * matrix + polynomial @ matrix
    return matrix
