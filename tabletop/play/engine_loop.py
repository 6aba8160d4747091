"""The compiled loop. It plays each game on until the game ends or somebody outside the engine must decide."""

from collections.abc import Callable
from enum import auto
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tabletop.core.engine import Ints, random_action
from tabletop.core.rng import Rng
from tabletop.core.state import NO_SEAT, is_legal
from tabletop.jit.kernels import Code, kernel, shared_kernel
from tabletop.jit.prefetch import prefetch
from tabletop.jit.structs import Structs
from tabletop.play.move_log import ACTION, SEAT

NO_ACTION = -1


class Control(Code):
    """Who chooses an agent's moves."""

    RANDOM = auto()
    HEURISTIC = auto()
    NETWORK = auto()
    OUTSIDE = auto()  # the game waits until Python puts an action into `actions`


class GameArrays(NamedTuple):
    """The games, with a row for each table. `Tables` explains the arrays."""

    states: Structs
    seating: Ints
    actions: Ints
    move_counts: Ints
    streams: Structs
    pause_at_event: Ints
    constraints_applied: NDArray[np.bool_]
    move_log: NDArray[np.int16]


class AgentArrays(NamedTuple):
    """The agents, as the loop needs them. The last two are working memory, so each thread needs its own."""

    controls: Ints  # by agent
    weights: Structs  # by agent, for those that are heuristics
    has_constraints: NDArray[np.bool_]  # by agent
    scratch: Structs  # for the heuristic
    networks: Any  # the `Networks.data()` that `network_action`, which is `Networks.think`, takes


EngineLoop: TypeAlias = Callable[[Ints, GameArrays, AgentArrays], None]


@kernel
def no_network(states: Structs, row: int, agent: int, rng: Rng, networks: Any) -> int:
    """Stands in for `Networks.think` where no network plays."""
    return NO_ACTION


@cache
def engine_loop(
    apply: Callable[[Any, int], None],
    heuristic_action: Callable[[Any, Any, Any, Rng], int],
    network_action: Callable[..., int],
) -> EngineLoop:
    """Compile the loop around three kernels: a game's rules, its heuristic, and the networks."""

    @kernel
    def next_action(row: int, games: GameArrays, agents: AgentArrays) -> int:
        """The mover's action, or NO_ACTION if the game must wait for Python."""
        state = games.states[row]
        agent = games.seating[row, state.mover]
        rng = games.streams[row, state.mover]
        if state.log.count >= games.pause_at_event[row]:
            return NO_ACTION
        if state.legal_count == 1:
            return int(state.legal[0])
        if agents.has_constraints[agent] and not games.constraints_applied[row]:
            return NO_ACTION
        if agents.controls[agent] == Control.HEURISTIC:
            action = heuristic_action(state, agents.weights[agent], agents.scratch[0], rng)
            if games.constraints_applied[row] and not is_legal(state, action):
                raise ValueError("This game's heuristic made a move that its action constraint forbids.")
            return action
        if agents.controls[agent] == Control.RANDOM:
            return random_action(state, rng)
        if agents.controls[agent] == Control.NETWORK:
            return network_action(games.states, row, agent, rng, agents.networks)
        return NO_ACTION

    @shared_kernel
    def run(rows: Ints, games: GameArrays, agents: AgentArrays) -> None:
        """Make each game's pending action, if it has one, and play on. A game also stops when `move_log` is full."""
        move_capacity = games.move_log.shape[1]
        keeps_moves = move_capacity > 0
        for index in range(len(rows)):
            row = rows[index]
            next_row = rows[min(index + 1, len(rows) - 1)]
            prefetch(games.states, next_row)  # a game may make only one move, so the next is needed soon
            state = games.states[row]
            action = games.actions[row]
            games.actions[row] = NO_ACTION
            while state.mover != NO_SEAT:
                if action == NO_ACTION:
                    action = next_action(row, games, agents)
                if action == NO_ACTION:
                    break
                if keeps_moves:
                    games.move_log[row, games.move_counts[row], SEAT] = state.mover
                    games.move_log[row, games.move_counts[row], ACTION] = action
                apply(state, action)
                action = NO_ACTION
                games.constraints_applied[row] = False
                games.move_counts[row] += 1
                if keeps_moves and games.move_counts[row] == move_capacity:
                    break

    return run
