"""Masked PPO self-play with RLlib: one network plays every seat. See docs/frameworks.md.

pip install . "ray[rllib]==2.61.0" torch==2.13.0 pettingzoo==1.28.0 gymnasium==1.2.2
python examples/train_rllib.py --game bang --iterations 5
"""

import importlib
from typing import Any

import numpy as np
import ray
import torch
import typer
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from torch import nn

import agents
import experiments


class Table(PettingZooEnv):
    """RLlib's wrapper, except that a turn limit is a final loss, from which nothing must bootstrap."""

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(importlib.import_module(f"{config['game']}_env").env(**config["options"]))

    def step(self, action: dict[str, int]) -> tuple[dict[str, Any], ...]:
        seen, rewards, terminated, truncated, infos = super().step(action)
        over = {agent: terminated[agent] or truncated[agent] for agent in terminated}
        return seen, rewards, over, dict.fromkeys(over, False), infos


def mlp(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 128), nn.Tanh(), nn.Linear(128, 128), nn.Tanh(), nn.Linear(128, outputs))


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """RLlib's default module knows no masks."""

    def setup(self) -> None:
        features = self.observation_space["observation"].shape[0]
        self.actor, self.critic = mlp(features, self.action_space.n), mlp(features, 1)

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, torch.Tensor]:
        seen = batch[Columns.OBS]
        return {Columns.ACTION_DIST_INPUTS: self.actor(seen["observation"]).masked_fill(seen["action_mask"] == 0, -1e9)}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> torch.Tensor:
        return self.critic(batch[Columns.OBS]["observation"]).squeeze(-1)


def make_config(game: str, seed: int, **options: Any) -> PPOConfig:
    return (
        PPOConfig()
        # RLlib's checks play unmasked actions, which the environment refuses.
        .environment(Table, env_config={"game": game, "options": options}, disable_env_checking=True)
        .env_runners(num_env_runners=0, batch_mode="complete_episodes")
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *args, **kwargs: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
        .training(gamma=1.0, lambda_=0.95, lr=1e-3, train_batch_size_per_learner=2000, minibatch_size=256, num_epochs=4)
        .debugging(seed=seed)
    )


def train(game: str = "bang", players: int = 5, iterations: int = 5, seed: int = 0) -> MaskedModule:
    ray.init(num_cpus=1, include_dashboard=False, _node_ip_address="127.0.0.1", object_store_memory=100_000_000)
    ppo = make_config(game, seed, players=players).build_algo()
    for iteration in range(iterations):
        result = ppo.train()
        decisions, entropy = result["env_runners"]["num_env_steps_sampled"], result["learners"]["shared"]["entropy"]
        print(f"iteration {iteration}: {decisions:.0f} decisions, entropy {entropy:.3f}")
    module = ppo.get_module("shared")
    ppo.stop()
    ray.shutdown()

    @torch.no_grad()
    def trained(observations: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        return module.actor(torch.tensor(observations))

    deals = {"players": players, "games": 4000, "seed": seed + 1}  # which training never saw
    rows = experiments.compare(game, agents.batched(trained), "random", table="random", average=True, **deals)
    print("Gain over random: {difference:+.3f} ({low:+.3f} to {high:+.3f})".format(**rows.row(-1, named=True)))
    return module


if __name__ == "__main__":
    typer.run(train)
