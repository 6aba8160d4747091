"""The PPO loss and its gradients for the built-in network, written by hand as kernels.

`learner.py` has the same loss in plain torch, so read that first; a test checks that the two agree. On a CPU these
kernels are several times as fast, because they skip whatever is zero or illegal. Each loss here works out the gradient
of its heads' outputs, and `fused_backward` carries that back through the layers.
"""

import math
from typing import Annotated, NamedTuple

from agents.network.arithmetic import Floats
from agents.network.fused import head, hidden_layers, policy, read, unsigned
from agents.network.packing import SEATS_3, SECRETS, TABLE_2, Work
from experiments.selfplay.critic import SCALE
from experiments.selfplay.fused_backward import head_backward, hidden_layers_backward, start_backward_pass
from experiments.selfplay.fused_forward import CompactObservations, FusedNetwork, own_value, value_of_secrets
from tabletop.core.engine import Ints, Mask
from tabletop.core.state import MAX_SEATS
from tabletop.jit.kernels import kernel
from tabletop.jit.lanes import LANES, store, zeros
from tabletop.jit.prefetch import prefetch
from tabletop.jit.structs import Struct, Structs

# Denormal numbers are slow, and these two limits keep them out.
_MIN_GRADIENT = 1e-20
_MIN_LOGIT = -40.0  # relative to the highest

_NOT_HIDDEN = -1


class Loss(Struct):
    """The loss's settings. Each coefficient is already divided by the number of terms in its minibatch's mean."""

    policy_coef: float
    imitation_coef: float
    entropy_coef: float
    value_coef: float  # of the network's own value, and of the privileged critic's
    role_coef: float
    clip: float
    true_roles: Annotated[list[int], MAX_SEATS]  # where each place's true role starts in the observation


class Metrics(Struct):
    """Sums over decisions, under the names by which they are logged."""

    value: float  # the value loss
    imitation: float  # the cross-entropy to the teacher's action
    policy: float  # the clipped policy loss
    entropy: float
    clipped: float  # how many ratios were clipped
    critic: float  # the privileged critic's value loss
    roles: float  # the cross-entropy of the predictions of hidden roles


class RolloutArrays(NamedTuple):
    """The arrays of a `Rollout` that the loss reads."""

    observations: CompactObservations
    masks: Mask
    actions: Ints
    old_probs: Floats
    advantages: Floats
    value_targets: Floats
    entropy_weights: Floats


class JobMemory(NamedTuple):
    """What one thread writes to while it works on a part of a minibatch."""

    gradients: Floats  # laid out like the packed weights
    metrics: Structs  # a single `Metrics`
    works: Structs  # a `Work` for each decision of a block


@kernel
def compute_gradients(
    rollout: RolloutArrays, rows: Ints, network: FusedNetwork, losses: Structs, memory: JobMemory
) -> None:
    """Run the forward and backward passes of some decisions, a block of them at a time.

    Args:
        rollout: All the decisions.
        rows: Which of them to take.
        network: The learner's.
        losses: A single `Loss`.
        memory: Its gradients are set to the sum over these decisions, and its metrics are added to.
    """
    loss = losses[0]
    gradients = memory.gradients
    metrics = memory.metrics[0]
    for start in range(0, len(gradients), LANES):
        store(gradients, start, zeros())

    for first in range(0, len(rows), len(memory.works)):
        works = memory.works[: len(rows) - first]
        for slot in range(len(works)):
            next_row = rows[min(first + slot + 1, len(rows) - 1)]
            prefetch(rollout.observations, next_row)
            prefetch(rollout.masks, next_row)
            read(rollout.observations[rows[first + slot]], network.routes, works[slot])
        hidden_layers(network.weights, works)
        for slot in range(len(works)):
            _losses_backward(network, gradients, rollout, rows[first + slot], loss, metrics, works[slot])
        hidden_layers_backward(network.weights, gradients, works)


@kernel
def _losses_backward(
    network: FusedNetwork, gradients: Floats, rollout: RolloutArrays, row: int, loss: Loss, metrics: Metrics, work: Work
) -> None:
    """Run one decision's heads, and backpropagate each loss as far as the last hidden features."""
    observation = rollout.observations[row]
    policy(network.weights, rollout.masks[row], network.logit_index_of, work)
    start_backward_pass(work)
    _policy_loss_backward(network, gradients, rollout, row, loss, metrics, work)
    _value_loss_backward(network, gradients, observation, rollout.value_targets[row], loss, metrics, work)
    if loss.role_coef:
        _role_loss_backward(network.weights, gradients, observation, loss, metrics, work)


@kernel
def _policy_loss_backward(
    network: FusedNetwork, gradients: Floats, rollout: RolloutArrays, row: int, loss: Loss, metrics: Metrics, work: Work
) -> None:
    """The three terms that read the logits: the clipped policy loss, the entropy bonus and the imitation loss."""
    action = rollout.actions[row]
    advantage = rollout.advantages[row]
    entropy_coef = loss.entropy_coef * rollout.entropy_weights[row]
    log_probs = work.logits  # the forward pass has normalised them
    log_prob = 0.0
    entropy = 0.0
    for index in range(work.legal_count):
        entropy -= work.probs[index] * log_probs[index]
        if work.legal[index] == action:
            log_prob = log_probs[index]

    ratio = math.exp(log_prob) / rollout.old_probs[row]
    clipped_ratio = min(max(ratio, 1 - loss.clip), 1 + loss.clip)
    metrics.policy -= min(ratio * advantage, clipped_ratio * advantage)
    metrics.imitation -= log_prob
    metrics.entropy += entropy
    metrics.clipped += int(ratio != clipped_ratio)

    # The imitation loss is -log_prob, so its derivative by log_prob is -1.
    log_prob_grad = -loss.imitation_coef
    # The policy loss is -ratio * advantage, which is its own derivative by log_prob. Where it is clipped, it is flat.
    if ratio * advantage <= clipped_ratio * advantage:
        log_prob_grad -= loss.policy_coef * ratio * advantage

    for index in range(work.legal_count):
        prob = work.probs[index]
        # The derivative of log_prob by a logit is 1 - prob for the action itself, and -prob for any other.
        one_hot = int(work.legal[index] == action)
        logit_grad = log_prob_grad * (one_hot - prob)
        # The entropy's derivative by a logit is -prob * (log(prob) + entropy), and the loss subtracts the entropy.
        logit_grad += entropy_coef * prob * (log_probs[index] + entropy)
        if abs(logit_grad) < _MIN_GRADIENT:
            continue
        _logit_backward(network.weights, gradients, network.logit_index_of[work.legal[index]], logit_grad, work)


@kernel
def _logit_backward(weights: Floats, gradients: Floats, logit_index: int, logit_grad: float, work: Work) -> None:
    """An action without a target was scored from the table's features, and an aimed one from its target's."""
    net = work.net
    if logit_index < net.plain_actions:
        head_backward(weights, gradients, net.plain_head, logit_index, logit_grad, work, TABLE_2)
    else:
        place, kind = divmod(logit_index - net.plain_actions, net.aimed_kinds)
        head_backward(weights, gradients, net.aimed_head, kind, logit_grad, work, SEATS_3 + place)


@kernel
def _value_loss_backward(
    network: FusedNetwork,
    gradients: Floats,
    observation: CompactObservations,
    value_target: float,
    loss: Loss,
    metrics: Metrics,
    work: Work,
) -> None:
    """The value loss is the squared error, so its derivative by the value is twice the error. So is the critic's."""
    error = own_value(network, work) - value_target
    metrics.value += error**2
    value_grad = 2 * loss.value_coef * error
    head_backward(network.weights, gradients, work.net.value_head, 0, value_grad, work, TABLE_2)

    if network.has_privileged_critic:  # its loss treats the network's own value as a constant
        critic_error = error + value_of_secrets(network, observation, work)
        metrics.critic += critic_error**2
        _value_of_secrets_backward(network.weights, gradients, 2 * loss.value_coef * critic_error, work)


@kernel
def _value_of_secrets_backward(weights: Floats, gradients: Floats, value_grad: float, work: Work) -> None:
    """That value sums `SCALE * secret * output` over the secrets, so its derivative by an output is the other two."""
    net = work.net
    for place in range(net.players):
        secrets = SECRETS + place
        for entry in range(secrets * net.list_stride, work.ends[secrets]):
            output_grad = value_grad * SCALE * work.values[entry]
            head_backward(weights, gradients, net.critic_head, work.rows[entry], output_grad, work, SEATS_3 + place)


@kernel
def _role_loss_backward(
    weights: Floats, gradients: Floats, observation: CompactObservations, loss: Loss, metrics: Metrics, work: Work
) -> None:
    """The auxiliary loss: the cross-entropy of the role head's prediction, for each seat whose role is hidden."""
    net = work.net
    # The policy is finished with these two arrays, so they are used again.
    logits = work.logits
    exps = work.probs
    for place in range(net.players):
        true_role = _hidden_role(observation, place, loss, work)
        if true_role == _NOT_HIDDEN:
            continue

        highest = -math.inf
        for role in range(net.roles):
            logits[role] = head(weights, net.role_head, role, work, SEATS_3 + place)
            highest = max(highest, logits[role])
        normaliser = 0.0
        for role in range(net.roles):
            exps[role] = math.exp(max(logits[role] - highest, _MIN_LOGIT))
            normaliser += exps[role]
        metrics.roles -= logits[true_role] - highest - math.log(normaliser)

        for role in range(net.roles):
            # A cross-entropy's derivative by a logit is its probability, minus 1 for the true class.
            prob = exps[role] / normaliser
            logit_grad = loss.role_coef * (prob - int(role == true_role))
            head_backward(weights, gradients, net.role_head, role, logit_grad, work, SEATS_3 + place)


@kernel
def _hidden_role(observation: CompactObservations, place: int, loss: Loss, work: Work) -> int:
    """The true role of the seat at `place`, or _NOT_HIDDEN if the mover knows it."""
    hidden_role = _NOT_HIDDEN
    for role in range(work.net.roles):
        is_true = observation[loss.true_roles[place] + role]
        is_known = observation[work.net.known_roles[place] + role]
        if is_true > is_known:
            hidden_role = role
    return hidden_role


@kernel
def count_hidden_roles(observations: CompactObservations, true_roles: Ints, known_roles: Ints, counts: Ints) -> None:
    """Count, for each decision, the seats whose roles the mover does not know.

    Args:
        observations: With the oracle's secrets.
        true_roles: For each place and role, the index of the entry that says whether the seat has that role.
        known_roles: Likewise, of the entry that says whether the mover knows that it has.
        counts: Filled with the result.
    """
    for row in range(len(counts)):
        count = 0
        for index in range(len(true_roles)):
            is_true = observations[row, unsigned(true_roles[index])]
            is_known = observations[row, unsigned(known_roles[index])]
            count += int(is_true > is_known)
        counts[row] = count
