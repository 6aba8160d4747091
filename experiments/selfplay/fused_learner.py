"""The PPO update on a processor: the gradients come from kernels, on several threads."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch

from agents.network.arithmetic import Floats
from agents.network.packing import Packing, aligned, working_memory
from agents.network.wiring import Wiring
from experiments.selfplay.critic import PrivilegedCritic
from experiments.selfplay.fused_gradients import Loss, Metrics, add_gradients, count_hidden_roles
from experiments.selfplay.learner import Learner
from experiments.selfplay.rollouts import Rollout
from experiments.selfplay.settings import Settings
from tabletop.core.engine import Ints
from tabletop.jit.threads import on_threads

# A minibatch is cut into jobs by its size alone, so that the sums are rounded alike on any number of threads.
_ROWS_A_JOB, _MOST_JOBS = 256, 64


class _Minibatch(NamedTuple):
    rollout: Rollout
    rows: Ints
    hidden_roles: int


class _Table:
    """What the kernels need at one table size."""

    def __init__(self, settings: Settings, players: int, weights: Mapping[str, Floats]) -> None:
        rules = settings.rules(players)
        self.packing = Packing(Wiring(rules, settings.encoder_name), weights)
        self.critic = PrivilegedCritic(rules, settings.encoder_name)
        secret_routes = self.critic.routes if settings.hidden_critic else self.critic.routes[:0]
        self.wires = self.packing.routes(whole_numbers=True), secret_routes, self.packing.wiring.logit_index_of
        self.loss = Loss.array(clip=settings.clip, first_secret=self.critic.first_secret)
        self.loss["true_roles"][0, :players] = self.critic.roles[:, 0]


class FusedLearner(Learner):
    def __init__(self, settings: Settings, weights: Mapping[str, Floats], threads: int = 1) -> None:
        super().__init__(settings, weights)
        self.threads = self.optimiser.threads = threads
        self._jobs = min(max(settings.minibatch // _ROWS_A_JOB, 1), _MOST_JOBS)
        self._works = [working_memory() for _ in range(self._jobs)]
        self._tables = cache(lambda players: _Table(settings, players, weights))
        packing = self._tables(settings.table_sizes[0]).packing
        self._packed = packing.pack(weights)[0]
        self._gradients = aligned(self._jobs * packing.size, np.float32).reshape(self._jobs, -1)
        self._weight_views, self._gradient_views = packing.views(self._packed), packing.views(self._gradients[0])

    def _minibatches(self, rollout: Rollout, rng: np.random.Generator) -> Iterator[_Minibatch]:
        table, hidden = self._tables(rollout.players), np.empty(len(rollout.action), np.int64)
        for work in self._works:
            work["net"] = table.packing.shape
        count_hidden_roles(
            rollout.observations, table.critic.roles.flatten(), table.packing.wiring.known_roles.flatten(), hidden
        )
        for _ in range(self.settings.epochs):
            order = rng.permutation(len(rollout.action))
            for rows in np.array_split(order, max(len(order) // self.settings.minibatch, 1)):
                yield _Minibatch(rollout, np.sort(rows), int(hidden[rows].sum()))  # in order, they are read faster

    def _backward(self, batch: _Minibatch, ent_coef: float, imitating: bool) -> Mapping[str, Any]:
        (rollout, rows, hidden_roles), settings, jobs = batch, self.settings, self._jobs
        table, gradients, sums = self._tables(rollout.players), self._gradients, Metrics.array(2 * jobs)
        loss, share = table.loss[0], 1 / len(rows)
        loss.policy, loss.entropy, loss.imitation = (0, 0, share) if imitating else (share, ent_coef * share, 0)
        loss.value = loss.critic = settings.value_weight * share
        loss.roles = settings.role_weight / max(hidden_roles, 1)
        for name, parameter in self.parameters.items():
            self._weight_views[name][...] = parameter.detach().numpy()
        arrays = (
            rollout.observations,
            rollout.masks,
            rollout.action,
            rollout.old_prob,
            rollout.advantage,
            rollout.value_target,
        )

        def work(job: int) -> None:
            own, network = rows[len(rows) * job // jobs : len(rows) * (job + 1) // jobs], (self._packed, *table.wires)
            add_gradients(own, arrays, network, table.loss, gradients[job], sums[2 * job :], self._works[job])

        on_threads(work, jobs, self.threads)
        for more in gradients[1:]:
            gradients[0] += more
        for name, parameter in self.parameters.items():
            if settings.role_weight or not name.startswith("role_head"):
                parameter.grad = torch.from_numpy(np.ascontiguousarray(self._gradient_views[name]))
        names = ["value", *(["imitation"] if imitating else ["policy", "entropy", "clipped"])]
        metrics = {name: sums[name].sum() * share for name in names + ["critic"] * settings.hidden_critic}
        return metrics | ({"roles": sums["roles"].sum() / max(hidden_roles, 1)} if settings.role_weight else {})
