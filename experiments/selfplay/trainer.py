"""The self-play trainer: masked PPO, with one network in every role and seat.

`Trainer.learn_from_a_batch` is one iteration of PPO, and `learner.py` has its losses. The loop around it, which also
logs, evaluates and saves, is `experiments/training/loop.py`.
"""

import dataclasses
import json
import multiprocessing
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from agents.caveats import deal_with_learner, ignoring, outside_training, warn_outside_training
from agents.games import game_to_resume
from agents.held_out import saw_test_pool, warn_of_test_pool
from agents.lineups import make_lineup
from agents.names import specs_of
from agents.network.files import read_policy, without_training_tensors
from agents.network.layers import Weights
from agents.network.loaded import LoadedPolicy
from experiments.selfplay.averaging import averaged, moved_towards
from experiments.selfplay.exploiter import Collect, Exploiter
from experiments.selfplay.mlp import MlpNetwork
from experiments.selfplay.networks import BuiltInNetwork, NetworkKind
from experiments.selfplay.opponents import OWN_OPPONENTS
from experiments.selfplay.own_network import ModuleNetwork
from experiments.selfplay.rollout_workers import RolloutWorkers
from experiments.selfplay.settings import MLP, Settings
from experiments.selfplay.transfer import file_named, with_architecture
from experiments.selfplay.upgrading import new_actions_of_start, upgraded
from experiments.settings_files import is_generated
from experiments.training.imitation import decide_whether_to_imitate
from experiments.training.loop import Metrics, Run, with_prefix, without_prefix
from experiments.training.runs import RunFolder
from experiments.training.torch_setup import torch_seed

# Each batch has its own random streams, made from the seed, one of these numbers and the batch's number.
# A checkpoint therefore needs no random state.
_ROLLOUT_STREAM = 1
_TORCH_STREAM = 2
_MINIBATCH_STREAM = 3
_EXPLOITER_STREAM = 4

_MOST_GAMES_WITHOUT_A_CHOICE = 1000

# The parts of a checkpoint, besides the learner's own tensors.
_AVERAGE_PREFIX = "training.average."
_EXPLOITER_PREFIX = "training.exploiter."


def train(
    settings: Settings,
    out: Path | str,
    *,
    resume: bool = False,
    progress: bool = False,
    resume_hint: str | None = None,
    made_for: str | None = None,
) -> Path:
    """Train a policy by self-play. A stop signal, such as Ctrl-C, saves the run first.

    Args:
        settings: What the run does.
        out: The run's folder.
        resume: Whether to resume the run in `out`, if there is one.
        progress: Whether to show a progress bar.
        resume_hint: What a stopped run tells the user to resume it with. By default it is `--resume FOLDER`.
        made_for: For a best response or a study: a hash of the frozen agents that the run trains against. Resuming
            is refused if it has changed.

    Returns:
        The path of the policy file.

    Example:
        >>> policy = train(Settings("bang", {"players": 5}, steps=1_000_000), "runs/first")
    """
    folder = RunFolder(Path(out))
    if resume:
        settings = _settings_for_resuming(settings, folder)
    else:
        folder.check_is_new()
    return Trainer(settings, folder, made_for).train(resume, progress, resume_hint)


class Trainer(Run):
    """One self-play run.

    Attributes:
        network_kind: The kind of network: the built-in one, a user's module or an MLP.
        collectors: They play the rollouts. There is one for each number of players.
        learner: It holds the weights and the optimiser, and makes the PPO update.
        exploiter: The league's second network, which trains to beat the learner.
    """

    settings: Settings

    def __init__(self, settings: Settings, folder: RunFolder, made_for: str | None = None) -> None:
        workers = settings.workers or joblib.cpu_count()
        settings = dataclasses.replace(with_architecture(settings, folder.checkpoint), workers=workers)
        super().__init__(settings, folder, settings.rules(), settings.co_players, made_for)
        resumed = folder if folder.checkpoint.exists() else None
        self._note_use_of_test_pool(None if resumed else settings.start_from)

        self.network_kind = _network_for(settings, resumed, workers)
        self.collectors = self.network_kind.collectors
        self.learner = self.network_kind.learner
        self.exploiter = Exploiter(settings, self.network_kind)
        self._average_weights = self.learner.weights() if settings.averaging else {}

        self._empty_batches_in_a_row = 0
        self._rollout_workers: RolloutWorkers | None = None
        if settings.ray or (workers > 1 and self._gains_from_processes()):
            self._rollout_workers = RolloutWorkers(self.network_kind.make_collector, workers, settings.ray)

    def learn_from_a_batch(self) -> Metrics:
        """One iteration of PPO: play a batch of whole games, then update the network on the learner's decisions."""
        settings = self.settings
        progress = self.progress
        rollout_rng = self._rng(_ROLLOUT_STREAM)
        minibatch_rng = self._rng(_MINIBATCH_STREAM)

        # The run starts by imitating the heuristic. PPO's schedules span the whole run, imitation included.
        imitating = decide_whether_to_imitate(settings, progress)
        progress_remaining = 1 - progress.steps / settings.steps

        # All games of a batch have the same number of players.
        players = int(rollout_rng.choice(settings.table_sizes))
        collect = self._collect_function(players)
        weights = self.learner.weights()

        with (
            torch_seed(self._rng(_TORCH_STREAM), settings.device),  # a user's network may have dropout
            self.exploiter.undone_if_workers_die(progress.batches, weights),
        ):
            # Get the league's networks: the exploiter, which trains first if it is due, and a past snapshot.
            rival = None
            if not imitating:
                if self.exploiter.is_due(progress.batches):
                    exploiter_rng = self._rng(_EXPLOITER_STREAM)
                    self.exploiter.train(collect, progress.batches, weights, progress_remaining, exploiter_rng)
                rival = self.exploiter.as_opponent()
            start = time.perf_counter()
            past_weights = self._past_weights(rollout_rng)

            # Collect the rollout, with its advantages and value targets.
            rollout = collect(
                iteration=progress.batches,
                weights=weights,
                past=past_weights,
                imitating=imitating,
                rng=rollout_rng,
                rival=rival,
            )
            rollout_seconds = time.perf_counter() - start
            progress.batches += 1
            if rollout is None:  # in a tiny batch, the learner may never have had a choice
                self._count_empty_batch()
                return {}
            self._empty_batches_in_a_row = 0

            # Optimise the policy and the value.
            losses = self.learner.update(rollout, progress_remaining, imitating, minibatch_rng)

        self._check_finite(losses)
        batch_steps = len(rollout.action)
        progress.steps += batch_steps
        progress.pass_seconds += self.learner.pass_seconds
        if settings.averaging:
            self._update_average(batch_steps, imitating)
        if settings.anchor:
            self._pull_towards_average()

        seconds = time.perf_counter() - start
        metrics = {f"learning/{name}": value for name, value in losses.items()}
        metrics["speed/share_in_rollouts"] = rollout_seconds / seconds
        metrics["speed/share_in_passes"] = self.learner.pass_seconds / seconds
        return metrics

    def _count_empty_batch(self) -> None:
        self._empty_batches_in_a_row += 1
        if self._empty_batches_in_a_row * self.settings.games_at_once > _MOST_GAMES_WITHOUT_A_CHOICE:
            raise ValueError(
                f"The learner has had no choice in over {_MOST_GAMES_WITHOUT_A_CHOICE:,} games in a row, so it cannot "
                "learn. Check `allow`, `role` and `seats`."
            )

    def _rng(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, stream, self.progress.batches])

    def _collect_function(self, players: int) -> Collect:
        """The function that plays a batch: in this process, or spread over the rollout workers."""
        collector = self.collectors[players]
        if self._rollout_workers is None:
            return collector.collect
        return partial(self._rollout_workers.collect, collector)

    def _past_weights(self, rng: np.random.Generator) -> Weights:
        """The weights of a random snapshot. Before the first there are none, and "past" plays the current weights."""
        if not self.progress.snapshots:
            return {}
        steps = int(rng.choice(self.progress.snapshots))
        return read_policy(self.folder.snapshot(steps), self.rules).tensors

    def _check_finite(self, losses: Metrics) -> None:
        if np.isfinite(list(losses.values())).all():
            return
        suspects = "the reward"
        if self.settings.network is not None:
            suspects += f" and the network, {self.settings.as_data()['network']}"
        raise ValueError(
            f"The loss is not finite at step {self.progress.steps:,}. Lower learning_rate, or check {suspects}."
        )

    def _update_average(self, batch_steps: int, imitating: bool) -> None:
        settings = self.settings
        steps = self.progress.steps
        weights = self.learner.weights()
        # The average starts when PPO does. Until then all steps count as new, which gives the weights a share of 1.
        new_steps = steps if imitating else batch_steps
        self._average_weights = averaged(self._average_weights, weights, new_steps, steps, settings.averaging)

    def _pull_towards_average(self) -> None:
        pulled = moved_towards(self.learner.weights(), self._average_weights, self.settings.anchor)
        self.learner.set_weights(pulled)

    # Snapshots and checkpoints

    def policy_weights(self) -> Weights:
        """The weights that the run saves as its policy: the average, if it keeps one, and without the critic."""
        return without_training_tensors(self._average_weights or self.learner.weights())

    def snapshot_and_evaluate(self) -> Metrics:
        self.exploiter.reset()  # each snapshot restarts it from the learner's weights
        return super().snapshot_and_evaluate()

    def write_policy(self, path: Path) -> Any:
        metadata = self.metadata()
        if self.settings.greedy:
            metadata["greedy"] = "true"
        return self.network_kind.write_policy(path, self.policy_weights(), metadata)

    def save(self) -> None:
        tensors = self.learner.state()
        tensors |= with_prefix(self._average_weights, _AVERAGE_PREFIX)
        tensors |= with_prefix(self.exploiter.state(), _EXPLOITER_PREFIX)
        metadata = self.metadata()
        if self.settings.start_from is not None:  # a warm start imitates only the actions that are new to its policy
            known_actions = self.collectors[self.rules.players].known_actions
            metadata["new_actions"] = json.dumps(np.flatnonzero(~known_actions).tolist())
        self.network_kind.write_tensors(self.folder.checkpoint, tensors, metadata)
        self.write_policy(self.folder.policy)

    def restore(self) -> None:
        checkpoint = self.resume_from_checkpoint()
        self.network_kind.check_checkpoint(self.folder.checkpoint, checkpoint)
        self.learner.restore(checkpoint.tensors)
        if self.settings.averaging:
            self._average_weights = without_prefix(checkpoint.tensors, _AVERAGE_PREFIX) or self.learner.weights()
        self.exploiter.restore(without_prefix(checkpoint.tensors, _EXPLOITER_PREFIX), self.learner.weights())
        if self.settings.start_from is not None:
            self._restore_known_actions(checkpoint.metadata.get("new_actions"))

    def _restore_known_actions(self, stored: str | None) -> None:
        new_actions = new_actions_of_start(self.settings) if stored is None else json.loads(stored)
        for collector in self.collectors.values():
            collector.known_actions[:] = True
            collector.known_actions[new_actions] = False

    # Setting up

    def _note_use_of_test_pool(self, start_from: str | None) -> None:
        """Warn if the run learns from the benchmark's held-out opponents, and mark its policy if its start did."""
        start_file = None if start_from is None else file_named(start_from, self.rules)
        if start_file is None and isinstance(self.settings.network, LoadedPolicy):
            start_file = self.settings.network.file
        warn_of_test_pool(self.settings.co_players, self.rules, start_file)
        if start_file is not None and saw_test_pool(start_file, self.rules):
            self._saw_test_pool = True

    def _warn_of_opponents_outside_training(self) -> None:
        deal = partial(deal_with_learner, self.settings.role)
        seats = self.settings.seats
        messages = []
        for name in self.settings.opponents:
            table = "random" if name in OWN_OPPONENTS else name  # a stand-in for the run's own networks
            with ignoring(Warning):  # building them for the rollouts has given those
                lineup = make_lineup(self.rules, table, seats)
            messages += outside_training(lineup, table, seats, deal)
        warn_outside_training(messages)

    def _gains_from_processes(self) -> bool:
        """Whether worker processes should play the games. Compiled games release the GIL, so threads serve them."""
        runs_python = any(collector.needs_python for collector in self.collectors.values())
        may_have_children = not multiprocessing.current_process().daemon
        return runs_python and may_have_children and not _holds_users_objects(self.settings)

    def run_loop(self, show_progress: bool, resume_hint: str) -> None:
        """Give the warnings of the start, and stay connected to any Ray cluster for the whole run."""
        self._warn_of_opponents_outside_training()
        with ExitStack() as stack:
            if self._rollout_workers is not None:
                try:
                    stack.enter_context(self._rollout_workers.pool.connected())
                except ValueError as error:
                    advice = f"To resume without the cluster, use --resume {self.folder.path} --set ray=null"
                    raise ValueError(f"{error}. {advice}") from None
            super().run_loop(show_progress, resume_hint)


def _settings_for_resuming(settings: Settings, folder: RunFolder) -> Settings:
    """A resumed run keeps its version of the game, and its number of workers unless the caller gives one."""
    settings = dataclasses.replace(settings, game=game_to_resume(settings.game, folder.env_id()))
    if not folder.settings.is_file():
        return settings
    stored = folder.stored_settings()
    settings = dataclasses.replace(settings, workers=settings.workers or stored.get("workers"))
    if not folder.checkpoint.exists() and not is_generated(folder.settings):  # a person's file is from no release
        return settings
    return upgraded(settings, stored)


def _network_for(settings: Settings, resumed: RunFolder | None, threads: int) -> NetworkKind:
    if settings.network is None:
        return BuiltInNetwork(settings, resumed, threads)
    if settings.network == MLP:
        return MlpNetwork(settings, resumed)
    return ModuleNetwork(settings, resumed)


def _holds_users_objects(settings: Settings) -> bool:
    """A user's object or function may have state, which its copies in other processes would not share."""
    has_object_opponent = any(spec.is_object for spec in specs_of(settings.co_players, settings.rules()))
    has_custom_encoder = not isinstance(settings.encoder, str)
    return has_object_opponent or has_custom_encoder or callable(settings.reward) or callable(settings.allow)
