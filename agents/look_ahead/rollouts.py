"""Rollouts: each makes one candidate move in one determinization, and lets the network play on in every seat."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.determinizing import MAX_ATTEMPTS
from agents.look_ahead.choices import Choice, count_world, narrow, open_choice
from agents.look_ahead.evaluations import Evaluation, sampled_index
from tabletop.core.engine import Ints
from tabletop.core.rng import Rng, i64, next_bits, seed_stream, u64, uniform
from tabletop.core.state import MAX_SEATS, NO_SEAT
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Struct, Structs

_WORLDS_STREAM = -1


class Rollout(Struct):
    """One candidate of one decision, in one determinization. The game itself lies in an array of the network's."""

    decision: int
    world: int
    candidate: int
    seat: int  # the one that searches
    evaluations: int
    is_over: bool
    value: float  # the seat's expected return, once it is over
    streams: Annotated[list[Rng], MAX_SEATS]


class Search(NamedTuple):
    """The searches of some decisions, which go forward side by side in rounds."""

    tuning: Structs  # a single `Tuning`
    states: Structs  # the true games; they are only copied, to be resampled
    rows: Ints  # by decision, its game
    fits: NDArray[np.float64]  # by decision, seat and role
    choices: Structs  # by decision
    # These are working memory.
    worlds: Structs  # by decision and determinization; each decision's first is the sampler's own
    rollouts: Structs  # those of the present round
    seeds: Ints  # by determinization and attempt
    draws: NDArray[np.float64]  # the same, with two for each


@kernel
def open_choices(search: Search, evaluations: Structs, streams: Structs) -> None:
    """Begin each decision's search from the network's evaluation of it, with random numbers from the mover's stream.

    The stream is not advanced. So in a match a seat's searches all draw the same seeds, and while it learns nothing new
    they meet the same determinizations, whose evaluations are cached.
    """
    for decision in range(len(search.rows)):
        row = search.rows[decision]
        choice = search.choices[decision]
        state = search.states[row]
        seed = i64(streams[row, state.mover].counter >> u64(1))
        seed_stream(choice.rng, seed, state.log.count)  # the number of events is public, and tells decisions apart
        open_choice(choice, evaluations[decision], next_bits(choice.rng), search.tuning[0])
        seed_stream(choice.rng, seed, _WORLDS_STREAM)  # from here on it draws the determinizations


@cache
def round_starter(draw_games: Callable[..., None]) -> Callable[[Search], int]:
    """Build `start_round` around one game's `determinizing.sampler_of`."""

    @kernel
    def start_round(search: Search) -> int:
        """Draw determinizations for each decision that is not settled, list their rollouts, and return how many."""
        count = 0
        for decision in range(len(search.rows)):
            choice = search.choices[decision]
            if choice.is_settled:
                continue
            row = search.rows[decision]
            _fill_random_numbers(search, choice.rng)
            known = search.states[row : row + 1]
            draw_games(known, search.fits[decision], search.seeds, search.draws, search.worlds[decision])
            for world in range(1, len(search.seeds) + 1):
                count = _list_rollouts(search, decision, world, choice, count)
        return count

    return start_round


@kernel
def _fill_random_numbers(search: Search, rng: Rng) -> None:
    for world in range(len(search.seeds)):
        for attempt in range(MAX_ATTEMPTS):
            search.seeds[world, attempt] = _next_seed(rng)
            search.draws[world, attempt, 0] = uniform(rng)
            search.draws[world, attempt, 1] = uniform(rng)


@kernel
def _next_seed(rng: Rng) -> int:
    seed: int = i64(next_bits(rng) >> u64(1))
    return seed


@kernel
def _list_rollouts(search: Search, decision: int, world: int, choice: Choice, count: int) -> int:
    """After the first `count`, add one for each running candidate, all with the same luck. Return the new count."""
    seed = _next_seed(choice.rng)
    for candidate in range(choice.count):
        if choice.is_running[candidate]:
            rollout = search.rollouts[count]
            rollout.decision = decision
            rollout.world = world
            rollout.candidate = candidate
            rollout.seat = search.worlds[decision, world].mover
            rollout.evaluations = 0
            rollout.is_over = False
            for seat in range(MAX_SEATS):
                seed_stream(rollout.streams[seat], seed, seat)
            count += 1
    return count


@kernel
def finish_round(search: Search, count: int) -> None:
    """Count the round's rollouts, which are all over, and narrow each decision's candidates."""
    tuning = search.tuning[0]
    for index in range(count):
        rollout = search.rollouts[index]
        choice = search.choices[rollout.decision]
        choice.latest[rollout.candidate] = rollout.value / tuning.unit
        choice.spent += max(rollout.evaluations, 1)  # so that rollouts which end at once use up the budget too
        # Each determinization's rollouts lie together, in the order of their candidates.
        if rollout.candidate == _last_running(choice):
            count_world(choice)
            if rollout.world == tuning.worlds_a_round:
                narrow(choice, tuning)


@kernel
def _last_running(choice: Choice) -> int:
    last = choice.count - 1
    while not choice.is_running[last]:
        last -= 1
    return last


class Steps(NamedTuple):
    """The kernels with which a network plays a rollout in `states[row]`, until the rollout `is_over`."""

    begin: Callable[[Search, Rollout, Structs, int], None]
    follow: Callable[[Search, Rollout, Any, Evaluation], None]


@cache
def steps_of(apply: Callable[[Any, int], None]) -> Steps:
    """Build them around one game's rules."""

    @kernel
    def play(rollout: Rollout, state: Any, action: int) -> None:
        """Make a move, and the forced moves after it."""
        while True:
            apply(state, action)
            if state.mover == NO_SEAT or state.legal_count > 1:
                break
            action = state.legal[0]
        if state.mover == NO_SEAT:
            rollout.value = state.returns[rollout.seat]
            rollout.is_over = True

    @kernel
    def begin(search: Search, rollout: Rollout, states: Structs, row: int) -> None:
        """Copy the determinization, and make the candidate move."""
        states[row] = search.worlds[rollout.decision, rollout.world]
        play(rollout, states[row], search.choices[rollout.decision].actions[rollout.candidate])

    @kernel
    def follow(search: Search, rollout: Rollout, state: Any, evaluation: Evaluation) -> None:
        """Take the network's evaluation of the pending decision: its move, or at the full depth its value."""
        rollout.evaluations += 1
        if state.mover == rollout.seat and rollout.evaluations >= search.tuning[0].depth:
            rollout.value = evaluation.value
            rollout.is_over = True
            return
        # The searching seat samples too, as it did when the value was learned, or rollouts would disagree with values.
        luck = next_bits(rollout.streams[state.mover])
        play(rollout, state, evaluation.actions[sampled_index(evaluation, luck)])

    return Steps(begin, follow)
