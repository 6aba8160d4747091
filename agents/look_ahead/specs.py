"""A searching agent's name and identity."""

import dataclasses
from functools import partial

from agents.beliefs import believer_of, has_beliefs
from agents.games import readings_of
from agents.look_ahead.searcher import LookAhead, player_with_value
from agents.network.players import MlpPlayer
from agents.specs import AgentSpec, Origin
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.checks import whole_number
from tabletop.play.lineup import Agent, ArrayAgent, BatchAgent, SearchAgent, SingleAgent, Source, map_single_agents
from tabletop.registry import spec_of

BUDGET = 1000
"""The most evaluations of the network for one move, by default."""
_MOST_BUDGET = 10**9


def checked_budget(name: str, budget: object) -> int:
    return whole_number(name, budget, 1, _MOST_BUDGET)


def search_spec(
    name: str, network: AgentSpec, budget: int, rules: Ruleset, beliefs: AgentSpec | None = None
) -> AgentSpec:
    """The search with a network, and with its own beliefs unless others are given."""
    build = partial(_build, name, network, budget, rules, beliefs)
    spec = dataclasses.replace(network, name=name, build=build, policy=None, inner=network, members=())
    if beliefs is None:
        return spec
    return dataclasses.replace(
        spec,
        origin=Origin.OBJECT if network.is_object or beliefs.is_object else Origin.SETTINGS,
        files=(*network.files, *beliefs.files),
        versions=(*network.versions, beliefs.name, *beliefs.versions),
        is_identifiable=network.is_identifiable and beliefs.is_identifiable,
        beliefs=beliefs,
    )


def _build(name: str, network: AgentSpec, budget: int, rules: Ruleset, beliefs: AgentSpec | None) -> Agent:
    believer = None
    if beliefs is not None:
        readings_of(rules)  # a game without them is refused before any play
        believer = believer_of(beliefs, rules)
    agent = map_single_agents(network.build(), partial(_searching, believer, budget, rules))
    return dataclasses.replace(agent, name=name)


def _searching(believer: SingleAgent | None, budget: int, rules: Ruleset, network: SingleAgent) -> SearchAgent:
    if player_with_value(network) is None:
        raise _has_no_value(network)
    assert isinstance(network, ArrayAgent | BatchAgent)
    source = network.source if believer is None else _joined(network.source, believer.source)
    if believer is None and spec_of(rules).readings is not None and has_beliefs(network, rules):
        believer = network
    # Results mark an agent that sees everything by its encoder.
    encoder = "oracle" if isinstance(believer, ArrayAgent) and believer.encoder == "oracle" else network.encoder
    search = LookAhead(network, believer, budget)
    return SearchAgent(f"{network.name}:search", encoder, search, constraints=network.constraints, source=source)


def _joined(network: Source, believer: Source) -> Source:
    return Source(
        runs_users_code=network.runs_users_code or believer.runs_users_code,
        is_versioned=network.is_versioned and believer.is_versioned,
        wrapped_files=(*network.wrapped_files, *believer.wrapped_files),
        found_versions=(*network.found_versions, *believer.found_versions),
    )


def _has_no_value(agent: SingleAgent) -> ValueError:
    if isinstance(agent, SearchAgent):
        return ValueError(f"{agent.name} already searches. Give its underlying network instead.")
    cause = "it is not a network that this library can run"
    if isinstance(agent, ArrayAgent) and isinstance(agent.decide, MlpPlayer):
        cause = "an MLP's policy file holds no critic"
    return ValueError(
        f"Search needs a network with a value function, and {agent.name} has no value function: {cause}. A policy "
        "from self-play has one, and so does a torch module that returns logits and values."
    )
