"""Who is in which pool. A member's name is its pool's and its own: `test:mole`."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from agents.pools.script import Script
from agents.pretrained import fitting_file
from tabletop.core.ruleset import Ruleset
from tabletop.registry import game_spec

TEST = "test"
VALIDATION = "validation"
POLICIES = Path(__file__).with_name("policies")
_LEARNED = {TEST: ("learned-1", "learned-2"), VALIDATION: ("learned",)}


@cache
def scripts(game: str) -> Mapping[str, type[Script]]:
    """Return a game's scripted players, by their full names."""
    by_name: dict[str, type[Script]] = {}
    for pool, pool_scripts in game_spec(game).pool_scripts.items():
        by_name |= {f"{pool}:{name}": script for name, script in pool_scripts.items()}
    return by_name


def members(game: str, pool: str | None = None) -> list[str]:
    """Return the full names of a game's players in one pool, or by default in both."""
    if not scripts(game):  # the game has no pools
        return []
    names = list(scripts(game))
    for learned_pool, learned in _LEARNED.items():
        names += [f"{learned_pool}:{name}" for name in learned]
    return [name for name in names if pool is None or name.startswith(f"{pool}:")]


def policy_file(name: str, rules: Ruleset) -> Path:
    """Return the file of the learned member `name` that fits these rules."""
    stem = name.replace(":", "-")
    return fitting_file(sorted(POLICIES.glob(f"{stem}.{rules.name}*.safetensors")), rules, name)


def is_test_policy(file: Path) -> bool:
    """Whether a file is one of the test pool's policies, or a copy of one."""
    size = file.stat().st_size
    same_size = [policy for policy in POLICIES.glob(f"{TEST}-*.safetensors") if policy.stat().st_size == size]
    return any(policy.read_bytes() == file.read_bytes() for policy in same_size)
