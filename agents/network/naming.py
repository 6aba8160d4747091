"""The names of a policy's inputs and actions, by which its weights are fitted to a game that has changed.

Each row or column of weights that depends on the game has a label, such as `("hand", "beer")`. A policy is fitted by
moving each from the position of its label in the old game to the position of that label in the new one.
"""

import itertools
import json
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from agents.network.arithmetic import Floats
from agents.network.layers import MESSAGE
from agents.network.wiring import PLACE_MARKS
from tabletop.core.layout import ENCODERS, parts_of
from tabletop.core.ruleset import Ruleset

Label: TypeAlias = tuple[str | int, ...]
Labels: TypeAlias = Mapping[tuple[str, int], Sequence[Label]]  # by a tensor's name and one of its axes

_PLACE = re.compile(r"\+\d")  # an action's target


class Size(NamedTuple):
    """A policy's numbers of inputs and actions."""

    inputs: int
    actions: int

    @classmethod
    def stated_in(cls, metadata: Mapping[str, str]) -> Self:
        """Read the size from a policy file's metadata. A number that is missing or damaged is 0, which fits no game."""
        texts = [metadata.get(key, "") for key in cls._fields]
        return cls(*(int(text) if text.isdecimal() else 0 for text in texts))


class Names(NamedTuple):
    """The names of a game's inputs, under every encoder, and of its actions."""

    pieces: dict[str, dict[str, str]]  # encoder -> the pieces that it adds, in order -> their axes
    axes: dict[str, list[str] | int]  # the names along an axis, or the length of one that is only counted
    actions: list[str]  # a target is a place: `play bang +2`

    @classmethod
    def of(cls, rules: Ruleset) -> Self:
        """Return the names that these rules have."""
        pieces: dict[str, dict[str, str]] = {encoder: {} for encoder in ENCODERS}
        axes: dict[str, list[str] | int] = {}
        for layout in map(rules.layout, ENCODERS):
            for name, piece in layout.pieces.items():
                pieces[piece.encoder][name] = piece.shape
                for axis, length in zip(_axes_of(piece.shape), layout.shapes[name], strict=True):
                    axes[axis] = list(rules.axis_names[axis]) if axis in rules.axis_names else length
        actions = [action.text(f"+{action.place}") for action in rules.common_actions]
        return cls(pieces, axes, actions)

    def to_json(self) -> str:
        """Return the text that a policy file stores."""
        return json.dumps(self._asdict(), separators=(",", ":"))

    def shapes(self, encoder: str) -> dict[str, list[str]]:
        """Return the axes of each piece of this encoder's observation."""
        pieces: dict[str, str] = {}
        for part in parts_of(encoder):
            pieces |= self.pieces[part]
        return {name: _axes_of(shape) for name, shape in pieces.items()}

    def inputs(self, encoder: str) -> list[Label]:
        """Return a label for each entry of this encoder's observation."""
        labels: list[Label] = []
        for piece, axes in self.shapes(encoder).items():
            labels += self._entries(piece, axes)
        return labels

    def size(self, encoder: str) -> Size:
        """Return the size of a policy with these names."""
        return Size(len(self.inputs(encoder)), len(self.actions))

    def _entries(self, piece: str, axes: Sequence[str]) -> list[Label]:
        return [(piece, *entry) for entry in itertools.product(*map(self._names_along, axes))]

    def _names_along(self, axis: str) -> Sequence[str | int]:
        names = self.axes.get(axis, 0)  # a game need not have roles
        return range(names) if isinstance(names, int) else names

    def mlp_labels(self, encoder: str, layers: int) -> Labels:
        """Return the labels of the inputs and outputs of an MLP with so many layers."""
        last_layer = f"layers.{layers - 1}"
        actions = [(action,) for action in self.actions]
        return {
            ("layers.0.weight", 1): self.inputs(encoder),
            (f"{last_layer}.weight", 0): actions,
            (f"{last_layer}.bias", 0): actions,
        }

    def seats_labels(self, encoder: str, seat_width: int) -> Labels:
        """Return the labels of the self-play network, in the order in which `Wiring` and `forward` lay it out."""
        common: list[Label] = []
        seat: list[Label] = []
        pair_pieces: list[str] = []
        for piece, axes in self.shapes(encoder).items():
            if not axes or not axes[0].endswith("seats"):
                common += self._entries(piece, axes)
            elif axes[1:] == ["seats"]:
                pair_pieces.append(piece)
            else:
                seat += self._entries(piece, axes[1:])
        seat += _numbered("place", PLACE_MARKS)
        messages: list[Label] = []
        for piece in pair_pieces:
            seat += _numbered(piece, 2) + self._entries(piece, ["roles"])
            messages += _numbered(piece, MESSAGE)
        labels = {
            ("seat.weight", 0): seat,
            ("table.weight", 0): common + _numbered("hidden", 2 * seat_width),
            ("seat_2.weight", 0): _numbered("hidden", seat_width) + messages,
        }
        for head, outputs in self._head_outputs().items():
            labels[f"{head}.weight", 1] = outputs
            labels[f"{head}.bias", 0] = outputs
        return labels

    def _head_outputs(self) -> dict[str, list[Label]]:
        plain = [action for action in self.actions if not _PLACE.search(action)]
        aimed = [_PLACE.sub("+", action) for action in self.actions if _PLACE.search(action)]
        return {
            "plain_head": [(action,) for action in plain],
            "aimed_head": [(kind,) for kind in _without_repeats(aimed)],
            "role_head": self._entries("role", ["roles"]),
        }

    def unseen_by(self, old: "Names", encoder: str) -> list[str]:
        """Return the cards, characters, pieces and moves that `old` lacks, each named once."""
        unseen = self._new_along_axes(old, encoder)
        old_pieces = old.shapes(encoder)
        unseen += [piece for piece in self.shapes(encoder) if piece not in old_pieces]
        already_named = set(unseen)
        for action in self.actions:
            if action not in old.actions and already_named.isdisjoint(action.split()):
                unseen.append(_PLACE.sub("SEAT", action))
        return _without_repeats(unseen)

    def _new_along_axes(self, old: "Names", encoder: str) -> list[str]:
        used_axes = set(itertools.chain(*self.shapes(encoder).values()))
        new: list[str] = []
        for axis, names in self.axes.items():
            if axis not in used_axes:
                continue
            old_names = old.axes.get(axis, [])
            if isinstance(names, list):
                new += [name for name in names if isinstance(old_names, int) or name not in old_names]
            elif isinstance(old_names, int) and names > old_names:
                new.append(f"more {axis}")
        return new


def _axes_of(shape: str) -> list[str]:
    return shape.split(" x ") if shape else []


def _numbered(name: str, count: int) -> list[Label]:
    return [(name, "number", index) for index in range(count)]


def _without_repeats(names: list[str]) -> list[str]:
    return list(dict.fromkeys(names))


def relabelled(tensors: Mapping[str, Floats], old: Labels, new: Labels) -> dict[str, Floats]:
    """Move each row or column of the tensors to the new position of its label.

    A label that is new gets zeros, so a new input has no effect, and a new action has a logit of 0.
    """
    moved = dict(tensors)
    for (name, axis), labels in new.items():
        if name not in moved:  # a head that this network lacks
            continue
        old_index_of = {label: index for index, label in enumerate(old[name, axis])}
        zeros_index = len(old_index_of)
        with_zeros = np.insert(moved[name], zeros_index, 0, axis)
        moved[name] = with_zeros.take([old_index_of.get(label, zeros_index) for label in labels], axis)
    return moved
