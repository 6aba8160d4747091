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
from tabletop.sim.encoders import make_encoder


def policy_output(agent: Agent, rules: Ruleset, states: Structs, rows: Ints) -> PolicyOutput | None:
    """What a network makes of the mover's decision in each of these games. Any other agent gives `None`.

    Its `roles` are indexed by seat here, and not by place.
    """
    movers = _movers(states, rows)
    if not isinstance(agent, ArrayAgent) or not isinstance(agent.decide, Player):
        return None
    found = agent.decide.policy_output(*make_encoder(rules, agent.encoder).many(states, rows, movers))
    if found.roles is None:
        return found
    places = (np.arange(rules.players) - movers[:, None]) % rules.players
    return found._replace(roles=np.take_along_axis(found.roles, places[:, :, None], 1))


def role_beliefs(agent: Agent, rules: Ruleset, states: Structs, rows: Ints) -> NDArray[np.float64] | None:
    """The probabilities `[game, seat, role]` that the agent gives as each game's mover, or `None` if it has none."""
    if isinstance(agent, CompiledAgent) and agent.weights is not None:
        probs = np.zeros((len(_movers(states, rows)), rules.players, rules.dimensions["roles"]))
        _reader(readings_of(rules).read_roles)(
            states, rows, agent.weights, heuristics_of(rules).scratch_type.array(), probs
        )
        return probs
    found = policy_output(agent, rules, states, rows)
    return None if found is None or found.roles is None else found.roles.astype(np.float64)


def true_roles(rules: Ruleset, states: Structs, rows: Ints) -> NDArray[np.int8]:
    """Each seat's role in these games, also where it lasts one round. It is -1 until it is chosen."""
    roles = np.empty((len(rows), rules.players), np.int8)
    _role_reader(readings_of(rules).role_of)(states, rows, roles)
    return roles


def _movers(states: Structs, rows: Ints) -> Ints:
    movers = states["mover"][rows].astype(np.int64)
    if (movers == NO_SEAT).any():
        raise ValueError("A game that is over has no mover to ask.")
    return movers


@cache
def _reader(read_roles: Callable[[Any, Any, Any, Any], None]) -> Callable[..., None]:
    @kernel
    def read(states: Structs, rows: Ints, weights: Structs, scratches: Structs, probs: NDArray[np.float64]) -> None:
        for index in range(len(rows)):
            read_roles(states[rows[index]], weights[0], scratches[0], probs[index])

    return read


@cache
def _role_reader(role_of: Callable[[Any, int], int]) -> Callable[..., None]:
    @kernel
    def read_truth(states: Structs, rows: Ints, roles: NDArray[np.int8]) -> None:
        for index in range(len(rows)):
            for seat in range(roles.shape[1]):
                roles[index, seat] = max(role_of(states[rows[index]], seat), -1)

    return read_truth
