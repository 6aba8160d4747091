"""Masked PPO self-play with Tianshou: one network plays every seat. See docs/frameworks.md.

pip install . tianshou==2.1.0 torch==2.13.0 pettingzoo==1.28.0 gymnasium==1.4.0
python examples/train_tianshou.py --game bang --iterations 5
"""

import importlib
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


class Actor(MLP):
    """Tianshou's PPO knows no masks, so the actor applies them."""

    def forward(self, seen: Batch, state: None = None, info: Any = None) -> tuple[torch.Tensor, None]:
        illegal = torch.as_tensor(seen.action_mask) == 0
        return super().forward(seen.observation).masked_fill(illegal, -1e9), state


class Critic(MLP):
    def forward(self, seen: Batch) -> torch.Tensor:
        return super().forward(seen.observation)


def make_ppo(env: AECEnv) -> PPO:
    features, actions = env.observation_space("player_0")["observation"].shape[0], env.action_space("player_0")
    actor = Actor(input_dim=features, output_dim=actions.n, hidden_sizes=[128, 128])
    return PPO(
        policy=DiscreteActorPolicy(actor=actor, action_space=actions),
        critic=Critic(input_dim=features, output_dim=1, hidden_sizes=[128, 128]),
        optim=AdamOptimizerFactory(lr=1e-3),
        gamma=1.0,
    )


@torch.no_grad()
def play(env: AECEnv, policy: DiscreteActorPolicy) -> dict[str, list[Batch]]:
    """One game, as an episode for each seat. Tianshou's own collector would end it for the last mover alone."""
    env.reset()
    episodes: dict[str, list[Batch]] = {agent: [] for agent in env.agents}
    for agent in env.agent_iter():
        seen, reward, terminated, truncated, _ = env.last()
        over, steps = terminated or truncated, episodes[agent]
        if steps:  # the reward is all that came since this seat's last move; a turn limit is a final loss
            steps[-1].update(obs_next=seen, rew=reward, terminated=over, truncated=False)
        if over:
            env.step(None)
        else:
            action = policy(Batch(obs=Batch([seen]), info=None)).act.item()
            steps.append(Batch(obs=seen, act=action))
            env.step(action)
    return episodes


def train(game: str = "bang", players: int = 5, iterations: int = 5, games: int = 8, seed: int = 0) -> PPO:
    torch.manual_seed(seed)
    np.random.seed(seed)  # Tianshou shuffles with it
    env = importlib.import_module(f"{game}_env").env(players=players)
    env.reset(seed=seed)
    ppo = make_ppo(env)
    for iteration in range(iterations):
        steps = [step for _ in range(games) for episode in play(env, ppo.policy).values() for step in episode]
        buffer = ReplayBuffer(len(steps))
        for step in steps:
            buffer.add(step)
        with policy_within_training_step(ppo.policy):
            stats = ppo.update(buffer, batch_size=256, repeat=4)
        print(f"iteration {iteration}: {len(steps)} decisions, entropy {stats.ent_loss.mean:.3f}")

    @torch.no_grad()
    def trained(observations: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        return ppo.policy.actor(Batch(observation=observations, action_mask=masks))[0]

    deals = {"players": players, "games": 4000, "seed": seed + 1}  # which training never saw
    rows = experiments.compare(game, agents.batched(trained), "random", table="random", average=True, **deals)
    print("Gain over random: {difference:+.3f} ({low:+.3f} to {high:+.3f})".format(**rows.row(-1, named=True)))
    return ppo


if __name__ == "__main__":
    typer.run(train)
