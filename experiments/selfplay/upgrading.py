"""Resuming a run that an earlier release began."""

import dataclasses
from contextlib import suppress

from agents.network.files import read_policy, seats_weights
from experiments.selfplay.defaults import DEFAULTS_WITHOUT_LEAGUE, WARM_START_IMITATION_RATE, league_defaults
from experiments.selfplay.settings import Settings
from experiments.selfplay.transfer import file_named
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


def new_actions_of_start(settings: Settings) -> list[int]:
    """The actions that the built-in network of `start_from` lacked, which earlier releases did not store.

    If that policy is gone, it is taken to have known them all, as one from the same edition does.
    """
    rules = settings.rules()
    with suppress(ValueError, OSError):
        path = file_named(settings.start_from, rules)
        _, provenance = seats_weights(path, *read_policy(path, rules), rules, settings.encoder_name)
        return [index for index, name in enumerate(provenance.needed.actions) if name not in provenance.names.actions]
    return []
