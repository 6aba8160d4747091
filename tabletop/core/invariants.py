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
from tabletop.core.rng import RANDOM_PLAY_STREAM, Rng, seed_stream
from tabletop.core.state import MAX_LEGAL, MAX_SEATS, NO_SEAT, UNDECIDED, GameState
from tabletop.jit.kernels import Code, constant, kernel
from tabletop.jit.structs import Int64, Struct, Structs

ALL_HOLD = -1
"""What a check returns when no invariant is broken."""

_MARKS = constant(random.Random(0).sample(range(2**48), 256))


@dataclass(frozen=True)
class Invariants:
    """What a game's `invariants` module supplies.

    Attributes:
        names: An enum with a member for each invariant.
        books_type: A struct for the totals that a game conserves, such as its cards or its money.
        open_books: The kernel `open_books(start, books)`, which notes those totals from a blank state or a position.
        first_broken: The kernel `first_broken(state, books, decisions)`, which returns a member of `names`, or
            ALL_HOLD. `decisions` is the number made so far.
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


_COMMON_COUNT = len(Common)  # a game's own invariants are numbered after these


class Violation(NamedTuple):
    """A broken invariant, with what is needed to play its game again."""

    invariant: str
    seed: int
    decisions: int  # made in that game before it showed


class _Progress(Struct):
    rng: Rng
    games: Int64  # finished
    checks: Int64
    decisions: int  # in the current game
    events: int  # at the last check


@kernel
def mark(byte: int) -> int:
    """A large random number for a byte. Collections that differ have equal sums of marks about once in 2**48."""
    number: int = _MARKS[byte & 255]
    return number


@kernel
def _legal_actions_exist_and_differ(state: GameState, check: int, last_listed: Ints) -> bool:
    """`last_listed[action]` is the number of the last check that saw the action, so it never needs clearing."""
    for index in range(state.legal_count):
        action = state.legal[index]
        if not 0 <= action < len(last_listed) or last_listed[action] == check:
            return False
        last_listed[action] = check
    return True


@kernel
def _anyone_is_paid(state: GameState) -> bool:
    paid = False
    for seat in range(MAX_SEATS):
        paid |= (state.returns[seat] != 0) | (state.win_shares[seat] != 0)
    return paid


@kernel
def _first_common_broken(state: GameState, progress: _Progress, last_listed: Ints) -> int:
    progress.checks += 1
    is_over = state.outcome != UNDECIDED
    if is_over != (state.mover == NO_SEAT) or not NO_SEAT <= state.mover < state.seats:
        return Common.THERE_IS_A_MOVER_UNTIL_THE_OUTCOME
    if is_over != (state.legal_count == 0) or not 0 <= state.legal_count <= MAX_LEGAL:
        return Common.ONLY_A_MOVER_HAS_LEGAL_ACTIONS_AND_NEVER_NONE
    if not _legal_actions_exist_and_differ(state, progress.checks, last_listed):
        return Common.LEGAL_ACTIONS_EXIST_AND_DIFFER
    if not is_over and _anyone_is_paid(state):
        return Common.NOBODY_IS_PAID_BEFORE_THE_END
    if not 0 <= state.log.count - progress.events <= MAX_EVENTS_A_MOVE:
        return Common.THE_LOG_HOLDS_A_DECISIONS_EVENTS
    progress.events = state.log.count
    return ALL_HOLD


@cache
def _kernels(engine: Engine, invariants: Invariants) -> tuple[Callable[..., int], Callable[..., int]]:
    """One game's `check` and `play`. Each returns the number of the first broken invariant, or ALL_HOLD."""
    start = engine.start
    apply = engine.apply
    open_books = invariants.open_books
    first_own_broken = invariants.first_broken

    @kernel
    def first_broken(state: GameState, books: Struct, progress: _Progress, last_listed: Ints) -> int:
        common = _first_common_broken(state, progress, last_listed)
        if common != ALL_HOLD:
            return common
        own = first_own_broken(state, books, progress.decisions)
        return ALL_HOLD if own == ALL_HOLD else _COMMON_COUNT + own

    @kernel
    def check(states: Structs, blank: Structs, books: Structs, progress: Structs, last_listed: Ints) -> int:
        open_books(blank[0], books[0])
        return first_broken(states[0], books[0], progress[0], last_listed)

    @kernel
    def play(states: Structs, blank: Structs, books: Structs, progress: Structs, last_listed: Ints, seeds: Ints) -> int:
        state = states[0]
        so_far = progress[0]
        open_books(blank[0], books[0])
        for index in range(len(seeds)):
            start(states, 0, blank, seeds[index])
            # `Batch.sample` draws from the same stream, so a batch of one game can play a failed game again.
            seed_stream(so_far.rng, seeds[index], RANDOM_PLAY_STREAM)
            so_far.decisions = 0
            so_far.events = 0
            while True:
                broken = first_broken(state, books[0], so_far, last_listed)
                if broken != ALL_HOLD:
                    return broken
                if state.mover == NO_SEAT:
                    break
                apply(state, random_action(state, so_far.rng))
                so_far.decisions += 1
            so_far.games += 1
        return ALL_HOLD

    return check, play


class InvariantChecker:
    """Checks the invariants of games that all start from one state.

    Args:
        engine: The game's engine.
        invariants: The game's own invariants, which are checked after the common ones.
        blank: Where the games start: a ruleset's `blank`, or the state that `read_position` returns.
        actions: The size of the action space.
    """

    def __init__(self, engine: Engine, invariants: Invariants, blank: Structs, actions: int) -> None:
        self._check, self._play = _kernels(engine, invariants)
        self._names = [member.label for member in (*Common, *invariants.names)]
        self._blank = blank
        self._books = invariants.books_type.array()
        self._actions = actions

    def first_broken(self, states: Structs, decisions: int = 0, earlier_events: int | None = None) -> str | None:
        """The name of the first invariant that one game breaks, or `None`.

        Args:
            states: An array of one state.
            decisions: The number of decisions made so far.
            earlier_events: The number of events before the last decision. By default its events are not checked.
        """
        if earlier_events is None:
            earlier_events = states["log"]["count"][0]
        progress = _Progress.array(decisions=decisions, events=earlier_events)
        last_listed = np.zeros(self._actions, np.int64)
        broken = self._check(states, self._blank, self._books, progress, last_listed)
        return None if broken == ALL_HOLD else self._names[broken]

    def play(self, seeds: Ints) -> tuple[int, Violation | None]:
        """Play a random game for each seed, and stop at the first violation.

        Returns:
            The number of decisions made, and the violation if there was one.
        """
        states = np.zeros_like(self._blank)
        progress = _Progress.array()
        last_listed = np.zeros(self._actions, np.int64)
        broken = self._play(states, self._blank, self._books, progress, last_listed, seeds)
        so_far: _Progress = progress[0]
        # A game is checked once when it is dealt, and once after each decision.
        if broken == ALL_HOLD:
            return so_far.checks - so_far.games, None
        games_dealt = so_far.games + 1
        violation = Violation(self._names[broken], int(seeds[so_far.games]), so_far.decisions)
        return so_far.checks - games_dealt, violation
