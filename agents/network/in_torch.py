"""The self-play network's operations in torch. Importing this module needs torch."""

import torch

from agents.network.arithmetic import Backend

TORCH = Backend(
    lambda inputs, weight, bias: torch.addmm(bias, inputs.flatten(0, -2), weight).view(*inputs.shape[:-1], -1),
    torch.relu,
    lambda parts: torch.cat(list(parts), -1),
)
