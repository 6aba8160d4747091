"""Training one seat with Stable-Baselines3's MaskablePPO. Importing this module needs the `train` extra."""

import dataclasses
import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

import agents
from agents.games import game_to_resume
from agents.lineups import make_lineup
from agents.network.files import TRAINING_PREFIX, write_policy
from agents.network.modules import set_weights, weights_of
from agents.sb3.policy import SeatsPolicy
from agents.sb3.vec_env import SeatVecEnv
from experiments.training.loop import Progress, Run
from experiments.training.optimiser import Optimiser
from experiments.training.runs import TRAINING_DEALS, RunFolder
from experiments.training.sb3_settings import Settings as Settings
from experiments.training.torch_setup import torch_seed, usable_device
from tabletop.core.engine import Ints
from tabletop.core.state import NO_SEAT
from tabletop.play.standalone import StandaloneAgent

_MODEL = f"{TRAINING_PREFIX}model."


def prepare(settings: Settings, out: Path) -> None:
    """Write a new run's settings, so that it can be started by resuming it."""
    Trainer(settings, RunFolder(out))  # a mistake is an error before anything is written
    RunFolder(out).begin(settings.as_data())


def train(
    settings: Settings,
    out: Path | str,
    progress: bool = False,
    *,
    resume: bool = False,
    way_to_go_on: str | None = None,
) -> Path:
    """Train in the folder `out`, and give the path of the policy. A signal to stop saves first."""
    folder = RunFolder(Path(out))
    if resume:
        settings = dataclasses.replace(settings, game=game_to_resume(settings.game, folder.env_id()))
    trainer = Trainer(settings, folder)
    trainer.way_to_go_on = way_to_go_on
    return trainer.train(resume, progress)


class _Watched(VecEnvWrapper):
    """Keeps the learner's actions in the games in play, for resuming, and on request the heuristic's, for imitation."""

    def __init__(self, env: SeatVecEnv) -> None:
        super().__init__(env)
        self.games = env.games
        self.made: list[list[int]] = [[] for _ in range(env.num_envs)]
        self.taught: list[Ints] | None = None
        self.win_shares: list[float] = []
        self._teacher = StandaloneAgent(make_lineup(self.games.rules, "heuristic"), env.num_envs)

    def reset(self) -> VecEnvObs:
        return self.venv.reset()

    def step_async(self, actions: Any) -> None:
        for made, action in zip(self.made, actions.tolist(), strict=True):
            made.append(action)
        if self.taught is not None:
            arena, taught = self.games.arena, actions.copy()
            rows = np.flatnonzero(arena.tables.states["mover"] != NO_SEAT)
            taught[rows] = self._teacher.actions(arena.tables.states, rows, arena.tables.seeds, 0, arena.bot_games.game)
            self.taught.append(taught)
        self.venv.step_async(actions)

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, done, infos = self.venv.step_wait()
        for row in np.flatnonzero(done).tolist():
            self.made[row] = []
            self.win_shares.append(infos[row]["win_share"])
        return observations, rewards, done, infos


class _Muon(torch.optim.Optimizer):
    """Self-play's optimiser, as SB3 calls one."""

    def __init__(self, policy: torch.nn.Module) -> None:
        super().__init__(policy.parameters(), {"lr": 0.0})
        heads = ("action_net", "value_net")
        named = {f"head.{name}" if name.startswith(heads) else name: each for name, each in policy.named_parameters()}
        self.own = Optimiser(named)

    def step(self, closure: Callable[[], float] | None = None) -> None:  # type: ignore[override]
        self.own.step(self.param_groups[0]["lr"])


class _Model(MaskablePPO):
    watched: _Watched
    imitation_rate: float

    def train(self) -> None:
        """DAgger while there is a teacher: the policy has played its own moves, and is taught the heuristic's."""
        if self.watched.taught is None:
            return super().train()
        buffer: Any = self.rollout_buffer
        buffer.actions[..., 0] = np.stack(self.watched.taught)
        self.policy.set_training_mode(True)
        self.policy.optimizer.param_groups[0]["lr"] = self.imitation_rate
        for batch in buffer.get(self.batch_size):
            actions = batch.actions.long().flatten()
            values, log_prob, _ = self.policy.evaluate_actions(batch.observations, actions, batch.action_masks)
            torch.autograd.backward(self.vf_coef * (values.flatten() - batch.returns).square().mean() - log_prob.mean())
            self.policy.optimizer.step()
            self.logger.record_mean("train/imitation_loss", -log_prob.mean().item())
        return None


class Trainer(Run):
    """One call of `learn` for each rollout, with randomness from the seed and its number, so that resuming is exact."""

    settings: Settings

    def __init__(self, settings: Settings, folder: RunFolder) -> None:
        self.settings, self.folder, self.progress = settings, folder, Progress()
        self.env = agents.vec_env(
            settings.game,
            settings.games_at_once,
            settings.role,
            settings.opponents,
            seed=TRAINING_DEALS + settings.seed,
            encoder=settings.encoder,
            reward=settings.reward,
            allow=settings.allow,
            **settings.options,
        )
        self.rules, self.watched = self.env.games.rules, _Watched(self.env)
        mlp = {"net_arch": list(settings.hidden), "activation_fn": torch.nn.ReLU}
        with torch_seed(np.random.default_rng(settings.seed), settings.device):
            self.model = _Model(
                "MlpPolicy" if settings.hidden else SeatsPolicy,
                self.watched,
                learning_rate=lambda _: settings.learning_rate * max(1 - self.progress.steps / settings.steps, 0.02),
                n_steps=settings.rollout,
                batch_size=settings.minibatch,
                n_epochs=settings.epochs,
                gamma=1.0,  # a win is worth the same whenever it comes
                gae_lambda=settings.gae_lambda,
                ent_coef=settings.entropy,
                policy_kwargs=mlp if settings.hidden else {"rules": self.rules},
                device=usable_device(settings.device),
            )
        self.model.watched, self.model.imitation_rate = self.watched, settings.imitation_rate
        self.model.policy.optimizer = self._optimiser = _Muon(self.model.policy)
        self.model.set_logger(Logger(None, []))

    def opponents(self) -> Iterable[Any]:
        return list(self.settings.opponents.values())

    def learn_from_a_batch(self) -> dict[str, float]:
        settings, progress, watched = self.settings, self.progress, self.watched
        rng, steps = (
            np.random.default_rng([settings.seed, 1, progress.batches]),
            settings.games_at_once * settings.rollout,
        )
        imitating = progress.imitates(progress.steps + steps <= settings.end_of_imitation)
        watched.taught, watched.win_shares = [] if imitating else None, []
        users_stream = np.random.get_state()  # SB3 shuffles with NumPy's global stream
        np.random.seed(rng.integers(2**32))
        with torch_seed(rng, settings.device):
            self.model.learn(steps, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
        np.random.set_state(users_stream)
        self._optimiser.own.flush_denormals()
        progress.batches, progress.steps = progress.batches + 1, progress.steps + steps
        metrics = dict(self.model.logger.name_to_value)
        self.model.logger.dump()
        if episodes := self.model.ep_info_buffer:
            metrics["rollout/ep_rew_mean"] = float(np.mean([episode["r"] for episode in episodes]))
            metrics["rollout/ep_len_mean"] = float(np.mean([episode["l"] for episode in episodes]))
        return metrics | ({"rollout/success_rate": float(np.mean(watched.win_shares))} if watched.win_shares else {})

    def write_policy(self, path: Path) -> Path:
        return agents.save_sb3(self.model, path)

    def save(self) -> None:
        tensors = {_MODEL + name: array for name, array in weights_of(self.model.policy).items()}
        games = json.dumps({"numbers": self.env.games.numbers.tolist(), "actions": self.watched.made})
        tensors |= self._optimiser.own.state()
        write_policy(
            self.folder.checkpoint, tensors, self.rules, self.env.games.encoder.name, "sb3", games=games, **self.notes()
        )
        self.write_policy(self.folder.policy)

    def restore(self) -> None:
        tensors, metadata = self.read_checkpoint()
        if not self.rules.plays_as(metadata["rules_hash"]):
            raise ValueError(f"The rules have changed since {self.folder.checkpoint}, so its games cannot go on.")
        set_weights(self.model.policy, _without_prefix(tensors))
        self._optimiser.own.restore(tensors)
        games = json.loads(metadata["games"])
        self.watched.made = games["actions"]
        try:
            self.model._last_obs = self.env.replay(np.array(games["numbers"]), games["actions"])
        except ValueError as error:
            raise ValueError(
                f"The games of {self.folder.checkpoint} went otherwise: has an opponent changed?"
            ) from error
        self.model._last_episode_starts = np.array([not made for made in self.watched.made])


def _without_prefix(tensors: Mapping[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(_MODEL): array for name, array in tensors.items() if name.startswith(_MODEL)}
