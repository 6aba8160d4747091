"""Training one seat with Stable-Baselines3's MaskablePPO. Importing this module needs the `train` extra."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback

import agents
from agents.policy import POLICY_FILE
from experiments.progress import progress_bar
from tabletop.checks import whole_number
from tabletop.encoders import EncoderChoice
from tabletop.rewards import RewardChoice

_TRAINING_DEALS = 2**62  # added to the seed, so that a match with the same seed is played on other deals


@dataclass(frozen=True)
class Settings:
    game: str
    role: str | int | None = None  # or a seat's number; by default a random seat in each game
    opponents: Any = "heuristic"
    options: dict[str, Any] = field(default_factory=dict)  # the game's own
    encoder: EncoderChoice = "flat"
    reward: RewardChoice = None
    steps: int = 1_000_000  # the learner's decisions, rounded up to whole rollouts
    seed: int = 0
    games_at_once: int = 256
    rollout: int = 32  # steps of each game between updates
    minibatch: int = 512
    epochs: int = 2
    learning_rate: float = 2e-3  # falls to zero
    entropy: float = 0.01
    gae_lambda: float = 0.6  # low, because one game's result says little about one move
    hidden: tuple[int, ...] = (64, 64)
    threads: int = 1  # torch's; so small a network gains little from more


class _Progress(BaseCallback):
    def __init__(self, advance: Callable[[int], None]) -> None:
        super().__init__()
        self._advance = advance

    def _on_step(self) -> bool:
        self._advance(self.training_env.num_envs)
        return True


def train(settings: Settings, out: Path, progress: bool = False) -> Path:
    """Train, and give the path of the policy. `out` also gets TensorBoard's curves. Ctrl-C saves before it stops."""
    steps = whole_number("steps", settings.steps, 1, 10**12)
    seed = whole_number("A training seed", settings.seed, 0, 2**32 - 1)
    if not isinstance(settings.encoder, str):
        raise ValueError("A policy file cannot hold a custom encoder: train through SB3's own API instead.")
    if (out / POLICY_FILE).exists():
        raise ValueError(f"{out} already holds a policy. Choose another folder, or delete that one.")
    env = agents.vec_env(
        settings.game,
        settings.games_at_once,
        settings.role,
        settings.opponents,
        encoder=settings.encoder,
        reward=settings.reward,
        **settings.options,
    )
    out.mkdir(parents=True, exist_ok=True)
    model = MaskablePPO(
        "MlpPolicy",
        env,
        learning_rate=lambda remaining: settings.learning_rate * max(remaining, 0.02),
        n_steps=settings.rollout,
        batch_size=settings.minibatch,
        n_epochs=settings.epochs,
        gamma=1.0,  # a win is worth the same whenever it comes
        gae_lambda=settings.gae_lambda,
        ent_coef=settings.entropy,
        policy_kwargs={"net_arch": list(settings.hidden), "activation_fn": torch.nn.ReLU},
        stats_window_size=2000,
        tensorboard_log=str(out),
        seed=seed,
        device="cpu",
    )
    env.seed(_TRAINING_DEALS + seed)
    rollout = settings.games_at_once * settings.rollout
    steps += -steps % rollout
    threads = torch.get_num_threads()
    torch.set_num_threads(settings.threads)
    try:
        with progress_bar("Training", steps, progress) as advance:
            model.learn(steps, callback=_Progress(advance), tb_log_name="curves")
    except KeyboardInterrupt:
        print(f"Interrupted. The policy so far is in {agents.save_sb3(model, out)}.", file=sys.stderr)
        raise
    finally:
        torch.set_num_threads(threads)
    return agents.save_sb3(model, out)
