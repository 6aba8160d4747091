"""The self-play network's operations in torch. Importing this module needs torch."""

import torch

from agents.network.arithmetic import Backend


def _linear(inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    rows = inputs.flatten(0, -2)
    return torch.addmm(bias, rows, weight).view(*inputs.shape[:-1], -1)


TORCH = Backend(linear=_linear, relu=torch.relu, join=lambda parts: torch.cat(list(parts), -1))
