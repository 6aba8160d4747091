"""Agents that a record or a results file names. A file is data, so a name in it never makes a bot's code run."""

import hashlib
from pathlib import Path

from agents.names import BASELINE, built_in, files_of
from tabletop.lineup import ArrayAgent, Lineup
from tabletop.ruleset import Ruleset


def trusted_choice(name: str, rules: Ruleset) -> str | None:
    """How to ask for the agent of this name, if it is built in or a policy on this machine."""
    choice = name.removeprefix("oracle:")
    if ".py:" in choice.lower():
        return None
    word = choice.strip().lower().replace(BASELINE, "heuristic", 1)
    is_built_in = word in ("random", "pretrained", *built_in(rules)) or word.partition(":")[0] == "search"
    return choice if is_built_in or _policy_file(choice, rules) else None


def policy_hash(name: str, rules: Ruleset) -> str | None:
    """It tells whether the file behind a learned agent's name is still the one that played."""
    file = _policy_file(name.removeprefix("oracle:"), rules)
    return None if file is None else hashlib.sha256(file.read_bytes()).hexdigest()[:16]


def policy_hashes(lineup: Lineup) -> dict[str, str]:
    names = [agent.name for agent in lineup.agents if isinstance(agent, ArrayAgent)]
    return {name: digest for name in names if (digest := policy_hash(name, lineup.rules))}


def _policy_file(choice: str, rules: Ruleset) -> Path | None:
    try:
        return next(iter(files_of(choice, rules)), None)
    except (ValueError, OSError, RuntimeError):  # any text can be a name: one too long for a path, or `~nobody/x.y`
        return None
