"""The network of `stopped_own_network`."""

from torch import nn


class Tiny(nn.Module):
    def __init__(self, inputs, actions):
        super().__init__()
        self.body = nn.Linear(inputs, 2)
        self.policy_head = nn.Linear(2, actions)
        self.value_head = nn.Linear(2, 1)

    def forward(self, observations):
        hidden = self.body(observations).tanh()
        return self.policy_head(hidden), self.value_head(hidden)
