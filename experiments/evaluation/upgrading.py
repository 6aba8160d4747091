"""All that is needed to open and resume the results of earlier releases.

The first release's files differ in three ways. They lack the columns that count bots' calls. Their users' bots had
another `turn.rng`. And they name the rules and the agents by hashes of source code, where later files hash behaviour.
Those of the first two releases also lack the `IDENTITY_KEYS` and `HASH_BY_PLACE`.
"""

import json
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from agents.fingerprints import heuristic_play
from agents.games import rules_of
from tabletop.core.fingerprints import digest
from tabletop.core.ruleset import Json
from tabletop.play.lineup import CompiledAgent, Lineup

BOT_COLUMNS = {"bot_calls": None, "fallbacks": 0}
"""The columns that its rows lack, and what they read as."""
IDENTITY_KEYS = ("wrapped_agents", "models")
"""The hashes of what a user's code was seen to load: see `plans.loaded_agent_hashes`."""
HASH_BY_PLACE = "agents_hash_by_place"
"""`agents_hash` depends on the order of `seats`, and must stay as earlier releases computed it. This one does not."""
_HASHES = ("rules_hash", "agents_hash")

# By env id: the hash of the heuristics' source in that release, and the fingerprint of their play.
_HEURISTICS_SOURCE = {"bang_v0": "c51d7998b13083e2", "million_v0": "ee431ffec13e6679"}
_HEURISTICS_PLAY = {"bang_v0": "799a471634c471b6", "million_v0": "468fd9bbf9307e9e"}


def upgraded_header(stored: Json) -> Json:
    """A match's header in today's form. Any other header stays as it is.

    `released_streams` lists the ranges of games in which users' bots had the first release's `turn.rng`.
    `released_hashes` has the hashes as that release computed them.
    """
    if "first_game" not in stored or "released_streams" in stored:
        return stored
    return stored | {
        "released_streams": [[stored["first_game"], stored["end_game"]]],
        "released_hashes": {name: stored[name] for name in _HASHES},
    }


def upgraded_rows(rows: pl.LazyFrame) -> pl.LazyFrame:
    missing = [name for name in BOT_COLUMNS if name not in rows.collect_schema()]
    return rows.with_columns(pl.lit(BOT_COLUMNS[name], pl.Int32).alias(name) for name in missing)


def has_only_released_hashes(header: Json) -> bool:
    """Whether the first release wrote it, so that it lacks the hashes of behaviour."""
    return "released_hashes" in header and header["released_hashes"]["rules_hash"] == header["rules_hash"]


def made_comparable(first: Json, second: Json) -> tuple[Json, Json]:
    """Two headers in the terms that both have, so that an earlier release's work is recognised as the same."""
    if has_only_released_hashes(first) or has_only_released_hashes(second):
        first = first | first.get("released_hashes", {})
        second = second | second.get("released_hashes", {})
    if HASH_BY_PLACE in first and first[HASH_BY_PLACE] == second.get(HASH_BY_PLACE):
        second = second | {"agents_hash": first["agents_hash"]}
    unknown = {key: None for key in IDENTITY_KEYS if key not in first or key not in second}
    return first | unknown, second | unknown


def released_hashes(lineup: Lineup, files: Iterable[Path]) -> Json:
    """The hashes that the first release wrote for this match. One is None if things no longer play as they did."""
    release = lineup.rules.release
    has_same_rules = release is not None and lineup.rules.plays_as(release.source_hash)
    return {
        "rules_hash": release.source_hash if release and has_same_rules else None,
        "agents_hash": _released_agents_hash(lineup, files),
    }


def _released_agents_hash(lineup: Lineup, files: Iterable[Path]) -> str | None:
    env_id = lineup.rules.env_id
    if env_id not in _HEURISTICS_PLAY or heuristic_play(rules_of(env_id)) != _HEURISTICS_PLAY[env_id]:
        return None
    weights = [
        json.dumps(agent.weights.tolist()).encode()
        for agent in lineup.agents
        if isinstance(agent, CompiledAgent) and agent.weights is not None
    ]
    contents = [file.read_bytes() for file in files if file.suffix]
    return digest(_HEURISTICS_SOURCE[env_id].encode(), *weights, *contents)
