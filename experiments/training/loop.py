"""The training loop of both trainers: learn from a batch, and now and then evaluate and save."""

import json
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from concurrent.futures import BrokenExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

from torch.utils.tensorboard import SummaryWriter

from agents.caveats import ignoring, warn_of_flaw
from agents.held_out import in_test_pool
from agents.network.arithmetic import Floats
from agents.network.files import StoredPolicy, read_policy
from agents.restricting import restrict
from experiments.training.ingredients import Ingredients
from experiments.training.notes import Progress, RunNotes
from experiments.training.runs import FREE_ON_RESUMING, RunFolder
from experiments.training.settings import DEFAULT_ALGO, TrainingSettings
from experiments.training.torch_setup import torch_threads
from experiments.workers.progress import progress_bar
from experiments.workers.stopping import deferred_stop
from tabletop.core.ruleset import Json, Ruleset
from tabletop.envs.aec import FlawedVersionWarning
from tabletop.inputs.terminal import notice

Metrics = dict[str, float]
"""Scalars for TensorBoard, by their tags."""

_SECONDS_BETWEEN_SAVES = 60.0


class Run(ABC):
    """A training run. A trainer says how to learn from one batch and how to save, and this class does the rest.

    Args:
        settings: What the run does.
        folder: Where it is stored.
        rules: The rules under which it is evaluated.
        opponents: The agents that it trains against, as the settings name them.
        made_for: For a best response or a study: a hash of the frozen agents that the run trains against. Resuming
            is refused if it has changed.
    """

    def __init__(
        self,
        settings: TrainingSettings,
        folder: RunFolder,
        rules: Ruleset,
        opponents: Collection[Any],
        made_for: str | None = None,
    ) -> None:
        self.settings = settings
        self.folder = folder
        self.rules = rules
        self.progress = Progress()
        self._made_for = made_for
        self._saw_test_pool = any(in_test_pool(opponent, rules) for opponent in opponents)
        self._opponents = opponents

    @cached_property
    def _ingredients(self) -> Ingredients:
        return Ingredients(self.settings, self._opponents, self.rules)

    @abstractmethod
    def learn_from_a_batch(self) -> Metrics:
        """Collect a rollout, update the policy on it, and count it in `progress`."""

    @abstractmethod
    def write_policy(self, path: Path) -> Any:
        """Write the current policy to a file, and return it as an agent that a match accepts."""

    @abstractmethod
    def save(self) -> None:
        """Write the checkpoint and the policy."""

    @abstractmethod
    def restore(self) -> None:
        """Load the checkpoint."""

    def train(self, resume: bool, show_progress: bool, resume_hint: str | None = None) -> Path:
        """Train until `settings.steps`, and return the policy's path. A stop signal saves the run first.

        Args:
            resume: Whether to resume from the folder's checkpoint, if it has one.
            show_progress: Whether to show a progress bar.
            resume_hint: What a stopped run tells the user to resume it with. By default it is `--resume FOLDER`.
        """
        with self.folder.claimed(), torch_threads(self.settings.threads):
            if resume and self.folder.checkpoint.exists():
                self.restore()
                self.folder.store_settings(self.settings.as_data())
            else:
                self.folder.begin(self.settings.as_data(), resume)
                warn_of_flaw(self.rules)
            self.run_loop(show_progress, resume_hint or f"--resume {self.folder.path}")
        return self.folder.policy

    def run_loop(self, show_progress: bool, resume_hint: str) -> None:
        progress = self.progress
        total_steps = self.settings.steps
        last_save = time.monotonic()
        with (
            deferred_stop() as stop_signals,
            SummaryWriter(str(self.folder.curves), purge_step=progress.steps + 1) as writer,
            progress_bar("Training", max(total_steps - progress.steps, 0), show_progress) as advance_bar,
        ):
            _ = self._ingredients  # hash them now: a file may be edited before the first save
            while progress.steps < total_steps and not stop_signals:
                steps_before = progress.steps
                try:
                    metrics = self._learn_and_time()
                except BrokenExecutor:
                    if stop_signals:  # the signal killed a worker that was still starting; the learner is unchanged
                        break
                    raise
                advance_bar(min(progress.steps, total_steps) - steps_before)

                is_snapshot_due = self._snapshots_due_by(progress.steps) > self._snapshots_due_by(steps_before)
                if is_snapshot_due:
                    metrics |= self.snapshot_and_evaluate()
                for tag, value in metrics.items():
                    writer.add_scalar(tag, value, progress.steps)

                if is_snapshot_due or time.monotonic() - last_save > _SECONDS_BETWEEN_SAVES:
                    self.save()
                    last_save = time.monotonic()

            self.save()
            if stop_signals:
                notice(f"Stopped and saved at step {progress.steps:,}. Resume with {resume_hint}")

    def _learn_and_time(self) -> Metrics:
        progress = self.progress
        steps_before = progress.steps
        start = time.perf_counter()
        cpu_start = time.process_time()

        metrics = self.learn_from_a_batch()

        seconds = time.perf_counter() - start
        progress.seconds += seconds
        progress.cpu_seconds += time.process_time() - cpu_start
        return metrics | {"speed/steps_a_second": (progress.steps - steps_before) / seconds}

    def _snapshots_due_by(self, steps: int) -> int:
        num_snapshots = self.settings.checkpoints  # that setting counts snapshots; the checkpoint is saved by the clock
        return steps * num_snapshots // self.settings.steps

    def snapshot_and_evaluate(self) -> Metrics:
        """Save a snapshot of the policy, and compare it with the heuristic in each role."""
        settings = self.settings
        agent = self.write_policy(self.folder.snapshot(self.progress.steps))
        self.progress.snapshots.append(self.progress.steps)
        if not settings.evaluation_games:
            return {}
        if settings.allow is not None:
            agent = restrict(agent, settings.allow)
        with ignoring(FlawedVersionWarning):
            rows = self.folder.evaluate(agent, self.rules, settings, self.progress)

        place_column = "role" if "role" in rows.columns else "seat"
        metrics = {}
        for row in rows.iter_rows(named=True):
            place = row[place_column]
            metrics[f"win_rate/{place}"] = row["first_rate"]  # "first" is the snapshot, and "second" the heuristic
            metrics[f"gain_on_heuristic/{place}"] = row["difference"]
        return metrics

    def metadata(self) -> dict[str, str]:
        """What the run's checkpoint and policy files say about it."""
        notes = RunNotes(
            settings=self.settings.as_data(),
            progress=self.progress,
            files=self._ingredients.files,
            hashes=self._ingredients.hashes,
            saw_test_pool=self._saw_test_pool,
            made_for=self._made_for,
        )
        return notes.as_metadata()

    def resume_from_checkpoint(self) -> StoredPolicy:
        """Restore `progress` from the checkpoint, and give the checkpoint for the trainer to restore the rest.

        Raises:
            ValueError: If the checkpoint cannot be resumed with this run's settings, opponents and functions.
        """
        path = self.folder.checkpoint
        checkpoint = read_policy(path, self.rules)
        notes = RunNotes.of_checkpoint(path, checkpoint)
        if notes.made_for and self._made_for and notes.made_for != self._made_for:
            raise ValueError(f"An agent has changed since {path.parent} was trained with it. Choose another folder.")
        self._check_same_settings(notes.settings, checkpoint.metadata["env_id"])
        self._ingredients.check_same(notes, self.folder.path)

        self._saw_test_pool = self._saw_test_pool or notes.saw_test_pool
        self._made_for = self._made_for or notes.made_for
        self.progress = notes.progress
        return checkpoint

    def _check_same_settings(self, stored_settings: Json, stored_env_id: str) -> None:
        stored = _comparable(stored_settings, stored_env_id)
        current = _comparable(self.settings.as_data(), self.rules.env_id)
        for name, value in current.items():
            if name in stored and name not in FREE_ON_RESUMING and stored[name] != value:
                raise ValueError(
                    f"{self.folder.checkpoint} was trained with {name} = {stored[name]!r}, "
                    f"and cannot be resumed with {value!r}."
                )


def without_prefix(tensors: Mapping[str, Floats], prefix: str) -> dict[str, Floats]:
    """One part of a checkpoint: the tensors whose names have this prefix, named without it."""
    return {name.removeprefix(prefix): array for name, array in tensors.items() if name.startswith(prefix)}


def with_prefix(tensors: Mapping[str, Floats], prefix: str) -> dict[str, Floats]:
    """Name tensors as one part of a checkpoint."""
    return {prefix + name: array for name, array in tensors.items()}


def _comparable(settings: Json, env_id: str) -> Json:
    """Settings in a form that is equal whenever they mean the same."""
    as_stored = json.loads(json.dumps(settings))  # turns tuples into lists
    network = settings.get("network")
    if network:  # "file.py:Gru" and "class Gru" are the same network
        network = network.replace(":", " ").split()[-1]
    return {"algo": DEFAULT_ALGO, **as_stored, "game": env_id, "network": network}
