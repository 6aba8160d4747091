"""Self-play: collect a rollout with the present network, and update the network on it."""

import dataclasses
import time
from pathlib import Path
from typing import Any

import numpy as np

from agents.games import continued
from agents.network.files import TRAINING_PREFIX, read_policy, seats_weights, write_policy
from agents.network.layers import Weights, fresh_weights, layer_shapes
from experiments.selfplay.learner import Learner
from experiments.selfplay.rollouts import RolloutCollector
from experiments.selfplay.settings import Settings
from experiments.selfplay.transfer import warm_start
from experiments.settings_files import write_settings
from experiments.training.loop import Progress, Run
from experiments.training.runs import RunFolder
from experiments.training.torch_setup import torch_seed


def prepare(settings: Settings, out: Path) -> None:
    """Write a new run's settings, so that it can be started by resuming it."""
    _trainer(settings, RunFolder(out))  # a mistake is an error before anything is written
    write_settings(RunFolder(out).settings, settings.as_data())


def train(settings: Settings, out: Path | str, *, resume: bool = False, progress: bool = False) -> Path:
    """Train in the folder `out`, and give the path of the policy. Ctrl-C and SIGTERM save before they stop it."""
    folder = RunFolder(Path(out))
    if resume:
        settings = dataclasses.replace(settings, game=continued(settings.game, folder.env_id()))
    return _trainer(settings, folder).train(resume, progress)


def _trainer(settings: Settings, folder: RunFolder) -> "Trainer":
    from experiments.selfplay.own_network import ModuleTrainer  # which builds on this module

    return (Trainer if settings.network is None else ModuleTrainer)(settings, folder)


class Trainer(Run):
    settings: Settings
    collectors: dict[int, RolloutCollector]  # by table size
    learner: Learner

    def __init__(self, settings: Settings, folder: RunFolder) -> None:
        self.settings, self.folder, self.rules, self.progress = settings, folder, settings.rules(), Progress()
        self._build()

    def _build(self) -> None:
        settings = self.settings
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

    def learn_from_a_batch(self) -> dict[str, float]:
        settings, progress, started = self.settings, self.progress, time.perf_counter()
        rng = np.random.default_rng([settings.seed, 1, progress.batches])
        imitating = progress.steps < min(settings.imitation_steps, settings.steps // 5)
        collector, weights = self.collectors[int(rng.choice(settings.table_sizes))], self.learner.weights()
        with torch_seed(np.random.default_rng([settings.seed, 2, progress.batches])):  # for a user's dropout
            rollout = collector.collect(progress.batches, weights, self._past_weights(rng) or weights, imitating, rng)
            progress.batches += 1
            if rollout is None:
                return {}
            losses = self.learner.update(rollout, 1 - progress.steps / settings.steps, imitating, rng)
        if not np.isfinite(list(losses.values())).all():
            raise ValueError(
                f"The loss is not finite at step {progress.steps:,}. Lower learning_rate, or check the reward."
            )
        progress.steps += len(rollout.logit_index)
        progress.pass_seconds += (passes := collector.forward_seconds + self.learner.pass_seconds)
        metrics = {f"learning/{name}": value for name, value in losses.items()}
        return metrics | {"speed/share_in_passes": passes / (time.perf_counter() - started)}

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
