"""Encoders turn a seat's knowledge into an observation."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import gymnasium
import numpy as np
from numpy.typing import DTypeLike, NDArray

from tabletop.core.engine import Ints, Mask, write_masks
from tabletop.core.layout import ENCODERS
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import one_of
from tabletop.inputs.users_code import users_code
from tabletop.jit.structs import Structs, mirror


class CustomEncoder(NamedTuple):
    """Your own encoder, for the `encoder=` argument. A plain pair `(function, space)` works too.

    It runs in Python, and so is slower than the built-in encoders.

    Attributes:
        function: Takes the dict that `Game.view` returns, and returns an observation.
        space: The Gymnasium space of those observations. A batch needs a space of single arrays, such as a `Box`.

    Example:
        >>> def lives(view):
        ...     return [player["life"] for player in view["players"]]
        >>> env = bang_env.env(encoder=CustomEncoder(lives, gymnasium.spaces.Box(-3, 5, (5,))))
    """

    function: Callable[[Json], Any]
    space: gymnasium.Space[Any]


EncoderChoice: TypeAlias = str | tuple[Callable[[Json], Any], gymnasium.Space[Any]]
"""What `encoder=` accepts: "flat", "memory", "guarded", "history", "oracle", or a `CustomEncoder`."""

# `Encoder.one` runs at every step, and a name is slow to look up in NumPy, whose module has a `__getattr__`.
_INT8 = np.dtype(np.int8)
_empty = np.empty


class Encoder:
    """A built-in encoder, which runs as compiled code. Get one from `make_encoder`.

    Attributes:
        name: The encoder's name, or "custom".
        dtype: The type of its observations.
        spans: Where each piece lies, for the kernels.
        scale: For `uint8` observations, which hold whole numbers, the factors that make floats of them. Else `None`.
        is_compiled: Whether the engine's own loops can write its observations.
    """

    is_compiled = True

    def __init__(self, rules: Ruleset, name: str, dtype: type[np.generic] = np.float32) -> None:
        layout = rules.layout(name)
        is_compact = dtype == np.uint8
        self.rules = rules
        self.name = name
        self.dtype = np.dtype(dtype)
        self.spans = layout.whole_spans if is_compact else layout.spans
        self.scale = layout.scale if is_compact else None
        self._size = layout.size
        self._actions = len(rules.actions)
        self._look: Callable[..., None] | None = None  # machine code, which is fetched on first use

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_look": None}  # machine code cannot be pickled

    def space(self) -> gymnasium.Space[Any]:
        """A new copy of the space of the observations."""
        high = self.rules.layout(self.name).space().high
        if self.scale is not None:
            high = np.rint(high / self.scale)
        high = high.astype(self.dtype)
        return gymnasium.spaces.Box(np.zeros_like(high), high, dtype=high.dtype.type)

    def one(self, states: Structs, seat: int) -> tuple[Any, Mask]:
        """A new observation and action mask for one seat of the game `states[0]`."""
        out = _empty(self._size, self.dtype)
        mask = _empty(self._actions, _INT8)
        look = self._look
        if look is None:
            look = self._look = self.rules.engine.direct_look(states, self.spans, out, mask)
        look(states, 0, seat, self.spans, out, mask)
        return out, mask

    def buffers(self, count: int) -> tuple[NDArray[Any], Mask]:
        """Uninitialised arrays for this many observations and action masks."""
        return np.empty((count, self._size), self.dtype), np.empty((count, self._actions), np.int8)

    def fill(self, states: Structs, rows: Ints, seats: Ints, outs: NDArray[Any], masks: Mask) -> None:
        """Write what seat `seats[i]` of the game `states[rows[i]]` sees into `outs[i]` and `masks[i]`."""
        self.rules.engine.look_many(states, rows, seats, self.spans, outs, masks)

    def many(self, states: Structs, rows: Ints, seats: Ints) -> tuple[NDArray[Any], Mask]:
        """Like `fill`, but it returns new arrays."""
        outs, masks = self.buffers(len(rows))
        self.fill(states, rows, seats, outs, masks)
        return outs, masks


class _ViewEncoder(Encoder):
    """A user's function of the view, which runs in Python."""

    is_compiled = False

    def __init__(self, rules: Ruleset, custom: CustomEncoder) -> None:
        super().__init__(rules, "flat")
        self.name = "custom"
        self.spans = self.spans[:0]  # with no spans, `Engine.step_batch` does not observe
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
    """Check a user's choice of encoder, and build it.

    Args:
        rules: The game's rules.
        choice: The name of a built-in encoder, or a `CustomEncoder`.
        dtype: For a built-in encoder: `float32` by default, or `uint8` for compact observations.

    Raises:
        ValueError: If the name is unknown, or the type does not suit the encoder.
    """
    if isinstance(choice, str):
        name = choice if choice in ENCODERS else one_of("encoder", choice, ENCODERS)  # the first test is for speed
        if dtype is None:
            return Encoder(rules, name)
        return Encoder(rules, name, _checked_type(rules, name, dtype))
    if dtype is not None:
        raise ValueError("A custom encoder takes its type from its space, so dtype cannot be given with it.")
    match choice:
        case (function, gymnasium.Space() as space) if callable(function):
            return _ViewEncoder(rules, CustomEncoder(function, space))
    raise ValueError(f"encoder must be one of {', '.join(ENCODERS)} or a pair (function, space), not {choice!r}.")


def _checked_type(rules: Ruleset, encoder: str, dtype: DTypeLike) -> type[np.generic]:
    try:
        scalar_type = np.dtype(dtype).type
    except (TypeError, SyntaxError):  # it is no dtype at all
        scalar_type = None
    if scalar_type == np.float32:
        return np.float32
    if scalar_type != np.uint8:
        raise ValueError(f"dtype must be float32, or uint8 for compact observations; not {dtype!r}.")
    for name, piece in rules.layout(encoder).pieces.items():
        if piece.cap > np.iinfo(np.uint8).max:
            raise ValueError(f"The piece {name} goes up to {piece.cap}, which uint8 cannot hold.")
    return np.uint8
