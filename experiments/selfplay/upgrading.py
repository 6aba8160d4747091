"""Resuming a run that the first release began, when some settings had other defaults."""

import dataclasses

from experiments.selfplay.settings import DEFAULTS_WITHOUT_LEAGUE, WARM_START_IMITATION_RATE, Settings, league_defaults
from tabletop.core.ruleset import Json


def upgraded(settings: Settings, stored: Json) -> Settings:
    """Return the settings that resume a stored run.

    The first release had no league, and one imitation rate for all runs. The Python call that began one of its runs
    therefore makes other settings today, and gets that release's defaults back here.

    Args:
        settings: The settings that the caller gave.
        stored: The contents of the run's settings file.
    """
    is_from_first_release = "mixing" not in stored
    if not is_from_first_release:
        return settings

    changes: Json = {}
    if settings.opponents == league_defaults(settings.rules())["opponents"]:
        changes |= DEFAULTS_WITHOUT_LEAGUE
    if settings.start_from and settings.imitation_rate == WARM_START_IMITATION_RATE:
        changes["imitation_rate"] = stored.get("imitation_rate", WARM_START_IMITATION_RATE)
    return dataclasses.replace(settings, **changes)
