"""What an agent thinks: its beliefs about roles, and a network's probabilities of each move and its value."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.games import heuristics_of, readings_of
from agents.network.players import Player, PolicyOutput
from tabletop.core.engine import Ints
from tabletop.core.ruleset import Ruleset
from tabletop.core.state import NO_SEAT
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs
from tabletop.play.lineup import Agent, ArrayAgent, CompiledAgent
from tabletop.registry import spec_of
from tabletop.sim.encoders import make_encoder


def policy_output(agent: Agent, rules: Ruleset, states: Structs, rows: Ints) -> PolicyOutput | None:
    """Run an agent's network on the current player's decision in each of some games.

    Args:
        agent: The agent to ask.
        rules: The game.
        states: An array of games.
        rows: Which of them to ask about. None of those may be over.

    Returns:
        The network's outputs, with `roles` indexed by seat and not by place, or `None` for any other kind of agent.
    """
    movers = _movers(states, rows)
    if not isinstance(agent, ArrayAgent) or not isinstance(agent.decide, Player):
        return None
    observations, masks = make_encoder(rules, agent.encoder).many(states, rows, movers)
    output = agent.decide.policy_output(observations, masks)
    if output.roles is None:
        return output
    return output._replace(roles=by_seat(output.roles, movers))


def by_seat(by_place: NDArray[Any], movers: Ints) -> NDArray[Any]:
    """Turn beliefs `[game, place, role]`, whose places count clockwise from the mover, into `[game, seat, role]`."""
    players = by_place.shape[1]
    place_of_seat = (np.arange(players) - movers[:, None]) % players
    return np.take_along_axis(by_place, place_of_seat[:, :, None], 1)


def role_beliefs(agent: Agent, rules: Ruleset, states: Structs, rows: Ints) -> NDArray[np.float64] | None:
    """Return what an agent in the current player's seat believes about the roles, in each of some games.

    Args:
        agent: The agent to ask.
        rules: The game.
        states: An array of games.
        rows: Which of them to ask about. None of those may be over.

    Returns:
        The probabilities `[game, seat, role]`, or `None` for an agent without beliefs.
    """
    if isinstance(agent, CompiledAgent) and agent.weights is not None and spec_of(rules).readings is not None:
        return _heuristic_beliefs(agent.weights, rules, states, rows)
    output = policy_output(agent, rules, states, rows)
    if output is None or output.roles is None:
        return None
    return output.roles.astype(np.float64)


def _heuristic_beliefs(weights: Structs, rules: Ruleset, states: Structs, rows: Ints) -> NDArray[np.float64]:
    movers = _movers(states, rows)
    probs = np.zeros((len(movers), rules.players, rules.dimensions["roles"]))
    read_beliefs = _beliefs_kernel(readings_of(rules).read_roles)
    read_beliefs(states, rows, weights, heuristics_of(rules).scratch_type.array(), probs)
    return probs


def true_roles(rules: Ruleset, states: Structs, rows: Ints) -> NDArray[np.int8]:
    """Return the roles `[game, seat]` in `states[rows]`, even if they last one round. A role is -1 until chosen."""
    roles = np.empty((len(rows), rules.players), np.int8)
    read_true_roles = _true_roles_kernel(readings_of(rules).role_of)
    read_true_roles(states, rows, roles)
    return roles


def _movers(states: Structs, rows: Ints) -> Ints:
    movers = states["mover"][rows].astype(np.int64)
    if (movers == NO_SEAT).any():
        raise ValueError("The game is over, so there is no current player to ask.")
    return movers


@cache
def _beliefs_kernel(read_roles: Callable[[Any, Any, Any, Any], None]) -> Callable[..., None]:
    @kernel
    def read_beliefs(
        states: Structs, rows: Ints, weights: Structs, scratches: Structs, probs: NDArray[np.float64]
    ) -> None:
        for index in range(len(rows)):
            read_roles(states[rows[index]], weights[0], scratches[0], probs[index])

    return read_beliefs


@cache
def _true_roles_kernel(role_of: Callable[[Any, int], int]) -> Callable[..., None]:
    @kernel
    def read_true_roles(states: Structs, rows: Ints, roles: NDArray[np.int8]) -> None:
        for index in range(len(rows)):
            for seat in range(roles.shape[1]):
                roles[index, seat] = max(role_of(states[rows[index]], seat), -1)

    return read_true_roles
