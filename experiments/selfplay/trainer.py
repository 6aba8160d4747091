"""Self-play: collect a rollout with the present network, and update the network on it."""

import dataclasses
import multiprocessing
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from agents.games import continued
from agents.names import is_in_memory, saw_test_pool, warn_of_test_pool
from agents.network.files import TRAINING_PREFIX, read_policy, seats_weights, write_policy
from agents.network.layers import Weights, fresh_weights
from experiments.selfplay.fused_learner import FusedLearner
from experiments.selfplay.learner import Learner
from experiments.selfplay.rollout_workers import RolloutWorkers
from experiments.selfplay.rollouts import RolloutCollector
from experiments.selfplay.settings import MLP, Settings
from experiments.selfplay.transfer import file_named, warm_start, with_architecture
from experiments.settings_files import read_settings, write_settings
from experiments.training.loop import Progress, Run
from experiments.training.runs import RunFolder
from experiments.training.torch_setup import torch_seed, usable_device

_MOST_IMITATION = 5  # one step in so many
_GAMES, _TORCH, _MINIBATCHES = 1, 2, 3  # a batch's random streams


def prepare(settings: Settings, out: Path) -> None:
    """Write a new run's settings, so that it can be started by resuming it."""
    trainer = _trainer(settings, RunFolder(out))  # a mistake is an error before anything is written
    write_settings(RunFolder(out).settings, trainer.settings.as_data())


def train(settings: Settings, out: Path | str, *, resume: bool = False, progress: bool = False) -> Path:
    """Train in the folder `out`, and give the path of the policy. Ctrl-C and SIGTERM save before they stop it."""
    folder = RunFolder(Path(out))
    if resume:
        settings = dataclasses.replace(settings, game=continued(settings.game, folder.env_id()))
        if settings.workers is None and folder.settings.is_file():
            settings = dataclasses.replace(settings, workers=read_settings(folder.settings).get("workers"))
    return _trainer(settings, folder).train(resume, progress)


def _trainer(settings: Settings, folder: RunFolder) -> "Trainer":
    from experiments.selfplay.mlp import MlpTrainer  # both build on this module
    from experiments.selfplay.own_network import ModuleTrainer

    settings = with_architecture(settings)
    if settings.network is None:
        return Trainer(settings, folder)
    return (MlpTrainer if settings.network == MLP else ModuleTrainer)(settings, folder)


def _may_use_processes(settings: Settings) -> bool:
    """A user's object or function may have a state, which copies would not share. A daemon can have no children."""
    has_objects = any(map(is_in_memory, settings.opponents)) or callable(settings.reward)
    return not has_objects and isinstance(settings.encoder, str) and not multiprocessing.current_process().daemon


class Trainer(Run):
    settings: Settings
    collectors: dict[int, RolloutCollector]  # by table size
    learner: Learner

    def __init__(self, settings: Settings, folder: RunFolder) -> None:
        self.workers = settings.workers or joblib.cpu_count()
        self.settings = settings = dataclasses.replace(settings, workers=self.workers)
        self.folder, self.rules, self.progress = folder, settings.rules(), Progress()
        start = None if settings.start_from is None else file_named(settings.start_from, self.rules)
        warn_of_test_pool(settings.opponents, self.rules, start)
        self.start_saw_test_pool = start is not None and saw_test_pool(start, self.rules)
        make = self._build()
        # Kernels release the GIL, so threads serve them. Python needs processes.
        in_python = any(each.needs_python for each in self.collectors.values())
        is_spread = settings.ray or (in_python and self.workers > 1 and _may_use_processes(settings))
        self._others = RolloutWorkers(make, self.workers, settings.ray) if is_spread else None

    def _build(self) -> Callable[[int], RolloutCollector]:
        """Make the collectors and the learner, and give the way to make a collector elsewhere."""
        settings, make = self.settings, partial(RolloutCollector, self.settings)
        self.collectors = {size: make(size) for size in set(settings.table_sizes)}
        weights = fresh_weights(self.collectors[self.rules.players].shapes, np.random.default_rng(settings.seed))
        known_actions = np.zeros(len(self.rules.actions), np.bool_)
        if settings.start_from is not None:
            weights, known_actions = warm_start(settings, weights)
        rooms = self.collectors[self.rules.players].rooms
        for each in self.collectors.values():
            each.known_actions, each.threads, each.rooms = known_actions, self.workers, rooms
        is_fused = usable_device(settings.device).type == "cpu"
        self.learner = FusedLearner(settings, weights, self.workers) if is_fused else Learner(settings, weights)
        return make

    def opponents(self) -> Iterable[Any]:
        return self.settings.opponents

    def run(self, show_progress: bool) -> None:
        with ExitStack() as stack:
            if self._others:
                try:
                    stack.enter_context(self._others.pool.connected())
                except ValueError as error:
                    advice = f"To go on without it: --resume {self.folder.path} --set ray=null"
                    raise ValueError(f"{error}. {advice}") from None
            super().run(show_progress)

    def learn_from_a_batch(self) -> dict[str, float]:
        settings, progress, started = self.settings, self.progress, time.perf_counter()
        rng, for_torch, for_minibatches = (
            np.random.default_rng([settings.seed, stream, progress.batches])
            for stream in (_GAMES, _TORCH, _MINIBATCHES)
        )
        imitating = progress.imitates(progress.steps < min(settings.imitation_steps, settings.steps // _MOST_IMITATION))
        collector, weights = self.collectors[int(rng.choice(settings.table_sizes))], self.learner.weights()
        collect = partial(self._others.collect, collector) if self._others else collector.collect
        with torch_seed(for_torch):  # for a user's dropout
            rollout = collect(progress.batches, weights, self._past_weights(rng) or {}, imitating, rng)
            progress.batches += 1
            if rollout is None:
                return {}
            collecting = time.perf_counter() - started
            losses = self.learner.update(rollout, 1 - progress.steps / settings.steps, imitating, for_minibatches)
        if not np.isfinite(list(losses.values())).all():
            own = "" if settings.network is None else f" and the network, {settings.as_data()['network']}"
            raise ValueError(
                f"The loss is not finite at step {progress.steps:,}. Lower learning_rate, or check the reward{own}."
            )
        progress.steps += len(rollout.action)
        progress.pass_seconds += self.learner.pass_seconds
        seconds, metrics = time.perf_counter() - started, {f"learning/{name}": value for name, value in losses.items()}
        shares = {"rollouts": collecting / seconds, "passes": self.learner.pass_seconds / seconds}
        return metrics | {f"speed/share_in_{part}": share for part, share in shares.items()}

    def _past_weights(self, rng: np.random.Generator) -> Weights | None:
        if not self.progress.snapshots:
            return None
        return read_policy(self.folder.snapshot(int(rng.choice(self.progress.snapshots))), self.rules)[0]

    def write_policy(self, path: Path) -> Any:
        weights = self.learner.weights()
        self._write(path, {name: array for name, array in weights.items() if not name.startswith(TRAINING_PREFIX)})
        return path

    def save(self) -> None:
        self._write(self.folder.checkpoint, self.learner.weights() | self.learner.optimiser.state())
        self.write_policy(self.folder.policy)

    def _write(self, path: Path, tensors: Weights) -> None:
        write_policy(path, tensors, self.rules, self.settings.encoder_name, "seats", **self.notes())

    def restore(self) -> None:
        path, (tensors, metadata) = self.folder.checkpoint, self.read_checkpoint()
        _, provenance = seats_weights(path, tensors, metadata, self.rules, self.settings.encoder_name)
        if provenance.names != provenance.needed:
            raise ValueError(f"The game's inputs or actions have changed since {path}. Give it as start_from instead.")
        provenance.warn_of_changes()
        self.learner.restore(tensors)
