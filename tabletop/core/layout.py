"""Observation layouts. A game declares its pieces once; the array, its bounds, the decoder and the docs follow.

The kernels here write an observation. They store scaled floats in a `float32` array, and the whole numbers themselves
in a `uint8` one. Numba settles each `isinstance` while it compiles, so those tests cost nothing.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias, get_args

import gymnasium
import numpy as np
from numpy.typing import NDArray

from tabletop.core.events import NOTHING, RING, sees
from tabletop.core.state import MAX_SEATS, GameState, place_of
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Float32, Struct
from tabletop.jit.words import WORD, load_word, store_bits, store_word

Observation: TypeAlias = NDArray[np.float32]

HISTORY_EVENTS = 64
TOKENS_AN_EVENT = 5
ENCODERS = ("flat", "history", "oracle", "memory", "guarded")
_BUILT_ON = {"guarded": "memory"}  # every encoder also has the pieces of "flat"

_unsigned: Any = np.uint64  # with an index of this type, compiled code need not test for a negative one


@dataclass(frozen=True)
class Piece:
    """One named part of an observation. The array holds `min(value, cap) / unit`.

    Attributes:
        shape: The names of its dimensions, such as "seats x kinds". It is empty for a single number.
        meaning: What it holds, for the docs.
        cap: The largest value that it can show.
        unit: The value that is shown as 1.0.
        encoder: The encoder that has it. Every encoder has the "flat" pieces.
    """

    shape: str
    meaning: str
    cap: int = 1
    unit: int = 1
    encoder: str = "flat"


class Span(Struct):
    """Where a piece lies in the array. A piece that this game or encoder lacks has length 0."""

    start: int
    length: int
    width: int  # the size of its last dimension
    cap: int
    scale: Float32  # 1 / unit


class Pieces(Struct):
    """A game extends this with fields of the form `name: Annotated[Span, Piece(...)]`."""

    history: Annotated[
        Span,
        Piece(
            "events x tokens",
            "the latest events, oldest first: kind, place of the actor, place of the target, subject and amount, "
            "each plus 1; 0 is none or unseen",
            cap=128,
            encoder="history",
        ),
    ]


@kernel
def write(out: Observation, entry: int, value: int, scale: float) -> None:
    """Store a value that is already capped, at an index of the whole array."""
    if isinstance(out[0], np.uint8):
        out[_unsigned(entry)] = value
    else:
        out[_unsigned(entry)] = np.float32(value) * np.float32(scale)


@kernel
def put(out: Observation, span: Span, index: int, value: int) -> None:
    """Set one entry of a piece."""
    write(out, span.start + index, min(value, span.cap), span.scale)


@kernel
def put_word(out: Observation, span: Span, index: int, word: int) -> None:
    """Set 8 entries of a piece, from `index` on, to the numbers of a word. The piece's cap must be below 256."""
    store_word(out, span.start + index, word, span.cap, span.scale)


@kernel
def put_words(out: Observation, span: Span, values: Sequence[int]) -> None:
    """Fill a whole piece, of 8 entries or more, from the start of `values`. Its cap must be below 128."""
    start = span.start  # read once, because the compiler must assume that a write to `out` could change `span`
    cap = span.cap
    scale = span.scale
    last = span.length - WORD
    index = 0
    while index < last:
        store_word(out, start + index, load_word(values, index), cap, scale)
        index += WORD
    store_word(out, start + last, load_word(values, last), cap, scale)  # it may overlap the one before


@kernel
def put_bits(out: Observation, span: Span, row: int, bits: int) -> None:
    """Fill a row of zeros and ones from the bits of a number.

    It writes 32 entries, however short the row is. So fill the rows in order, and before the pieces that follow.
    """
    store_bits(out, span.start + cell(span, row, 0), bits)


@kernel
def mark(out: Observation, span: Span, index: int) -> None:
    """Set one entry of a piece that holds zeros and ones."""
    out[_unsigned(span.start + index)] = 1.0


@kernel
def mark_if(out: Observation, span: Span, index: int, is_set: bool) -> None:
    """Set such an entry to 1 or to 0. That is quicker than a branch that the CPU cannot predict."""
    out[_unsigned(span.start + index)] = is_set


@kernel
def count(out: Observation, span: Span, index: int, more: int) -> None:
    """Add to an entry of a counting piece. Its unit must be a power of two, or the sum would be rounded."""
    entry = _unsigned(span.start + index)
    if isinstance(out[0], np.uint8):
        out[entry] = min(int(out[entry]) + more, span.cap)
    else:
        scale = np.float32(span.scale)
        out[entry] = min(out[entry] + np.float32(more) * scale, np.float32(span.cap) * scale)


@kernel
def count_one(out: Observation, span: Span, index: int) -> None:
    """Add 1 to an entry of a counting piece."""
    count(out, span, index, 1)


@kernel
def cell(span: Span, row: int, column: int) -> int:
    """The index of an entry of a two-dimensional piece."""
    return row * span.width + column


@kernel
def put_history(state: GameState, seat: int, span: Span, out: Observation) -> None:
    """Write the latest events as tokens, with the newest in the last row."""
    for age in range(min(HISTORY_EVENTS, state.log.count)):
        event = state.log.ring[(state.log.count - 1 - age) % RING]
        first = cell(span, HISTORY_EVENTS - 1 - age, 0)
        put(out, span, first, event.kind + 1)
        if event.seat != NOTHING:
            put(out, span, first + 1, place_of(state, seat, event.seat) + 1)
        if event.target != NOTHING:
            put(out, span, first + 2, place_of(state, seat, event.target) + 1)
        if sees(event, seat):
            put(out, span, first + 3, event.subject + 1)
            put(out, span, first + 4, event.amount + 1)


class Layout:
    """Where each piece of one encoder lies in the observation, for one set of options.

    Get one from `game.rules.layout(encoder)`.

    Args:
        pieces: The game's declaration of its pieces.
        dimensions: The size of each dimension that the pieces name.
        encoder: An encoder's name, or several joined as in "memory+oracle". The flat pieces always come first, and
            then those of each encoder in the order given.

    Attributes:
        size: The length of an observation.
        pieces: Each piece by name, in order. Pieces of length 0 are left out.
        shapes: Each piece's shape.
        slices: Each piece's place in the observation.
        scale: The factors that turn a compact (`uint8`) observation into the `float32` one.
        spans: The same places as a struct, for the kernels that write `float32` observations.
        whole_spans: The struct for compact observations, in which every scale is 1.

    Example:
        >>> game = bang_env.new_game(seed=0)
        >>> game.rules.layout("flat").decode(game.observe(0))["life"].shape
        (8,)
    """

    def __init__(self, pieces: type[Pieces], dimensions: Mapping[str, int], encoder: str) -> None:
        self.size = 0
        self.pieces: dict[str, Piece] = {}
        self.shapes: dict[str, tuple[int, ...]] = {}
        self.slices: dict[str, slice] = {}
        self.spans = pieces.array()
        self.whole_spans = pieces.array()

        sizes = {"seats": MAX_SEATS, "events": HISTORY_EVENTS, "tokens": TOKENS_AN_EVENT, **dimensions}
        for name, piece in _pieces_of(pieces, encoder).items():
            shape = tuple(sizes[dimension] for dimension in piece.shape.split(" x ") if dimension)
            if math.prod(shape) > 0:
                self._append(name, piece, shape)

        self.scale = np.empty(self.size, np.float32)
        for name, piece in self.pieces.items():
            self.scale[self.slices[name]] = 1 / piece.unit

    def _append(self, name: str, piece: Piece, shape: tuple[int, ...]) -> None:
        start = self.size
        length = math.prod(shape)
        width = shape[-1] if shape else 1
        self.pieces[name] = piece
        self.shapes[name] = shape
        self.slices[name] = slice(start, start + length)
        self.spans[name] = (start, length, width, piece.cap, 1 / piece.unit)
        self.whole_spans[name] = (start, length, width, piece.cap, 1)
        self.size += length

    def space(self) -> gymnasium.spaces.Box:
        """The space of the `float32` observations."""
        caps = np.empty(self.size, np.float32)
        for name, piece in self.pieces.items():
            caps[self.slices[name]] = piece.cap
        high = caps * self.scale
        return gymnasium.spaces.Box(np.zeros_like(high), high, dtype=np.float32)

    def decode(self, observation: Observation) -> dict[str, NDArray[Any]]:
        """Split an observation into its pieces.

        Args:
            observation: One observation or a batch of them, as `float32` or `uint8`.

        Returns:
            Each piece by name, as an array of whole numbers. A batch's leading axes are kept.
        """
        return {name: self.decode_piece(observation, name) for name in self.pieces}

    def decode_piece(self, observation: Observation, name: str) -> NDArray[Any]:
        """One piece of what `decode` returns."""
        unit = 1 if observation.dtype == np.uint8 else self.pieces[name].unit
        whole = np.rint(observation[..., self.slices[name]] * unit).astype(int)
        return whole.reshape(observation.shape[:-1] + self.shapes[name])


def parts_of(encoder: str) -> list[str]:
    """The encoders whose own pieces make up an observation, in order."""
    parts = ["flat"]
    for name in encoder.split("+"):
        if name in _BUILT_ON:
            parts.append(_BUILT_ON[name])
        parts.append(name)
    return parts


def _pieces_of(pieces: type[Pieces], encoder: str) -> dict[str, Piece]:
    """The pieces that an encoder has, in their order in the observation."""
    declared: dict[str, Piece] = {name: get_args(hint)[1] for name, hint in pieces.FIELDS.items()}
    chosen: dict[str, Piece] = {}
    for part in parts_of(encoder):
        chosen |= {name: piece for name, piece in declared.items() if piece.encoder == part}
    return chosen
