"""The benchmark's test pool is held out. These functions notice when something would learn from it."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from agents.names import agent_spec, find_spec, innermost_specs
from agents.network.files import read_policy
from agents.pools import members as pools
from agents.specs import AgentSpec
from tabletop.core.ruleset import Ruleset


def in_test_pool(choice: Any, rules: Ruleset) -> bool:
    """Whether an agent is a test-pool player or a copy of one, even in a constraint, a mixture or a search."""
    spec = find_spec(choice, rules)
    return spec is not None and _holds_test_player(spec, rules)


def _holds_test_player(spec: AgentSpec, rules: Ruleset) -> bool:
    parts = [part for part in (spec.inner, spec.beliefs, *spec.members) if part is not None]
    if parts:
        return any(_holds_test_player(part, rules) for part in parts)
    return any(map(_is_test_player, innermost_specs(spec, rules)))


def _is_test_player(spec: AgentSpec) -> bool:
    return spec.is_test_script or (spec.policy is not None and pools.is_test_policy(spec.policy))


def saw_test_pool(file: Path, rules: Ruleset) -> bool:
    """Whether a policy is one of the test pool's, trained with it, or began as one that did."""
    if pools.is_test_policy(file):
        return True
    _, metadata = read_policy(file, rules)
    return metadata.get("saw_test_pool") == "true"


def warn_of_test_pool(choices: Iterable[Any], rules: Ruleset, start: Path | None = None) -> None:
    """Call this with the agents that something is about to learn from, and the policy that it starts as."""
    held_out = [agent_spec(choice, rules).name for choice in choices if in_test_pool(choice, rules)]
    if start is not None and saw_test_pool(start, rules):
        held_out.append(f"the weights of {start}")
    if held_out:
        warnings.warn(
            f"The benchmark's test pool is held out, but this run uses {', '.join(held_out)}. The score of an agent "
            "that is trained or tuned with it cannot be compared with others. Use the validation pool: "
            f"{', '.join(pools.members(rules.name, pools.VALIDATION))}.",
            stacklevel=3,
        )
