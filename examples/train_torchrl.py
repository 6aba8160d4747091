"""Masked PPO self-play with TorchRL: one network plays every seat. See docs/own-models.md.

pip install . torchrl==0.15.0 tensordict==0.15.7 torch==2.13.0 pettingzoo==1.28.0 gymnasium==1.4.0
python examples/train_torchrl.py --game bang --iterations 5
"""

import numpy as np
import torch
import typer
from pettingzoo import AECEnv
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torchrl.envs import ExplorationType, PettingZooWrapper, set_exploration_type
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss

import agents
import experiments
from tabletop.registry import game_spec

FEATURES = ("observation", "observation")  # TorchRL's key for the observation, and then the environment's own
EPOCHS = 4
MINIBATCHES = 4


def wrap(env: AECEnv, seed: int) -> PettingZooWrapper:
    """All seats are one group, so each tensor has a row for each seat. Its `mask` marks the seat that moves."""
    return PettingZooWrapper(env, use_mask=True, group_map={"seats": env.possible_agents}, seed=seed)


def make_networks(env: PettingZooWrapper) -> tuple[ProbabilisticActor, ValueOperator]:
    """The actor, which masks the illegal actions, and the critic. All seats share them."""
    features = env.observation_spec["seats", *FEATURES].shape[-1]
    actions = int(env.action_space("player_0").n)
    policy_network = MLP(features, actions, num_cells=[128, 128])
    actor = ProbabilisticActor(
        TensorDictModule(policy_network, in_keys=[FEATURES], out_keys=["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = ValueOperator(MLP(features, 1, num_cells=[128, 128]), in_keys=[FEATURES])
    return actor, critic


@torch.no_grad()
@set_exploration_type(ExplorationType.RANDOM)
def play(env: PettingZooWrapper, actor: ProbabilisticActor) -> TensorDict:
    """Play one game, and return its decisions, each with the return of the seat that made it."""

    def act(step: TensorDict) -> TensorDict:
        return step.set("seats", actor(step["seats"]))

    steps = env.rollout(max_steps=1_000_000, policy=act)  # it stops at the end of the game
    seats = steps["seats"].select(FEATURES, "action_mask", "action", "action_log_prob")  # [step, seat]
    # A seat is also paid while it waits, and after it is eliminated. So sum the rewards before dropping those rows.
    rewards = steps["next", "seats", "reward"]
    seats["value_target"] = rewards.flip(0).cumsum(0).flip(0)
    is_mover = steps["seats", "mask"]  # the wrapper ignores the actions of the seats that wait
    return seats[is_mover]


def evaluate(actor: ProbabilisticActor, game: str, players: int, seed: int) -> None:
    """Compare the network with random play, in the same seats of the same deals."""

    @torch.no_grad()
    def trained(observations: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        policy_network = actor.module[0].module
        return policy_network(torch.tensor(observations))

    comparison = experiments.compare(
        game, agents.batched(trained), "random", table="random", average=True, players=players, games=4000, seed=seed
    )
    average = comparison.row(-1, named=True)
    print(f"Gain over random: {average['difference']:+.3f} ({average['low']:+.3f} to {average['high']:+.3f})")


def train(
    game: str = "bang", players: int = 5, iterations: int = 5, games: int = 4, seed: int = 0
) -> ProbabilisticActor:
    """Train by self-play, and then compare the network with random play."""
    torch.manual_seed(seed)
    env = wrap(game_spec(game).env(players=players), seed)
    actor, critic = make_networks(env)
    ppo = ClipPPOLoss(actor, critic, normalize_advantage=True)
    optimiser = torch.optim.Adam(ppo.parameters(), lr=1e-3)
    for iteration in range(iterations):
        decisions = torch.cat([play(env, actor) for _ in range(games)])
        with torch.no_grad():
            decisions["advantage"] = decisions["value_target"] - critic(decisions)["state_value"]
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(decisions)).chunk(MINIBATCHES):
                losses = ppo(decisions[rows])
                loss = losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
        print(f"iteration {iteration}: {len(decisions)} decisions, entropy {losses['entropy']:.3f}")

    evaluate(actor, game, players, seed + 1)  # another seed gives deals that training never saw
    return actor


if __name__ == "__main__":
    typer.run(train)
