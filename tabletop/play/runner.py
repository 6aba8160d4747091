"""The compiled part of an arena, which plays on until somebody outside the engine must decide."""

from collections.abc import Callable
from enum import auto
from functools import cache
from typing import Any

from tabletop.core.engine import Ints, random_action
from tabletop.core.rng import Rng, seed_stream
from tabletop.core.state import NO_SEAT, is_legal
from tabletop.jit.kernels import Code, kernel
from tabletop.jit.prefetch import prefetch
from tabletop.jit.structs import Structs

NO_ACTION = -1
_FIRST_SEAT_STREAM = 16


class Control(Code):
    RANDOM = auto()
    HEURISTIC = auto()
    NETWORK = auto()
    OUTSIDE = auto()


@kernel
def seed_seats(streams: Structs, rows: Ints, seeds: Ints) -> None:
    """Each seat has a stream apart from the deal's, so that changing one agent changes nobody else's luck."""
    for index in range(len(rows)):
        for seat in range(streams.shape[1]):
            seed_stream(streams[rows[index], seat], seeds[index], _FIRST_SEAT_STREAM + seat)


@kernel
def copy_states(states: Structs, sources: Ints, copies: Structs) -> None:
    for index in range(len(sources)):
        copies[index] = states[sources[index]]


@kernel
def no_network(states: Structs, row: int, agent: int, rng: Rng, data: Any) -> int:
    return NO_ACTION


@cache
def runner_of(
    apply: Callable[[Any, int], None], choose: Callable[[Any, Any, Any, Rng], int], think: Callable[..., int]
) -> Callable[..., None]:
    @kernel
    def run(rows: Ints, tables: Any) -> None:
        """Make each game's waiting action, and play on until an outside agent has a real choice or `made` is full."""
        states, actions, seating, controls, weights, streams, pause_at, decisions, made = tables[:9]
        has_bans, is_narrowed, scratches, networks = tables[9:]
        room = made.shape[1]
        for index in range(len(rows)):
            row = rows[index]
            prefetch(states, rows[min(index + 1, len(rows) - 1)])  # under a ban, each game makes one move at a time
            state, action = states[row], actions[row]
            actions[row] = NO_ACTION
            while state.mover != NO_SEAT:
                if action == NO_ACTION:
                    agent, rng = seating[row, state.mover], streams[row, state.mover]
                    if state.log.count >= pause_at[row]:
                        break
                    if state.legal_count == 1:
                        action = state.legal[0]
                    elif has_bans[agent] and not is_narrowed[row]:
                        break
                    elif controls[agent] == Control.HEURISTIC:
                        action = choose(state, weights[agent], scratches[0], rng)
                        if is_narrowed[row] and not is_legal(state, action):
                            raise ValueError("This game's heuristic made a move that its ban had struck out.")
                    elif controls[agent] == Control.RANDOM:
                        action = random_action(state, rng)
                    elif controls[agent] == Control.NETWORK:
                        action = think(states, row, agent, rng, networks)
                    else:
                        break
                if room:
                    made[row, decisions[row], 0], made[row, decisions[row], 1] = state.mover, action
                apply(state, action)
                action, is_narrowed[row] = NO_ACTION, False
                decisions[row] += 1
                if decisions[row] == room:
                    break

    return run
