"""Masked PPO self-play with TorchRL: one network plays every seat. See docs/frameworks.md.

pip install . torchrl==0.15.0 tensordict==0.15.7 torch==2.13.0 pettingzoo==1.28.0 gymnasium==1.4.0
python examples/train_torchrl.py --game bang --iterations 5
"""

import importlib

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

FEATURES = ("observation", "observation")


def wrap(env: AECEnv, seed: int) -> PettingZooWrapper:
    """All seats are one group, so each tensor has a row for each seat. Its `mask` marks the seat that moves."""
    return PettingZooWrapper(env, use_mask=True, group_map={"seats": env.possible_agents}, seed=seed)


def make_networks(env: PettingZooWrapper) -> tuple[ProbabilisticActor, ValueOperator]:
    features, actions = env.observation_spec["seats", *FEATURES].shape[-1], env.action_space("player_0").n
    actor = ProbabilisticActor(
        TensorDictModule(MLP(features, int(actions), num_cells=[128, 128]), [FEATURES], ["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    return actor, ValueOperator(MLP(features, 1, num_cells=[128, 128]), [FEATURES])


@torch.no_grad()
@set_exploration_type(ExplorationType.RANDOM)
def play(env: PettingZooWrapper, actor: ProbabilisticActor) -> TensorDict:
    """One game's decisions. The target of each is all that its seat is paid from then on, in or out of play."""

    def act(table: TensorDict) -> TensorDict:
        return table.set("seats", actor(table["seats"]))

    steps = env.rollout(max_steps=1_000_000, policy=act)  # it stops at the end of the game
    seats = steps["seats"].select(FEATURES, "action_mask", "action", "action_log_prob")
    seats["value_target"] = steps["next", "seats", "reward"].flip(0).cumsum(0).flip(0)
    return seats[steps["seats", "mask"]]  # the wrapper ignores the actions of the seats that wait


def train(
    game: str = "bang", players: int = 5, iterations: int = 5, games: int = 4, seed: int = 0
) -> ProbabilisticActor:
    torch.manual_seed(seed)
    env = wrap(importlib.import_module(f"{game}_env").env(players=players), seed)
    actor, critic = make_networks(env)
    ppo = ClipPPOLoss(actor, critic, normalize_advantage=True)
    optimiser = torch.optim.Adam(ppo.parameters(), lr=1e-3)
    for iteration in range(iterations):
        decisions = torch.cat([play(env, actor) for _ in range(games)])
        with torch.no_grad():
            decisions["advantage"] = decisions["value_target"] - critic(decisions)["state_value"]
        for _ in range(4):
            for rows in torch.randperm(len(decisions)).chunk(4):
                losses = ppo(decisions[rows])
                optimiser.zero_grad()
                (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
                optimiser.step()
        print(f"iteration {iteration}: {len(decisions)} decisions, entropy {losses['entropy']:.3f}")

    @torch.no_grad()
    def trained(observations: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        return actor.module[0].module(torch.tensor(observations))

    deals = {"players": players, "games": 4000, "seed": seed + 1}  # which training never saw
    rows = experiments.compare(game, agents.batched(trained), "random", table="random", average=True, **deals)
    print("Gain over random: {difference:+.3f} ({low:+.3f} to {high:+.3f})".format(**rows.row(-1, named=True)))
    return actor


if __name__ == "__main__":
    typer.run(train)
