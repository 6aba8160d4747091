"""Training one seat with Stable-Baselines3's MaskablePPO. Importing this module needs the `train` extra."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback

import agents
from agents.games import rules_of
from experiments.progress import progress_bar
from experiments.training.runs import TRAINING_DEALS, RunFolder, deferred_stop
from experiments.training.torch_setup import torch_threads, usable_device
from tabletop.inputs.checks import whole_number
from tabletop.sim.encoders import EncoderChoice
from tabletop.sim.rewards import RewardChoice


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
    device: str = "cpu"
    checkpoints: int = 0  # evenly spaced; each is kept, and compared with the heuristic at its table
    evaluation_games: int = 1000


class _Keeper(BaseCallback):
    """Moves the progress bar, keeps checkpoints, and ends the training on a signal."""

    def __init__(
        self, settings: Settings, folder: RunFolder, advance: Callable[[int], None], signals: list[int]
    ) -> None:
        super().__init__()
        self._settings, self._folder, self._advance, self._signals = settings, folder, advance, signals
        self._stage, self._seconds, self._since = 0, 0.0, time.perf_counter()

    def _on_step(self) -> bool:
        self._advance(self.training_env.num_envs)
        return not self._signals

    def _on_rollout_start(self) -> None:
        settings, steps = self._settings, self.model.num_timesteps
        stage = min(steps, settings.steps) * settings.checkpoints // settings.steps
        if stage > self._stage:
            self._seconds += time.perf_counter() - self._since
            agents.save_sb3(self.model, self._folder.snapshot(steps))
            rules = rules_of(settings.game, **settings.options)
            self._folder.evaluate(rules, settings.role, settings.evaluation_games, settings.seed, steps, self._seconds)
            self._stage, self._since = stage, time.perf_counter()

    def _on_training_end(self) -> None:
        if not self._signals:
            self._on_rollout_start()


def train(settings: Settings, out: Path, progress: bool = False) -> Path:
    """Train, and give the path of the policy. `out` also gets TensorBoard's curves. Ctrl-C and SIGTERM save first."""
    steps = whole_number("steps", settings.steps, 1, 10**12)
    seed = whole_number("A training seed", settings.seed, 0, 2**32 - 1)
    if not isinstance(settings.encoder, str):
        raise ValueError("A policy file cannot hold a custom encoder: train through SB3's own API instead.")
    whole_number("checkpoints", settings.checkpoints, 0, 10_000)
    folder, device = RunFolder(out), usable_device(settings.device)
    folder.check_is_new()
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
        device=device,
    )
    env.seed(TRAINING_DEALS + seed)
    rollout = settings.games_at_once * settings.rollout
    steps += -steps % rollout
    with torch_threads(settings.threads), deferred_stop() as signals:
        with progress_bar("Training", steps, progress) as advance:
            model.learn(steps, callback=_Keeper(settings, folder, advance, signals), tb_log_name="curves")
        policy = agents.save_sb3(model, out)
        if signals:
            print(f"Interrupted. The policy so far is in {policy}.", file=sys.stderr)
    return policy
