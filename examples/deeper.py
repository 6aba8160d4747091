"""The built-in network for classic BANG! as a torch module, with more layers on top.

renegade train bang --network examples/deeper.py:Deeper --set encoder=memory --out runs/deeper

This is for those who want to change the built-in network, and so it uses the insides of `agents.network`, which may
change between releases. To write a network of your own, start from `gru.py`.
"""

import numpy as np
import torch
from torch import nn

from agents.games import rules_of
from agents.network.in_torch import TORCH
from agents.network.layers import forward, fresh_weights, layer_of, layer_shapes
from agents.network.wiring import Wiring


class Deeper(nn.Module):
    """The built-in network, with more rounds of message passing before its heads.

    The built-in network has features for each seat, and features for the table as a whole. In each further round, the
    table's are updated from the seats', and then the seats' from the table's. It always reads eight seats.

    Args:
        inputs: The size of an observation.
        actions: The number of actions.
        rounds: The number of further rounds.
        seat_width: The number of features of each seat.
        width: The number of features of the table.
    """

    def __init__(self, inputs: int, actions: int, rounds: int = 2, seat_width: int = 48, width: int = 144) -> None:
        super().__init__()
        # The wiring says which inputs belong to which seat, and which logit to which action.
        wiring = Wiring(rules_of("bang", players=8), "memory")
        if inputs != wiring.layout.size or actions != len(wiring.logit_index_of):
            raise ValueError("Deeper plays classic BANG! with encoder = memory.")
        self.wiring = wiring.converted(torch.from_numpy)
        self.actions = actions

        rng = np.random.default_rng(torch.initial_seed())
        weights = fresh_weights(layer_shapes(wiring, seat_width, width), rng)
        # The built-in layers' weights. Torch allows no dot in a parameter's name.
        self.usual = nn.ParameterDict(
            {name.replace(".", "/"): torch.from_numpy(weight) for name, weight in weights.items()}
        )
        self.to_table = nn.ModuleList(nn.Linear(width + seat_width, width) for _ in range(rounds))
        self.to_seats = nn.ModuleList(nn.Linear(width + seat_width, seat_width) for _ in range(rounds))

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The logits `[row, action]` and the values `[row]` of `observations[row, input]`."""
        weights = {name.replace("/", "."): weight for name, weight in self.usual.items()}
        all_legal = observations.new_ones(len(observations), self.actions)  # the trainer masks the logits later
        built_in = forward(weights, self.wiring.inputs(observations, all_legal, TORCH), TORCH)
        seats = built_in.seats  # [row, seat, feature]
        table = built_in.table  # [row, feature]

        for to_table, to_seats in zip(self.to_table, self.to_seats, strict=True):
            mean_seat = seats.mean(dim=1)
            table = table + to_table(torch.cat([table, mean_seat], dim=1)).relu()
            table_at_each_seat = table.unsqueeze(1).expand(-1, seats.shape[1], -1)
            seats = seats + to_seats(torch.cat([table_at_each_seat, seats], dim=2)).relu()

        # An action that is aimed at a seat is scored from that seat's features, and any other from the table's.
        layer = layer_of(weights, TORCH)
        plain_logits = layer("plain_head", table)
        aimed_logits = layer("aimed_head", seats).flatten(start_dim=1)
        logits = torch.cat([plain_logits, aimed_logits], dim=1)
        values = layer("value_head", table).squeeze(1)
        return logits[:, self.wiring.logit_index_of], values
