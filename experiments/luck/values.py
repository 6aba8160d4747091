"""The value network: each seat's expected share of the win, given all secrets but the order of the deck.

It has the hidden layers of the self-play network, and a head that reads each seat's features. The files beside this
module are frozen, and `tools/train_values.py` made them.
"""

import json
import math
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from agents.network.arithmetic import Floats
from agents.network.fused import head, hidden_layers, read
from agents.network.naming import Names, relabelled
from agents.network.packing import SEATS_3, Packing, Work, working_memory
from agents.network.wiring import Wiring
from tabletop.core.engine import Ints, Mask
from tabletop.core.ruleset import Ruleset
from tabletop.core.state import NO_SEAT, place_of
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs
from tabletop.registry import Chance, spec_of

FOLDER = Path(__file__).parent
ENCODER = "memory+oracle"

Shares = NDArray[np.float64]
Bytes = NDArray[np.uint8]


class ValueNetwork(NamedTuple):
    """A network at one table size, as the kernels read it."""

    weights: Floats  # packed
    routes: Structs
    spans: Structs
    deck_entries: Ints  # the entries of an observation that show the order of the deck
    # These are working memory.
    works: Structs  # a single `Work`
    mask: Mask

    @classmethod
    def of(cls, weights: Mapping[str, Floats], rules: Ruleset) -> "ValueNetwork":
        """Pack weights that are laid out for these rules."""
        layout = rules.layout(ENCODER)
        packing = Packing(Wiring(rules, ENCODER), weights)
        entries = np.arange(layout.size)
        works = working_memory(packing.shape, 1)
        works["net"] = packing.shape
        return cls(
            weights=packing.pack(weights)[0],
            routes=packing.routes(whole_numbers=True),
            spans=layout.whole_spans,
            deck_entries=np.concatenate([entries[layout.slices[name]] for name in chance_of(rules).DECK_PIECES]),
            works=works,
            mask=np.zeros(len(rules.actions), np.int8),
        )


def chance_of(rules: Ruleset) -> Chance:
    """The game's kernels that draw its luck again. It is a `ValueError` if it has none."""
    chance = spec_of(rules).chance
    if chance is None:
        raise ValueError(f"Luck cannot be adjusted in {rules.env_id}, because no value network ships for it.")
    return chance


class ValueFunction:
    """Gives each seat's expected win share in some states. At the end of a game, that is the result."""

    def __init__(self, weights: Mapping[str, Floats], rules: Ruleset) -> None:
        self._players = rules.players
        self._network = ValueNetwork.of(weights, rules)
        self._observations = np.zeros((2, rules.layout(ENCODER).size), np.uint8)
        self._evaluate = _evaluating_kernel(rules.engine.look)

    def __call__(self, states: Structs, rows: Ints) -> Shares:
        """The values in `states[rows]`, by row and seat."""
        values = np.empty((len(rows), self._players))
        self._evaluate(states, rows, self._network, self._observations, values)
        return values


@cache
def _evaluating_kernel(look: Callable[..., None]) -> Callable[..., None]:
    @kernel
    def evaluate(states: Structs, rows: Ints, network: ValueNetwork, observations: Bytes, values: Shares) -> None:
        observation = observations[0]
        last_evaluated = observations[1]  # the network still holds its hidden features
        for index in range(len(rows)):
            state = states[rows[index]]
            if state.mover == NO_SEAT:
                for seat in range(state.seats):
                    values[index, seat] = state.win_shares[seat]
                continue
            look(states, rows[index], state.mover, network.spans, observation, network.mask)
            for entry in network.deck_entries:
                observation[entry] = 0
            if _copy_if_changed(observation, last_evaluated):  # many stretches end alike in every alternative
                read(observation, network.routes, network.works[0])
                hidden_layers(network.weights, network.works)
            for seat in range(state.seats):
                values[index, seat] = win_share(network.weights, network.works[0], place_of(state, state.mover, seat))

    return evaluate


@kernel
def _copy_if_changed(new: Bytes, kept: Bytes) -> bool:
    """Make `kept` equal to `new`, and say whether they differed."""
    difference = np.uint8(0)
    for index in range(len(new)):
        difference = np.uint8(difference | (new[index] ^ kept[index]))
        kept[index] = new[index]
    return bool(difference)


@kernel
def win_share(weights: Floats, work: Work, place: int) -> float:
    """The expected win share of the seat at one place, after the hidden layers."""
    logit = head(weights, work.net.win_head, 0, work, SEATS_3 + place)
    return (1 + math.tanh(logit / 2)) / 2  # the logistic function, in a form that cannot overflow


# Files


def shipped_file(rules: Ruleset) -> Path:
    """The game's network that knows most of these rules' cards and pieces, and as few others as it can."""
    chance_of(rules)
    needed = Names.of(rules)

    def misfit(file: Path) -> tuple[int, int]:
        names = _names_in(file)
        return len(needed.unseen_by(names, ENCODER)), names.size(ENCODER).inputs

    return min(sorted(FOLDER.glob(f"{rules.name}*.safetensors")), key=misfit)


def read_weights(file: Path, rules: Ruleset) -> dict[str, Floats]:
    """A network's weights, laid out for these rules. A card that it has never seen has no effect on it."""
    weights = {name: array.astype(np.float32) for name, array in safetensors.numpy.load_file(file).items()}
    seat_width = len(weights["seat.bias"])
    stored_labels = _names_in(file).seats_labels(ENCODER, seat_width)
    return relabelled(weights, stored_labels, Names.of(rules).seats_labels(ENCODER, seat_width))


def write_weights(file: Path, weights: Mapping[str, Floats], rules: Ruleset) -> None:
    """Store a network that is laid out for these rules. Half precision is ample for a control variate."""
    halves = {name: np.ascontiguousarray(array, np.float16) for name, array in weights.items()}
    safetensors.numpy.save_file(halves, file, {"names": Names.of(rules).to_json()})


def _names_in(file: Path) -> Names:
    with safetensors.safe_open(file, "numpy") as opened:
        return Names(**json.loads(opened.metadata()["names"]))
