"""Fingerprints of agents. Built-in ones are known by their play, and the others by their files.

Stored results carry these, so the games that are played here and the way they are hashed must never change.
"""

import json
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np

from agents.games import heuristics_of, rules_of
from agents.look_ahead import LookAhead
from agents.network.hashes import file_hash
from agents.pools.script import Script
from agents.search import Search
from tabletop.core.fingerprints import digest
from tabletop.core.ruleset import Ruleset
from tabletop.play.arena import Arena
from tabletop.play.lineup import Agent, ArrayAgent, CompiledAgent, Lineup, PythonAgent
from tabletop.play.turn import Turn
from tabletop.sim.game import game_at

_GAMES, _EVENTS = 96, 600
_SEARCHES, _SEARCH_BUDGET = 6, 2000
_SCRIPT_GAMES = 48

# For each id of the first release: the hash of its heuristics' source, and the fingerprint of their play.
_RELEASED = {
    "bang_v0": ("c51d7998b13083e2", "799a471634c471b6"),
    "million_v0": ("ee431ffec13e6679", "468fd9bbf9307e9e"),
}


def agents_hash(lineup: Lineup, files: Iterable[Path], versions: Iterable[str] = ()) -> str:
    own = [fingerprint(agent, lineup.rules).encode() for agent in lineup.agents]
    return digest(*own, *(file_hash(file).encode() for file in files), *map(str.encode, versions))


def released_agents_hash(lineup: Lineup, files: Iterable[Path]) -> str | None:
    """What the first release wrote for these agents, if it had this id and the heuristic still plays as it did."""
    rules = lineup.rules
    usual = json.dumps(rules_of(rules.env_id).options)
    if rules.env_id not in _RELEASED or _play(rules.env_id, usual, "{}") != _RELEASED[rules.env_id][1]:
        return None
    tuned = [agent.weights for agent in lineup.agents if isinstance(agent, CompiledAgent) and agent.weights is not None]
    weights = [json.dumps(each.tolist()).encode() for each in tuned]
    return digest(_RELEASED[rules.env_id][0].encode(), *weights, *(file.read_bytes() for file in files if file.suffix))


def fingerprint(agent: Agent, rules: Ruleset) -> str:
    """Of a built-in agent. A heuristic's changed weights count too, since a small change may show in few games."""
    options = json.dumps(rules.options)
    if isinstance(agent, PythonAgent) and agent.is_built_in:
        if isinstance(bot := agent.make(), LookAhead):  # its policy counts as a file
            return digest(json.dumps([bot.budget, *bot.tuning]).encode())
        plays = _play(rules.env_id, options, "{}"), _search(rules.env_id, options), str(vars(agent.make())["budget"])
        return digest(*map(str.encode, plays))
    if isinstance(agent, ArrayAgent) and isinstance(agent.decide, Script):
        return _script(rules.env_id, options, type(agent.decide))
    if not isinstance(agent, CompiledAgent):
        return ""
    if agent.weights is None:
        return _play(rules.env_id, options, None)
    usual = heuristics_of(rules).weights_type.array()
    names = [name for name in sorted(usual.dtype.names or ()) if agent.weights[name] != usual[name]]
    changes = json.dumps({name: agent.weights[name].item() for name in names})
    values = sorted((usual[name].item(), agent.weights[name].item()) for name in names)  # a weight may be renamed
    return digest(_play(rules.env_id, options, changes).encode(), json.dumps(values).encode())


def _openings(rules: Ruleset, changes: str | None, games: int, events: int) -> Arena:
    heuristics = heuristics_of(rules)
    agent = CompiledAgent("", None if changes is None else heuristics.weights_type.array(**json.loads(changes)))
    arena, rows = Arena(Lineup(rules, heuristics, [agent], {}, {}), games, keeps_moves=True), np.arange(games)
    arena.deal(rows, rows)
    arena.play_opening(rows, events)
    return arena


@lru_cache(maxsize=1024)
def _play(env_id: str, options: str, changes: str | None) -> str:
    arena = _openings(rules_of(env_id, **json.loads(options)), changes, _GAMES, _EVENTS)
    return digest(*(arena.actions_made(row).astype("<i2").tobytes() for row in range(_GAMES)))


@lru_cache(maxsize=1024)
def _search(env_id: str, options: str) -> str:
    rules = rules_of(env_id, **json.loads(options))
    search, states, found = Search(rules, _SEARCH_BUDGET), _openings(rules, "{}", _SEARCHES, 40).states, []
    for row in range(_SEARCHES):
        if not (game := game_at(rules, states, row)).is_over:
            found.append((search.act(Turn(game, np.random.default_rng(row))), search.spent))
    return digest(json.dumps(found).encode())


@lru_cache(maxsize=1024)
def _script(env_id: str, options: str, script: type[Script]) -> str:
    rules, rows = rules_of(env_id, **json.loads(options)), np.arange(_SCRIPT_GAMES)
    agent = ArrayAgent("script", "flat", script(rules))
    arena = Arena(Lineup(rules, heuristics_of(rules), [agent], {}, {}), len(rows), keeps_moves=True)
    arena.deal(rows, rows)
    playing = rows
    for _ in range(_EVENTS):
        playing = arena.advance(playing)
    return digest(*(arena.actions_made(row).astype("<i2").tobytes() for row in range(len(rows))))
