"""A value estimate that also sees hidden roles and cards. It judges moves in training, and never makes one."""

from typing import Any, NamedTuple

from agents.network.arithmetic import Floats
from agents.network.layers import NUMPY, Backend, Outputs, Shapes, Weights, layer_of
from agents.network.wiring import sort_pieces
from tabletop.ruleset import Ruleset

PREFIX = "training.critic"
_WIDTH = 64


class Secrets(NamedTuple):
    common: Any  # [decision, feature]
    seats: Any  # [decision, place, feature]


class SecretWiring:
    """Where the oracle's observation holds what the mover does not know."""

    def __init__(self, rules: Ruleset) -> None:
        layout = rules.layout("oracle")
        names = [name for name, piece in layout.pieces.items() if piece.encoder == "oracle"]
        self.common, self.seats, _ = sort_pieces(layout, names, rules.players)
        self.roles = sort_pieces(layout, ["all_roles"], rules.players).seats

    def secrets(self, observations: Floats) -> Secrets:
        return Secrets(observations.take(self.common, 1), observations.take(self.seats, 1))

    def layer_shapes(self, seat_width: int, width: int) -> Shapes:
        return {
            f"{PREFIX}.seat": (seat_width + self.seats.shape[1], seat_width),
            f"{PREFIX}.table": (width + seat_width + len(self.common), _WIDTH),
            f"{PREFIX}.value_head": (_WIDTH, 1),
        }


def informed_value(weights: Weights, outputs: Outputs, secrets: Secrets, backend: Backend = NUMPY) -> Any:
    """The network's own value, corrected by what it could not see."""
    layer, relu = layer_of(weights, backend), backend.relu
    seats = relu(layer(f"{PREFIX}.seat", outputs.seats, secrets.seats))
    table = relu(layer(f"{PREFIX}.table", outputs.table, seats.sum(1) / 4, secrets.common))
    return outputs.value + layer(f"{PREFIX}.value_head", table)[:, 0]
