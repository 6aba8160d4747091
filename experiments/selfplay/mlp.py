"""Self-play from an MLP's policy file, such as SB3 leaves. The run's own policy is an MLP too."""

from pathlib import Path
from typing import Any

import torch

from agents.network.files import load_policy, write_policy
from agents.network.players import MlpPlayer
from experiments.selfplay.own_network import ModuleTrainer
from experiments.selfplay.settings import MLP
from experiments.selfplay.transfer import file_named

_CRITIC_WIDTH = 128


class Mlp(torch.nn.Module):
    """A policy file has no value, so a new critic stands beside it."""

    def __init__(self, player: MlpPlayer) -> None:
        super().__init__()
        self.activation = player.activation
        self.layers = torch.nn.ModuleList(torch.nn.Linear(*weight.shape) for weight, _ in player.layers)
        for layer, (weight, bias) in zip(self.layers, player.layers, strict=True):
            layer.load_state_dict({"weight": torch.tensor(weight.T), "bias": torch.tensor(bias)})
        self.critic = torch.nn.Linear(len(player.layers[0][0]), _CRITIC_WIDTH)
        self.value_head = torch.nn.Linear(_CRITIC_WIDTH, 1)

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        logits = self.layers[0](observations)
        for layer in self.layers[1:]:
            logits = layer(logits.tanh() if self.activation == "tanh" else logits.relu())
        return logits, self.value_head(self.critic(observations).relu())


class MlpTrainer(ModuleTrainer):
    def _first_module(self) -> tuple[torch.nn.Module, None]:
        start = self.settings.start_from
        agent = None if start is None else load_policy(file_named(start, self.rules), start, self.rules)
        if agent is None or not isinstance(agent.decide, MlpPlayer):
            raise ValueError(f"The network {MLP!r} is that of start_from, which must then be an MLP's policy file.")
        if agent.encoder != self.settings.encoder:
            raise ValueError(f"To start from {start}, set encoder = {agent.encoder!r}.")
        return Mlp(agent.decide), None

    def write_policy(self, path: Path) -> Any:
        actor = {name: array for name, array in self.policy_weights().items() if name.startswith("layers.")}
        notes = {"activation": str(self._module.activation), **self.notes()}
        return write_policy(path, actor, self.rules, self.settings.encoder_name, MLP, **notes)
