"""Encoders turn a seat's knowledge into an observation."""

import contextlib
import copy
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import gymnasium
import numpy as np
from numpy.typing import DTypeLike, NDArray

from tabletop.core.engine import Ints, Mask, write_masks
from tabletop.core.layout import ENCODERS
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import look_up
from tabletop.inputs.users_code import users_code
from tabletop.jit.structs import Structs, mirror


class CustomEncoder(NamedTuple):
    """Your own encoder: a function of `view(seat)`, and the space of its results. A plain pair does as well."""

    function: Callable[[Json], Any]
    space: gymnasium.Space[Any]


EncoderChoice: TypeAlias = str | tuple[Callable[[Json], Any], gymnasium.Space[Any]]
_INT8 = np.dtype(np.int8)
_empty = np.empty  # NumPy has a `__getattr__`, which makes Python slow to look up its names


class Encoder:
    """A built-in encoder, which runs compiled. As `uint8` it gives whole numbers, and `scale` makes floats of them."""

    def __init__(self, rules: Ruleset, name: str, dtype: type[np.generic] = np.float32) -> None:
        self.rules, self.name, self.dtype = rules, name, np.dtype(dtype)
        self._look: Callable[..., None] | None = None
        layout = rules.layout(name)
        self.spans = layout.whole_spans if dtype == np.uint8 else layout.spans
        self.scale = layout.scale if dtype == np.uint8 else None
        self._size = layout.size
        self._actions = len(rules.actions)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_look": None}

    def space(self) -> gymnasium.Space[Any]:
        space = self.rules.layout(self.name).space()
        high = (space.high if self.scale is None else np.rint(space.high / self.scale)).astype(self.dtype)
        return gymnasium.spaces.Box(np.zeros_like(high), high, dtype=high.dtype.type)

    def one(self, states: Structs, seat: int) -> tuple[Any, Mask]:
        """A fresh observation and mask for one seat of one game."""
        out, mask = _empty(self._size, self.dtype), _empty(self._actions, _INT8)
        if (look := self._look) is None:
            look = self._look = self.rules.engine.direct_look(states, self.spans, out, mask)
        look(states, 0, seat, self.spans, out, mask)
        return out, mask

    def buffers(self, count: int) -> tuple[NDArray[Any], Mask]:
        return np.empty((count, self._size), self.dtype), np.empty((count, self._actions), np.int8)

    def fill(self, states: Structs, rows: Ints, seats: Ints, outs: NDArray[Any], masks: Mask) -> None:
        self.rules.engine.look_many(states, rows, seats, self.spans, outs, masks)

    def many(self, states: Structs, rows: Ints, seats: Ints) -> tuple[NDArray[Any], Mask]:
        """Fresh observations and masks for one seat of each of these games."""
        outs, masks = self.buffers(len(rows))
        self.fill(states, rows, seats, outs, masks)
        return outs, masks


class _ViewEncoder(Encoder):
    """A user's function of the view, which runs in Python."""

    def __init__(self, rules: Ruleset, custom: CustomEncoder) -> None:
        super().__init__(rules, "flat")
        self.name = "custom"
        self.spans = self.spans[:0]  # tells the compiled loop to leave observing to `fill`
        self._custom = custom

    def space(self) -> gymnasium.Space[Any]:
        return copy.deepcopy(self._custom.space)

    def one(self, states: Structs, seat: int) -> tuple[Any, Mask]:
        masks = np.empty((1, self._actions), np.int8)
        write_masks(states, np.zeros(1, np.int64), np.array([seat], np.int64), masks)
        return self._encode(mirror(states), seat), masks[0]

    def buffers(self, count: int) -> tuple[NDArray[Any], Mask]:
        space = self._custom.space
        if space.shape is None:
            raise ValueError(f"A batch needs an encoder whose space is one array, such as a Box, not {space}.")
        return np.empty((count, *space.shape), space.dtype), np.empty((count, self._actions), np.int8)

    def fill(self, states: Structs, rows: Ints, seats: Ints, outs: NDArray[Any], masks: Mask) -> None:
        write_masks(states, rows, seats, masks)
        for index, (row, seat) in enumerate(zip(rows.tolist(), seats.tolist(), strict=True)):
            outs[index] = self._encode(mirror(states, row), seat)

    def _encode(self, state: Any, seat: int) -> Any:
        function, space = self._custom
        view = self.rules.view(state, seat)
        observation = users_code("The custom encoder", lambda: function(view))
        if space.shape is None:
            return observation
        array = np.asarray(observation, space.dtype)
        if array.shape != space.shape:
            raise ValueError(f"The encoder gave shape {array.shape}, but its space has shape {space.shape}.")
        return array


def make_encoder(rules: Ruleset, choice: EncoderChoice, dtype: DTypeLike | None = None) -> Encoder:
    if isinstance(choice, str):
        name = choice if choice in ENCODERS else look_up("encoder", choice, {name: name for name in ENCODERS})
        return Encoder(rules, name) if dtype is None else Encoder(rules, name, _checked_type(rules, name, dtype))
    if dtype is not None:
        raise ValueError("A custom encoder takes its type from its space, and no dtype.")
    match choice:
        case (function, gymnasium.Space() as space) if callable(function):
            return _ViewEncoder(rules, CustomEncoder(function, space))
    raise ValueError(f"encoder must be one of {', '.join(ENCODERS)} or a pair (function, space), not {choice!r}.")


def _checked_type(rules: Ruleset, encoder: str, dtype: DTypeLike) -> type[np.generic]:
    with contextlib.suppress(TypeError, SyntaxError):
        if (scalar := np.dtype(dtype).type) == np.float32:
            return np.float32
        if scalar == np.uint8:
            for name, piece in rules.layout(encoder).pieces.items():
                if piece.cap > np.iinfo(np.uint8).max:
                    raise ValueError(f"The piece {name} goes up to {piece.cap}, which uint8 cannot hold.")
            return np.uint8
    raise ValueError(f"dtype must be float32, or uint8 for compact observations; not {dtype!r}.")
