"""The loop of any training run: learn from a batch, and now and then evaluate and save."""

import dataclasses
import json
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from torch.utils.tensorboard import SummaryWriter

from agents.held_out import in_test_pool
from agents.names import specs_of
from agents.network.arithmetic import Floats
from agents.network.files import read_policy
from agents.network.hashes import file_hash, has_hash
from agents.restricting import restrict
from experiments.training import optimiser
from experiments.training.runs import FREE_ON_RESUMING, RunFolder
from experiments.training.torch_setup import torch_threads
from experiments.workers.progress import progress_bar
from experiments.workers.stopping import deferred_stop
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.terminal import notice

_SAVE_EVERY = 60.0  # seconds
_STORED_AS = {"snapshots": "kept"}


@dataclass
class Progress:
    """How far a run has come. Its seed and `batches` decide all its randomness, so this is its random state too."""

    batches: int = 0
    steps: int = 0
    snapshots: list[int] = field(default_factory=list)  # the steps at which one was saved
    seconds: float = 0.0  # of training by the wall clock, without evaluating and saving
    processor_seconds: float = 0.0
    pass_seconds: float = 0.0  # the part of `seconds` that went on the updates' forward and backward passes
    is_past_imitation: bool = False

    def imitates(self, is_early: bool) -> bool:
        """Whether the next batch does. A run that is made longer does not go back to it."""
        self.is_past_imitation |= not is_early
        return not self.is_past_imitation

    def as_json(self) -> str:
        return json.dumps({_STORED_AS.get(name, name): value for name, value in vars(self).items()})

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = {"is_past_imitation": False} | json.loads(text)
        return cls(**{each.name: stored[_STORED_AS.get(each.name, each.name)] for each in dataclasses.fields(cls)})

    @classmethod
    def saved_in(cls, folder: RunFolder, rules: Ruleset) -> Self:
        return cls.from_json(read_policy(folder.checkpoint, rules)[1]["progress"])


class Run(ABC):
    settings: Any  # with those of `FREE_ON_RESUMING`, `role`, `seed` and `as_data()`
    folder: RunFolder
    rules: Ruleset
    progress: Progress
    start_saw_test_pool = False
    way_to_go_on: str | None = None  # by default `--resume`
    made_for: str | None = None  # a hash of the agents about which this run is to tell something

    @abstractmethod
    def opponents(self) -> Iterable[Any]:
        """As the settings name them."""

    @abstractmethod
    def learn_from_a_batch(self) -> dict[str, float]:
        """Collect a rollout, update on it, count it in `progress`, and give metrics for TensorBoard."""

    @abstractmethod
    def write_policy(self, path: Path) -> Any:
        """Write the present weights, and give the agent that they make."""

    @abstractmethod
    def save(self) -> None:
        """Write the checkpoint and the policy."""

    @abstractmethod
    def restore(self) -> None:
        """Go on from the checkpoint."""

    def train(self, resume: bool, show_progress: bool) -> Path:
        _ = self._opponents_files  # as they were when the opponents were loaded
        with self.folder.claimed(), torch_threads(self.settings.threads):
            if resume and self.folder.checkpoint.exists():
                self.restore()
                self.folder.keep(self.settings.as_data())
            else:
                self.folder.begin(self.settings.as_data(), resume)
            self.run(show_progress)
        return self.folder.policy

    def run(self, show_progress: bool) -> None:
        settings, progress, saved_at = self.settings, self.progress, time.monotonic()
        with (
            deferred_stop() as stop,
            SummaryWriter(str(self.folder.curves), purge_step=progress.steps + 1) as curves,
            progress_bar("Training", max(settings.steps - progress.steps, 0), show_progress) as advance,
        ):
            while progress.steps < settings.steps and not stop:
                before, started, processor_started = progress.steps, time.perf_counter(), time.process_time()
                try:
                    metrics = self.learn_from_a_batch()
                except BrokenExecutor:  # the signal met a worker that was still starting, and nothing has changed yet
                    if not stop:
                        raise
                    break
                progress.seconds += (seconds := time.perf_counter() - started)
                progress.processor_seconds += time.process_time() - processor_started
                metrics["speed/steps_a_second"] = (progress.steps - before) / seconds
                advance(min(progress.steps, settings.steps) - before)
                is_due = self._stage(progress.steps) > self._stage(before)
                if is_due:
                    metrics |= self.snapshot_and_evaluate()
                for name, value in metrics.items():
                    curves.add_scalar(name, value, progress.steps)
                if is_due or time.monotonic() - saved_at > _SAVE_EVERY:
                    self.save()
                    saved_at = time.monotonic()
            self.save()
            if stop:
                way = self.way_to_go_on or f"--resume {self.folder.path}"
                notice(f"Stopped and saved at step {progress.steps:,}. Go on with {way}")

    def _stage(self, steps: int) -> int:
        stage: int = steps * self.settings.checkpoints // self.settings.steps
        return stage

    def snapshot_and_evaluate(self) -> dict[str, float]:
        settings, progress = self.settings, self.progress
        agent = self.write_policy(self.folder.snapshot(progress.steps))
        progress.snapshots.append(progress.steps)
        if not settings.evaluation_games:
            return {}
        if settings.allow is not None:
            agent = restrict(agent, settings.allow)
        rows = self.folder.evaluate(
            self.rules, settings.role, settings.evaluation_games, settings.seed, progress.steps, progress.seconds, agent
        )
        place = "role" if "role" in rows.columns else "seat"
        return {
            f"{curve}/{row[place]}": row[column]
            for row in rows.iter_rows(named=True)
            for curve, column in (("win_rate", "first_rate"), ("gain_on_heuristic", "difference"))
        }

    def notes(self) -> dict[str, str]:
        """What a policy file says of the run that wrote it."""
        settings, opponents = json.dumps(self.settings.as_data()), json.dumps(self._opponents_files)
        notes = {"settings": settings, "progress": self.progress.as_json(), "opponents_files": opponents}
        return (
            notes
            | {"saw_test_pool": json.dumps(self._saw_test_pool)}
            | ({"made_for": self.made_for} if self.made_for else {})
        )

    @cached_property
    def _saw_test_pool(self) -> bool:
        return self.start_saw_test_pool or any(in_test_pool(each, self.rules) for each in self.opponents())

    @cached_property
    def _opponents_files(self) -> dict[str, str]:
        files = [file for spec in specs_of(self.opponents(), self.rules) for file in spec.user_files]
        return {str(file): file_hash(file) for file in files}

    def read_checkpoint(self) -> tuple[dict[str, Floats], dict[str, str]]:
        """Its tensors and metadata, if these settings may go on from it. This takes up its progress."""
        path = self.folder.checkpoint
        tensors, metadata = read_policy(path, self.rules)
        if "progress" not in metadata or not any(name.startswith(optimiser.PREFIX) for name in tensors):
            raise ValueError(f"{path} is a policy without an optimiser's state, so no run can go on from it.")
        self.made_for = self.made_for or metadata.get("made_for")
        if metadata.get("made_for", self.made_for) != self.made_for:
            raise ValueError(f"An agent has changed since {path.parent} was trained with it. Choose another folder.")
        then = _comparable(json.loads(metadata["settings"]), metadata["env_id"])
        for name, value in _comparable(json.loads(self.notes()["settings"]), self.rules.env_id).items():
            if name not in FREE_ON_RESUMING and then.get(name, value) != value:
                raise ValueError(f"{path} was trained with {name} = {then[name]!r}, and cannot go on with {value!r}.")
        for file, was in json.loads(metadata.get("opponents_files", "{}")).items():
            if file in self._opponents_files and not has_hash(Path(file), was):
                warnings.warn(f"{file} has changed since {path} was trained against it.", stacklevel=2)
        self.progress = Progress.from_json(metadata["progress"])
        return tensors, metadata


def _comparable(settings: Mapping[str, Any], env_id: str) -> Json:
    """A network is the same whether it is given as a class or by its file."""
    network = settings.get("network") and settings["network"].replace(":", " ").split()[-1]
    return {"algo": "selfplay", "allow": None, **settings, "game": env_id, "network": network}
