"""Masked PPO self-play with RLlib: one network plays every seat. See docs/own-models.md.

pip install . "ray[rllib]==2.61.0" torch==2.13.0 pettingzoo==1.28.0 gymnasium==1.2.2
python examples/train_rllib.py --game bang --iterations 5
"""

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
from tabletop.registry import game_spec


class GameEnv(PettingZooEnv):
    """RLlib's wrapper of a PettingZoo environment, which reports the turn limit as a termination.

    Reaching the turn limit is a final loss, and RLlib would bootstrap a value from a truncation.
    """

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(game_spec(config["game"]).env(**config["options"]))

    def step(self, action: dict[str, int]) -> tuple[dict[str, Any], ...]:
        observations, rewards, terminated, truncated, infos = super().step(action)
        is_over = {agent: terminated[agent] or truncated[agent] for agent in terminated}
        never_truncated = dict.fromkeys(is_over, False)
        return observations, rewards, is_over, never_truncated, infos


def mlp(inputs: int, outputs: int) -> nn.Module:
    """A network with two hidden layers."""
    return nn.Sequential(nn.Linear(inputs, 128), nn.Tanh(), nn.Linear(128, 128), nn.Tanh(), nn.Linear(128, outputs))


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """An actor that masks the illegal actions, which RLlib's default module does not, and a critic."""

    def setup(self) -> None:
        features = self.observation_space["observation"].shape[0]
        self.actor = mlp(features, self.action_space.n)
        self.critic = mlp(features, 1)

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, torch.Tensor]:
        logits = self.actor(batch[Columns.OBS]["observation"])
        is_illegal = batch[Columns.OBS]["action_mask"] == 0
        return {Columns.ACTION_DIST_INPUTS: logits.masked_fill(is_illegal, -1e9)}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> torch.Tensor:
        return self.critic(batch[Columns.OBS]["observation"]).squeeze(-1)


def make_config(game: str, seed: int, **options: Any) -> PPOConfig:
    """PPO in this process, with one policy that all seats share. `options` are the game's own."""
    return (
        PPOConfig()
        # RLlib's checks play unmasked actions, which the environment refuses.
        .environment(GameEnv, env_config={"game": game, "options": options}, disable_env_checking=True)
        .env_runners(num_env_runners=0, batch_mode="complete_episodes")
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *args, **kwargs: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
        .training(gamma=1.0, lambda_=0.95, lr=1e-3, train_batch_size_per_learner=2000, minibatch_size=256, num_epochs=4)
        .debugging(seed=seed)
    )


def evaluate(module: MaskedModule, game: str, players: int, seed: int) -> None:
    """Compare the network with random play, in the same seats of the same deals."""

    @torch.no_grad()
    def trained(observations: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        return module.actor(torch.tensor(observations))

    comparison = experiments.compare(
        game, agents.batched(trained), "random", table="random", average=True, players=players, games=4000, seed=seed
    )
    average = comparison.row(-1, named=True)
    print(f"Gain over random: {average['difference']:+.3f} ({average['low']:+.3f} to {average['high']:+.3f})")


def train(game: str = "bang", players: int = 5, iterations: int = 5, seed: int = 0) -> MaskedModule:
    """Train by self-play, and then compare the network with random play."""
    ray.init(num_cpus=1, include_dashboard=False, _node_ip_address="127.0.0.1", object_store_memory=100_000_000)
    ppo = make_config(game, seed, players=players).build_algo()
    for iteration in range(iterations):
        result = ppo.train()
        decisions = result["env_runners"]["num_env_steps_sampled"]
        entropy = result["learners"]["shared"]["entropy"]
        print(f"iteration {iteration}: {decisions:.0f} decisions, entropy {entropy:.3f}")
    module = ppo.get_module("shared")
    ppo.stop()
    ray.shutdown()

    evaluate(module, game, players, seed + 1)  # another seed gives deals that training never saw
    return module


if __name__ == "__main__":
    typer.run(train)
