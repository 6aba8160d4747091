"""Self-play's network as a policy for MaskablePPO. Its seats share their weights, unlike an MLP's."""

from typing import Any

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
    """`MaskablePPO(SeatsPolicy, env, policy_kwargs={"rules": env.games.rules})`, for the flat or the oracle encoder."""

    def __init__(self, *arguments: Any, rules: Ruleset, seat_width: int = 48, width: int = 144, **more: Any) -> None:
        sizes = {(rules.layout(name).size,): name for name in ("memory", "flat", "oracle")}
        if arguments[0].shape not in sizes:
            raise ValueError("SeatsPolicy needs the env's own rules, and the flat or the oracle encoder.")
        self._own = {"rules": rules, "seat_width": seat_width, "width": width}
        self.wiring = Wiring(rules, sizes[arguments[0].shape])
        super().__init__(*arguments, **more)

    def _build(self, lr_schedule: Schedule) -> None:
        own: Any = self._own
        self.mlp_extractor = _Network(self.wiring, own["seat_width"], own["width"])  # type: ignore[assignment]
        self.action_net = self.value_net = torch.nn.Identity()  # type: ignore[assignment]
        self.optimizer = self.optimizer_class(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)  # type: ignore[call-arg]

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | self._own

    def weights(self) -> dict[str, Floats]:
        layers = self.mlp_extractor.get_submodule("layers")
        return {name: each.detach().cpu().numpy() for name, each in layers.named_parameters()}


class _Network(torch.nn.Module):
    def __init__(self, wiring: Wiring, seat_width: int, width: int) -> None:
        super().__init__()
        shapes = layer_shapes(wiring, seat_width, width)
        del shapes["role_head"]  # SB3 has no loss to train it by
        weights = fresh_weights(shapes, np.random.default_rng(int(torch.randint(2**62, ()))))
        self.layers = torch.nn.ModuleDict(
            {
                layer: torch.nn.ParameterDict(
                    {part: torch.tensor(weights[f"{layer}.{part}"]) for part in ("weight", "bias")}
                )
                for layer in shapes
            }
        )
        self._wiring = wiring

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        wiring, seen = self._wiring, observations.cpu().numpy()
        inputs = wiring.inputs(seen, np.zeros((len(seen), len(wiring.logit_index_of)), np.int8))
        outputs = forward(
            dict(self.layers.named_parameters()),
            Inputs(*(torch.from_numpy(each).to(observations.device) for each in inputs)),
            TORCH,
        )
        order = torch.from_numpy(wiring.logit_index_of).to(observations.device)
        return outputs.logits.index_select(1, order), outputs.value[:, None]

    def forward_actor(self, observations: torch.Tensor) -> torch.Tensor:
        return self.forward(observations)[0]

    def forward_critic(self, observations: torch.Tensor) -> torch.Tensor:
        return self.forward(observations)[1]
