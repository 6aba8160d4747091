"""The self-play loop: collect a rollout, update the network, and now and then evaluate and save."""

import dataclasses
import json
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
from torch.utils.tensorboard import SummaryWriter

from agents.games import continued
from agents.network.files import read_policy, seats_weights, write_policy
from agents.network.layers import Weights, fresh_weights, layer_shapes
from experiments.progress import progress_bar
from experiments.selfplay import optimiser
from experiments.selfplay.learner import Learner
from experiments.selfplay.rollouts import RolloutCollector
from experiments.selfplay.settings import Settings
from experiments.selfplay.transfer import warm_start
from experiments.settings_files import write_settings
from experiments.training.runs import RunFolder, deferred_stop
from experiments.training.torch_setup import torch_threads, usable_device

_SAVE_EVERY = 60.0  # seconds
_FREE_ON_RESUMING = ("steps", "device", "threads", "checkpoints", "evaluation_games")
_STORED_AS = {"snapshots": "kept"}


@dataclass
class Progress:
    """How far a run has come. Its seed and `batches` decide all its randomness, so this is its random state too."""

    batches: int = 0
    steps: int = 0
    snapshots: list[int] = field(default_factory=list)  # the steps at which one was saved
    seconds: float = 0.0  # of training by the wall clock, without evaluating and saving
    processor_seconds: float = 0.0
    pass_seconds: float = 0.0  # the part of `seconds` that went on the learner's forward and backward passes

    def as_json(self) -> str:
        return json.dumps({_STORED_AS.get(name, name): value for name, value in vars(self).items()})

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        return cls(**{each.name: stored[_STORED_AS.get(each.name, each.name)] for each in dataclasses.fields(cls)})


def prepare(settings: Settings, out: Path) -> None:
    """Write a new run's settings, so that it can be started by resuming it."""
    usable_device(settings.device)
    write_settings(RunFolder(out).settings, settings.as_data())


def train(settings: Settings, out: Path, *, resume: bool = False, progress: bool = False) -> Path:
    """Train in the folder `out`, and give the path of the policy. Ctrl-C and SIGTERM save before they stop it."""
    folder = RunFolder(Path(out))
    if resume:
        settings = dataclasses.replace(settings, game=continued(settings.game, folder.env_id()))
    trainer = Trainer(settings, folder)
    if resume and trainer.folder.checkpoint.exists():
        trainer.restore()
    else:
        trainer.folder.check_is_new()
    write_settings(trainer.folder.settings, settings.as_data())
    with torch_threads(settings.threads):
        trainer.run(progress)
    return trainer.folder.policy


class Trainer:
    def __init__(self, settings: Settings, folder: RunFolder) -> None:
        self.settings, self.folder, self.rules, self.progress = settings, folder, settings.rules(), Progress()
        self.collectors = {size: RolloutCollector(settings, size) for size in set(settings.table_sizes)}
        collector, widths = self.collectors[self.rules.players], (settings.seat_width, settings.width)
        shapes = layer_shapes(collector.wiring, *widths)
        if settings.hidden_critic:
            shapes |= collector.critic.layer_shapes(settings.seat_width)
        weights = fresh_weights(shapes, np.random.default_rng(settings.seed))
        if settings.start_from is not None:
            weights, known_actions = warm_start(settings, weights)
            for each in self.collectors.values():
                each.known_actions = known_actions
        self.learner = Learner(settings, weights)

    def run(self, show_progress: bool) -> None:
        settings, progress, saved_at = self.settings, self.progress, time.monotonic()
        with (
            deferred_stop() as stop,
            SummaryWriter(str(self.folder.curves), purge_step=progress.steps + 1) as curves,
            progress_bar("Training", max(settings.steps - progress.steps, 0), show_progress) as advance,
        ):
            while progress.steps < settings.steps and not stop:
                before = progress.steps
                metrics = self.learn_from_a_batch()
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
                print(
                    f"Stopped and saved at step {progress.steps:,}. Go on with --resume {self.folder.path}",
                    file=sys.stderr,
                )

    def _stage(self, steps: int) -> int:
        return steps * self.settings.checkpoints // self.settings.steps

    def learn_from_a_batch(self) -> dict[str, float]:
        settings, progress = self.settings, self.progress
        started, processor_started = time.perf_counter(), time.process_time()
        rng = np.random.default_rng([settings.seed, 1, progress.batches])
        imitating = progress.steps < min(settings.imitation_steps, settings.steps // 5)
        collector, weights = self.collectors[int(rng.choice(settings.table_sizes))], self.learner.weights()
        rollout = collector.collect(progress.batches, weights, self._past_weights(rng) or weights, imitating, rng)
        progress.batches += 1
        if rollout is None:
            return {}
        progress_remaining = 1 - progress.steps / settings.steps
        losses = self.learner.update(rollout, progress_remaining, imitating, rng)
        if not np.isfinite(list(losses.values())).all():
            raise ValueError(
                f"The loss is not finite at step {progress.steps:,}. Lower learning_rate, or check the reward."
            )
        seconds, passes = time.perf_counter() - started, collector.forward_seconds + self.learner.pass_seconds
        progress.steps += len(rollout.logit_index)
        progress.seconds += seconds
        progress.processor_seconds += time.process_time() - processor_started
        progress.pass_seconds += passes
        speed = {"speed/steps_a_second": len(rollout.logit_index) / seconds, "speed/share_in_passes": passes / seconds}
        return speed | {f"learning/{name}": value for name, value in losses.items()}

    def _past_weights(self, rng: np.random.Generator) -> Weights | None:
        if not self.progress.snapshots:
            return None
        return read_policy(self.folder.snapshot(int(rng.choice(self.progress.snapshots))), self.rules)[0]

    def snapshot_and_evaluate(self) -> dict[str, float]:
        settings, progress = self.settings, self.progress
        self._write(self.folder.snapshot(progress.steps), self._policy_weights())
        progress.snapshots.append(progress.steps)
        if not settings.evaluation_games:
            return {}
        rows = self.folder.evaluate(
            self.rules, settings.role, settings.evaluation_games, settings.seed, progress.steps, progress.seconds
        )
        place = "role" if "role" in rows.columns else "seat"
        return {
            f"{curve}/{row[place]}": row[column]
            for row in rows.iter_rows(named=True)
            for curve, column in (("win_rate", "first_rate"), ("gain_on_heuristic", "difference"))
        }

    def save(self) -> None:
        self._write(self.folder.checkpoint, self.learner.weights() | self.learner.optimiser.state())
        self._write(self.folder.policy, self._policy_weights())

    def _policy_weights(self) -> Weights:
        return {name: array for name, array in self.learner.weights().items() if not name.startswith("training.")}

    def _write(self, path: Path, tensors: Weights) -> None:
        notes = {"settings": json.dumps(self.settings.as_data()), "progress": self.progress.as_json()}
        write_policy(path, tensors, self.rules, self.settings.encoder, "seats", **notes)

    def restore(self) -> None:
        path = self.folder.checkpoint
        tensors, metadata = read_policy(path, self.rules)
        if "progress" not in metadata or not any(name.startswith(optimiser.PREFIX) for name in tensors):
            raise ValueError(f"{path} is a policy without an optimiser's state, so no run can go on from it.")
        then, now = json.loads(metadata["settings"]), json.loads(json.dumps(self.settings.as_data()))
        then["game"], now["game"] = metadata["env_id"], self.rules.env_id
        for name, value in now.items():
            if name not in _FREE_ON_RESUMING and then.get(name, value) != value:
                raise ValueError(f"{path} was trained with {name} = {then[name]!r}, and cannot go on with {value!r}.")
        _, provenance = seats_weights(path, tensors, metadata, self.rules, self.settings.encoder)
        if provenance.names != provenance.needed:
            raise ValueError(f"The game's inputs or actions have changed since {path}. Give it as start_from instead.")
        provenance.warn_of_changes()
        self.learner.restore(tensors)
        self.progress = Progress.from_json(metadata["progress"])
