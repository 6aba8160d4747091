"""Masked PPO on the Gymnasium vector environment, in one file, in the manner of CleanRL. See docs/own-models.md.

python examples/ppo.py --env-id bang_v1 --role renegade --opponents random
"""

import gymnasium
import numpy as np
import torch
import typer
from torch import nn
from torch.distributions import Categorical

import agents  # importing this also registers the environments with Gymnasium
import experiments


class Agent(nn.Module):
    """An actor and a critic that share two hidden layers."""

    def __init__(self, inputs: int, actions: int) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU())
        self.actor = nn.Linear(128, actions)
        self.critic = nn.Linear(128, 1)

    def forward(self, observations: torch.Tensor, masks: torch.Tensor) -> tuple[Categorical, torch.Tensor]:
        """The policy over the legal actions, and the value, of each observation."""
        hidden = self.body(observations)
        logits = self.actor(hidden).masked_fill(masks == 0, -1e9)
        values = self.critic(hidden).squeeze(-1)
        return Categorical(logits=logits, validate_args=False), values


def generalised_advantages(
    rewards: torch.Tensor, dones: torch.Tensor, values: torch.Tensor, next_value: torch.Tensor, gae_lambda: float
) -> torch.Tensor:
    """GAE for a rollout indexed `[step, env]`. There is no discount: a win is worth the same whenever it comes."""
    advantages = torch.zeros_like(rewards)
    next_advantage = torch.zeros_like(next_value)
    for step in reversed(range(len(rewards))):
        not_done = 1 - dones[step]
        delta = rewards[step] + not_done * next_value - values[step]
        advantages[step] = delta + not_done * gae_lambda * next_advantage
        next_advantage = advantages[step]
        next_value = values[step]
    return advantages


def evaluate(agent: Agent, env_id: str, seat_or_role: int | str, opponents: str, seed: int) -> None:
    """Compare the agent with random play, in the same seat of the same deals."""

    @torch.no_grad()
    def trained(observations: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        policy, _ = agent(torch.tensor(observations), torch.tensor(masks))
        return policy.logits

    comparison = experiments.compare(
        env_id, agents.batched(trained), "random", role=seat_or_role, table=opponents, games=5000, seed=seed
    )
    result = comparison.row(0, named=True)
    win_rates = f"{result['first_rate']:.1%} against random's {result['second_rate']:.1%}"
    print(f"{win_rates}: {result['low']:+.3f} to {result['high']:+.3f}")  # the 95% interval of the difference


def train(
    env_id: str = "bang_v1",
    role: str = "0",  # a seat's number, or a role such as "renegade"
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
    """Train one seat against fixed opponents, and then compare it with random play."""
    torch.manual_seed(seed)
    seat_or_role = int(role) if role.isdecimal() else role
    # A finished game is dealt again in the same step, so that every row of the rollout is a real transition.
    envs = gymnasium.make_vec(env_id, num_envs, role=seat_or_role, opponents=opponents, autoreset_mode="SameStep")
    num_inputs = envs.single_observation_space.shape[0]
    num_actions = int(envs.single_action_space.n)
    agent = Agent(num_inputs, num_actions)
    optimizer = torch.optim.Adam(agent.parameters(), lr=learning_rate, eps=1e-5)

    observations = torch.zeros(num_steps, num_envs, num_inputs)
    masks = torch.zeros(num_steps, num_envs, num_actions)
    actions = torch.zeros(num_steps, num_envs, dtype=torch.long)
    log_probs = torch.zeros(num_steps, num_envs)
    rewards = torch.zeros(num_steps, num_envs)
    dones = torch.zeros(num_steps, num_envs)
    values = torch.zeros(num_steps, num_envs)

    batch_size = num_envs * num_steps
    num_iterations = max(total_timesteps // batch_size, 1)
    next_observation, info = envs.reset(seed=seed)

    for iteration in range(num_iterations):
        optimizer.param_groups[0]["lr"] = learning_rate * (1 - iteration / num_iterations)

        # Collect a rollout.
        win_shares = []
        with torch.no_grad():
            for step in range(num_steps):
                observations[step] = torch.tensor(next_observation)
                masks[step] = torch.tensor(info["action_mask"])
                policy, value = agent(observations[step], masks[step])
                actions[step] = policy.sample()
                log_probs[step] = policy.log_prob(actions[step])
                values[step] = value

                next_observation, reward, terminated, _, info = envs.step(actions[step].numpy())
                rewards[step] = torch.tensor(reward)
                dones[step] = torch.tensor(terminated)
                if terminated.any():
                    win_shares += info["final_info"]["win_share"][terminated].tolist()
            _, next_value = agent(torch.tensor(next_observation), torch.tensor(info["action_mask"]))
        advantages = generalised_advantages(rewards, dones, values, next_value, gae_lambda)

        # Flatten the steps and the environments into one batch.
        batch_observations = observations.flatten(0, 1)
        batch_masks = masks.flatten(0, 1)
        batch_actions = actions.flatten()
        batch_log_probs = log_probs.flatten()
        batch_advantages = advantages.flatten()
        batch_returns = (values + advantages).flatten()

        # Update the policy and the value function.
        for _ in range(update_epochs):
            for rows in torch.randperm(batch_size).split(minibatch_size):
                policy, value = agent(batch_observations[rows], batch_masks[rows])
                ratio = (policy.log_prob(batch_actions[rows]) - batch_log_probs[rows]).exp()
                advantage = batch_advantages[rows]
                advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
                clipped_ratio = ratio.clamp(1 - clip_coef, 1 + clip_coef)
                policy_loss = -torch.minimum(ratio * advantage, clipped_ratio * advantage).mean()
                value_loss = (value - batch_returns[rows]).square().mean()
                loss = policy_loss + vf_coef * value_loss - ent_coef * policy.entropy().mean()

                optimizer.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(agent.parameters(), max_norm=0.5)
                optimizer.step()

        if win_shares and iteration % 10 == 0:
            print(f"{(iteration + 1) * batch_size:,} steps: win rate {np.mean(win_shares):.1%}")

    evaluate(agent, env_id, seat_or_role, opponents, seed + 1)  # another seed gives deals that training never saw
    return agent


if __name__ == "__main__":
    torch.set_num_threads(1)  # more threads gain little on so small a network, and are very slow when a CPU is busy
    typer.run(train)
