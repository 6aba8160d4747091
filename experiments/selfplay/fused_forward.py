"""The actor-critic's forward pass, as kernels. The rollouts and the fused learner share it.

The layers are those of `agents.network.fused`, which leave their results in a `Work`. This adds the two values.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from agents.network.arithmetic import Floats
from agents.network.fused import head, scatter
from agents.network.packing import SEATS_3, SECRETS, TABLE_2, Packing, Work
from experiments.selfplay.critic import SCALE, PrivilegedCritic
from tabletop.core.engine import Ints
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs

CompactObservations: TypeAlias = NDArray[np.uint8]  # whole numbers, which are scaled as they are read


class FusedNetwork(NamedTuple):
    """The learner's network at one table size, as the kernels read it."""

    weights: Floats  # packed
    routes: Structs  # which layer reads each entry of an observation
    logit_index_of: Ints  # by action
    has_privileged_critic: bool
    secret_routes: Structs  # like `routes`, for that critic


def fused_network(
    packed_weights: Floats, packing: Packing, critic: PrivilegedCritic, has_privileged_critic: bool
) -> FusedNetwork:
    """Gather what the kernels need of a network. The weights are not copied, so the kernels see changes to them."""
    return FusedNetwork(
        weights=packed_weights,
        routes=packing.routes(whole_numbers=True),
        logit_index_of=packing.wiring.logit_index_of,
        has_privileged_critic=has_privileged_critic,
        secret_routes=critic.routes,
    )


@kernel
def own_value(network: FusedNetwork, work: Work) -> float:
    """Return the value head's output, after the hidden layers. It depends only on what the mover knows."""
    return head(network.weights, work.net.value_head, 0, work, TABLE_2)


@kernel
def value_of_secrets(network: FusedNetwork, observation: CompactObservations, work: Work) -> float:
    """Return what the privileged critic adds to `own_value`. This leaves the true secrets in the lists `SECRETS`."""
    net = work.net
    scatter(observation, network.secret_routes, work)
    value = 0.0
    for place in range(net.players):
        secrets = SECRETS + place
        for entry in range(secrets * net.list_stride, work.ends[secrets]):
            secret_value = head(network.weights, net.critic_head, work.rows[entry], work, SEATS_3 + place)
            value += work.values[entry] * secret_value
    return value * SCALE
