"""Masked PPO on the Gymnasium vector environment, in one file, in the manner of CleanRL. See docs/frameworks.md.

python examples/ppo.py --env-id bang_v1 --role renegade --opponents random
"""

import gymnasium
import numpy as np
import torch
import typer
from torch import nn
from torch.distributions import Categorical

import agents  # registers the ids
import experiments


class Agent(nn.Module):
    def __init__(self, inputs: int, actions: int) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU())
        self.actor, self.critic = nn.Linear(128, actions), nn.Linear(128, 1)

    def forward(self, observations: torch.Tensor, masks: torch.Tensor) -> tuple[Categorical, torch.Tensor]:
        hidden = self.body(observations)
        logits = self.actor(hidden).masked_fill(masks == 0, -1e9)
        return Categorical(logits=logits, validate_args=False), self.critic(hidden)[..., 0]


def train(
    env_id: str = "bang_v1",
    role: str = "0",
    opponents: str = "random",
    total_timesteps: int = 500_000,
    num_envs: int = 256,
    num_steps: int = 32,
    learning_rate: float = 2e-3,
    gae_lambda: float = 0.7,
    update_epochs: int = 2,
    minibatch_size: int = 512,
    clip_coef: float = 0.2,
    ent_coef: float = 0.01,
    vf_coef: float = 0.5,
    seed: int = 1,
) -> Agent:
    torch.manual_seed(seed)
    place = int(role) if role.isdecimal() else role
    # A finished game is dealt again in the same step, so that every row of the rollout is a real transition.
    envs = gymnasium.make_vec(env_id, num_envs, role=place, opponents=opponents, autoreset_mode="SameStep")
    inputs, action_count = envs.single_observation_space.shape[0], int(envs.single_action_space.n)
    agent = Agent(inputs, action_count)
    optimizer = torch.optim.Adam(agent.parameters(), lr=learning_rate, eps=1e-5)

    observations, masks = torch.zeros(num_steps, num_envs, inputs), torch.zeros(num_steps, num_envs, action_count)
    actions = torch.zeros(num_steps, num_envs, dtype=torch.long)
    log_probs, rewards, dones, values, advantages = torch.zeros(5, num_steps, num_envs)
    next_observation, info = envs.reset(seed=seed)
    iterations = max(total_timesteps // (num_envs * num_steps), 1)

    for iteration in range(iterations):
        optimizer.param_groups[0]["lr"] = learning_rate * (1 - iteration / iterations)
        win_shares = []
        with torch.no_grad():
            for step in range(num_steps):
                observations[step], masks[step] = torch.tensor(next_observation), torch.tensor(info["action_mask"])
                policy, values[step] = agent(observations[step], masks[step])
                actions[step] = policy.sample()
                log_probs[step] = policy.log_prob(actions[step])
                next_observation, reward, terminated, _, info = envs.step(actions[step].numpy())
                rewards[step], dones[step] = torch.tensor(reward), torch.tensor(terminated)
                if terminated.any():
                    win_shares += info["final_info"]["win_share"][terminated].tolist()

            # Without discounting: a win is worth the same whenever it comes.
            next_value, advantage = agent(torch.tensor(next_observation), torch.tensor(info["action_mask"]))[1], 0
            for step in reversed(range(num_steps)):
                goes_on = 1 - dones[step]
                delta = rewards[step] + goes_on * next_value - values[step]
                advantages[step] = advantage = delta + goes_on * gae_lambda * advantage
                next_value = values[step]

        batch = [each.flatten(0, 1) for each in (observations, masks, actions, log_probs, advantages, values)]
        for _ in range(update_epochs):
            for rows in torch.randperm(num_envs * num_steps).split(minibatch_size):
                observation, mask, action, old_log_prob, advantage, old_value = (each[rows] for each in batch)
                policy, value = agent(observation, mask)
                ratio = (policy.log_prob(action) - old_log_prob).exp()
                normalised = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
                clipped = ratio.clamp(1 - clip_coef, 1 + clip_coef)
                policy_loss = -torch.minimum(ratio * normalised, clipped * normalised).mean()
                value_loss = (value - (old_value + advantage)).square().mean()
                optimizer.zero_grad()
                (policy_loss + vf_coef * value_loss - ent_coef * policy.entropy().mean()).backward()
                nn.utils.clip_grad_norm_(agent.parameters(), 0.5)
                optimizer.step()
        if win_shares and iteration % 10 == 0:
            print(f"{(iteration + 1) * num_envs * num_steps:,} steps: win rate {np.mean(win_shares):.1%}")

    @torch.no_grad()
    def trained(observations: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        return agent(torch.tensor(observations), torch.tensor(masks))[0].logits

    game = {"role": place, "table": opponents, "games": 5000, "seed": seed + 1}  # deals that training never saw
    result = experiments.compare(env_id, agents.batched(trained), "random", **game).row(0, named=True)
    print("{first_rate:.1%} against random's {second_rate:.1%}: {low:+.3f} to {high:+.3f}".format(**result))
    return agent


if __name__ == "__main__":
    torch.set_num_threads(1)  # more gain little on so small a network, and crawl when a core is busy
    typer.run(train)
