"""A recurrent network for self-play, and the same without memory. See docs/own-models.md.

renegade train bang --network examples/gru.py:Gru --players 5 --out runs/gru
renegade compare bang examples/gru.py:Gru@runs/gru heuristic --players 5 --average

The trainer builds a network as `Class(inputs, actions)`, from the size of an observation and the number of actions.
It also masks the illegal actions, so the network does not have to.
"""

import torch
from torch import nn


class Mlp(nn.Module):
    """A feed-forward policy and value function."""

    def __init__(self, inputs: int, actions: int, width: int = 128) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.policy_head = nn.Linear(width, actions)
        self.value_head = nn.Linear(width, 1)

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The logits `[row, action]` and the values `[row, 1]` of `observations[row, input]`."""
        hidden = self.body(observations)
        return self.policy_head(hidden), self.value_head(hidden)


class Gru(nn.Module):
    """The same network, whose heads also read a GRU's memory of the seat's earlier decisions."""

    def __init__(self, inputs: int, actions: int, width: int = 128, memory: int = 64) -> None:
        super().__init__()
        self.state_size = memory  # this attribute tells the trainer that the network is recurrent
        self.body = nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.gru = nn.GRU(width, memory)
        self.policy_head = nn.Linear(width + memory, actions)
        self.value_head = nn.Linear(width + memory, 1)

    def forward(
        self, observations: torch.Tensor, state: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Run through some consecutive decisions of many seats.

        Args:
            observations: Indexed `[step, seat, input]`.
            state: Each seat's memory before the first step, indexed `[seat, state_size]`.

        Returns:
            The logits `[step, seat, action]`, the values `[step, seat, 1]`, and the memory after the last step.
        """
        present = self.body(observations)
        remembered, last_state = self.gru(present, state.unsqueeze(0))  # the GRU's state has an axis for its layers
        hidden = torch.cat([present, remembered], dim=-1)
        return self.policy_head(hidden), self.value_head(hidden), last_state.squeeze(0)
