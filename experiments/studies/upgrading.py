"""Opens and resumes the studies that earlier releases stored.

Those of the first differ from later studies in three ways. Their settings name no env id. Users' bots were given a
different `turn.rng`. Their parts are named by hashes of source code, and later parts by hashes of behaviour.
"""

from dataclasses import replace

from agents.lineups import policy_hashes
from agents.network.hashes import released_hash
from experiments.evaluation.upgrading import released_hashes
from experiments.studies.study import Match
from tabletop.core.ruleset import Json, game_of
from tabletop.inputs.checks import plain
from tabletop.registry import env_ids

_STUDIES_THAT_HAD_THREE_RUNS = ("balance", "renegade", "deception")
_THREE_RUNS = ["expert", "expert:2", "expert:3"]


def earlier_defaults_in(settings: Json, study: str) -> Json:
    """Those of a stored study's settings that were defaults in an earlier release, so that the same command resumes."""
    if study in _STUDIES_THAT_HAD_THREE_RUNS and settings.get("populations") == _THREE_RUNS:
        return {"populations": _THREE_RUNS}
    return {}


def lacks_env_id(settings: Json) -> bool:
    """Whether stored settings name a game without its version, or no game at all, as the first release's do."""
    game = plain(str(settings.get("game", "")))
    return game == game_of(game)


def env_id_in(settings: Json, asked_for: str) -> str:
    """The env id under which a study was begun. The first release had each game's oldest.

    Args:
        settings: The settings in the study's folder.
        asked_for: The game that the study is about, for settings that name none.
    """
    game = plain(str(settings.get("game", game_of(plain(asked_for)))))
    versions = [env_id for env_id in env_ids() if game_of(env_id) == game]
    return versions[0] if versions else game


def upgraded_settings(stored: Json, env_id: str) -> Json:
    """Stored settings with this env id, unless they have their own or name another game."""
    if lacks_env_id(stored) and stored.get("game") in (None, game_of(env_id)):
        return stored | {"game": env_id}
    return stored


def as_first_released(match: Match) -> Match:
    """The match as the first release would have played it."""
    return replace(match, plan=replace(match.plan, legacy_bot_rng=True))


def description_in_part_names(match: Match) -> Json:
    """`match.describe()`, with the first release's hashes if that began the study and the match still plays alike."""
    if not match.plan.legacy_bot_rng:
        return match.describe()
    hashes = released_hashes(match.plan.lineup, match.plan.files())
    if not all(hashes.values()):
        return match.describe()
    return match.describe() | hashes | {"policies": policy_hashes(match.plan.lineup, released_hash)}
