"""The gradient of `Learner._loss` for the built-in network, by hand, as kernels that skip what is zero or illegal.

On a processor this is several times as fast as torch's. A test checks that the two agree.
"""

import math
from typing import Annotated, Any

from agents.network.arithmetic import Floats
from agents.network.fused import head, hidden_layers, pair_at, policy, read, unsigned
from agents.network.layers import MESSAGE
from agents.network.packing import (
    EXTRA,
    PAIRS,
    SEAT_2_INPUTS,
    SEAT_INPUTS,
    SEATS_1,
    SEATS_2,
    SEATS_3,
    SECRETS,
    SHARED,
    TABLE_1,
    TABLE_2,
    TABLE_2_INPUTS,
    TABLE_2_UNITS,
    TABLE_INPUTS,
    Layer,
    Work,
)
from experiments.selfplay.critic import SCALE, fused_value, fused_worth_of_secrets
from tabletop.core.engine import Ints
from tabletop.core.state import MAX_SEATS
from tabletop.jit.kernels import kernel
from tabletop.jit.lanes import LANES, load, store, total, where_positive, zeros
from tabletop.jit.structs import Struct, Structs


class Loss(Struct):
    """The weight of each term for one decision, or for one hidden role."""

    policy: float
    imitation: float
    entropy: float
    value: float
    critic: float
    roles: float
    clip: float
    first_secret: int
    true_roles: Annotated[list[int], MAX_SEATS]  # where each place's starts in the observation


class Metrics(Struct):
    """Sums over decisions."""

    value: float
    imitation: float
    policy: float
    entropy: float
    clipped: float
    critic: float
    roles: float


@kernel
def head_backward(
    weights: Floats, gradients: Floats, layer: Layer, output: int, slope: float, work: Work, vector: int
) -> None:
    """`slope` is the loss's derivative by one output of a head."""
    row, at = layer.start + output * layer.row_length, vector * work.net.vector_stride
    gradients[layer.bias + output] += slope
    for column in range(0, layer.row_length, LANES):
        store(gradients, row + column, load(gradients, row + column) + load(work.units, at + column) * slope)
        store(
            work.unit_gradients,
            at + column,
            load(work.unit_gradients, at + column) + load(weights, row + column) * slope,
        )


@kernel
def weights_backward(gradients: Floats, layer: Layer, work: Work, inputs: int, end: int, vector: int) -> None:
    first, length = inputs * work.net.list_stride, layer.row_length
    for column in range(0, length, LANES):
        slopes, start = load(work.unit_gradients, vector * work.net.vector_stride + column), layer.start + column
        store(gradients, layer.bias + column, load(gradients, layer.bias + column) + slopes)
        for entry in range(first, end):
            at = start + work.rows[unsigned(entry)] * length
            store(gradients, at, load(gradients, at) + slopes * work.values[unsigned(entry)])


@kernel
def inputs_backward(
    weights: Floats, layer: Layer, work: Work, inputs: int, vector: int, first_row: int, rows: int, into: int
) -> None:
    """Add the derivatives by some rows of a layer's inputs to a vector. Those that are zero need none, after a ReLU."""
    at, target, length = vector * work.net.vector_stride, into * work.net.vector_stride - first_row, layer.row_length
    for entry in range(inputs * work.net.list_stride, work.ends[inputs]):
        row = work.rows[unsigned(entry)]
        if first_row <= row < first_row + rows:
            sums = zeros()
            for column in range(0, length, LANES):
                sums = sums + load(weights, layer.start + row * length + column) * load(
                    work.unit_gradients, at + column
                )
            work.unit_gradients[unsigned(target + row)] += total(sums)


@kernel
def clear(work: Work, vector: int, length: int) -> None:
    for at in range(vector * work.net.vector_stride, vector * work.net.vector_stride + length, LANES):
        store(work.unit_gradients, at, zeros())


@kernel
def seats_backward(work: Work, seats: int, source: int, shared: float) -> None:
    """Each place's derivatives in `source`, plus a multiple of the shared ones, pass the ReLU of `seats`.

    Their sum becomes the shared vector's.
    """
    net = work.net
    for column in range(0, net.seat_width, LANES):
        more, sums = load(work.unit_gradients, SHARED * net.vector_stride + column) * shared, zeros()
        for place in range(net.players):
            at = (seats + place) * net.vector_stride + column
            slopes = load(work.unit_gradients, (source + place) * net.vector_stride + column) + more
            slopes = where_positive(load(work.units, at), slopes)
            store(work.unit_gradients, at, slopes)
            sums = sums + slopes
        store(work.unit_gradients, SHARED * net.vector_stride + column, sums)


@kernel
def hidden_layers_backward(weights: Floats, gradients: Floats, work: Work) -> None:
    """`hidden_layers` in reverse, from the derivatives by `SEATS_3` and `TABLE_2`."""
    net, room, messages = work.net, work.net.vector_stride, work.net.pair_pieces * MESSAGE
    clear(work, SHARED, net.seat_width)
    seats_backward(work, SEATS_3, SEATS_3, 0.0)
    weights_backward(gradients, net.table_2_to_seat, work, TABLE_2_UNITS, work.ends[TABLE_2_UNITS], SHARED)
    inputs_backward(weights, net.table_2_to_seat, work, TABLE_2_UNITS, SHARED, 0, net.width, TABLE_2)
    for at in range(TABLE_2 * room, TABLE_2 * room + net.width, LANES):
        store(work.unit_gradients, at, where_positive(load(work.units, at), load(work.unit_gradients, at)))
    weights_backward(gradients, net.table_2, work, TABLE_2_INPUTS, work.ends[TABLE_2_INPUTS], TABLE_2)
    clear(work, TABLE_1, net.width)
    clear(work, SHARED, net.seat_width)
    inputs_backward(weights, net.table_2, work, TABLE_2_INPUTS, TABLE_2, 0, net.width, TABLE_1)
    inputs_backward(weights, net.table_2, work, TABLE_2_INPUTS, TABLE_2, net.width, net.seat_width, SHARED)

    seats_backward(work, SEATS_2, SEATS_3, 0.25)
    weights_backward(gradients, net.table_to_seat, work, TABLE_2_INPUTS, work.table_units, SHARED)
    inputs_backward(weights, net.table_to_seat, work, TABLE_2_INPUTS, SHARED, 0, net.width, TABLE_1)
    for place in range(net.players):
        inputs, vector = SEAT_2_INPUTS + place, SEATS_2 + place
        weights_backward(gradients, net.seat_2, work, inputs, work.ends[inputs], vector)
        clear(work, SEATS_1 + place, net.seat_width)
        clear(work, EXTRA + place, messages)
        inputs_backward(weights, net.seat_2, work, inputs, vector, 0, net.seat_width, SEATS_1 + place)
        inputs_backward(weights, net.seat_2, work, inputs, vector, net.seat_width, messages, EXTRA + place)
    for entry in range(PAIRS * net.list_stride, work.ends[PAIRS]):
        piece, place, other = pair_at(work, entry)
        source, into, value = (EXTRA + place) * room + piece * MESSAGE, (SEATS_1 + other) * room, work.values[entry]
        for unit in range(MESSAGE):
            work.unit_gradients[unsigned(into + unit)] += value * work.unit_gradients[unsigned(source + unit)]

    weights_backward(gradients, net.table, work, TABLE_INPUTS, work.ends[TABLE_INPUTS], TABLE_1)
    clear(work, SHARED, net.seat_width)
    inputs_backward(weights, net.table, work, TABLE_INPUTS, TABLE_1, net.common_inputs, net.seat_width, SEATS_1)
    pooled = net.common_inputs + net.seat_width
    inputs_backward(weights, net.table, work, TABLE_INPUTS, TABLE_1, pooled, net.seat_width, SHARED)
    seats_backward(work, SEATS_1, SEATS_1, 1 / net.players)
    for place in range(net.players):
        weights_backward(
            gradients, net.seat, work, SEAT_INPUTS + place, work.ends[SEAT_INPUTS + place], SEATS_1 + place
        )


@kernel
def policy_backward(
    weights: Floats,
    gradients: Floats,
    logit_index_of: Ints,
    action: int,
    old_prob: float,
    advantage: float,
    loss: Loss,
    metrics: Metrics,
    work: Work,
) -> None:
    net, log_prob, entropy = work.net, 0.0, 0.0
    for index in range(work.legal_count):
        entropy -= work.probs[index] * work.logits[index]
        if work.legal[index] == action:
            log_prob = work.logits[index]
    ratio = math.exp(log_prob) / old_prob
    clipped_ratio = min(max(ratio, 1 - loss.clip), 1 + loss.clip)
    is_followed = ratio * advantage <= clipped_ratio * advantage
    log_prob_slope = -loss.imitation - (loss.policy * ratio * advantage if is_followed else 0.0)
    metrics.imitation -= log_prob
    metrics.policy -= min(ratio * advantage, clipped_ratio * advantage)
    metrics.entropy += entropy
    metrics.clipped += int(ratio != clipped_ratio)
    for index in range(work.legal_count):
        prob, logit_index = work.probs[index], logit_index_of[work.legal[index]]
        slope = log_prob_slope * (int(work.legal[index] == action) - prob)
        slope += loss.entropy * prob * (work.logits[index] + entropy)
        if abs(slope) < 1e-20:  # its products would be denormal numbers, which are slow
            continue
        if logit_index < net.plain_actions:
            head_backward(weights, gradients, net.plain_head, logit_index, slope, work, TABLE_2)
        else:
            place, kind = divmod(logit_index - net.plain_actions, net.aimed_kinds)
            head_backward(weights, gradients, net.aimed_head, kind, slope, work, SEATS_3 + place)


@kernel
def roles_backward(weights: Floats, gradients: Floats, seen: Any, loss: Loss, metrics: Metrics, work: Work) -> None:
    net = work.net
    for place in range(net.players):
        truth = -1
        for role in range(net.roles):
            if seen[loss.true_roles[place] + role] > seen[net.known_roles[place] + role]:
                truth = role
        if truth < 0:
            continue
        highest, sums = -math.inf, 0.0
        for role in range(net.roles):
            work.logits[role] = head(weights, net.role_head, role, work, SEATS_3 + place)
            highest = max(highest, work.logits[role])
        for role in range(net.roles):
            work.probs[role] = math.exp(max(work.logits[role] - highest, -40.0))
            sums += work.probs[role]
        metrics.roles -= work.logits[truth] - highest - math.log(sums)
        for role in range(net.roles):
            slope = loss.roles * (work.probs[role] / sums - int(role == truth))
            head_backward(weights, gradients, net.role_head, role, slope, work, SEATS_3 + place)


@kernel
def add_gradients(
    rows: Ints, rollout: Any, network: Any, losses: Structs, gradients: Floats, metrics: Structs, works: Structs
) -> None:
    """Set `gradients` to those of these decisions, and add to the metrics."""
    observations, masks, actions, old_probs, advantages, value_targets = rollout
    weights, routes, secret_routes, logit_index_of = network
    loss, sums, work, net = losses[0], metrics[0], works[0], works[0].net
    for at in range(0, len(gradients), LANES):
        store(gradients, at, zeros())
    for row in rows:
        seen = observations[row]
        read(seen, routes, work)
        hidden_layers(weights, work)
        policy(weights, masks[row], logit_index_of, work)
        clear(work, TABLE_2, net.width)
        for place in range(net.players):
            clear(work, SEATS_3 + place, net.seat_width)
        policy_backward(
            weights, gradients, logit_index_of, actions[row], old_probs[row], advantages[row], loss, sums, work
        )
        error = fused_value(weights, work) - value_targets[row]
        sums.value += error**2
        head_backward(weights, gradients, net.value_head, 0, 2 * loss.value * error, work, TABLE_2)
        if len(secret_routes):
            error += fused_worth_of_secrets(weights, seen, loss.first_secret, secret_routes, work)
            sums.critic += error**2
            for place in range(net.players):
                for entry in range((SECRETS + place) * net.list_stride, work.ends[SECRETS + place]):
                    slope = 2 * loss.critic * error * SCALE * work.values[entry]
                    head_backward(weights, gradients, net.critic_head, work.rows[entry], slope, work, SEATS_3 + place)
        if loss.roles:
            roles_backward(weights, gradients, seen, loss, sums, work)
        hidden_layers_backward(weights, gradients, work)


@kernel
def count_hidden_roles(observations: Any, true_roles: Ints, known_roles: Ints, counts: Ints) -> None:
    for row in range(len(counts)):
        count = 0
        for index in range(len(true_roles)):
            count += int(
                observations[row, unsigned(true_roles[index])] > observations[row, unsigned(known_roles[index])]
            )
        counts[row] = count
