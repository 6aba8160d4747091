"""Finding a game by name. Game `x` is the package `x_env` with the heuristics `agents.heuristics.x`."""

import importlib
import pkgutil
from types import ModuleType
from typing import Any

from agents import heuristics
from tabletop.checks import look_up
from tabletop.lineup import Heuristics
from tabletop.ruleset import Ruleset


def game_names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(heuristics.__path__) if module.ispkg)


def rules_of(game: str, /, **options: Any) -> Ruleset:
    name = look_up("game", game, {name: name for name in game_names()})
    rules: Ruleset = importlib.import_module(f"{name}_env").raw_env.ruleset(**options)
    return rules


def heuristics_of(rules: Ruleset) -> Heuristics:
    found: Heuristics = importlib.import_module(f"{heuristics.__name__}.{rules.name}").HEURISTICS
    return found


def readings_of(rules: Ruleset) -> ModuleType:
    """The game's kernels `read_roles(state, weights, mind, chances)` and `role_of(state, seat)`."""
    return importlib.import_module(f"{heuristics.__name__}.{rules.name}.readings")
