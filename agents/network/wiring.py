"""An observation sorted by seat, so that one set of weights reads any seat at a table of any size.

A place is a seat counted clockwise from the observer, who is at place 0.
"""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from agents.network.arithmetic import NUMPY, Backend, Floats
from tabletop.core.engine import Ints
from tabletop.core.layout import Layout
from tabletop.core.ruleset import Ruleset
from tabletop.core.state import MAX_SEATS

NO_ACTION = -1
PLACE_MARKS = 2 * MAX_SEATS  # a seat's place counted clockwise, and anticlockwise, each one-hot


class Inputs(NamedTuple):
    """NumPy's arrays or torch's, with a row for each decision."""

    common: Any  # [decision, feature]
    seats: Any  # [decision, place, feature]
    pairs: Any  # [decision, place and piece, other place]: who did what to whom
    legal: Any  # [decision, logit]


class Pieces(NamedTuple):
    """Indices into an observation."""

    common: Ints  # [feature]
    seats: Ints  # [place, feature]
    pairs: Ints  # [piece, place, other place]


def sort_pieces(layout: Layout, names: list[str], players: int) -> Pieces:
    """Sort the named pieces of an observation by whether they describe no seat, one seat or a pair of seats.

    A name that the layout lacks is skipped, so a game needs no pieces about roles.
    """
    # Each list starts with an empty array, since a game may have no piece of that sort.
    common = [np.zeros(0, np.int64)]
    seats = [np.zeros((players, 0), np.int64)]
    pairs = [np.zeros((0, players, players), np.int64)]
    for name in names:
        if name not in layout.pieces:
            continue
        first_axis, *other_axes = layout.pieces[name].shape.split(" x ")
        indices = np.arange(layout.size)[layout.slices[name]]
        if not first_axis.endswith("seats"):
            common.append(indices)
        elif other_axes == ["seats"]:
            pairs.append(indices.reshape(1, MAX_SEATS, MAX_SEATS)[:, :players, :players])
        else:
            seats.append(indices.reshape(MAX_SEATS, -1)[:players])
    return Pieces(np.concatenate(common), np.concatenate(seats, axis=1), np.concatenate(pairs))


class Wiring:
    """The network's inputs and outputs for one game, encoder and table size.

    Its logits are in this order: first the actions without a target, then for each place the kinds of aimed action.

    Args:
        rules: The game, at one table size.
        encoder: The name of a built-in encoder.

    Attributes:
        known_roles: The indices `[place, role]` of the roles that the observer knows.
        most_of_role: How many seats can hold each role at once.
        action_of: Each logit's action, or `NO_ACTION` if that kind of action cannot aim at that place.
        logit_index_of: Each action's logit.
    """

    def __init__(self, rules: Ruleset, encoder: str) -> None:
        self.layout = rules.layout(encoder)
        self.players = rules.players
        self.pieces = sort_pieces(self.layout, list(self.layout.pieces), self.players)
        self.known_roles = sort_pieces(self.layout, ["role"], self.players).seats
        self.roles = self.known_roles.shape[1]
        self.most_of_role = [rules.most_seats_with(role) for role in range(self.roles)]
        self.marks = _place_marks(self.players)
        self.common_inputs = len(self.pieces.common)
        self.pair_pieces = len(self.pieces.pairs)
        self.seat_inputs = self.pieces.seats.shape[1] + PLACE_MARKS + self.pair_pieces * (2 + self.roles)

        numbers = {action: number for number, action in enumerate(rules.actions)}
        plain = [number for action, number in numbers.items() if action.place is None]
        kinds = dict.fromkeys(action._replace(place=0) for action in numbers if action.place is not None)
        aimed: list[int] = []
        for place in range(self.players):
            aimed += [numbers.get(kind._replace(place=place), NO_ACTION) for kind in kinds]
        self.plain_actions = len(plain)
        self.aimed_kinds = len(kinds)
        self.action_of = np.array(plain + aimed, np.int64)

        is_action = self.action_of != NO_ACTION
        self.logit_index_of = np.zeros(len(rules.actions), np.int64)
        self.logit_index_of[self.action_of[is_action]] = np.flatnonzero(is_action)
        self._is_action = is_action.astype(np.int8)

    def inputs(self, observations: Any, masks: Any, backend: Backend = NUMPY) -> Inputs:
        """Sort a batch of observations and action masks into the network's inputs.

        With torch's backend, give tensors, and use a wiring from `converted`.
        """
        common = observations[:, self.pieces.common]
        seats = observations[:, self.pieces.seats]
        pairs = observations[:, self.pieces.pairs]
        known_roles = observations[:, self.known_roles]
        marks = self.marks + 0 * seats[:, :, :1]  # this repeats them for each decision, in NumPy and torch alike
        seat_features = [seats, marks]
        for piece in range(self.pair_pieces):
            acts = pairs[:, piece]
            to_observer = acts[:, :, :1]
            from_observer = acts[:, 0, :, None]
            to_known_roles = acts @ known_roles
            seat_features += [to_observer, from_observer, to_known_roles]
        pairs_by_place = pairs.swapaxes(1, 2).reshape(len(masks), self.players * self.pair_pieces, self.players)
        legal = masks[:, self.action_of] * self._is_action
        return Inputs(common, backend.join(seat_features), pairs_by_place, legal)

    def converted(self, convert: Callable[[NDArray[Any]], Any]) -> Self:
        """Return a copy with `convert` applied to each array, to make them tensors on a device, say."""
        converted = copy.copy(self)
        converted.pieces = Pieces(*map(convert, self.pieces))
        converted.known_roles = convert(self.known_roles)
        converted.marks = convert(self.marks)
        converted.action_of = convert(self.action_of)
        converted.logit_index_of = convert(self.logit_index_of)
        converted._is_action = convert(self._is_action)
        return converted


def _place_marks(players: int) -> Floats:
    clockwise = np.arange(players)
    anticlockwise = -clockwise % players
    marks = np.zeros((players, PLACE_MARKS), np.float32)
    marks[clockwise, clockwise] = 1
    marks[clockwise, MAX_SEATS + anticlockwise] = 1
    return marks
