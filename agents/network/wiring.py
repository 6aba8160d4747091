"""An observation sorted by seat, so that one set of weights reads any seat at a table of any size."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from agents.network.arithmetic import NUMPY, Backend
from tabletop.core.engine import Ints
from tabletop.core.layout import Layout
from tabletop.core.ruleset import Ruleset
from tabletop.core.state import MAX_SEATS

NO_ACTION = -1
PLACE_MARKS = 2 * MAX_SEATS  # a seat's place counted clockwise, and anticlockwise


class Inputs(NamedTuple):
    """NumPy's arrays or torch's, with a row for each decision."""

    common: Any  # [decision, feature]
    seats: Any  # [decision, place, feature]
    pairs: Any  # [decision, place and piece, other place]: who did what to whom
    legal: Any  # [decision, logit]


class Pieces(NamedTuple):
    """Indices into an observation."""

    common: Ints
    seats: Ints  # [place, feature]
    pairs: Ints  # [piece, place, other place]


def sort_pieces(layout: Layout, names: list[str], players: int) -> Pieces:
    common, seats = [np.zeros(0, np.int64)], [np.zeros((players, 0), np.int64)]
    pairs = [np.zeros((0, players, players), np.int64)]
    for name in names:
        first, *rest = layout.pieces[name].shape.split(" x ")
        indices = np.arange(layout.size)[layout.slices[name]]
        if not first.endswith("seats"):
            common.append(indices)
        elif rest == ["seats"]:
            pairs.append(indices.reshape(1, MAX_SEATS, MAX_SEATS)[:, :players, :players])
        else:
            seats.append(indices.reshape(MAX_SEATS, -1)[:players])
    return Pieces(np.concatenate(common), np.concatenate(seats, axis=1), np.concatenate(pairs))


class Wiring:
    """The network's inputs and outputs for one game, encoder and table size.

    Its logits are in this order: first the actions without a target, then for each place the kinds of aimed action.
    """

    def __init__(self, rules: Ruleset, encoder: str) -> None:
        self.layout = layout = rules.layout(encoder)
        self.players = rules.players
        self.pieces = sort_pieces(layout, list(layout.pieces), self.players)
        self.known_roles = sort_pieces(layout, ["role"], self.players).seats
        self.roles = self.known_roles.shape[1]
        self.most_of_role = [rules.most_seats_with(role) for role in range(self.roles)]
        self.common_inputs = len(self.pieces.common)
        self.pair_pieces = len(self.pieces.pairs)
        self.seat_inputs = self.pieces.seats.shape[1] + PLACE_MARKS + self.pair_pieces * (2 + self.roles)

        numbers = {action: number for number, action in enumerate(rules.actions)}
        plain = [number for action, number in numbers.items() if action.place is None]
        kinds = list(dict.fromkeys(action._replace(place=0) for action in numbers if action.place is not None))
        aimed = [numbers.get(kind._replace(place=place), NO_ACTION) for place in range(self.players) for kind in kinds]
        self.plain_actions, self.aimed_kinds = len(plain), len(kinds)
        self.action_of = np.array(plain + aimed, np.int64)  # by logit
        self.logit_index_of = np.zeros(len(rules.actions), np.int64)
        self.logit_index_of[self.action_of[self.action_of != NO_ACTION]] = np.flatnonzero(self.action_of != NO_ACTION)
        places = np.arange(self.players)
        self.marks = np.zeros((self.players, PLACE_MARKS), np.float32)
        self.marks[places, places] = self.marks[places, MAX_SEATS + -places % self.players] = 1
        self._is_action = (self.action_of != NO_ACTION).astype(np.int8)

    def inputs(self, observations: Any, masks: Any, backend: Backend = NUMPY) -> Inputs:
        """With torch's backend, use a wiring from `converted`."""
        common, seats, pairs = (observations[:, indices] for indices in self.pieces)
        known_roles, parts = observations[:, self.known_roles], [seats, self.marks + 0 * seats[:, :, :1]]
        for piece in range(self.pair_pieces):
            # What this seat did to the observer, the observer to it, and it to the known holders of each role.
            acts = pairs[:, piece]
            parts += [acts[:, :, :1], acts[:, 0, :, None], acts @ known_roles]
        by_place = pairs.swapaxes(1, 2).reshape(len(masks), self.players * self.pair_pieces, self.players)
        return Inputs(common, backend.join(parts), by_place, masks[:, self.action_of] * self._is_action)

    def converted(self, convert: Callable[[Any], Any]) -> Self:
        """A copy whose arrays are, say, tensors on a device."""
        twin = copy.copy(self)
        vars(twin).update({name: convert(each) for name, each in vars(self).items() if isinstance(each, np.ndarray)})
        twin.pieces = Pieces(*map(convert, self.pieces))
        return twin
