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
    """NumPy's arrays or torch's, with a row for each decision."""

    logits: Any  # [decision, logit]
    value: Any  # the return that the mover expects
    seats: Any  # the last hidden features, on which the role head and a critic build
    table: Any


def layer_shapes(wiring: Wiring, seat_width: int, width: int) -> Shapes:
    """Return each layer's numbers of inputs and outputs.

    Args:
        wiring: The game's inputs and actions.
        seat_width: The number of hidden features of each seat.
        width: The number of hidden features of the table as a whole.
    """
    shapes = {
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
    if not wiring.roles:
        del shapes["role_head"]
    return shapes


def fresh_weights(shapes: Shapes, rng: np.random.Generator) -> dict[str, Floats]:
    """Initialise normally distributed weights and zero biases for layers of these shapes."""
    weights = {}
    for name, shape in shapes.items():
        inputs, outputs = shape
        std = _initial_gain(name) / np.sqrt(inputs)
        weights[f"{name}.weight"] = rng.normal(0, std, shape).astype(np.float32)
        weights[f"{name}.bias"] = np.zeros(outputs, np.float32)
    return weights


def _initial_gain(layer: str) -> float:
    if is_head(layer):
        return 0.01  # so that a new network plays at random
    if layer in ("seat", "table"):
        return 2.0  # their inputs are sparse
    return 1.4


def is_head(layer: str) -> bool:
    """Whether the layer of this name gives outputs, and not hidden features."""
    return layer.endswith("_head")


def layer_of(weights: Weights, backend: Backend) -> Callable[..., Any]:
    """Return a function `layer(name, *inputs)`, which applies a named layer to its concatenated inputs."""

    def layer(name: str, *inputs: Any) -> Any:
        joined = inputs[0] if len(inputs) == 1 else backend.join(inputs)
        return backend.linear(joined, weights[f"{name}.weight"], weights[f"{name}.bias"])

    return layer


def forward(weights: Weights, inputs: Inputs, backend: Backend = NUMPY) -> Outputs:
    """Run the network on a batch of decisions.

    Args:
        weights: Arrays for NumPy's backend, or tensors for torch's.
        inputs: From `Wiring.inputs`.
        backend: `NUMPY`, or `agents.network.in_torch.TORCH`.
    """
    layer = layer_of(weights, backend)
    relu = backend.relu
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
    """Predict who holds which role, as logits indexed `[decision, place, role]`."""
    return layer_of(weights, backend)("role_head", outputs.seats)
