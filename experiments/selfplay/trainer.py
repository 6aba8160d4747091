"""The self-play loop: play a batch of games, learn from it, and now and then evaluate and save."""

import dataclasses
import json
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from torch.utils.tensorboard import SummaryWriter

from agents.games import continued
from agents.network.layers import Weights, fresh_weights, layer_shapes
from agents.policy import read_policy, seats_weights, write_policy
from experiments.progress import progress_bar
from experiments.runs import RunFolder, deferred_stop
from experiments.selfplay import optimiser
from experiments.selfplay.games import Tables
from experiments.selfplay.learner import Learner
from experiments.selfplay.settings import Settings
from experiments.selfplay.transfer import warm_start
from experiments.settings_files import write_settings
from experiments.torch_setup import torch_threads, usable_device

_SAVE_EVERY = 60.0  # seconds
_FREE_ON_RESUMING = ("steps", "device", "threads", "checkpoints", "evaluation_games")


@dataclass
class Progress:
    """How far a run has come. All its chance follows from its seed and `batches`, so this is its random state too."""

    batches: int = 0
    steps: int = 0
    kept: list[int] = field(default_factory=list)  # the steps at which weights were kept
    seconds: float = 0.0  # of training by the wall clock, without evaluating and saving
    processor_seconds: float = 0.0
    pass_seconds: float = 0.0  # the part of `seconds` that went on the learner's forward and backward passes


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
        self.settings, self.folder, self.rules, self.done = settings, folder, settings.rules(), Progress()
        self.tables = {size: Tables(settings, size) for size in set(settings.table_sizes)}
        tables, widths = self.tables[self.rules.players], (settings.seat_width, settings.width)
        shapes = layer_shapes(tables.wiring, *widths)
        if settings.hidden_critic:
            shapes |= tables.secrets.layer_shapes(settings.seat_width)
        weights = fresh_weights(shapes, np.random.default_rng(settings.seed))
        if settings.start_from is not None:
            weights, known_actions = warm_start(settings, weights)
            for each in self.tables.values():
                each.known_actions = known_actions
        self.learner = Learner(settings, weights)

    def run(self, show_progress: bool) -> None:
        settings, done, saved_at = self.settings, self.done, time.monotonic()
        with (
            deferred_stop() as stop,
            SummaryWriter(str(self.folder.curves), purge_step=done.steps + 1) as curves,
            progress_bar("Training", max(settings.steps - done.steps, 0), show_progress) as advance,
        ):
            while done.steps < settings.steps and not stop:
                before = done.steps
                figures = self.learn_from_a_batch()
                advance(min(done.steps, settings.steps) - before)
                is_due = self._stage(done.steps) > self._stage(before)
                if is_due:
                    figures |= self.keep_and_evaluate()
                for name, value in figures.items():
                    curves.add_scalar(name, value, done.steps)
                if is_due or time.monotonic() - saved_at > _SAVE_EVERY:
                    self.save()
                    saved_at = time.monotonic()
            self.save()
            if stop:
                print(
                    f"Stopped and saved at step {done.steps:,}. Go on with --resume {self.folder.path}", file=sys.stderr
                )

    def _stage(self, steps: int) -> int:
        return steps * self.settings.checkpoints // self.settings.steps

    def learn_from_a_batch(self) -> dict[str, float]:
        settings, done = self.settings, self.done
        started, processor_started = time.perf_counter(), time.process_time()
        rng = np.random.default_rng([settings.seed, 1, done.batches])
        imitating = done.steps < min(settings.imitation_steps, settings.steps // 5)
        tables, weights = self.tables[int(rng.choice(settings.table_sizes))], self.learner.weights()
        played = tables.play(done.batches, weights, self._past_weights(rng) or weights, imitating, rng)
        done.batches += 1
        if played is None:
            return {}
        losses = self.learner.update(played, 1 - done.steps / settings.steps, imitating, rng)
        if not np.isfinite(list(losses.values())).all():
            raise ValueError(
                f"The loss is not finite at step {done.steps:,}. Lower learning_rate, or check the reward."
            )
        seconds, passes = time.perf_counter() - started, tables.forward_seconds + self.learner.pass_seconds
        done.steps += len(played.column)
        done.seconds += seconds
        done.processor_seconds += time.process_time() - processor_started
        done.pass_seconds += passes
        speed = {"speed/steps_a_second": len(played.column) / seconds, "speed/share_in_passes": passes / seconds}
        return speed | {f"learning/{name}": value for name, value in losses.items()}

    def _past_weights(self, rng: np.random.Generator) -> Weights | None:
        if not self.done.kept:
            return None
        return read_policy(self.folder.kept(int(rng.choice(self.done.kept))), self.rules)[0]

    def keep_and_evaluate(self) -> dict[str, float]:
        settings, done = self.settings, self.done
        self._write(self.folder.kept(done.steps), self._policy_weights())
        done.kept.append(done.steps)
        if not settings.evaluation_games:
            return {}
        rows = self.folder.evaluate(
            self.rules, settings.role, settings.evaluation_games, settings.seed, done.steps, done.seconds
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
        notes = {"settings": json.dumps(self.settings.as_data()), "progress": json.dumps(dataclasses.asdict(self.done))}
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
        self.done = Progress(**json.loads(metadata["progress"]))
