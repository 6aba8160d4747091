"""An observation sorted by seat, so that one set of weights reads any seat at a table of any size."""

from typing import Any, NamedTuple

import numpy as np

from agents.network.arithmetic import Floats
from tabletop.core.engine import Ints, Mask
from tabletop.core.layout import Layout
from tabletop.core.ruleset import Ruleset
from tabletop.core.state import MAX_SEATS
from tabletop.jit.kernels import kernel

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
        layout, self.players = rules.layout(encoder), rules.players
        self.pieces = sort_pieces(layout, list(layout.pieces), self.players)
        self.known_roles = sort_pieces(layout, ["role"], self.players).seats
        self.roles = self.known_roles.shape[1]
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

    def inputs(self, observations: Floats, masks: Mask) -> Inputs:
        count, players = len(masks), self.players
        inputs = Inputs(
            np.empty((count, self.common_inputs), np.float32),
            np.zeros((count, players, self.seat_inputs), np.float32),
            np.empty((count, players * self.pair_pieces, players), np.float32),
            np.empty((count, len(self.action_of)), np.int8),
        )
        _gather(observations, masks, *self.pieces, self.known_roles, self.action_of, *inputs)
        return inputs


@kernel
def _gather(
    observations: Floats,
    masks: Mask,
    common_at: Ints,
    seats_at: Ints,
    pairs_at: Ints,
    roles_at: Ints,
    action_of: Ints,
    common: Floats,
    seats: Floats,
    pairs: Floats,
    legal: Mask,
) -> None:
    players, own_features = seats_at.shape
    for row in range(len(masks)):
        seen = observations[row]
        _take(seen, common_at, common[row])
        for logit_index in range(len(action_of)):
            legal[row, logit_index] = action_of[logit_index] != NO_ACTION and masks[row, action_of[logit_index]] != 0
        for place in range(players):
            out = seats[row, place]
            _take(seen, seats_at[place], out)
            out[own_features + place] = out[own_features + MAX_SEATS + (players - place) % players] = 1.0
            start = own_features + PLACE_MARKS
            for piece in range(len(pairs_at)):
                acts = pairs[row, place * len(pairs_at) + piece]
                _take(seen, pairs_at[piece, place], acts)
                # What this seat did to the observer, the observer to it, and it to the known holders of each role.
                out[start], out[start + 1] = acts[0], seen[pairs_at[piece, 0, place]]
                for other in range(players):
                    if acts[other] != 0:
                        for role in range(roles_at.shape[1]):
                            out[start + 2 + role] += acts[other] * seen[roles_at[other, role]]
                start += 2 + roles_at.shape[1]


@kernel
def _take(values: Floats, indices: Ints, out: Floats) -> None:
    for index in range(len(indices)):
        out[index] = values[np.uint64(indices[index])]
