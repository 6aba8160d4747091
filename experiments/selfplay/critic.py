"""The privileged critic: a value that also sees hidden roles and hands. It judges moves, and never makes one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.network.arithmetic import NUMPY, Backend, Floats
from agents.network.fused import head, scatter
from agents.network.layers import Outputs, Shapes, Weights, layer_of
from agents.network.packing import SEATS_3, SECRETS, TABLE_2, UNUSED, Route, Work, route_by_place
from agents.network.wiring import sort_pieces
from tabletop.core.ruleset import Ruleset
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs

_LAYER = "training.critic_head"
SCALE = 1 / 32  # so that a step of the optimiser moves this sum of many terms no more than it moves the value


class PrivilegedCritic:
    """Its `layout` is the encoder's, followed by what the mover does not know."""

    def __init__(self, rules: Ruleset, encoder: str = "flat") -> None:
        self.layout = layout = rules.layout(f"{encoder}+oracle")
        names = [name for name, piece in layout.pieces.items() if piece.encoder == "oracle"]
        self.secrets = sort_pieces(layout, names, rules.players).seats
        self.roles = sort_pieces(layout, ["all_roles"], rules.players).seats
        self.routes = Route.array(layout.size, to=UNUSED, scale=layout.scale)
        route_by_place(self.routes, self.secrets, SECRETS)
        self.first_secret = int(self.secrets.min())

    def layer_shapes(self, seat_width: int) -> Shapes:
        return {_LAYER: (seat_width, self.secrets.shape[1])}


def privileged_value(weights: Weights, outputs: Outputs, secrets: Any, backend: Backend = NUMPY) -> Any:
    """The network's own value, plus what it thinks each secret of each seat is worth, for those that are true."""
    worths = layer_of(weights, backend)(_LAYER, outputs.seats) * SCALE
    return outputs.value + (worths * secrets).sum((1, 2))


@kernel
def fused_value(weights: Floats, work: Work) -> float:
    return head(weights, work.net.value_head, 0, work, TABLE_2)


@kernel
def fused_worth_of_secrets(
    weights: Floats, observation: NDArray[np.uint8], first: int, routes: Structs, work: Work
) -> float:
    """What `privileged_value` adds, after the hidden layers. This leaves the secrets in their lists."""
    scatter(observation, first, routes, work)
    worth = 0.0
    for place in range(work.net.players):
        for entry in range((SECRETS + place) * work.net.list_stride, work.ends[SECRETS + place]):
            worth += work.values[entry] * head(weights, work.net.critic_head, work.rows[entry], work, SEATS_3 + place)
    return worth * SCALE
