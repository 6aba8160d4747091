"""The PPO update on a CPU. It is `Learner`'s, but the gradients come from hand-written kernels, on several threads."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import torch

from agents.network.arithmetic import Floats
from agents.network.packing import Packing, aligned
from agents.network.wiring import Wiring
from experiments.selfplay.critic import critic_of
from experiments.selfplay.fused_forward import CompactObservations, fused_network
from experiments.selfplay.fused_gradients import (
    JobMemory,
    Loss,
    Metrics,
    RolloutArrays,
    compute_gradients,
    count_hidden_roles,
)
from experiments.selfplay.learner import Learner
from experiments.selfplay.rollouts import Rollout
from experiments.selfplay.settings import Settings
from tabletop.core.engine import Ints
from tabletop.jit.structs import Structs
from tabletop.jit.threads import on_threads

# The number of jobs depends on the minibatch size alone, so that sums are rounded alike on any number of threads.
_ROWS_PER_JOB = 256
_MAX_JOBS = 64
_METRICS_SPACING = 2  # the jobs' sums lie apart, so that threads seldom write to the same cache line


class _TableSize:
    """What the kernels need that depends on the number of players."""

    def __init__(self, settings: Settings, players: int, weights: Mapping[str, Floats], packed_weights: Floats) -> None:
        rules = settings.rules(players)
        wiring = Wiring(rules, settings.encoder_name)
        critic = critic_of(settings, rules)
        self.packing = Packing(wiring, weights)
        self.network = fused_network(packed_weights, self.packing, critic, settings.hidden_critic)
        self.losses = Loss.array(clip=settings.clip)  # each minibatch sets the coefficients
        if wiring.roles:
            self.losses["true_roles"][0, :players] = critic.roles[:, 0]
        self._true_roles = critic.roles.flatten()
        self._known_roles = wiring.known_roles.flatten()

    def hidden_role_counts(self, observations: CompactObservations) -> Ints:
        """For each decision, the number of seats whose roles the mover does not know."""
        counts = np.empty(len(observations), np.int64)
        count_hidden_roles(observations, self._true_roles, self._known_roles, counts)
        return counts


class _Minibatch(NamedTuple):
    """Some rows of a rollout. The kernels read them in place."""

    rollout: RolloutArrays
    rows: Ints
    table_size: _TableSize
    hidden_roles: int  # the role loss is a mean over these, so this is at least 1


class FusedLearner(Learner):
    """A `Learner` for the built-in network whose forward and backward passes are kernels.

    A minibatch is cut into jobs, each of which sums its own gradients. Their total goes to the parameters' `grad`.

    Args:
        settings: The run's.
        weights: The network's initial weights.
        threads: How many threads share the jobs. The result does not depend on it.
    """

    def __init__(self, settings: Settings, weights: Mapping[str, Floats], threads: int = 1) -> None:
        super().__init__(settings, weights)
        self.threads = threads
        self.optimiser.threads = threads
        self._jobs = min(max(settings.minibatch // _ROWS_PER_JOB, 1), _MAX_JOBS)
        self._table_sizes: dict[int, _TableSize] = {}

        # The packed weights are the same at every table size, so any will do here.
        wiring = Wiring(settings.rules(settings.table_sizes[0]), settings.encoder_name)
        packing = Packing(wiring, weights)
        (self._packed_weights,) = packing.pack(weights)
        # A single thread adds each job's gradients at once, so all jobs but the first share memory that stays cached.
        arrays = self._jobs if threads > 1 else 2
        self._job_gradients = aligned(arrays * packing.size, np.float32).reshape(arrays, packing.size)
        self._total_gradients = self._job_gradients[0]  # the other jobs' are added to the first's
        self._weight_views = packing.views(self._packed_weights)
        self._gradient_views = packing.views(self._total_gradients)

    def _table_size(self, players: int) -> _TableSize:
        if players not in self._table_sizes:
            self._table_sizes[players] = _TableSize(self.settings, players, self._weight_views, self._packed_weights)
        return self._table_sizes[players]

    def _minibatches(self, rollout: Rollout, rng: np.random.Generator) -> Iterator[_Minibatch]:
        table_size = self._table_size(rollout.players)
        arrays = RolloutArrays(
            observations=rollout.observations,
            masks=rollout.masks,
            actions=rollout.action,
            old_probs=rollout.old_prob,
            advantages=rollout.advantage,
            value_targets=rollout.value_target,
            entropy_weights=rollout.entropy_weight,
        )
        hidden_role_counts = table_size.hidden_role_counts(rollout.observations)
        decisions = len(rollout.action)
        minibatch_count = max(decisions // self.settings.minibatch, 1)
        for _ in range(self.settings.epochs):
            for shuffled_rows in np.array_split(rng.permutation(decisions), minibatch_count):
                rows = np.sort(shuffled_rows)  # memory is read faster in order
                hidden_roles = max(int(hidden_role_counts[rows].sum()), 1)
                yield _Minibatch(arrays, rows, table_size, hidden_roles)

    def _backward(self, batch: _Minibatch, ent_coef: float, imitating: bool) -> Mapping[str, float]:
        """Set the parameters' gradients from one minibatch, and return its metrics."""
        self._set_loss_coefficients(batch, ent_coef, imitating)
        for name, parameter in self.parameters.items():
            self._weight_views[name][...] = parameter.detach().numpy()

        metric_sums = self._compute_gradients(batch)

        for name, parameter in self.parameters.items():
            is_unused = name.startswith("role_head") and not self.settings.role_weight
            if not is_unused:  # as with autograd, a parameter that the loss does not read gets no gradient
                parameter.grad = torch.from_numpy(np.ascontiguousarray(self._gradient_views[name]))
        return self._mean_metrics(metric_sums, batch, imitating)

    def _set_loss_coefficients(self, batch: _Minibatch, ent_coef: float, imitating: bool) -> None:
        """The kernels sum over decisions, so the coefficients also turn those sums into means."""
        loss = batch.table_size.losses[0]
        per_decision = 1 / len(batch.rows)
        if imitating:
            loss.imitation_coef = per_decision
            loss.policy_coef = 0.0
            loss.entropy_coef = 0.0
        else:
            loss.imitation_coef = 0.0
            loss.policy_coef = per_decision
            loss.entropy_coef = ent_coef * per_decision
        loss.value_coef = self.settings.value_weight * per_decision
        loss.role_coef = self.settings.role_weight / batch.hidden_roles

    def _compute_gradients(self, batch: _Minibatch) -> Structs:
        """Fill `_total_gradients`, and return an array of `Metrics` that add up to the minibatch's."""
        metric_sums = Metrics.array(_METRICS_SPACING * self._jobs)

        def run_job(job: int, gradients: Floats) -> None:
            start = len(batch.rows) * job // self._jobs
            stop = len(batch.rows) * (job + 1) // self._jobs
            slot = _METRICS_SPACING * job
            table_size = batch.table_size
            works = table_size.packing.borrow_works()
            memory = JobMemory(gradients, metric_sums[slot : slot + 1], works)
            compute_gradients(batch.rollout, batch.rows[start:stop], table_size.network, table_size.losses, memory)

        if self.threads > 1:
            on_threads(lambda job: run_job(job, self._job_gradients[job]), self._jobs, self.threads)
            for gradients in self._job_gradients[1:]:
                self._total_gradients += gradients
        else:
            run_job(0, self._total_gradients)
            for job in range(1, self._jobs):
                run_job(job, self._job_gradients[1])
                self._total_gradients += self._job_gradients[1]
        return metric_sums

    def _mean_metrics(self, metric_sums: Structs, batch: _Minibatch, imitating: bool) -> dict[str, float]:
        names = ["value", "imitation"] if imitating else ["value", "policy", "entropy", "clipped"]
        if self.settings.hidden_critic:
            names.append("critic")
        per_decision = 1 / len(batch.rows)
        metrics = {name: metric_sums[name].sum() * per_decision for name in names}
        if self.settings.role_weight:
            metrics["roles"] = metric_sums["roles"].sum() / batch.hidden_roles
        return metrics
