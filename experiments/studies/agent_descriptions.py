"""One sentence about each agent that a report names.

Only the stored name is read, so a report can be drawn again without running a user's code or finding a user's files.
"""

import re

from agents.expert import RUNS
from agents.names import BASELINE, ORACLE_PREFIX
from agents.pools import members as pools
from agents.text.openai_api import PREFIX as MODEL_PREFIX
from agents.tuning import built_in
from tabletop.core.ruleset import Ruleset

_SEARCH = re.compile(r"(?:(?P<network>.+):)?search(?::(?P<budget>[\d_,]+))?")

_BUILT_IN = {
    "random": "a built-in agent that picks uniformly among its legal moves",
    "heuristic": "the built-in rule-based agent, which scores each legal move and plays the best one",
    "heuristic:population": "a built-in mixture that draws one of many randomly weighted heuristics for each game",
    "scripted:population": "a built-in agent that draws one of many generated rule-of-thumb players for each game",
    "pretrained": "a small built-in neural network that was trained mostly against the rule-based heuristic",
    "expert": "the strong built-in neural network, which was trained by league self-play",
}
_STYLES = {
    "bang": {
        "heuristic:balancer": "that, as the Renegade, supports whichever side is weaker",
        "heuristic:loyalist": "that, as the Renegade, plays like a Deputy until the Outlaws are eliminated",
        "heuristic:raider": "that, as the Renegade, sides with the Outlaws until the Deputies are eliminated",
        "heuristic:lurker": "that, as the Renegade, starts no fight until only two players are left",
        "heuristic:naive": "that ignores how the others behave, and only counts which roles are still hidden",
    },
    "million": {
        "heuristic:honest": "that never lies and keeps every promise",
        "heuristic:bluffer": "that lies in most rounds and breaks every promise that it can",
        "heuristic:stubborn": "that never leaves a heist, although it pays others to leave",
        "heuristic:driver": "that always chooses the Driver",
    },
}


def describe_agent(name: str, rules: Ruleset) -> str:
    """The words that complete the sentence "NAME is ...", for an agent's name as results give it."""
    if name.startswith(ORACLE_PREFIX):
        agent = describe_agent(name.removeprefix(ORACLE_PREFIX), rules)
        return f"{agent}, and it sees the hidden roles and cards"
    if name.lower().startswith(MODEL_PREFIX):
        return "a language model that you supplied"
    return _describe_built_in(name.strip().lower(), rules) or "your own agent"


def _describe_built_in(name: str, rules: Ruleset) -> str | None:
    """Returns None if no built-in agent has this name. A user's agent is never allowed to take such a name."""
    name = name.replace(BASELINE, "heuristic", 1)
    if name in _BUILT_IN:
        return _BUILT_IN[name]
    if name in RUNS:
        return f"independent training run {RUNS[name]} of the strong built-in neural network, expert"
    if name in built_in(rules):
        style = _STYLES.get(rules.name, {}).get(name, "with different weights")
        return f"a variant of the built-in rule-based agent {style}"
    if name in pools.members(rules.name):
        return "one of the built-in benchmark's held-out opponents"
    search = _SEARCH.fullmatch(name)
    if search is None:
        return None
    if search["network"] is None:
        return "a built-in agent that tries its moves in simulated games, which the rule-based heuristic plays out"
    if search["network"].endswith(".py"):  # a user's class that happens to be called Search
        return None
    return f"{describe_agent(search['network'], rules)}, with look-ahead search added"
