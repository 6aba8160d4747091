"""The entry points from Python into a game's kernels. They are written once here and compiled for each game."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tabletop.core.events import hide_unseen
from tabletop.core.layout import Observation, Pieces, put_history
from tabletop.core.rng import DEAL_STREAM, RANDOM_PLAY_STREAM, RESAMPLE_STREAM, Rng, below, deal_seed, seed_stream
from tabletop.core.state import NO_SEAT, GameState, as_index, is_legal
from tabletop.jit.kernels import direct, kernel, shared_kernel
from tabletop.jit.prefetch import prefetch, prefetch_after
from tabletop.jit.structs import Structs, copy_of
from tabletop.jit.words import clear

Ints: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.int8]

REFUSED = -2
"""What `Engine.step` returns in place of a mover when the action is illegal."""


@kernel
def write_mask(state: GameState, seat: int, mask: Mask) -> None:
    """Fill a seat's action mask. It is all zeros unless the seat is to move."""
    clear(mask)
    if seat == state.mover:
        for index in range(state.legal_count):
            mask[np.uint16(state.legal[index])] = 1


@kernel
def write_masks(states: Structs, rows: Ints, seats: Ints, masks: Mask) -> None:
    """Fill `masks[i]` for seat `seats[i]` of game `rows[i]`."""
    for index in range(len(rows)):
        write_mask(states[rows[index]], seats[index], masks[index])


@kernel
def random_action(state: GameState, rng: Rng) -> int:
    """A uniformly random legal action."""
    return state.legal[below(rng, state.legal_count)]


@kernel
def sample_actions(states: Structs, rngs: Structs, actions: Ints) -> None:
    """Fill `actions` with a random legal action for each game, drawn from that game's generator."""
    for row in range(len(states)):
        actions[row] = random_action(states[row], rngs[row])


@kernel
def first_illegal(states: Structs, rows: Ints, actions: Ints) -> int:
    """The index of the first action that is not legal in its game, or -1."""
    for index in range(len(rows)):
        if not is_legal(states[rows[index]], actions[index]):
            return index
    return -1


@kernel
def _fill_seeds(seed: int, numbers: Ints, seeds: Ints) -> None:
    for index in range(len(numbers)):
        seeds[index] = deal_seed(seed, numbers[index])


def deal_seeds(seed: int, numbers: Ints) -> Ints:
    """The seeds of the games with these numbers, in the series that `seed` starts."""
    seeds = np.empty_like(numbers)
    _fill_seeds(seed, numbers, seeds)
    return seeds


class Engine:
    """A game's compiled loops, built from five kernels that the game supplies.

    The loops are attributes with the names of the inner functions below. They take arrays of structs, because Python
    passes an array to compiled code faster than a single struct. A *blank* is an array of one state that is ready to be
    dealt: a ruleset's `blank`, or a position.

    Args:
        deal: `deal(state)` runs a blank state or a position, with its `rng` seeded, to the first decision.
        apply: `apply(state, action)` makes a legal action, and runs on to the next decision or the end.
        observe: `observe(state, seat, at, out)` writes what `seat` knows into the zeroed array `out`. `at` says where
            each piece of the observation lies.
        redeal: `redeal(state, seat)` deals again, from `state.rng`, all that `seat` cannot know. The result must not
            depend on the hidden facts that it replaces.
        tally: `tally(state, seat, row)` fills one seat's tallies.
    """

    def __init__(
        self,
        deal: Callable[[Any], None],
        apply: Callable[[Any, int], None],
        observe: Callable[[Any, int, Any, Observation], None],
        redeal: Callable[[Any, int], None],
        tally: Callable[[Any, int, Any], None],
    ) -> None:
        @shared_kernel
        def start(states: Structs, row: int, blank: Structs, seed: int) -> None:
            """Deal a game into one row."""
            states[row] = blank[0]
            seed_stream(states[row].rng, seed, DEAL_STREAM)
            deal(states[row])

        @kernel
        def start_many(states: Structs, rows: Ints, blank: Structs, seeds: Ints) -> None:
            """Deal a game into each of these rows, all from the same blank."""
            for index in range(len(rows)):
                start(states, rows[index], blank, seeds[index])

        @kernel
        def start_each(states: Structs, rows: Ints, blanks: Structs, seeds: Ints) -> None:
            """Deal a game into each of these rows, each from its own blank."""
            for index in range(len(rows)):
                start(states, rows[index], blanks[index : index + 1], seeds[index])

        @kernel
        def step(states: Structs, action: int) -> tuple[int, int]:
            """Make an action in `states[0]`. Return the next mover, or REFUSED, and the number of events so far."""
            state = states[0]
            if not is_legal(state, action):
                return REFUSED, int(state.log.count)
            apply(state, action)
            return int(state.mover), int(state.log.count)

        @shared_kernel
        def look_at(state: GameState, seat: int, at: Pieces, out: Observation, mask: Mask) -> None:
            """Write one seat's observation into `out`, and its action mask into `mask`."""
            clear(out)
            observe(state, seat, at, out)
            if at.history.length:
                put_history(state, seat, at.history, out)
            write_mask(state, seat, mask)

        @kernel
        def look(states: Structs, row: int, seat: int, spans: Structs, out: Observation, mask: Mask) -> None:
            """`look_at` for the game in one row."""
            look_at(states[row], as_index(seat), spans[0], out, mask)

        @kernel
        def look_many(states: Structs, rows: Ints, seats: Ints, spans: Structs, outs: Observation, masks: Mask) -> None:
            """`look` for seat `seats[i]` of game `rows[i]`."""
            for index in range(len(rows)):
                next_index = min(index + 1, len(rows) - 1)
                prefetch(states, rows[next_index])
                look(states, rows[index], seats[index], spans, outs[index], masks[index])

        @kernel
        def step_batch(
            states: Structs,
            actions: Ints,
            blank: Structs,
            seed: int,
            numbers: Ints,
            stride: int,
            finals: Structs,
            rewards: NDArray[np.float32],
            done: NDArray[np.bool_],
            movers: Ints,
            spans: Structs,
            outs: Observation,
            masks: Mask,
        ) -> None:
            """Step, restart and observe each game in one visit, while its state is in the CPU's cache.

            `numbers` holds each game's number in the series of `seed`. A finished game is copied to `finals`, and its
            row moves on by `stride` games. With empty `spans` nothing is observed.
            """
            clear(rewards)
            for row in range(len(states)):
                state = states[row]
                # A large batch does not fit a core's own cache. Up to the log's end, a step reads little of a state.
                prefetch_after(states, row + 1, "log")
                apply(state, actions[row])
                done[row] = state.mover == NO_SEAT
                if done[row]:
                    for seat in range(state.seats):
                        rewards[row, seat] = state.returns[seat]
                    finals[row] = states[row]
                    numbers[row] += stride
                    start(states, row, blank, deal_seed(seed, numbers[row]))
                movers[row] = state.mover
                if len(spans):
                    look(states, row, state.mover, spans, outs[row], masks[row])

        @kernel
        def playouts(states: Structs, blank: Structs, rngs: Structs, seeds: Ints) -> int:
            """Play a random game for each seed in `states[0]`, and return the number of decisions."""
            state = states[0]
            decisions = 0
            for index in range(len(seeds)):
                start(states, 0, blank, seeds[index])
                seed_stream(rngs[0], seeds[index], RANDOM_PLAY_STREAM)
                while state.mover != NO_SEAT:
                    apply(state, random_action(state, rngs[0]))
                    decisions += 1
            return decisions

        @shared_kernel
        def resample(states: Structs, seat: int, seed: int) -> None:
            """Deal again all that `seat` cannot know in `states[0]`, future randomness included."""
            state = states[0]
            seed_stream(state.rng, seed, RESAMPLE_STREAM)
            hide_unseen(state.log.ring, seat)
            redeal(state, seat)

        @kernel
        def tally_many(states: Structs, tallies: Structs) -> None:
            """Fill `tallies[game, seat]`."""
            for row in range(len(states)):
                for seat in range(states[row].seats):
                    tally(states[row], seat, tallies[row, seat])

        self.apply = apply
        self.tally = tally
        self.start = start
        self.start_many = start_many
        self.start_each = start_each
        self.step = step
        self.look = look
        self.look_many = look_many
        self.step_batch = step_batch
        self.playouts = playouts
        self.resample = resample
        self.tally_many = tally_many
        self._direct_step: Callable[[Structs, int], tuple[int, int]] | None = None
        self._direct_resample: Callable[[Structs, int, int], None] | None = None
        self._direct_looks: dict[np.dtype[Any], Callable[..., None]] = {}

    def direct_step(self, states: Structs) -> Callable[[Structs, int], tuple[int, int]]:
        """`step` without Numba's check of argument types, which takes longer than one game's step itself."""
        if self._direct_step is None:
            self._direct_step = direct(self.step, copy_of(states), 0)
        return self._direct_step

    def direct_resample(self, states: Structs, seat: int, seed: int) -> None:
        """Call `resample` without that check. `states` must be a writable array of one state."""
        if self._direct_resample is None:
            self._direct_resample = direct(self.resample, states, 0, 0)
        self._direct_resample(states, seat, seed)

    def direct_look(self, states: Structs, spans: Structs, out: Observation, mask: Mask) -> Callable[..., None]:
        """`look` without that check, for arguments of the same types as these."""
        if out.dtype not in self._direct_looks:
            self._direct_looks[out.dtype] = direct(self.look, copy_of(states[:1]), 0, 0, spans, out, mask)
        return self._direct_looks[out.dtype]
