"""The built-in network for classic BANG! as a torch module, with more layers on top.

renegade train bang --network examples/deeper.py:Deeper --set encoder=memory --out runs/deeper
"""

import numpy as np
import torch
from torch import nn

from agents.games import rules_of
from agents.network.in_torch import TORCH
from agents.network.layers import forward, fresh_weights, layer_of, layer_shapes
from agents.network.wiring import Wiring


class Deeper(nn.Module):
    """In each further round the table hears the seats, and the seats the table. It always reads eight seats."""

    def __init__(self, inputs: int, actions: int, rounds: int = 2, seat_width: int = 48, width: int = 144) -> None:
        super().__init__()
        wiring = Wiring(rules_of("bang", players=8), "memory")
        if (inputs, actions) != (wiring.layout.size, len(wiring.logit_index_of)):
            raise ValueError("Deeper plays classic BANG! with encoder = memory.")
        self.wiring = wiring.converted(torch.from_numpy)
        fresh = fresh_weights(layer_shapes(wiring, seat_width, width), np.random.default_rng(torch.initial_seed()))
        self.usual = nn.ParameterDict({name.replace(".", "/"): torch.from_numpy(each) for name, each in fresh.items()})
        self.to_table = nn.ModuleList(nn.Linear(width + seat_width, width) for _ in range(rounds))
        self.to_seats = nn.ModuleList(nn.Linear(width + seat_width, seat_width) for _ in range(rounds))

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        weights = {name.replace("/", "."): each for name, each in self.usual.items()}
        unmasked = observations.new_ones(len(observations), len(self.wiring.logit_index_of))
        _, _, seats, table = forward(weights, self.wiring.inputs(observations, unmasked, TORCH), TORCH)
        for to_table, to_seats in zip(self.to_table, self.to_seats, strict=True):
            table = table + to_table(torch.cat([table, seats.mean(1)], 1)).relu()
            seats = seats + to_seats(torch.cat([table[:, None].expand(-1, seats.shape[1], -1), seats], 2)).relu()
        layer = layer_of(weights, TORCH)
        logits = torch.cat([layer("plain_head", table), layer("aimed_head", seats).flatten(1)], 1)
        return logits[:, self.wiring.logit_index_of], layer("value_head", table)[:, 0]
