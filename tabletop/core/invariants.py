"""Checking a game's invariants in compiled code: at one moment, or after every decision of random games."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from enum import auto
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from tabletop.core.engine import Engine, Ints, random_action
from tabletop.core.events import MAX_EVENTS_A_MOVE
from tabletop.core.rng import Rng, seed_stream
from tabletop.core.state import MAX_LEGAL, MAX_SEATS, NO_SEAT, UNDECIDED, GameState
from tabletop.jit.kernels import Code, constant, kernel
from tabletop.jit.structs import Int64, Struct, Structs

ALL_HOLD = -1
_SAMPLING_STREAM = 1  # a batch's, so that a batch of one plays a failed game again

_MARKS = constant(random.Random(0).sample(range(2**48), 256))


@dataclass(frozen=True)
class Invariants:
    """What a game's `invariants` module supplies.

    open_books(start, books)                 Note what a game conserves, from a blank state or a position.
    first_broken(state, books, decisions)    A member of `names`, or ALL_HOLD.
    """

    names: type[Code]
    books_type: type[Struct]
    open_books: Callable[[Any, Any], None]
    first_broken: Callable[[Any, Any, int], int]


class Common(Code):
    """The invariants of every game."""

    THERE_IS_A_MOVER_UNTIL_THE_OUTCOME = auto()
    ONLY_A_MOVER_HAS_LEGAL_ACTIONS_AND_NEVER_NONE = auto()
    LEGAL_ACTIONS_EXIST_AND_DIFFER = auto()
    NOBODY_IS_PAID_BEFORE_THE_END = auto()
    THE_LOG_HOLDS_A_DECISIONS_EVENTS = auto()


_COMMON = len(Common)


class Violation(NamedTuple):
    invariant: str
    seed: int
    decisions: int  # made in that game before it showed


class _Progress(Struct):
    rng: Rng
    games: Int64  # finished
    checks: Int64
    decisions: int  # in the present game
    events: int  # at the last check


@kernel
def mark(byte: int) -> int:
    """A large random number for a byte. Collections that differ have equal sums of marks about once in 2**48."""
    number: int = _MARKS[byte & 255]
    return number


@kernel
def _first_common_broken(state: GameState, progress: _Progress, last_listed: Ints) -> int:
    check = progress.checks = progress.checks + 1
    over = state.outcome != UNDECIDED
    if over != (state.mover == NO_SEAT) or not NO_SEAT <= state.mover < state.seats:
        return Common.THERE_IS_A_MOVER_UNTIL_THE_OUTCOME
    if over != (state.legal_count == 0) or not 0 <= state.legal_count <= MAX_LEGAL:
        return Common.ONLY_A_MOVER_HAS_LEGAL_ACTIONS_AND_NEVER_NONE
    for index in range(state.legal_count):
        action = state.legal[index]
        if not 0 <= action < len(last_listed) or last_listed[action] == check:
            return Common.LEGAL_ACTIONS_EXIST_AND_DIFFER
        last_listed[action] = check
    paid = False
    for seat in range(MAX_SEATS):
        paid |= (state.returns[seat] != 0) | (state.win_shares[seat] != 0)
    if paid and not over:
        return Common.NOBODY_IS_PAID_BEFORE_THE_END
    if not 0 <= state.log.count - progress.events <= MAX_EVENTS_A_MOVE:
        return Common.THE_LOG_HOLDS_A_DECISIONS_EVENTS
    progress.events = state.log.count
    return ALL_HOLD


@cache
def _kernels(engine: Engine, invariants: Invariants) -> tuple[Callable[..., int], Callable[..., int]]:
    start, apply = engine.start, engine.apply
    open_books, first_own_broken = invariants.open_books, invariants.first_broken

    @kernel
    def first_broken(state: Any, books: Any, progress: _Progress, last_listed: Ints) -> int:
        common = _first_common_broken(state, progress, last_listed)
        if common != ALL_HOLD:
            return common
        own = first_own_broken(state, books, progress.decisions)
        return ALL_HOLD if own == ALL_HOLD else _COMMON + own

    @kernel
    def check(states: Structs, blank: Structs, books: Structs, progress: Structs, last_listed: Ints) -> int:
        open_books(blank[0], books[0])
        return first_broken(states[0], books[0], progress[0], last_listed)

    @kernel
    def play(states: Structs, blank: Structs, books: Structs, progress: Structs, last_listed: Ints, seeds: Ints) -> int:
        state, now = states[0], progress[0]
        open_books(blank[0], books[0])
        for index in range(len(seeds)):
            start(states, 0, blank, seeds[index])
            seed_stream(now.rng, seeds[index], _SAMPLING_STREAM)
            now.decisions = now.events = 0
            while True:
                broken = first_broken(state, books[0], now, last_listed)
                if broken != ALL_HOLD:
                    return broken
                if state.mover == NO_SEAT:
                    break
                apply(state, random_action(state, now.rng))
                now.decisions += 1
            now.games += 1
        return ALL_HOLD

    return check, play


class InvariantChecker:
    """The invariants of games that start from `blank`: a ruleset's, or the state that `read_position` gives."""

    def __init__(self, engine: Engine, invariants: Invariants, blank: Structs, actions: int) -> None:
        self._check, self._play = _kernels(engine, invariants)
        self._names = [member.label for member in (*Common, *invariants.names)]
        self._blank = blank
        self._books = invariants.books_type.array()
        self._actions = actions

    def first_broken(self, states: Structs, decisions: int = 0, earlier_events: int | None = None) -> str | None:
        """The name of an invariant that one game breaks. `earlier_events` were logged before its last decision."""
        events = states["log"]["count"][0] if earlier_events is None else earlier_events
        progress = _Progress.array(decisions=decisions, events=events)
        broken = self._check(states, self._blank, self._books, progress, np.zeros(self._actions, np.int64))
        return None if broken == ALL_HOLD else self._names[broken]

    def play(self, seeds: Ints) -> tuple[int, Violation | None]:
        """Play a random game for each seed, up to the first violation. Give the number of decisions, and it."""
        states, progress = np.zeros_like(self._blank), _Progress.array()
        broken = self._play(states, self._blank, self._books, progress, np.zeros(self._actions, np.int64), seeds)
        now: _Progress = progress[0]
        violation = None if broken == ALL_HOLD else Violation(self._names[broken], int(seeds[now.games]), now.decisions)
        return now.checks - now.games - (violation is not None), violation  # each game is also checked at its deal
