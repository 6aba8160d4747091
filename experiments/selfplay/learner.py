"""The PPO update in torch: minibatches, the losses and the optimiser's steps.

`update` and `_loss` are the second half of CleanRL's `ppo.py`, with these differences:

- The optimiser is Muon for the hidden matrices, and Adam for the rest. Only Adam's gradients are clipped.
- Gamma is 1, and the value targets have a lambda of their own.
- Advantages are normalised over the whole rollout, and not each minibatch.
- Illegal actions are masked, and the rollout stores probabilities, not log-probabilities.
- The entropy coefficient is annealed, like the learning rate. There is no `approx_kl`, and no early stopping.
- `action_prior` can turn the entropy bonus into a KL penalty, and the objective "robust" omits it in some games.
- A run starts by imitating the heuristic, in place of the policy loss.
- An auxiliary loss predicts the hidden roles.
- The value loss is neither clipped nor halved.
- There are two values. The plain one sees what the player sees. The privileged one also sees the secrets, and is the
  baseline of the advantages. Its setting is `hidden_critic`, and its loss is logged as `critic`.

With the built-in network on a CPU, `_loss` is NOT called: `FusedLearner` computes the same gradients in kernels. To
try an edit of the loss, train with the setting `fused = false`.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch

from agents.network.arithmetic import Floats
from agents.network.in_torch import TORCH
from agents.network.layers import forward, role_logits
from agents.network.wiring import Wiring
from experiments.selfplay.critic import critic_of, privileged_value
from experiments.selfplay.rollouts import Rollout
from experiments.selfplay.settings import Settings
from experiments.training.imitation import imitation_loss
from experiments.training.optimiser import Optimiser
from experiments.training.torch_setup import usable_device

ILLEGAL_LOGIT = -1e9


class Predictions(NamedTuple):
    """A network's outputs for a minibatch. Only the built-in network has the last three."""

    logits: torch.Tensor  # [decision, action]
    value: torch.Tensor
    privileged_value: torch.Tensor | None = None
    role_logits: torch.Tensor | None = None  # [decision, place, role]
    hidden_roles: torch.Tensor | None = None  # their one-hot targets; all zeros where the mover knew the role


class _Layout(NamedTuple):
    """How to read the observations of one table size. Its arrays are on the device."""

    wiring: Wiring
    scale: torch.Tensor  # turns the stored bytes into the network's inputs
    secret_columns: torch.Tensor
    role_columns: torch.Tensor


class Learner:
    """The weights of the built-in network and their optimiser.

    Attributes:
        pass_seconds: The time that the last update spent in forward and backward passes.
    """

    def __init__(self, settings: Settings, weights: Mapping[str, Floats]) -> None:
        self.settings = settings
        self.device = usable_device(settings.device)
        self.parameters = {
            name: torch.tensor(array, device=self.device, requires_grad=True) for name, array in weights.items()
        }
        self.optimiser = Optimiser(self.parameters)
        self.pass_seconds = 0.0
        self._layout_for = cache(self._make_layout)

    def update(
        self, rollout: Rollout, progress_remaining: float, imitating: bool, rng: np.random.Generator
    ) -> dict[str, float]:
        """Optimise the policy and the value on a rollout.

        Args:
            rollout: The learner's decisions, with their advantages and value targets.
            progress_remaining: The fraction of the run that is left. It falls from 1 to 0.
            imitating: Whether to imitate the teacher's actions, in place of PPO's policy loss.
            rng: It shuffles the minibatches.

        Returns:
            The mean of each loss and diagnostic over the minibatches.
        """
        settings = self.settings

        # Anneal the learning rate and the entropy coefficient linearly.
        lr = settings.imitation_rate if imitating else settings.learning_rate * progress_remaining
        ent_coef = settings.entropy * progress_remaining + settings.final_entropy * (1 - progress_remaining)

        # Normalise the advantages over the whole rollout.
        advantage = rollout.advantage
        advantage = (advantage - advantage.mean()) / (advantage.std() + np.float32(1e-8))
        if settings.action_prior:
            # Together with the entropy bonus, this bonus makes a penalty of `ent_coef * KL(policy, prior)`.
            log_prior = settings.log_prior(rollout.players)[rollout.action]
            advantage += np.float32(ent_coef) * rollout.entropy_weight * log_prior
        rollout = rollout._replace(advantage=advantage)

        self.pass_seconds = 0.0
        history = defaultdict(list)
        for minibatch in self._minibatches(rollout, rng):
            start = time.perf_counter()
            metrics = self._backward(minibatch, ent_coef, imitating)
            self.pass_seconds += time.perf_counter() - start
            self.optimiser.step(lr, settings.weight_decay)  # also clips Adam's gradients, and clears all
            for name, value in metrics.items():
                history[name].append(value)

        self.optimiser.flush_denormals()
        return {name: float(sum(values) / len(values)) for name, values in history.items()}

    def _minibatches(self, rollout: Rollout, rng: np.random.Generator) -> Iterator[Any]:
        """The shuffled minibatches of every epoch, in whatever form this class's `_backward` takes."""
        batch_size = len(rollout.action)
        num_minibatches = max(batch_size // self.settings.minibatch, 1)
        on_device = self._on_device(rollout)
        for _ in range(self.settings.epochs):
            shuffled = torch.from_numpy(rng.permutation(batch_size)).to(self.device)
            for rows in shuffled.tensor_split(num_minibatches):
                yield select_rows(on_device, rows)

    def _backward(self, minibatch: Any, ent_coef: float, imitating: bool) -> Mapping[str, Any]:
        """Compute a minibatch's gradients, and return its metrics."""
        loss, metrics = self._loss(minibatch, self._predict(minibatch), ent_coef, imitating)
        torch.autograd.backward(loss)
        return metrics

    def _loss(
        self, minibatch: Rollout, predictions: Predictions, ent_coef: float, imitating: bool
    ) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
        """The total loss, and its detached parts for logging. On a CPU, an edit here needs `fused = false`."""
        settings = self.settings
        all_log_probs = predictions.logits.masked_fill(minibatch.masks == 0, ILLEGAL_LOGIT).log_softmax(1)
        log_prob = all_log_probs.gather(1, minibatch.action[:, None])[:, 0]

        # Value loss
        value_loss = (predictions.value - minibatch.value_target).square().mean()
        loss = settings.value_weight * value_loss
        metrics = {"value": value_loss}

        if imitating:
            # Imitation loss. During imitation, the rollout's actions are the teacher's.
            cross_entropy = imitation_loss(log_prob)
            loss = loss + cross_entropy
            metrics["imitation"] = cross_entropy
        else:
            # Clipped policy loss, with an entropy bonus
            ratio = log_prob.exp() / minibatch.old_prob
            clipped_ratio = ratio.clamp(1 - settings.clip, 1 + settings.clip)
            policy_loss = -torch.minimum(ratio * minibatch.advantage, clipped_ratio * minibatch.advantage).mean()
            entropy = -(all_log_probs.softmax(1) * all_log_probs).sum(1)
            loss = loss + policy_loss - ent_coef * (minibatch.entropy_weight * entropy).mean()
            clip_fraction = (ratio != clipped_ratio).float().mean()
            metrics |= {"policy": policy_loss, "entropy": entropy.mean(), "clipped": clip_fraction}

        # Loss of the privileged value
        if predictions.privileged_value is not None:
            privileged_value_loss = (predictions.privileged_value - minibatch.value_target).square().mean()
            loss = loss + settings.value_weight * privileged_value_loss
            metrics["critic"] = privileged_value_loss

        # Auxiliary loss: the mean cross-entropy over the roles that were hidden from the mover
        if predictions.role_logits is not None and predictions.hidden_roles is not None:
            log_beliefs = predictions.role_logits.log_softmax(2)
            targets = predictions.hidden_roles
            role_loss = -(log_beliefs * targets).sum() / targets.sum().clamp(min=1)
            loss = loss + settings.role_weight * role_loss
            metrics["roles"] = role_loss

        return loss, {name: value.detach() for name, value in metrics.items()}

    def _predict(self, minibatch: Rollout) -> Predictions:
        """The forward pass. The observations include secrets, which `wiring.inputs` keeps from the policy."""
        layout = self._layout_for(minibatch.players)
        wiring = layout.wiring
        observations = minibatch.observations * layout.scale
        outputs = forward(self.parameters, wiring.inputs(observations, minibatch.masks, TORCH), TORCH)
        logits_by_action = outputs.logits.index_select(1, wiring.logit_index_of)

        privileged = None
        if self.settings.hidden_critic:
            # The privileged value is the plain one plus a correction. Its loss trains the shared layers too, but
            # not the plain value's head.
            detached = outputs._replace(value=outputs.value.detach())
            privileged = privileged_value(self.parameters, detached, observations[:, layout.secret_columns], TORCH)

        predicted_roles = None
        hidden_roles = None
        if self.settings.role_weight:
            true_roles = observations[:, layout.role_columns]
            known_roles = observations[:, wiring.known_roles]
            hidden_roles = true_roles - known_roles  # both are one-hot, so a role that the mover knows cancels out
            predicted_roles = role_logits(self.parameters, outputs, TORCH)

        return Predictions(logits_by_action, outputs.value, privileged, predicted_roles, hidden_roles)

    def _make_layout(self, players: int) -> _Layout:
        rules = self.settings.rules(players)
        encoder = self.settings.encoder_name
        critic = critic_of(self.settings, rules)
        to_device = partial(torch.tensor, device=self.device)
        return _Layout(
            wiring=Wiring(rules, encoder).converted(to_device),
            scale=to_device(critic.scale),
            secret_columns=to_device(critic.secrets),
            role_columns=to_device(critic.roles),
        )

    def _on_device(self, rollout: Rollout) -> Rollout:
        *arrays, players = rollout
        tensors = [torch.from_numpy(array).to(self.device) for array in arrays]
        return Rollout._make([*tensors, players])

    def weights(self) -> dict[str, Floats]:
        """A copy of the current weights, as NumPy arrays."""
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self.parameters.items()}

    def set_weights(self, weights: Mapping[str, Floats]) -> None:
        """Overwrite the weights, and leave the optimiser's state as it is."""
        for name, parameter in self.parameters.items():
            parameter.detach().copy_(torch.tensor(weights[name]))

    def state(self) -> dict[str, Floats]:
        """The weights and the optimiser's state, for a checkpoint."""
        return self.weights() | self.optimiser.state()

    def restore(self, tensors: Mapping[str, Floats]) -> None:
        """Load what `state` returned."""
        self.set_weights(tensors)
        self.optimiser.restore(tensors)


def select_rows(rollout: Rollout, rows: torch.Tensor) -> Rollout:
    """Some decisions of a rollout that is on the device."""
    *tensors, players = rollout
    selected = [tensor.index_select(0, rows) for tensor in tensors]
    return Rollout._make([*selected, players])
