"""Finds a study by name, and applies a user's settings on top of its defaults."""

import importlib
import os
import tomllib
from collections.abc import Mapping
from importlib import resources
from types import ModuleType
from typing import Any, Literal

from experiments.settings_files import read_settings, table
from experiments.studies.study import Study
from tabletop.core.ruleset import Json
from tabletop.inputs.checks import known_keys, look_up, plain

NAMES = (
    "balance",
    "renegade",
    "deception",
    "bargaining",
    "walkers",
    "survival",
    "roles",
    "deduction",
    "negotiation",
    "ladder",
    "survival-reward",
)

Given = str | os.PathLike[str] | Mapping[str, Any] | None


def study_name(name: object) -> str:
    """A study's name as `NAMES` spells it.

    Raises:
        ValueError: If there is no such study.
    """
    return look_up("study", name, {plain(each): each for each in NAMES})


def module_of(name: str, part: Literal["games", "report"]) -> ModuleType:
    """Import one of a study's modules. They are slow to import, so each is imported only when it is needed."""
    return importlib.import_module(f"{__package__}.{_package_name(name)}.{part}")


def default_settings(name: str) -> str:
    """The text of a study's default settings file, which you can copy and change."""
    return (resources.files(__package__) / _package_name(name) / "settings.toml").read_text("utf-8")


def load_study(
    name: str,
    given: Given = None,
    quick: bool = False,
    changes: Mapping[str, Any] | None = None,
    earlier_defaults: Mapping[str, Any] | None = None,
) -> Study:
    """Read a study's settings. `changes` takes precedence over `quick`, and that over `given`.

    Args:
        name: The study's name, which selects the defaults.
        given: A TOML file or a mapping.
        quick: Whether to apply the section `quick`.
        changes: Individual settings.
        earlier_defaults: Defaults with which a stored study began, and that have since changed.

    Raises:
        ValueError: If a setting is unknown, or its value is wrong.
    """
    defaults = tomllib.loads(default_settings(name))
    del defaults["format_version"]
    defaults |= earlier_defaults or {}
    users_settings = _as_mapping(given)
    # It is more helpful to say that a file is of another study than to name its first unknown key.
    if study_name(users_settings.get("study", name)) != defaults["study"]:
        other = users_settings["study"]
        raise ValueError(f"These are settings of the study {other!r}, but you asked for {defaults['study']!r}.")

    settings = defaults | known_keys("setting", users_settings, defaults)
    del settings["study"]
    users_quick_section = table("quick", settings.pop("quick"))
    quick_section = defaults["quick"] | known_keys("quick setting", users_quick_section, settings)

    study_type: type[Study] = module_of(name, "games").STUDY
    quick_changes = _quick_changes(study_type, settings, quick_section)  # it is checked even if it does not apply
    if quick:
        settings |= quick_changes
    return study_type.read(settings | known_keys("setting", changes or {}, settings))


def _package_name(name: str) -> str:
    return plain(study_name(name))


def _as_mapping(given: Given) -> Mapping[str, Any]:
    if given is None:
        return {}
    return given if isinstance(given, Mapping) else read_settings(given)


def _quick_changes(study_type: type[Study], settings: Json, quick_section: Json) -> Json:
    """The checked values of the section `quick`. A quick run never uses a larger number than the full run."""
    full = study_type.read(settings)
    reduced = study_type.read(settings | quick_section)
    changes = {}
    for key in quick_section:
        value = getattr(reduced, key)
        changes[key] = min(value, getattr(full, key)) if isinstance(value, int) else value
    return changes
