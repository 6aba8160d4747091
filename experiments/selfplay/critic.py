"""The privileged critic: a value that also sees hidden roles and hands. It judges moves, and never makes one."""

from typing import Any

from agents.network.layers import NUMPY, Backend, Outputs, Shapes, Weights, layer_of
from agents.network.wiring import sort_pieces
from tabletop.core.ruleset import Ruleset

_LAYER = "training.critic_head"
_SCALE = 1 / 32  # so that a step of the optimiser moves this sum of many terms no more than it moves the value


class PrivilegedCritic:
    """Where the oracle's observation holds what the mover does not know of each place."""

    def __init__(self, rules: Ruleset) -> None:
        layout = rules.layout("oracle")
        names = [name for name, piece in layout.pieces.items() if piece.encoder == "oracle"]
        self.secrets = sort_pieces(layout, names, rules.players).seats
        self.roles = sort_pieces(layout, ["all_roles"], rules.players).seats

    def layer_shapes(self, seat_width: int) -> Shapes:
        return {_LAYER: (seat_width, self.secrets.shape[1])}


def privileged_value(weights: Weights, outputs: Outputs, secrets: Any, backend: Backend = NUMPY) -> Any:
    """The network's own value, plus what it thinks each secret of each seat is worth, for those that are true."""
    worths = layer_of(weights, backend)(_LAYER, outputs.seats) * _SCALE
    return outputs.value + (worths * secrets).sum((1, 2))
