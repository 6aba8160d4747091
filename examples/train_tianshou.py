"""Masked PPO self-play with Tianshou: one network plays every seat. See docs/own-models.md.

pip install . tianshou==2.1.0 torch==2.13.0 pettingzoo==1.28.0 gymnasium==1.4.0
python examples/train_tianshou.py --game bang --iterations 5
"""

from typing import Any

import numpy as np
import torch
import typer
from pettingzoo import AECEnv
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, ReplayBuffer
from tianshou.utils.net.common import MLP
from tianshou.utils.torch_utils import policy_within_training_step

import agents
import experiments
from tabletop.registry import game_spec


class Actor(MLP):
    """A policy network that masks the illegal actions, which Tianshou's PPO does not."""

    def forward(self, obs: Batch, state: None = None, info: Any = None) -> tuple[torch.Tensor, None]:
        logits = super().forward(obs.observation)
        is_illegal = torch.as_tensor(obs.action_mask) == 0
        return logits.masked_fill(is_illegal, -1e9), state


class Critic(MLP):
    """A value network that reads the observation, and not the mask that comes with it."""

    def forward(self, obs: Batch) -> torch.Tensor:
        return super().forward(obs.observation)


def make_ppo(env: AECEnv) -> PPO:
    """PPO with one actor and one critic, which all seats share."""
    features = env.observation_space("player_0")["observation"].shape[0]
    action_space = env.action_space("player_0")
    actor = Actor(input_dim=features, output_dim=action_space.n, hidden_sizes=[128, 128])
    return PPO(
        policy=DiscreteActorPolicy(actor=actor, action_space=action_space),
        critic=Critic(input_dim=features, output_dim=1, hidden_sizes=[128, 128]),
        optim=AdamOptimizerFactory(lr=1e-3),
        gamma=1.0,
    )


@torch.no_grad()
def play(env: AECEnv, policy: DiscreteActorPolicy) -> dict[str, list[Batch]]:
    """Play one game, and return an episode for each seat. Tianshou's own collector would end only the last mover's."""
    env.reset()
    episodes: dict[str, list[Batch]] = {agent: [] for agent in env.agents}
    for agent in env.agent_iter():
        obs, reward, terminated, truncated, _ = env.last()
        is_over = terminated or truncated  # reaching the turn limit is a final loss, so nothing is bootstrapped
        episode = episodes[agent]
        if episode:
            # Complete this seat's previous transition. The reward is all that the seat has been paid since then.
            episode[-1].update(obs_next=obs, rew=reward, terminated=is_over, truncated=False)
        if is_over:
            env.step(None)
        else:
            action = policy(Batch(obs=Batch([obs]), info=None)).act.item()
            episode.append(Batch(obs=obs, act=action))
            env.step(action)
    return episodes


def collect(env: AECEnv, policy: DiscreteActorPolicy, games: int) -> ReplayBuffer:
    """Play some games, and put every seat's episodes in one buffer."""
    transitions = []
    for _ in range(games):
        for episode in play(env, policy).values():
            transitions += episode
    buffer = ReplayBuffer(len(transitions))
    for transition in transitions:
        buffer.add(transition)
    return buffer


def evaluate(actor: Actor, game: str, players: int, seed: int) -> None:
    """Compare the network with random play, in the same seats of the same deals."""

    @torch.no_grad()
    def trained(observations: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        logits, _ = actor(Batch(observation=observations, action_mask=masks))
        return logits

    comparison = experiments.compare(
        game, agents.batched(trained), "random", table="random", average=True, players=players, games=4000, seed=seed
    )
    average = comparison.row(-1, named=True)
    print(f"Gain over random: {average['difference']:+.3f} ({average['low']:+.3f} to {average['high']:+.3f})")


def train(game: str = "bang", players: int = 5, iterations: int = 5, games: int = 8, seed: int = 0) -> PPO:
    """Train by self-play, and then compare the network with random play."""
    torch.manual_seed(seed)
    np.random.seed(seed)  # Tianshou shuffles with NumPy's global generator
    env = game_spec(game).env(players=players)
    env.reset(seed=seed)
    ppo = make_ppo(env)
    for iteration in range(iterations):
        buffer = collect(env, ppo.policy, games)
        with policy_within_training_step(ppo.policy):
            stats = ppo.update(buffer, batch_size=256, repeat=4)
        print(f"iteration {iteration}: {len(buffer)} decisions, entropy {stats.ent_loss.mean:.3f}")

    evaluate(ppo.policy.actor, game, players, seed + 1)  # another seed gives deals that training never saw
    return ppo


if __name__ == "__main__":
    typer.run(train)
