"""The network. All seats share their weights, and an aimed action is scored from its target's features."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from agents.network.arithmetic import NUMPY, Backend, Floats
from agents.network.wiring import Inputs, Wiring

Weights: TypeAlias = Mapping[str, Any]  # "LAYER.weight", inputs by outputs, and "LAYER.bias"
Shapes: TypeAlias = dict[str, tuple[int, int]]

MESSAGE = 8  # how many of a seat's features reach those who acted on it


class Outputs(NamedTuple):
    logits: Any  # [decision, logit]
    value: Any  # the return that the mover expects
    seats: Any  # the last hidden features, on which the role head and a critic build
    table: Any


def layer_shapes(wiring: Wiring, seat_width: int, width: int) -> Shapes:
    return {
        "seat": (wiring.seat_inputs, seat_width),
        "table": (wiring.common_inputs + 2 * seat_width, width),
        "seat_2": (seat_width + wiring.pair_pieces * MESSAGE, seat_width),
        "table_to_seat": (width, seat_width),
        "table_2": (width + seat_width, width),
        "table_2_to_seat": (width, seat_width),
        "aimed_head": (seat_width, wiring.aimed_kinds),
        "role_head": (seat_width, wiring.roles),
        "plain_head": (width, wiring.plain_actions),
        "value_head": (width, 1),
    }


def fresh_weights(shapes: Shapes, rng: np.random.Generator) -> dict[str, Floats]:
    """The heads start near zero, so that a new network plays at random. Sparse inputs get larger weights."""
    weights = {}
    for name, shape in shapes.items():
        spread = (0.01 if name.endswith("_head") else 2.0 if name in ("seat", "table") else 1.4) / np.sqrt(shape[0])
        weights[f"{name}.weight"] = rng.normal(0, spread, shape).astype(np.float32)
        weights[f"{name}.bias"] = np.zeros(shape[1], np.float32)
    return weights


def layer_of(weights: Weights, backend: Backend) -> Callable[..., Any]:
    """A function that applies a named layer to its inputs, side by side."""

    def layer(name: str, *inputs: Any) -> Any:
        joined = inputs[0] if len(inputs) == 1 else backend.join(inputs)
        return backend.linear(joined, weights[f"{name}.weight"], weights[f"{name}.bias"])

    return layer


def forward(weights: Weights, inputs: Inputs, backend: Backend = NUMPY) -> Outputs:
    layer, relu = layer_of(weights, backend), backend.relu
    decisions, players, _ = inputs.seats.shape
    seats = relu(layer("seat", inputs.seats))
    table = relu(layer("table", inputs.common, seats[:, 0], seats.sum(1) / players))
    # Whom a seat has acted on says much about it: an attack on an attacker of the Sheriff, say.
    acted_on = (inputs.pairs @ seats[:, :, :MESSAGE]).reshape(decisions, players, -1)
    seats = relu(layer("seat_2", seats, acted_on) + layer("table_to_seat", table)[:, None])
    table = relu(layer("table_2", table, seats.sum(1) / 4))  # a sum can count; the 4 keeps its scale near 1
    seats = relu(seats + layer("table_2_to_seat", table)[:, None])
    logits = backend.join([layer("plain_head", table), layer("aimed_head", seats).reshape(decisions, -1)])
    return Outputs(logits, layer("value_head", table)[:, 0], seats, table)


def role_logits(weights: Weights, outputs: Outputs, backend: Backend = NUMPY) -> Any:
    """Who holds which role, indexed `[decision, place, role]`."""
    return layer_of(weights, backend)("role_head", outputs.seats)
