"""Train a Renegade through Stable-Baselines3's own API, and measure it. Copy this file and change it.

python -m experiments.example_train [STEPS]
"""

import sys

import torch
from sb3_contrib import MaskablePPO

import agents
import experiments


def main(steps: int, out: str = "runs/example/policy.safetensors") -> None:
    """Train for this many steps, save the policy as `out`, and print how it compares with a random Renegade."""
    env = agents.vec_env("bang", 256, role="renegade", opponents="heuristic", reward="survival", players=5)
    model = MaskablePPO(
        "MlpPolicy",
        env,
        n_steps=32,
        batch_size=512,
        n_epochs=2,
        learning_rate=1e-3,
        gamma=1.0,  # a win is worth the same whenever it comes
        gae_lambda=0.6,  # low, because a game's result says little about one move
        ent_coef=0.01,
        policy_kwargs={"activation_fn": torch.nn.ReLU},
        seed=0,
        device="cpu",
        verbose=1,
    )
    model.learn(steps, log_interval=10)
    policy = agents.save_sb3(model, out)

    # Another seed, so that these are deals which training never saw.
    result = experiments.compare("bang", policy, "random", role="renegade", players=5, games=10_000, seed=1)
    print(result.select("first_rate", "second_rate", "difference", "low", "high", "games"))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 500_000)
