"""Self-play's network as a policy for MaskablePPO. Its seats share their weights, unlike an MLP's."""

from typing import Any

import gymnasium
import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule

from agents.network.arithmetic import Floats
from agents.network.in_torch import TORCH
from agents.network.layers import forward, fresh_weights, layer_shapes
from agents.network.wiring import Inputs, Wiring
from tabletop.core.ruleset import Ruleset


class SeatsPolicy(MaskableActorCriticPolicy):
    """Self-play's network in SB3, for the flat, the memory or the oracle encoder.

    Args:
        observation_space: The environment's observation space, which shows which encoder is used.
        *arguments: Passed on to SB3's policy.
        rules: The environment's rules.
        seat_width: The number of hidden features of each seat.
        width: The number of hidden features of the table as a whole.
        **more: Passed on to SB3's policy.

    Example:
        >>> model = MaskablePPO(SeatsPolicy, env, policy_kwargs={"rules": env.games.rules})
    """

    def __init__(
        self,
        observation_space: gymnasium.Space[Any],
        *arguments: Any,
        rules: Ruleset,
        seat_width: int = 48,
        width: int = 144,
        **more: Any,
    ) -> None:
        encoder_by_shape = {(rules.layout(name).size,): name for name in ("guarded", "memory", "flat", "oracle")}
        if observation_space.shape not in encoder_by_shape:
            raise ValueError("SeatsPolicy needs the env's own rules, and the flat, memory, guarded or oracle encoder.")
        self.wiring = Wiring(rules, encoder_by_shape[observation_space.shape])
        self._rules = rules
        self._seat_width = seat_width
        self._width = width
        super().__init__(observation_space, *arguments, **more)

    def _build(self, lr_schedule: Schedule) -> None:
        """The network has heads of its own, so SB3's pass its outputs through."""
        self.mlp_extractor = _Network(self.wiring, self._seat_width, self._width)  # type: ignore[assignment]
        self.action_net = self.value_net = torch.nn.Identity()  # type: ignore[assignment]
        self.optimizer = self.optimizer_class(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)  # type: ignore[call-arg]

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = {"rules": self._rules, "seat_width": self._seat_width, "width": self._width}
        return super()._get_constructor_parameters() | own

    def weights(self) -> dict[str, Floats]:
        """Return the named weights of `agents.network.layers`."""
        layers = self.mlp_extractor.get_submodule("layers")
        return {name: each.detach().cpu().numpy() for name, each in layers.named_parameters()}


class _Network(torch.nn.Module):
    """It stands in for SB3's `MlpExtractor`, and gives the logits and the value themselves."""

    def __init__(self, wiring: Wiring, seat_width: int, width: int) -> None:
        super().__init__()
        shapes = layer_shapes(wiring, seat_width, width)
        shapes.pop("role_head", None)  # SB3 has no loss to train it by, and a game without roles has none
        seed = int(torch.randint(2**62, ()))  # so that SB3's seed decides the weights
        weights = fresh_weights(shapes, np.random.default_rng(seed))
        self.layers = torch.nn.ModuleDict()
        for layer in shapes:
            parameters = {part: torch.tensor(weights[f"{layer}.{part}"]) for part in ("weight", "bias")}
            self.layers[layer] = torch.nn.ParameterDict(parameters)
        self._wiring = wiring

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        device = observations.device
        logit_index_of = self._wiring.logit_index_of
        unused_masks = np.zeros((len(observations), len(logit_index_of)), np.int8)  # SB3 masks the logits itself
        arrays = self._wiring.inputs(observations.cpu().numpy(), unused_masks)
        inputs = Inputs(*(torch.from_numpy(array).to(device) for array in arrays))
        outputs = forward(dict(self.layers.named_parameters()), inputs, TORCH)
        logits_by_action = outputs.logits.index_select(1, torch.from_numpy(logit_index_of).to(device))
        return logits_by_action, outputs.value[:, None]

    def forward_actor(self, observations: torch.Tensor) -> torch.Tensor:
        return self.forward(observations)[0]

    def forward_critic(self, observations: torch.Tensor) -> torch.Tensor:
        return self.forward(observations)[1]
