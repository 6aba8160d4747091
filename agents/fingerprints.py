"""Fingerprints of agents. Built-in ones are known by their play, and the others by their files.

Stored results carry these, so the games that are played here and the way they are hashed must never change.
"""

import json
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agents.games import heuristics_of, rules_of
from agents.look_ahead.searcher import LookAhead
from agents.network.hashes import file_hash
from agents.pools.script import Script
from agents.search import Search
from tabletop.core.fingerprints import digest
from tabletop.core.ruleset import Ruleset
from tabletop.play.arena import Arena
from tabletop.play.lineup import (
    Agent,
    ArrayAgent,
    CompiledAgent,
    Lineup,
    MixedAgent,
    PopulationAgent,
    PythonAgent,
    SearchAgent,
)
from tabletop.play.tables import Tables
from tabletop.play.turn import Turn
from tabletop.registry import spec_of
from tabletop.sim.game import game_at

_GAMES = 96
_EVENTS = 600  # at which each of those games is cut off
_SEARCHES = 6
_SEARCH_BUDGET = 2000
_EVENTS_BEFORE_SEARCH = 40
_SCRIPT_GAMES = 48
_NO_CHANGES = "{}"


def agents_hash(lineup: Lineup, files: Iterable[Path], versions: Iterable[str] = ()) -> str:
    """One hash of all that is known to decide a lineup's play."""
    texts = [fingerprint(agent, lineup.rules) for agent in lineup.agents]
    texts += [file_hash(file) for file in files]
    texts += versions
    return _digest_of(*texts)


def fingerprint(agent: Agent, rules: Ruleset) -> str:
    """A hash of a built-in agent's play. It is empty for any other agent."""
    if isinstance(agent, MixedAgent):
        members = [fingerprint(member, rules) for member in agent.members]
        return _digest_of(json.dumps([list(agent.probabilities), agent.is_per_seat]), *members)
    if isinstance(agent, CompiledAgent):
        return _compiled_fingerprint(agent, rules)
    if isinstance(agent, ArrayAgent) and isinstance(agent.decide, Script):
        return _script_play(_RulesKey.of(rules), type(agent.decide))
    if isinstance(agent, PopulationAgent):
        return _population_play(_RulesKey.of(rules))
    if isinstance(agent, SearchAgent) and isinstance(agent.search, LookAhead):  # its policy counts as a file
        believer = agent.search.believer
        beliefs = "" if believer is None else fingerprint(believer, rules)
        return _digest_of(json.dumps(agent.search.tuning(rules).tolist()), beliefs)
    if isinstance(agent, PythonAgent) and agent.is_built_in:
        bot = agent.make()
        assert isinstance(bot, Search)
        return _digest_of(heuristic_play(rules), _search_play(_RulesKey.of(rules)), str(bot.budget))
    return ""


def heuristic_play(rules: Ruleset) -> str:
    """A hash of the plain heuristic's moves in some fixed games."""
    return _compiled_play(_RulesKey.of(rules), _NO_CHANGES)


class _RulesKey(NamedTuple):
    """Rules as the key of a cache."""

    env_id: str
    options: str

    @classmethod
    def of(cls, rules: Ruleset) -> "_RulesKey":
        return cls(rules.env_id, json.dumps(rules.options))

    def rules(self) -> Ruleset:
        return rules_of(self.env_id, **json.loads(self.options))


def _compiled_fingerprint(agent: CompiledAgent, rules: Ruleset) -> str:
    """A heuristic's changed weights count too, since a small change may show in few games."""
    if agent.weights is None:
        return _compiled_play(_RulesKey.of(rules), None)
    weights_type = heuristics_of(rules).weights_type
    usual = weights_type.array()
    changed = [name for name in sorted(weights_type.FIELDS) if agent.weights[name] != usual[name]]
    changes = {name: agent.weights[name].item() for name in changed}
    play = _compiled_play(_RulesKey.of(rules), json.dumps(changes))
    values = sorted((usual[name].item(), changes[name]) for name in changed)  # without names, which may change
    return _digest_of(play, json.dumps(values))


@lru_cache(maxsize=1024)
def _compiled_play(key: _RulesKey, changes: str | None) -> str:
    return _digest_of_moves(_play_openings(key.rules(), changes, _GAMES, _EVENTS))


@lru_cache(maxsize=1024)
def _search_play(key: _RulesKey) -> str:
    rules = key.rules()
    search = Search(rules, _SEARCH_BUDGET)
    tables = _play_openings(rules, _NO_CHANGES, _SEARCHES, _EVENTS_BEFORE_SEARCH)
    outcomes = []
    for row in tables.unfinished(np.arange(_SEARCHES)).tolist():
        turn = Turn(game_at(rules, tables.states, row), np.random.default_rng(row))
        outcomes.append((search.act(turn), search.spent))
    return _digest_of(json.dumps(outcomes))


@lru_cache(maxsize=1024)
def _script_play(key: _RulesKey, script: type[Script]) -> str:
    rules = key.rules()
    return _play_outside_engine(ArrayAgent("script", "flat", script(rules)), rules)


@lru_cache(maxsize=1024)
def _population_play(key: _RulesKey) -> str:
    rules = key.rules()
    population = spec_of(rules).scripted_population
    assert population is not None
    return _play_outside_engine(population("population", rules), rules)


def _play_outside_engine(agent: ArrayAgent | PopulationAgent, rules: Ruleset) -> str:
    arena = Arena(Lineup(rules, heuristics_of(rules), [agent]), _SCRIPT_GAMES, keeps_moves=True)
    rows = np.arange(_SCRIPT_GAMES)
    arena.deal(rows, seeds=rows)
    for _ in range(_EVENTS):
        rows = arena.advance(rows)
    return _digest_of_moves(arena.tables)


def _play_openings(rules: Ruleset, changes: str | None, games: int, events: int) -> Tables:
    """Games up to so many events. `changes` is JSON with a heuristic's changed weights, or None for random play."""
    heuristics = heuristics_of(rules)
    weights = None if changes is None else heuristics.weights_type.array(**json.loads(changes))
    tables = Tables(Lineup(rules, heuristics, [CompiledAgent("", weights)]), games, keeps_moves=True)
    rows = np.arange(games)
    tables.deal(rows, seeds=rows)
    tables.pause_at_event[:] = events
    tables.run(rows)
    return tables


def _digest_of_moves(tables: Tables) -> str:
    return digest(*(tables.move_log.of_table(row).astype("<i2").tobytes() for row in range(len(tables))))


def _digest_of(*texts: str) -> str:
    return digest(*(text.encode() for text in texts))
