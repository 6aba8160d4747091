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
from tabletop.core.rng import Rng, scramble, seed_stream, u64
from tabletop.core.state import NO_SEAT, GameState
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs, from_bytes

_GAMES = 512
_MOST_DECISIONS = 400  # of a game: some options make games all but endless
_POSITIONS = 256


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


def rules_fingerprint(engine: Engine, blank: Structs) -> str:
    """It covers who moves, what is legal, the events and the returns."""
    return _rules_fingerprint(engine, blank.tobytes(), blank.dtype)


@lru_cache(maxsize=1024)
def _rules_fingerprint(engine: Engine, blank: bytes, dtype: np.dtype[np.void]) -> str:
    states, hashes = _play(engine, from_bytes(blank, dtype), np.full(_GAMES, _MOST_DECISIONS))
    results = [states[name][:, : states["seats"][0]].astype("<f8").tobytes() for name in ("returns", "win_shares")]
    return digest(hashes.astype("<u8").tobytes(), states["outcome"].tobytes(), *results)


def encoding_fingerprint(engine: Engine, blank: Structs, layout: Layout, actions: int) -> str:
    """It covers observations at every stage of a game. Other rules give other games, and so change it too."""
    rows = np.arange(_POSITIONS, dtype=np.int64)
    states, _ = _play(engine, blank, rows)
    seats = np.maximum(states["mover"], 0).astype(np.int64)
    observations, masks = np.empty((len(rows), layout.size), np.float32), np.empty((len(rows), actions), np.int8)
    engine.look_many(states, rows, seats, layout.spans, observations, masks)
    return digest(observations.astype("<f4").tobytes())


def _play(engine: Engine, blank: Structs, lengths: Ints) -> tuple[Structs, Structs]:
    """Random games, each stopped after so many decisions, and a hash of each one's course."""
    states, hashes = np.zeros(len(lengths), blank.dtype), Rng.array(len(lengths))
    _player(engine.start, engine.apply)(states, blank, lengths, Rng.array(), hashes)
    return states, hashes["counter"]


@kernel
def _mix(running: Rng, number: int) -> None:
    running.counter = scramble(u64(running.counter + u64(number) + u64(0x9E3779B97F4A7C15)))


@kernel
def _mix_moment(running: Rng, state: GameState, events_before: int) -> None:
    for index in range(events_before, state.log.count):
        event = state.log.ring[index % RING]
        who = (int(event.kind) * 256 + event.seat) * 256 + event.target
        _mix(running, ((who * 256 + event.subject) * 256 + event.amount) * 256 + event.audience)
    legal = int(state.mover)
    for index in range(state.legal_count):
        legal = (legal * 1021 + state.legal[index] + 1) & 0xFFFFFFFFFFFF
    _mix(running, legal)


@cache
def _player(start: Callable[..., None], apply: Callable[..., None]) -> Callable[..., None]:
    @kernel
    def play(states: Structs, blank: Structs, lengths: Ints, rngs: Structs, hashes: Structs) -> None:
        for row in range(len(states)):
            state = states[row]
            start(states, row, blank, row)
            seed_stream(rngs[0], row, 1)
            _mix_moment(hashes[row], state, 0)
            for _ in range(lengths[row]):
                if state.mover == NO_SEAT:
                    break
                events = state.log.count
                apply(state, random_action(state, rngs[0]))
                _mix_moment(hashes[row], state, events)

    return play
