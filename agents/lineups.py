"""From a match's `table` and `seats` to a lineup."""

import dataclasses
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

from agents.games import heuristics_of
from agents.names import agent_spec, are_shares, built, identity_of, stored_spec
from agents.network.hashes import file_hash
from agents.specs import AgentSpec
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.checks import whole_number
from tabletop.play.lineup import Agent, ArrayAgent, Lineup


def make_lineup(rules: Ruleset, table: Any, seats: Mapping[Any, Any] | None = None) -> Lineup:
    """Build and seat the agents of a match. An agent that is named twice is built once.

    Args:
        rules: The rules that they play under.
        table: The agent in every seat that `seats` does not name.
        seats: Maps a role, which means every seat that holds it, or a seat's number to an agent.
    """
    if seats is not None and not isinstance(seats, Mapping):
        raise ValueError(f"seats must map roles or seat numbers to agents, and is {seats!r}.")
    if seats is not None and are_shares(seats):
        raise ValueError(
            f"{seats!r} maps agents to shares, and a mapping from roles or seats to agents is needed. "
            "To draw among agents, give agents.mixture(...) as one agent."
        )
    specs = [agent_spec(table, rules)]
    indices: dict[Hashable, int] = {identity_of(table): 0}
    by_place: dict[str | int, int] = {}
    for key, choice in (seats or {}).items():
        place = place_named(rules, key)
        if place in by_place:
            raise ValueError(f"{key!r} is given an agent twice.")
        if identity_of(choice) not in indices:
            indices[identity_of(choice)] = len(specs)
            specs.append(agent_spec(choice, rules))
        by_place[place] = indices[identity_of(choice)]

    by_role = {rules.role_number(place): index for place, index in by_place.items() if isinstance(place, str)}
    by_seat = {place: index for place, index in by_place.items() if isinstance(place, int)}
    return Lineup(rules, heuristics_of(rules), with_distinct_names(specs, rules), by_role, by_seat)


def place_named(rules: Ruleset, key: Any) -> str | int:
    """A role under this game's own name for it, or a seat's number, which may come as text."""
    if isinstance(key, str):
        is_number = key.strip().removeprefix("-").isdecimal()
        if not is_number:
            return rules.role_names[rules.role_number(key)]
        key = int(key)
    return whole_number("A seat", key, 0, rules.players - 1)


def policy_hashes(lineup: Lineup, hash_of: Callable[[Path], str] = file_hash) -> dict[str, str]:
    """Each learned agent's name with the hash of its policy. That shows later whether the policy is still the same."""
    hashes = {}
    for agent in lineup.single_agents():
        spec = stored_spec(agent.name, lineup.rules) if isinstance(agent, ArrayAgent) else None
        if spec is not None and spec.policy is not None:
            hashes[agent.name] = hash_of(spec.policy)
    return hashes


def with_distinct_names(specs: Sequence[AgentSpec], rules: Ruleset) -> list[Agent]:
    """Two agents must not share their rows of a report, so an object whose name is taken gets a number."""
    agents = [built(spec, rules) for spec in specs]
    taken = {agent.name for agent, spec in zip(agents, specs, strict=True) if spec.is_name}
    for index, spec in enumerate(specs):
        if spec.is_name:
            continue
        name = agents[index].name
        while name in taken:
            name += f"#{index}"
        taken.add(name)
        agents[index] = dataclasses.replace(agents[index], name=name)
    return agents
