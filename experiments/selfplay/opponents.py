"""How the settings name the opponents of a self-play run."""

import os
from collections.abc import Mapping
from typing import Any

from agents.names import ORACLE_PREFIX, Named, as_text, make_agent
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.checks import plain, real_number

# The opponents that the run itself supplies.
SELF = "self"
PAST = "past"
EXPLOITER = "exploiter"
OWN_OPPONENTS = (SELF, PAST, EXPLOITER)


def checked_opponents(opponents: object, rules: Ruleset) -> dict[str, float]:
    """Each opponent's share, by its name. A single agent stands for a share of 1."""
    given = {as_text(opponents): 1} if is_agent(opponents) else opponents
    if not isinstance(given, Mapping) or not all(is_agent(choice) for choice in given):
        raise ValueError(f"opponents must map agents' names to their shares of the games, and is {opponents!r}.")
    if any(map(is_agent, given.values())):
        raise ValueError(
            f"opponents maps agents to their shares of the games, which are numbers, and is {opponents!r}. "
            "A mapping from roles to agents belongs in `seats`."
        )

    shares: dict[str, float] = {}
    for choice, share in given.items():
        name = opponents_name(choice, rules)
        if isinstance(name, Named) and name in (*OWN_OPPONENTS, *shares):  # an object, whose name its user chose
            raise ValueError(f"Two opponents are called {str(name)!r}: give one of them another name.")
        shares[name] = shares.get(name, 0) + real_number(f"The share of {name}", share, 0)
    if not sum(shares.values()):
        raise ValueError("opponents must give some agent a share above zero.")
    return shares


def opponents_name(choice: Any, rules: Ruleset) -> str:
    """The name under which the settings hold an opponent. The agent is built once, to report any mistake early."""
    name = as_text(choice)
    if isinstance(name, Named):
        make_agent(name, rules)
        return name
    word = plain(os.fspath(name))
    if word in OWN_OPPONENTS:
        return word
    return make_agent(name, rules).name.removeprefix(ORACLE_PREFIX)


def is_agent(choice: object) -> bool:
    """Whether a value names an agent or is one, and is not a share or a mapping."""
    return isinstance(as_text(choice), str | os.PathLike)
