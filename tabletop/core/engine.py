"""The entry points from Python into a game's kernels. They are written once here and compiled for each game."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tabletop.core.events import hide_unseen
from tabletop.core.layout import Observation, put_history
from tabletop.core.rng import Rng, below, deal_seed, seed_stream
from tabletop.core.state import NO_SEAT, GameState, is_legal
from tabletop.jit.kernels import direct, kernel
from tabletop.jit.prefetch import prefetch
from tabletop.jit.structs import Structs, copy_of

Ints: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.int8]

REFUSED = -2
_RESAMPLE_STREAM = -1


@kernel
def write_mask(state: GameState, seat: int, mask: Mask) -> None:
    for action in range(len(mask)):
        mask[action] = 0
    if seat == state.mover:
        for index in range(state.legal_count):
            mask[state.legal[index]] = 1


@kernel
def write_masks(states: Structs, rows: Ints, seats: Ints, masks: Mask) -> None:
    for index in range(len(rows)):
        write_mask(states[rows[index]], seats[index], masks[index])


@kernel
def random_action(state: GameState, rng: Rng) -> int:
    return state.legal[below(rng, state.legal_count)]


@kernel
def sample_actions(states: Structs, rngs: Structs, actions: Ints) -> None:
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
def fill_seeds(seed: int, numbers: Ints, seeds: Ints) -> None:
    for index in range(len(numbers)):
        seeds[index] = deal_seed(seed, numbers[index])


def deal_seeds(seed: int, numbers: Ints) -> Ints:
    """The seeds of these games in the series that `seed` starts."""
    seeds = np.empty_like(numbers)
    fill_seeds(seed, numbers, seeds)
    return seeds


class Engine:
    """A game's compiled core, made of five kernels that the game supplies.

    deal(state)                       Run a blank state or a position, its `rng` seeded, to the first decision.
    apply(state, action)              Make a legal action, and run on to the next decision or the end.
    observe(state, seat, at, out)     Write what `seat` knows into the zeroed `out`, at the spans `at`.
    redeal(state, seat)               Deal all that `seat` cannot know again from `state.rng`. The result must not
                                      depend on the hidden facts that it replaces.
    tally(state, seat, row)           Fill one seat's tallies.
    """

    def __init__(
        self,
        deal: Callable[[Any], None],
        apply: Callable[[Any, int], None],
        observe: Callable[[Any, int, Any, Observation], None],
        redeal: Callable[[Any, int], None],
        tally: Callable[[Any, int, Any], None],
    ) -> None:
        @kernel
        def start(states: Structs, row: int, blank: Structs, seed: int) -> None:
            states[row] = blank[0]
            seed_stream(states[row].rng, seed, 0)
            deal(states[row])

        @kernel
        def start_many(states: Structs, rows: Ints, blank: Structs, seeds: Ints) -> None:
            for index in range(len(rows)):
                start(states, rows[index], blank, seeds[index])

        @kernel
        def start_each(states: Structs, rows: Ints, blanks: Structs, seeds: Ints) -> None:
            for index in range(len(rows)):
                start(states, rows[index], blanks[index : index + 1], seeds[index])

        @kernel
        def step(states: Structs, action: int) -> tuple[int, int]:
            """Give the next mover, or REFUSED, and the number of events so far."""
            state = states[0]
            if not is_legal(state, action):
                return REFUSED, int(state.log.count)
            apply(state, action)
            return int(state.mover), int(state.log.count)

        @kernel
        def look(states: Structs, row: int, seat: int, spans: Structs, out: Observation, mask: Mask) -> None:
            state, at = states[row], spans[0]
            for index in range(len(out)):
                out[index] = 0.0
            observe(state, seat, at, out)
            if at.history.length:
                put_history(state, seat, at.history, out)
            write_mask(state, seat, mask)

        @kernel
        def look_many(states: Structs, rows: Ints, seats: Ints, spans: Structs, outs: Observation, masks: Mask) -> None:
            for index in range(len(rows)):
                prefetch(states, rows[min(index + 1, len(rows) - 1)])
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
            """Step, restart and observe each game in one visit, while its state is in the processor's cache."""
            for row in range(len(states)):
                state = states[row]
                prefetch(states, row + 1)  # a large batch does not fit a core's own cache
                apply(state, actions[row])
                done[row] = state.mover == NO_SEAT
                for seat in range(state.seats):
                    rewards[row, seat] = state.returns[seat] if done[row] else 0.0
                if done[row]:
                    finals[row] = states[row]
                    numbers[row] += stride
                    start(states, row, blank, deal_seed(seed, numbers[row]))
                movers[row] = state.mover
                if len(spans):
                    look(states, row, state.mover, spans, outs[row], masks[row])

        @kernel
        def playouts(states: Structs, blank: Structs, rngs: Structs, seeds: Ints) -> int:
            """Play a random game for each seed in `states[0]`, and give the number of decisions."""
            state, decisions = states[0], 0
            for index in range(len(seeds)):
                start(states, 0, blank, seeds[index])
                seed_stream(rngs[0], seeds[index], 1)
                while state.mover != NO_SEAT:
                    apply(state, random_action(state, rngs[0]))
                    decisions += 1
            return decisions

        @kernel
        def resample(states: Structs, seat: int, seed: int) -> None:
            state = states[0]
            seed_stream(state.rng, seed, _RESAMPLE_STREAM)
            hide_unseen(state.log.ring, seat)
            redeal(state, seat)

        @kernel
        def tally_many(states: Structs, tallies: Structs) -> None:
            for row in range(len(states)):
                for seat in range(states[row].seats):
                    tally(states[row], seat, tallies[row, seat])

        self._direct: dict[Any, Callable[..., Any]] = {}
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

    def direct_step(self, blank: Structs) -> Callable[[Structs, int], tuple[int, int]]:
        """`step` for one game at a time from Python, where the call takes longer than the work."""
        if "step" not in self._direct:
            self._direct["step"] = direct(self.step, copy_of(blank), 0)
        return self._direct["step"]

    def direct_look(self, states: Structs, spans: Structs, out: Observation, mask: Mask) -> Callable[..., None]:
        if out.dtype not in self._direct:
            self._direct[out.dtype] = direct(self.look, copy_of(states[:1]), 0, 0, spans, out, mask)
        return self._direct[out.dtype]
