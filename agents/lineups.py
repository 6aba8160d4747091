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
from tabletop.play.lineup import Agent, ArrayAgent, Lineup
from tabletop.play.places import Place, check_distinct, read_place


def make_lineup(rules: Ruleset, table: Any, seats: Mapping[Any, Any] | None = None) -> Lineup:
    """Build and seat the agents of a match. An agent that is named twice is built once.

    Args:
        rules: The rules that they play under.
        table: The agent in every seat that `seats` does not name.
        seats: Maps places, as `read_place` reads them, to agents.
    """
    if seats is not None and not isinstance(seats, Mapping):
        raise ValueError(f"seats must map roles or seat numbers to agents, and is {seats!r}.")
    if seats is not None and are_shares(seats):
        raise ValueError(
            f"{seats!r} maps agents to shares, but a mapping from roles or seats to agents is needed. To sample among "
            "several agents, give agents.mixture(...) as one agent."
        )
    specs = [agent_spec(table, rules)]
    indices: dict[Hashable, int] = {identity_of(table): 0}
    places = [read_place(rules, key) for key in seats or {}]
    check_distinct(places)
    by_place: dict[Place, int] = {}
    for place, choice in zip(places, (seats or {}).values(), strict=True):
        if identity_of(choice) not in indices:
            indices[identity_of(choice)] = len(specs)
            specs.append(agent_spec(choice, rules))
        by_place[place] = indices[identity_of(choice)]
    return Lineup(rules, heuristics_of(rules), with_distinct_names(specs, rules), by_place)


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
