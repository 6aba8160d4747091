"""Who is in which pool. A member's name is its pool's and its own: `test:mole`."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from agents.pools.script import Script
from agents.pretrained import fitting_file
from tabletop.core.ruleset import Ruleset
from tabletop.registry import game_spec

TEST, VALIDATION = "test", "validation"
POLICIES = Path(__file__).with_name("policies")
_LEARNED = {TEST: ("learned-1", "learned-2"), VALIDATION: ("learned",)}


@cache
def scripts(game: str) -> Mapping[str, type[Script]]:
    pools = game_spec(game).pool_scripts
    return {f"{pool}:{name}": script for pool, own in pools.items() for name, script in own.items()}


def members(game: str, pool: str | None = None) -> list[str]:
    """Of one pool, or of both."""
    learned = [f"{each}:{name}" for each, names in _LEARNED.items() for name in names]
    names = [*scripts(game), *learned] if scripts(game) else []
    return [name for name in names if pool in (None, name.partition(":")[0])]


def policy_file(name: str, rules: Ruleset) -> Path:
    return fitting_file(sorted(POLICIES.glob(f"{name.replace(':', '-')}.{rules.name}*.safetensors")), rules, name)


def is_test_policy(file: Path) -> bool:
    """Also a copy of one."""
    theirs = POLICIES.glob(f"{TEST}-*.safetensors")
    return any(each.stat().st_size == file.stat().st_size and each.read_bytes() == file.read_bytes() for each in theirs)
