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

from agents.games import game_to_resume
from agents.held_out import saw_test_pool, warn_of_test_pool
from agents.names import specs_of
from agents.network.files import playing, read_policy, seats_weights, write_policy
from agents.network.layers import Weights, fresh_weights
from experiments.selfplay.averaging import averaged, moved_towards
from experiments.selfplay.fused_learner import FusedLearner
from experiments.selfplay.learner import Learner
from experiments.selfplay.rollout_workers import RolloutWorkers
from experiments.selfplay.rollouts import Rival, RolloutCollector
from experiments.selfplay.settings import (
    EXPLOITER,
    FIRST_OPPONENTS,
    GENTLE_IMITATION_RATE,
    MLP,
    PLAIN,
    Settings,
    league_of,
)
from experiments.selfplay.transfer import file_named, warm_start, with_architecture
from experiments.settings_files import read_settings
from experiments.training.loop import Progress, Run
from experiments.training.runs import RunFolder
from experiments.training.torch_setup import torch_seed, usable_device
from tabletop.core.ruleset import Json

_MOST_IMITATION = 5  # one step in so many
_GAMES, _TORCH, _MINIBATCHES, _EXPLOITING = 1, 2, 3, 4  # a batch's random streams
_EXPLOITERS_ENTROPY = 0.01  # at most: it is after one sharp answer
_ENTROPY_AT_ITS_OWN_RATE = 0.02  # and does not fall; about a best response's mean in Millions
_AVERAGE, _EXPLOITER = "training.average.", "training.exploiter."  # in a checkpoint


def prepare(settings: Settings, out: Path) -> None:
    """Write a new run's settings, so that it can be started by resuming it."""
    trainer = make_trainer(settings, RunFolder(out))  # a mistake is an error before anything is written
    trainer.folder.begin(trainer.settings.as_data())


def train(
    settings: Settings,
    out: Path | str,
    *,
    resume: bool = False,
    progress: bool = False,
    way_to_go_on: str | None = None,
    made_for: str | None = None,
) -> Path:
    """Train in the folder `out`, and give the path of the policy. A signal to stop saves first, and names the way."""
    folder = RunFolder(Path(out))
    if resume:
        settings = dataclasses.replace(settings, game=game_to_resume(settings.game, folder.env_id()))
        if folder.settings.is_file():
            settings = _with_defaults_of(read_settings(folder.settings), settings)
    trainer = make_trainer(settings, folder)
    trainer.way_to_go_on, trainer.made_for = way_to_go_on, made_for
    return trainer.train(resume, progress)


def _with_defaults_of(stored: Json, settings: Settings) -> Settings:
    """A run keeps its workers. One that began before the league was the default keeps the defaults of its day."""
    changes: Json = {"workers": settings.workers or stored.get("workers")}
    if "mixing" not in stored and settings.opponents == league_of(settings.rules())["opponents"]:
        changes |= PLAIN | {"opponents": FIRST_OPPONENTS}
    if "mixing" not in stored and settings.start_from and settings.imitation_rate == GENTLE_IMITATION_RATE:
        changes["imitation_rate"] = stored.get("imitation_rate", GENTLE_IMITATION_RATE)
    return dataclasses.replace(settings, **changes)


def make_trainer(settings: Settings, folder: RunFolder) -> "Trainer":
    """The kind that the settings' network needs."""
    from experiments.selfplay.mlp import MlpTrainer  # both build on this module
    from experiments.selfplay.own_network import ModuleTrainer

    settings = with_architecture(settings)
    if settings.network is None:
        return Trainer(settings, folder)
    return (MlpTrainer if settings.network == MLP else ModuleTrainer)(settings, folder)


def _may_use_processes(settings: Settings) -> bool:
    """A user's object or function may have a state, which copies would not share. A daemon can have no children."""
    has_objects = (
        any(spec.is_object for spec in specs_of(settings.opponents, settings.rules()))
        or callable(settings.reward)
        or callable(settings.allow)
    )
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
        self._average = self.learner.weights() if settings.averaging else {}
        self._exploiter: Learner | None = None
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
        buffers = self.collectors[self.rules.players].buffers
        for each in self.collectors.values():
            each.known_actions, each.threads, each.buffers = known_actions, self.workers, buffers
        self.learner = self._new_learner(settings, weights)
        return make

    def _new_learner(self, settings: Settings, weights: Weights) -> Learner:
        is_fused = usable_device(settings.device).type == "cpu"
        return FusedLearner(settings, weights, self.workers) if is_fused else Learner(settings, weights)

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
        settings, progress = self.settings, self.progress
        rng, for_torch, for_minibatches = (
            np.random.default_rng([settings.seed, stream, progress.batches])
            for stream in (_GAMES, _TORCH, _MINIBATCHES)
        )
        imitating = progress.imitates(progress.steps < min(settings.imitation_steps, settings.steps // _MOST_IMITATION))
        collector, weights = self.collectors[int(rng.choice(settings.table_sizes))], self.learner.weights()
        collect = partial(self._others.collect, collector) if self._others else collector.collect
        with torch_seed(for_torch, settings.device):  # for a user's dropout
            rival = None if imitating else self._train_exploiter(collect, weights)
            started = time.perf_counter()
            rollout = collect(progress.batches, weights, self._past_weights(rng) or {}, imitating, rng, rival=rival)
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
        self._update_average(progress.steps if imitating else len(rollout.action))
        progress.pass_seconds += self.learner.pass_seconds
        seconds, metrics = time.perf_counter() - started, {f"learning/{name}": value for name, value in losses.items()}
        shares = {"rollouts": collecting / seconds, "passes": self.learner.pass_seconds / seconds}
        return metrics | {f"speed/share_in_{part}": share for part, share in shares.items()}

    def _train_exploiter(self, collect: Callable[..., Any], target: Weights) -> Rival | None:
        """Its share of the seats is also how often it gets a batch of its own, against the learner as it is now."""
        settings, progress = self.settings, self.progress
        share = settings.opponents.get(EXPLOITER, 0) / sum(settings.opponents.values())
        if int((progress.batches + 1) * share) > int(progress.batches * share):
            self._exploiter = self._exploiter or self._new_exploiter(target)
            rng = np.random.default_rng([settings.seed, _EXPLOITING, progress.batches])
            # Workers draw from copies of a generator, so the update has its own.
            for_games, for_minibatches = rng.spawn(2)
            rival = Rival(target, is_target=True)
            if rollout := collect(progress.batches, self._exploiter.weights(), {}, False, for_games, rival=rival):
                remaining = 1.0 if settings.exploiter_rate else 1 - progress.steps / settings.steps
                self._exploiter.update(rollout, remaining, False, for_minibatches)
        return Rival(self._exploiter.weights()) if self._exploiter else None

    def _new_exploiter(self, weights: Weights) -> Learner:
        own: Json = {"entropy": min(self.settings.entropy, _EXPLOITERS_ENTROPY), "final_entropy": 0.0}
        if rate := self.settings.exploiter_rate:
            own |= {"entropy": _ENTROPY_AT_ITS_OWN_RATE, "learning_rate": rate}
        return self._new_learner(dataclasses.replace(self.settings, **own), weights)

    def snapshot_and_evaluate(self) -> dict[str, float]:
        self._exploiter = None  # the next one starts from the learner, and so finds other weaknesses
        return super().snapshot_and_evaluate()

    def _update_average(self, new_steps: int) -> None:
        settings = self.settings
        if settings.averaging:
            weights = self.learner.weights()
            self._average = averaged(self._average, weights, new_steps, self.progress.steps, settings.averaging)
            if settings.anchor:
                self.learner.set_weights(moved_towards(weights, self._average, settings.anchor))

    def policy_weights(self) -> Weights:
        return playing(self._average or self.learner.weights())

    def _past_weights(self, rng: np.random.Generator) -> Weights | None:
        if not self.progress.snapshots:
            return None
        return read_policy(self.folder.snapshot(int(rng.choice(self.progress.snapshots))), self.rules)[0]

    def write_policy(self, path: Path) -> Any:
        self._write(path, self.policy_weights())
        return path

    def save(self) -> None:
        parts = {"": self.learner.state(), _AVERAGE: self._average}
        parts[_EXPLOITER] = self._exploiter.state() if self._exploiter else {}
        tensors = {prefix + name: array for prefix, part in parts.items() for name, array in part.items()}
        self._write(self.folder.checkpoint, tensors)
        self.write_policy(self.folder.policy)

    def _write(self, path: Path, tensors: Weights) -> None:
        write_policy(path, tensors, self.rules, self.settings.encoder_name, "seats", **self.notes())

    def restore(self) -> None:
        path, (tensors, metadata) = self.folder.checkpoint, self.read_checkpoint()
        _, provenance = seats_weights(path, tensors, metadata, self.rules, self.settings.encoder_name)
        then, now, encoder = provenance.names, provenance.needed, self.settings.encoder_name
        if (then.inputs(encoder), then.actions) != (now.inputs(encoder), now.actions):
            raise ValueError(f"The game's inputs or actions have changed since {path}. Give it as start_from instead.")
        provenance.warn_of_changes()
        self._take_up(tensors)

    def _take_up(self, tensors: Weights) -> None:
        self.learner.restore(tensors)
        self._average = _part(tensors, _AVERAGE) or (self.learner.weights() if self.settings.averaging else {})
        if exploiter := _part(tensors, _EXPLOITER):
            self._exploiter = self._new_exploiter(self.learner.weights())
            self._exploiter.restore(exploiter)


def _part(tensors: Weights, prefix: str) -> dict[str, Any]:
    return {name.removeprefix(prefix): array for name, array in tensors.items() if name.startswith(prefix)}
