"""Finding a game by name. Game `x` is the package `x_env` with the heuristics `agents.heuristics.x`."""

import importlib.util
import pkgutil
import re
import sys
from functools import cache
from types import ModuleType
from typing import Any

from agents import heuristics
from tabletop.core.ruleset import Ruleset, game_of
from tabletop.inputs.checks import look_up, plain
from tabletop.play.lineup import Heuristics


def game_names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(heuristics.__path__) if module.ispkg)


@cache
def _env_ids() -> dict[str, str]:
    """The id that each way to name a game stands for: its ids, and its bare name for the latest."""
    ids: dict[str, str] = {}
    for game in game_names():
        package = importlib.util.find_spec(f"{game}_env")
        modules = pkgutil.iter_modules(package.submodule_search_locations if package else [])
        versions = sorted(int(found[1]) for each in modules if (found := re.fullmatch(rf"{game}_v(\d+)", each.name)))
        ids |= {game: f"{game}_v{versions[-1]}"} | {f"{game}_v{number}": f"{game}_v{number}" for number in versions}
    return ids


def game_choices() -> list[str]:
    return list(_env_ids())


def env_id_of(game: str) -> str:
    return look_up("game", game, _env_ids())


def rules_of(game: str, /, **options: Any) -> Ruleset:
    """`game` is an env id, or a game's name for its latest id."""
    env_id = env_id_of(game)
    rules: Ruleset = importlib.import_module(f"{game_of(env_id)}_env.{env_id}").raw_env.ruleset(**options)
    return rules


def continued(game: str, stored_id: str | None) -> str:
    """How to name the game of stored work that goes on. It keeps its id, unless `game` asks for another."""
    if env_id_of(game) == stored_id or stored_id is None or stored_id not in _env_ids().values():
        return game
    if plain(game) != game_of(stored_id):
        return game
    print(f"Going on under {stored_id}, as this work began. New work is {env_id_of(game)}.", file=sys.stderr)
    return stored_id


def heuristics_of(rules: Ruleset) -> Heuristics:
    found: Heuristics = importlib.import_module(f"{heuristics.__name__}.{rules.name}").HEURISTICS
    return found


def readings_of(rules: Ruleset) -> ModuleType:
    """The game's kernels `read_roles(state, weights, scratch, probs)` and `role_of(state, seat)`."""
    return importlib.import_module(f"{heuristics.__name__}.{rules.name}.readings")
