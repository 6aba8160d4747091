"""A recurrent network for self-play, and the same without memory. See docs/own-models.md.

renegade train bang --network examples/gru.py:Gru --players 5 --out runs/gru
renegade compare bang examples/gru.py:Gru@runs/gru heuristic --players 5 --average
"""

import torch
from torch import nn


class Mlp(nn.Module):
    def __init__(self, inputs: int, actions: int, width: int = 128) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.policy_head, self.value_head = nn.Linear(width, actions), nn.Linear(width, 1)

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        hidden = self.body(observations)
        return self.policy_head(hidden), self.value_head(hidden)


class Gru(nn.Module):
    def __init__(self, inputs: int, actions: int, width: int = 128, memory: int = 64) -> None:
        super().__init__()
        self.state_size = memory
        self.body = nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.gru = nn.GRU(width, memory)
        self.policy_head, self.value_head = nn.Linear(width + memory, actions), nn.Linear(width + memory, 1)

    def forward(self, observations: torch.Tensor, state: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """`observations` is `[step, seat, input]`, and `state` is `[seat, state_size]`."""
        present = self.body(observations)
        remembered, last = self.gru(present, state[None])
        hidden = torch.cat([present, remembered], -1)
        return self.policy_head(hidden), self.value_head(hidden), last[0]
