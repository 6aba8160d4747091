"""The privileged critic: a value that also sees hidden roles and hands. It judges moves, and never makes one.

A *secret* is one entry of the oracle's observation about one seat, such as whether it is an Outlaw. The critic's head
reads a seat's features and gives a value for each of its secrets. The privileged value is the network's own value plus
those of the secrets that are true, so no secret ever enters the hidden layers that the policy shares.

With the objective "robust" there is one more secret: whether an opponent, and not the learner, plays the seat. Behind
its guard the policy cannot tell opponents from its own copies, although it wins far more often among opponents.
"""

from typing import Any

import numpy as np

from agents.network.arithmetic import NUMPY, Backend
from agents.network.layers import Outputs, Shapes, Weights, layer_of
from agents.network.packing import SECRETS, routes_to
from agents.network.wiring import sort_pieces
from experiments.selfplay.settings import ROBUST, Settings
from tabletop.core.ruleset import Ruleset
from tabletop.core.state import MAX_SEATS

_LAYER = "training.critic_head"
SCALE = 1 / 32  # so that a step of the optimiser moves this sum of many terms no more than it moves the value
_OPPONENT_MARK_SCALE = 8  # this one secret matters more than all the others, so its value is learned faster


class PrivilegedCritic:
    """Where the secrets lie in the observations that the critic reads.

    Args:
        rules: The game, at one table size.
        encoder: The name of the policy's encoder.
        marks_opponents: Whether each stored observation ends with a byte for each place, which is 1 for an opponent.

    Attributes:
        layout: The encoder's layout, followed by what the mover does not know.
        scale: What each byte of a stored observation is multiplied by.
        secrets: Indices into an observation, by `[place, secret]`.
        opponent_marks: The indices of the bytes that mark opponents, by place. It is empty without `marks_opponents`.
        roles: The indices of the true roles among them, by `[place, role]`.
        routes: They take the secrets to their lists, for the fused kernels.
    """

    def __init__(self, rules: Ruleset, encoder: str = "flat", marks_opponents: bool = False) -> None:
        layout = rules.layout(f"{encoder}+oracle")
        secret_pieces = [name for name, piece in layout.pieces.items() if piece.encoder == "oracle"]
        self.layout = layout
        self.scale = layout.scale
        self.secrets = sort_pieces(layout, secret_pieces, rules.players).seats
        self.opponent_marks = layout.size + np.arange(rules.players if marks_opponents else 0)
        if marks_opponents:
            self.scale = np.append(self.scale, np.full(MAX_SEATS, _OPPONENT_MARK_SCALE, np.float32))
            self.secrets = np.column_stack([self.secrets, self.opponent_marks])
        self.roles = sort_pieces(layout, ["all_roles"], rules.players).seats
        lists = {SECRETS + place: dict(enumerate(entries)) for place, entries in enumerate(self.secrets.tolist())}
        self.routes = routes_to(lists, self.scale)

    def layer_shapes(self, seat_width: int) -> Shapes:
        """Return the shape of the critic's head, the one layer that it adds to the network."""
        secrets_per_seat = self.secrets.shape[1]
        return {_LAYER: (seat_width, secrets_per_seat)}


def critic_of(settings: Settings, rules: Ruleset) -> PrivilegedCritic:
    """The critic of a run, at the table size of these rules."""
    return PrivilegedCritic(rules, settings.encoder_name, marks_opponents=settings.objective == ROBUST)


def privileged_value(weights: Weights, outputs: Outputs, secrets: Any, backend: Backend = NUMPY) -> Any:
    """Return the network's own value plus the values of the secrets that are true.

    Args:
        weights: The network's, with the critic's head.
        outputs: From the network's forward pass.
        secrets: An array or a tensor, indexed `[decision, place, secret]`.
        backend: `NUMPY`, or `agents.network.in_torch.TORCH`.
    """
    layer = layer_of(weights, backend)
    secret_values = layer(_LAYER, outputs.seats) * SCALE
    return outputs.value + (secret_values * secrets).sum((1, 2))
