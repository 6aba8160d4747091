"""Finding a study by name, and laying a user's settings over its own."""

import importlib
import os
import tomllib
from collections.abc import Mapping
from importlib import resources
from types import ModuleType
from typing import Any

from experiments.settings_files import read_settings, table
from experiments.studies.study import Study
from tabletop.inputs.checks import known_keys, look_up, plain

NAMES = (
    "balance",
    "renegade",
    "deception",
    "bargaining",
    "survival",
    "roles",
    "deduction",
    "negotiation",
    "ladder",
    "survival-reward",
)

Given = str | os.PathLike[str] | Mapping[str, Any] | None


def study_name(name: object) -> str:
    return look_up("study", name, {plain(each): each for each in NAMES})


def module_of(name: str, part: str) -> ModuleType:
    return importlib.import_module(f"{__package__}.{plain(study_name(name))}.{part}")


def default_settings(name: str) -> str:
    """The text of a study's own settings file, to copy and change."""
    return (resources.files(__package__) / plain(study_name(name)) / "settings.toml").read_text("utf-8")


def load_study(name: str, given: Given = None, quick: bool = False, changes: Mapping[str, Any] | None = None) -> Study:
    """The study's own settings, then those `given`, then the table `quick` if it is asked for, and then `changes`."""
    settings = tomllib.loads(default_settings(name))
    del settings["format_version"]
    own_quick = settings["quick"]
    theirs = given if isinstance(given, Mapping) else {} if given is None else read_settings(given)
    # A file of another study is better named as such than by its first unknown key.
    if study_name(theirs.get("study", name)) != settings["study"]:
        raise ValueError(f"These are settings of the study {theirs['study']!r}, and not of {settings['study']!r}.")
    settings |= known_keys("setting", theirs, settings)
    del settings["study"]
    smaller = table("quick", settings.pop("quick"))
    smaller = own_quick | known_keys("quick setting", smaller, settings)
    kind: type[Study] = module_of(name, "games").STUDY
    full, reduced = kind.read(settings), kind.read(settings | smaller)
    if quick:
        for key in smaller:
            before, after = getattr(full, key), getattr(reduced, key)
            settings[key] = min(before, after) if isinstance(after, int) else after  # quick is never the larger
    return kind.read(settings | known_keys("setting", changes or {}, settings))
