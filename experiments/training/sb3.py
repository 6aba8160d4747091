"""Training one seat with Stable-Baselines3's MaskablePPO. Importing this module needs the `train` extra."""

import dataclasses
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

import agents
from agents.caveats import ignoring
from agents.games import game_to_resume
from agents.network.files import TRAINING_PREFIX, write_policy
from agents.network.modules import set_weights, weights_of
from agents.sb3.export import export_policy
from agents.sb3.policy import SeatsPolicy
from agents.sb3.vec_env import SeatVecEnv
from experiments.training.imitation import Teacher, decide_whether_to_imitate, imitation_loss
from experiments.training.loop import Metrics, Run, with_prefix, without_prefix
from experiments.training.optimiser import Optimiser
from experiments.training.runs import TRAINING_DEALS, RunFolder
from experiments.training.sb3_settings import Settings
from experiments.training.torch_setup import torch_seed, usable_device
from tabletop.core.engine import Ints
from tabletop.core.state import NO_SEAT
from tabletop.envs.aec import FlawedVersionWarning

_MODEL_PREFIX = f"{TRAINING_PREFIX}model."  # of the model's weights in a checkpoint
_BATCH_STREAM = 1  # sets a batch's random stream apart from that of the initial weights
_MIN_LR_FRACTION = 0.02


def train(
    settings: Settings,
    out: Path | str,
    *,
    resume: bool = False,
    progress: bool = False,
    resume_hint: str | None = None,
) -> Path:
    """Train a policy with MaskablePPO. A stop signal, such as Ctrl-C, saves the run first.

    Args:
        settings: What the run does.
        out: The run's folder.
        resume: Whether to resume the run in `out`, if there is one.
        progress: Whether to show a progress bar.
        resume_hint: What a stopped run tells the user to resume it with. By default it is `--resume FOLDER`.

    Returns:
        The path of the policy file.
    """
    folder = RunFolder(Path(out))
    if resume:
        settings = dataclasses.replace(settings, game=game_to_resume(settings.game, folder.env_id()))
    return Trainer(settings, folder).train(resume, progress, resume_hint)


class Trainer(Run):
    """Calls SB3's `learn` once for each rollout, seeded by the rollout's number, so that resuming is exact."""

    settings: Settings

    def __init__(self, settings: Settings, folder: RunFolder) -> None:
        with ignoring(FlawedVersionWarning):  # only a new run gives it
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
        super().__init__(settings, folder, self.env.games.rules, settings.opponents.values())
        self._recorder = _Recorder(self.env)
        with torch_seed(np.random.default_rng(settings.seed), settings.device):
            self.model = self._new_model()
        self._optimiser = _OptimiserAdapter(self.model.policy)
        self.model.policy.optimizer = self._optimiser

    def _new_model(self) -> "_ImitatingPPO":
        settings = self.settings
        policy_kwargs: dict[str, Any] = {"rules": self.rules}
        if settings.hidden:
            policy_kwargs = {"net_arch": list(settings.hidden), "activation_fn": torch.nn.ReLU}
        model = _ImitatingPPO(
            "MlpPolicy" if settings.hidden else SeatsPolicy,
            self._recorder,
            learning_rate=self._learning_rate,
            n_steps=settings.rollout,
            batch_size=settings.minibatch,
            n_epochs=settings.epochs,
            gamma=1.0,  # a win is worth the same whenever it comes
            gae_lambda=settings.gae_lambda,
            ent_coef=settings.entropy,
            policy_kwargs=policy_kwargs,
            device=usable_device(settings.device),
        )
        model.recorder = self._recorder
        model.imitation_rate = settings.imitation_rate
        model.set_logger(Logger(None, []))
        return model

    def _learning_rate(self, _progress_of_this_call: float) -> float:
        """The schedule follows the whole run. SB3 knows only how far one call of `learn` has come."""
        remaining = 1 - self.progress.steps / self.settings.steps
        return self.settings.learning_rate * max(remaining, _MIN_LR_FRACTION)

    def learn_from_a_batch(self) -> Metrics:
        settings = self.settings
        progress = self.progress
        batch_steps = settings.games_at_once * settings.rollout
        self._recorder.start_rollout(imitating=decide_whether_to_imitate(settings, progress, batch_steps))

        rng = np.random.default_rng([settings.seed, _BATCH_STREAM, progress.batches])
        with _numpy_seed(rng), torch_seed(rng, settings.device):
            self.model.learn(batch_steps, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
        self._optimiser.optimiser.flush_denormals()

        progress.batches += 1
        progress.steps += batch_steps
        return self._metrics()

    def _metrics(self) -> Metrics:
        metrics = dict(self.model.logger.name_to_value)
        self.model.logger.dump()  # clears it for the next batch
        episodes = self.model.ep_info_buffer
        if episodes:
            metrics["rollout/ep_rew_mean"] = float(np.mean([episode["r"] for episode in episodes]))
            metrics["rollout/ep_len_mean"] = float(np.mean([episode["l"] for episode in episodes]))
        if self._recorder.win_shares:
            metrics["rollout/success_rate"] = float(np.mean(self._recorder.win_shares))
        return metrics

    def write_policy(self, path: Path) -> Path:
        return export_policy(self.model, path, greedy=False, metadata=self.metadata())

    def save(self) -> None:
        games = self.env.games
        tensors = with_prefix(weights_of(self.model.policy), _MODEL_PREFIX) | self._optimiser.optimiser.state()
        # Games run on from one rollout to the next. Each is stored as its number and the learner's actions so far.
        unfinished = {"numbers": games.numbers.tolist(), "actions": self._recorder.actions_so_far}
        metadata = {"games": json.dumps(unfinished)} | self.metadata()
        write_policy(self.folder.checkpoint, tensors, self.rules, games.encoder.name, "sb3", **metadata)
        self.write_policy(self.folder.policy)

    def restore(self) -> None:
        path = self.folder.checkpoint
        tensors, metadata = self.resume_from_checkpoint()
        if not self.rules.plays_as(metadata["rules_hash"]):
            raise ValueError(f"The rules have changed since {path}, so its games cannot be resumed.")
        set_weights(self.model.policy, without_prefix(tensors, _MODEL_PREFIX))
        self._optimiser.optimiser.restore(tensors)

        unfinished = json.loads(metadata["games"])
        self._recorder.actions_so_far = unfinished["actions"]
        try:
            self.model._last_obs = self.env.replay(np.array(unfinished["numbers"]), unfinished["actions"])
        except ValueError as error:
            raise ValueError(
                f"The games of {path} do not replay as they were played. An opponent may have changed."
            ) from error
        self.model._last_episode_starts = np.array([not actions for actions in unfinished["actions"]])


class _Recorder(VecEnvWrapper):
    """Records what SB3 does not keep.

    Attributes:
        actions_so_far: The learner's actions in each unfinished game, for resuming.
        imitating: Whether this rollout is part of the imitation start.
        teacher_actions: If so, the heuristic's actions at each of its steps.
        win_shares: The learner's share of the win in each game that has ended in this rollout.
    """

    def __init__(self, env: SeatVecEnv) -> None:
        super().__init__(env)
        self.games = env.games
        self.actions_so_far: list[list[int]] = [[] for _ in range(env.num_envs)]
        self._teacher = Teacher(env.games.rules, env.num_envs)
        self.start_rollout(imitating=False)

    def start_rollout(self, imitating: bool) -> None:
        self.imitating = imitating
        self.teacher_actions: list[Ints] = []
        self.win_shares: list[float] = []

    def reset(self) -> VecEnvObs:
        return self.venv.reset()

    def step_async(self, actions: Ints) -> None:
        for so_far, action in zip(self.actions_so_far, actions.tolist(), strict=True):
            so_far.append(action)
        if self.imitating:
            arena = self.games.arena
            unfinished = np.flatnonzero(arena.tables.states["mover"] != NO_SEAT)
            labels = actions.copy()
            labels[unfinished] = self._teacher.actions(arena, unfinished)
            self.teacher_actions.append(labels)
        self.venv.step_async(actions)

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        for row in np.flatnonzero(dones).tolist():
            self.actions_so_far[row] = []
            self.win_shares.append(infos[row]["win_share"])
        return observations, rewards, dones, infos


class _ImitatingPPO(MaskablePPO):
    """MaskablePPO, whose update imitates the teacher during the imitation start."""

    recorder: _Recorder
    imitation_rate: float

    def train(self) -> None:
        if self.recorder.imitating:
            self._imitate()
        else:
            super().train()

    def _imitate(self) -> None:
        buffer: Any = self.rollout_buffer  # SB3 declares it without the action masks
        buffer.actions[..., 0] = np.stack(self.recorder.teacher_actions)
        self.policy.set_training_mode(True)
        self.policy.optimizer.param_groups[0]["lr"] = self.imitation_rate
        for batch in buffer.get(self.batch_size):
            actions = batch.actions.long().flatten()
            values, log_probs, _ = self.policy.evaluate_actions(batch.observations, actions, batch.action_masks)
            value_loss = (values.flatten() - batch.returns).square().mean()
            policy_loss = imitation_loss(log_probs)
            torch.autograd.backward(self.vf_coef * value_loss + policy_loss)
            self.policy.optimizer.step()
            self.logger.record_mean("train/imitation_loss", policy_loss.item())


class _OptimiserAdapter(torch.optim.Optimizer):
    """Our `Optimiser` behind torch's interface, which SB3 expects."""

    def __init__(self, policy: torch.nn.Module) -> None:
        super().__init__(policy.parameters(), {"lr": 0.0})
        parameters = {}
        for name, parameter in policy.named_parameters():
            is_output_layer = name.startswith(("action_net", "value_net"))
            parameters[f"head.{name}" if is_output_layer else name] = parameter  # `Optimiser` gives heads to Adam
        self.optimiser = Optimiser(parameters)

    def step(self, closure: Callable[[], float] | None = None) -> None:  # type: ignore[override]
        self.optimiser.step(self.param_groups[0]["lr"])


@contextmanager
def _numpy_seed(rng: np.random.Generator) -> Iterator[None]:
    """Seed NumPy's global generator within a block. SB3 shuffles minibatches with it."""
    users_state = np.random.get_state()
    np.random.seed(rng.integers(2**32))
    try:
        yield
    finally:
        np.random.set_state(users_state)
