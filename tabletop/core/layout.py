"""Observation layouts. A game declares its pieces once; the array, its bounds, the decoder and the docs follow."""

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
from tabletop.jit.words import WORD, put_turned

Observation: TypeAlias = NDArray[np.float32]

HISTORY_EVENTS = 64
TOKENS_AN_EVENT = 5
_unsigned: Any = np.uint64  # an index of this type spares the compiled code a test for negative ones
ENCODERS = ("flat", "history", "oracle", "memory")


@dataclass(frozen=True)
class Piece:
    """One named part of an observation. The array holds `min(value, cap) / unit`."""

    shape: str  # names of dimensions, such as "seats x kinds"; empty for one number
    meaning: str
    cap: int = 1
    unit: int = 1
    encoder: str = "flat"  # "flat" pieces are in every encoder, and the others in their own alone


class Span(Struct):
    """Where a piece lies in the array. A piece that this game or encoder lacks has length 0."""

    start: int
    length: int
    width: int
    cap: int
    scale: Float32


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
    if isinstance(out[0], np.uint8):  # which the compiler knows beforehand
        out[_unsigned(entry)] = value
    else:
        out[_unsigned(entry)] = np.float32(value) * np.float32(scale)


@kernel
def put(out: Observation, span: Span, index: int, value: int) -> None:
    write(out, span.start + index, min(value, span.cap), span.scale)


@kernel
def put_all(out: Observation, span: Span, values: Sequence[int]) -> None:
    """Fill a whole piece from the start of `values`."""
    start, cap, scale = span.start, span.cap, span.scale
    for index in range(span.length):
        write(out, start + index, min(values[index], cap), scale)


@kernel
def put_by_place(out: Observation, span: Span, row: int, values: Sequence[int], seat: int, seats: int) -> None:
    """Fill a row with a value for each seat, turned so that `seat` comes first."""
    start, cap, scale = span.start + row * span.width, span.cap, span.scale
    if isinstance(out[0], np.uint8) and isinstance(values[0], np.int16) and len(values) == span.width == WORD:
        put_turned(out, start, values, cap, seat, seats)
        return
    for place in range(seats):
        write(out, start + place, min(values[_unsigned(seat)], cap), scale)
        seat = 0 if seat + 1 == seats else seat + 1


@kernel
def mark(out: Observation, span: Span, index: int) -> None:
    """Set one entry of a piece that holds zeros and ones."""
    out[_unsigned(span.start + index)] = 1.0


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
    count(out, span, index, 1)


@kernel
def cell(span: Span, row: int, column: int) -> int:
    """The index of an entry of a two-dimensional piece."""
    return row * span.width + column


@kernel
def put_history(state: GameState, seat: int, span: Span, out: Observation) -> None:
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
    """The pieces of one encoder, placed for one set of options. The flat pieces always come first.

    "memory+oracle" has the pieces of both, in that order.
    """

    def __init__(self, pieces: type[Pieces], dimensions: Mapping[str, int], encoder: str) -> None:
        sizes = {"seats": MAX_SEATS, "events": HISTORY_EVENTS, "tokens": TOKENS_AN_EVENT, **dimensions}
        declared: dict[str, Piece] = {name: get_args(hint)[1] for name, hint in pieces.FIELDS.items()}
        self.spans = pieces.array()
        self.pieces: dict[str, Piece] = {}
        self.shapes: dict[str, tuple[int, ...]] = {}
        self.slices: dict[str, slice] = {}
        self.size, encoders = 0, dict.fromkeys(["flat", *encoder.split("+")])
        for name, piece in [item for each in encoders for item in declared.items() if item[1].encoder == each]:
            shape = tuple(sizes[dimension] for dimension in piece.shape.split(" x ") if dimension)
            length = math.prod(shape)
            if length:
                self.spans[name] = (self.size, length, shape[-1] if shape else 1, piece.cap, 1 / piece.unit)
                self.pieces[name], self.shapes[name] = piece, shape
                self.slices[name] = slice(self.size, self.size + length)
                self.size += length
        units = [np.full(math.prod(self.shapes[name]), 1 / piece.unit) for name, piece in self.pieces.items()]
        self.scale = np.concatenate(units, dtype=np.float32)  # whole numbers times this are the observation
        self.whole_spans = pieces.array()  # for compact observations
        for name in self.pieces:
            self.whole_spans[name] = (*self.spans[name].item()[:-1], 1)

    def space(self) -> gymnasium.spaces.Box:
        high = np.empty(self.size, np.float32)
        for name, piece in self.pieces.items():
            high[self.slices[name]] = np.float32(piece.cap) * np.float32(1 / piece.unit)
        return gymnasium.spaces.Box(np.zeros_like(high), high, dtype=np.float32)

    def decode(self, observation: Observation) -> dict[str, NDArray[Any]]:
        """Split an observation, or a batch of them, into named arrays of whole numbers."""
        return {name: self.decode_piece(observation, name) for name in self.pieces}

    def decode_piece(self, observation: Observation, name: str) -> NDArray[Any]:
        unit = 1 if observation.dtype == np.uint8 else self.pieces[name].unit
        whole = np.rint(observation[..., self.slices[name]] * unit).astype(int)
        return whole.reshape(observation.shape[:-1] + self.shapes[name])
