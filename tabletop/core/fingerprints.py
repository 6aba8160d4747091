"""Fingerprints of behaviour: hashes of seeded random games, and of what an encoder makes of them.

Stored files carry these, so the games that are played here and the way they are hashed must never change.
"""

import hashlib
from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from tabletop.core.engine import Engine, Ints, random_action
from tabletop.core.events import RING
from tabletop.core.layout import Layout
from tabletop.core.rng import GOLDEN_GAMMA, RANDOM_PLAY_STREAM, Rng, scramble, seed_stream, u64
from tabletop.core.state import NO_SEAT, GameState
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs, from_bytes

_GAMES = 512
_MAX_DECISIONS = 400  # in one game, because some options make games almost endless
_POSITIONS = 256


def digest(*parts: bytes) -> str:
    """A short hash of these bytes, as 16 hexadecimal digits."""
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


def rules_fingerprint(engine: Engine, blank: Structs) -> str:
    """A hash of who moves, what is legal, the events and the returns, in random games dealt from `blank`."""
    return _rules_fingerprint(engine, blank.tobytes(), blank.dtype)


@lru_cache(maxsize=1024)
def _rules_fingerprint(engine: Engine, blank: bytes, dtype: np.dtype[np.void]) -> str:
    lengths = np.full(_GAMES, _MAX_DECISIONS)
    states, hashes = _play(engine, from_bytes(blank, dtype), lengths)
    seats = states["seats"][0]
    return digest(
        hashes.astype("<u8").tobytes(),
        states["outcome"].tobytes(),
        states["returns"][:, :seats].astype("<f8").tobytes(),
        states["win_shares"][:, :seats].astype("<f8").tobytes(),
    )


def encoding_fingerprint(engine: Engine, blank: Structs, layout: Layout, actions: int) -> str:
    """A hash of observations from every stage of a game. Other rules give other games, and so change it too."""
    rows = np.arange(_POSITIONS, dtype=np.int64)
    states, _ = _play(engine, blank, lengths=rows)  # game `n` stops after `n` decisions
    seats = np.maximum(states["mover"], 0).astype(np.int64)  # seat 0 observes a finished game
    observations = np.empty((_POSITIONS, layout.size), np.float32)
    masks = np.empty((_POSITIONS, actions), np.int8)
    engine.look_many(states, rows, seats, layout.spans, observations, masks)
    return digest(observations.astype("<f4").tobytes())


def _play(engine: Engine, blank: Structs, lengths: Ints) -> tuple[Structs, Structs]:
    """Play random games of at most these lengths. Return their last states, and a hash of each one's course."""
    states = np.zeros(len(lengths), blank.dtype)
    hashes = Rng.array(len(lengths))  # a generator's counter serves as a running hash
    play = _compile_play(engine.start, engine.apply)
    play(states, blank, lengths, Rng.array(), hashes)
    return states, hashes["counter"]


@kernel
def _mix(running: Rng, number: int) -> None:
    running.counter = scramble(u64(running.counter + u64(number) + u64(GOLDEN_GAMMA)))


@kernel
def _mix_decision(running: Rng, state: GameState, events_before: int) -> None:
    """Add the new events, the mover and the legal actions to a running hash."""
    for index in range(events_before, state.log.count):
        event = state.log.ring[index % RING]
        packed = int(event.kind)
        packed = packed * 256 + event.seat
        packed = packed * 256 + event.target
        packed = packed * 256 + event.subject
        packed = packed * 256 + event.amount
        packed = packed * 256 + event.audience
        _mix(running, packed)
    legal = int(state.mover)
    for index in range(state.legal_count):
        legal = (legal * 1021 + state.legal[index] + 1) & 0xFFFFFFFFFFFF
    _mix(running, legal)


@cache
def _compile_play(start: Callable[..., None], apply: Callable[..., None]) -> Callable[..., None]:
    @kernel
    def play(states: Structs, blank: Structs, lengths: Ints, rngs: Structs, hashes: Structs) -> None:
        for row in range(len(states)):
            state = states[row]
            seed = row
            start(states, row, blank, seed)
            seed_stream(rngs[0], seed, RANDOM_PLAY_STREAM)
            _mix_decision(hashes[row], state, 0)
            for _ in range(lengths[row]):
                if state.mover == NO_SEAT:
                    break
                events_before = state.log.count
                apply(state, random_action(state, rngs[0]))
                _mix_decision(hashes[row], state, events_before)

    return play
