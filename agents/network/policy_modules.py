"""The built-in networks as torch modules, with the interface of a user's own. Importing this module needs torch."""

from functools import partial
from pathlib import Path

import torch

from agents.network.in_torch import TORCH
from agents.network.layers import Weights, forward
from agents.network.loaded import LoadedPolicy
from agents.network.players import MlpPlayer, Player, SeatsPlayer
from agents.network.wiring import Wiring
from tabletop.core.ruleset import Ruleset

_CRITIC_WIDTH = 128


class Mlp(torch.nn.Module):
    """The actor of a policy file, with a new critic beside it, since such a file has none."""

    def __init__(self, player: MlpPlayer) -> None:
        super().__init__()
        self.activation = player.activation
        self.layers = torch.nn.ModuleList()
        for weight, bias in player.layers:
            inputs, outputs = weight.shape
            layer = torch.nn.Linear(inputs, outputs)
            layer.load_state_dict({"weight": torch.tensor(weight.T), "bias": torch.tensor(bias)})
            self.layers.append(layer)
        first_weight, _ = player.layers[0]
        self.critic = torch.nn.Linear(first_weight.shape[0], _CRITIC_WIDTH)
        self.value_head = torch.nn.Linear(_CRITIC_WIDTH, 1)

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the logits and the values."""
        activation = torch.tanh if self.activation == "tanh" else torch.relu
        *hidden_layers, output_layer = self.layers
        hidden = observations
        for layer in hidden_layers:
            hidden = activation(layer(hidden))
        return output_layer(hidden), self.value_head(self.critic(observations).relu())


class MlpPolicy(Mlp, LoadedPolicy):
    """An MLP's policy file as a module."""


class SeatsPolicy(torch.nn.Module, LoadedPolicy):
    """The self-play network as a module, without its role head. It reads a table's size from the observation.

    Args:
        weights: The named weights of `agents.network.layers`, which are copied.
        rules: The game. The module plays at every size that its other options allow.
        encoder: The name of the encoder that the weights read.
    """

    def __init__(self, weights: Weights, rules: Ruleset, encoder: str) -> None:
        super().__init__()
        self.weights = torch.nn.ParameterDict()
        for name, weight in weights.items():
            if not name.startswith("role_head"):
                self.weights[name.replace(".", "/")] = torch.tensor(weight)  # torch allows no dot in a name

        layout = rules.layout(encoder)
        self._inputs = layout.size
        self._actions = len(rules.actions)
        self._players = rules.players
        self._seated = layout.slices.get("seated")  # a game without this piece is played at one size
        self._wirings: dict[int, Wiring] = {}
        for size in rules.table_sizes():
            self._wirings[size] = Wiring(type(rules)(**rules.options | {"players": size}), encoder)

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the unmasked logits `[row, action]` and the values `[row]` of `observations[row, input]`."""
        if observations.ndim != 2 or observations.shape[1] != self._inputs:
            raise ValueError(
                f"This policy reads the encoder {self.encoder!r}, in shape (rows, {self._inputs}), "
                f"and was given shape {tuple(observations.shape)}."
            )
        if not observations.is_floating_point():
            raise ValueError(f"This policy reads floats, not {observations.dtype}. Multiply compact ones by `scale`.")
        logits = observations.new_zeros(len(observations), self._actions)
        values = observations.new_zeros(len(observations))
        sizes = self._table_sizes(observations)
        for size in sorted(set(sizes.tolist())):
            rows = sizes == size
            size_logits, size_values = self._forward_at_size(observations[rows], size)
            logits[rows] = size_logits.to(logits.dtype)  # under autocast they have another type
            values[rows] = size_values.to(values.dtype)
        return logits, values

    def _table_sizes(self, observations: torch.Tensor) -> torch.Tensor:
        sizes = torch.full((len(observations),), self._players, device=observations.device)
        if self._seated is None:
            return sizes
        seated = observations[:, self._seated].count_nonzero(1)
        return torch.where(seated > 0, seated, sizes)  # a row of zeros is padding

    def _forward_at_size(self, observations: torch.Tensor, size: int) -> tuple[torch.Tensor, torch.Tensor]:
        if size not in self._wirings:
            raise ValueError(f"An observation shows {size} players, and this policy plays {list(self._wirings)}.")
        wiring = self._wirings[size].converted(partial(torch.as_tensor, device=observations.device))
        weights = {name.replace("/", "."): weight for name, weight in self.weights.items()}
        all_legal = observations.new_ones(len(observations), self._actions)
        outputs = forward(weights, wiring.inputs(observations, all_legal, TORCH), TORCH)
        return outputs.logits[:, wiring.logit_index_of], outputs.value


def module_of(player: Player, rules: Ruleset, encoder: str, file: Path) -> MlpPolicy | SeatsPolicy:
    """Make a module with a copy of the weights that a player has loaded from `file`."""
    module: MlpPolicy | SeatsPolicy
    if isinstance(player, SeatsPlayer):
        module = SeatsPolicy(player.weights, rules, encoder)
    elif isinstance(player, MlpPlayer):
        with torch.random.fork_rng(devices=[]):  # the new critic is always the same, and uses up no random numbers
            torch.default_generator.manual_seed(0)
            module = MlpPolicy(player)
    else:
        raise TypeError(f"There is no module for a {type(player).__name__}.")
    module.encoder = encoder
    module.file = file
    return module
