"""A registered game's rules, by its name, and the parts of its `GameSpec` that agents use."""

from typing import Any

from tabletop.core.ruleset import Ruleset, game_of
from tabletop.inputs.checks import plain
from tabletop.inputs.terminal import notice
from tabletop.play.lineup import Heuristics
from tabletop.registry import RoleReadings, env_id_of, env_ids, game_spec, spec_of


def rules_of(game: str, /, **options: Any) -> Ruleset:
    """A game's rules under some options.

    Args:
        game: An env id such as `bang_v1`, or a game's name for its latest id.
        **options: The game's own options, such as `players`.
    """
    return game_spec(game).ruleset(**options)


def game_to_resume(game: str, stored_id: str | None) -> str:
    """How to name the game of stored work that is resumed.

    A game's bare name then means the id under which the work began, and not the latest. An explicit id stays as it is.
    """
    latest = env_id_of(game)
    if stored_id is None or stored_id == latest or stored_id not in env_ids():
        return game
    if plain(game) != game_of(stored_id):
        return game
    notice(f"Resuming under {stored_id}, the version with which this run began. New runs use {latest}.")
    return stored_id


def heuristics_of(rules: Ruleset) -> Heuristics:
    return spec_of(rules).heuristics


def readings_of(rules: Ruleset) -> RoleReadings:
    spec = spec_of(rules)
    if spec.readings is None:
        raise spec.lacks("readings", "Reasoning about roles")
    return spec.readings
