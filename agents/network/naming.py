"""The names of a policy's inputs and actions, by which its weights are fitted to a game that has changed."""

import itertools
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from agents.network.arithmetic import Floats
from agents.network.layers import MESSAGE
from agents.network.wiring import PLACE_MARKS
from tabletop.core.layout import ENCODERS
from tabletop.core.ruleset import Ruleset

Label: TypeAlias = tuple[str | int, ...]
Labels: TypeAlias = Mapping[tuple[str, int], Sequence[Label]]  # by a tensor's name and one of its axes

_PLACE = re.compile(r"\+\d")


class Names(NamedTuple):
    pieces: dict[str, dict[str, str]]  # encoder -> the pieces that it adds, in order -> their axes
    axes: dict[str, list[str] | int]  # the names along an axis, or the length of one that is only counted
    actions: list[str]  # a target is a place: `play bang +2`

    @classmethod
    def of(cls, rules: Ruleset) -> Self:
        pieces: dict[str, dict[str, str]] = {encoder: {} for encoder in ENCODERS}
        axes: dict[str, list[str] | int] = {}
        for layout in map(rules.layout, ENCODERS):
            for name, piece in layout.pieces.items():
                pieces[piece.encoder][name] = piece.shape
                for axis, length in zip(_axes_of(piece.shape), layout.shapes[name], strict=True):
                    axes[axis] = list(rules.axis_names[axis]) if axis in rules.axis_names else length
        return cls(pieces, axes, [action.text(f"+{action.place}") for action in rules.common_actions])

    def shapes(self, encoder: str) -> dict[str, list[str]]:
        return {name: _axes_of(shape) for name, shape in (self.pieces["flat"] | self.pieces[encoder]).items()}

    def inputs(self, encoder: str) -> list[Label]:
        return [label for name, axes in self.shapes(encoder).items() for label in self._entries(name, axes)]

    def _entries(self, piece: str, axes: Sequence[str]) -> list[Label]:
        along: list[Sequence[str | int]] = [
            range(names) if isinstance(names := self.axes[axis], int) else names for axis in axes
        ]
        return [(piece, *entry) for entry in itertools.product(*along)]

    def mlp_labels(self, encoder: str, layers: int) -> Labels:
        last, actions = f"layers.{layers - 1}", [(action,) for action in self.actions]
        return {
            ("layers.0.weight", 1): self.inputs(encoder),
            (f"{last}.weight", 0): actions,
            (f"{last}.bias", 0): actions,
        }

    def seats_labels(self, encoder: str, seat_width: int) -> Labels:
        """In the order in which `Wiring` and `forward` lay these out."""
        common: list[Label] = []
        seat: list[Label] = []
        pairs = []
        for name, axes in self.shapes(encoder).items():
            if not axes or not axes[0].endswith("seats"):
                common += self._entries(name, axes)
            elif axes[1:] == ["seats"]:
                pairs.append(name)
            else:
                seat += self._entries(name, axes[1:])
        seat += _counted("place", PLACE_MARKS)
        for name in pairs:
            seat += [*_counted(name, 2), *self._entries(name, ["roles"])]
        messages = [label for name in pairs for label in _counted(name, MESSAGE)]
        heads: dict[str, list[Label]] = {
            "plain_head": [(action,) for action in self.actions if not _PLACE.search(action)],
            "aimed_head": [*dict.fromkeys((_PLACE.sub("+", each),) for each in self.actions if _PLACE.search(each))],
            "role_head": self._entries("role", ["roles"]),
        }
        return {
            ("seat.weight", 0): seat,
            ("table.weight", 0): common + _counted("hidden", 2 * seat_width),
            ("seat_2.weight", 0): _counted("hidden", seat_width) + messages,
            **{(f"{head}.weight", 1): labels for head, labels in heads.items()},
            **{(f"{head}.bias", 0): labels for head, labels in heads.items()},
        }

    def unseen_by(self, old: "Names", encoder: str) -> list[str]:
        """The cards, characters, pieces and moves that are new, each named once."""
        found: list[str] = []
        used = {axis for axes in self.shapes(encoder).values() for axis in axes}
        for axis, names in (each for each in self.axes.items() if each[0] in used):
            known = old.axes.get(axis, [])
            if isinstance(names, list):
                found += [name for name in names if isinstance(known, int) or name not in known]
            elif isinstance(known, int) and names > known:
                found.append(f"more {axis}")
        found += [piece for piece in self.shapes(encoder) if piece not in old.shapes(encoder)]
        moves = [action for action in self.actions if action not in old.actions and not set(action.split()) & {*found}]
        return list(dict.fromkeys([*found, *(_PLACE.sub("SEAT", move) for move in moves)]))


def _axes_of(shape: str) -> list[str]:
    return shape.split(" x ") if shape else []


def _counted(name: str, count: int) -> list[Label]:
    return [(name, "number", index) for index in range(count)]


def relabelled(tensors: Mapping[str, Floats], old: Labels, new: Labels) -> dict[str, Floats]:
    """Each row or column in the new place of its label. A new input has no effect, and a new action a logit of 0."""
    moved = dict(tensors)
    for (name, axis), labels in new.items():
        if name not in moved:  # a head that this network lacks
            continue
        places = {label: index for index, label in enumerate(old[name, axis])}
        padded = np.insert(moved[name], len(places), 0, axis)
        moved[name] = padded.take([places.get(label, len(places)) for label in labels], axis)
    return moved
