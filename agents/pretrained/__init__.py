"""The shipped policies. Beside each is the settings file that made it."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import safetensors

from agents.games import rules_of
from tabletop.core.ruleset import Json, Ruleset

FOLDER = Path(__file__).parent


def pretrained_file(rules: Ruleset) -> Path:
    """Return the file of the agent `pretrained` that fits these rules."""
    return fitting_file(sorted(FOLDER.glob(f"{rules.name}*.safetensors")), rules, "pretrained")


def fitting_file(files: Sequence[Path], rules: Ruleset, name: str, advice: str = "") -> Path:
    """Choose the one of an agent's policies that was trained on these cards and this layout.

    Other options may differ. Of several that fit, it is the one that shares most options with these rules.

    Args:
        files: The agent's policies for this game.
        rules: The game that it is to play.
        name: The agent's name, for the error.
        advice: A sentence for the error, with a space after it.

    Raises:
        ValueError: If none fits.
    """
    if not files:
        raise ValueError(f"No {name} policy ships for {rules.name}. Train your own with: renegade train {rules.name}")
    needed = _interface(rules)
    shared_options = {}
    for file in files:
        trained_on, interface = _trained_on(rules.name, file)
        if interface == needed:
            shared_options[file] = sum(rules.options[key] == value for key, value in trained_on.options.items())
    if not shared_options:
        available = "; ".join(_described(_training_options(file)) for file in files)
        raise ValueError(
            f"No {name} policy fits these options of {rules.name}. There is one for each of: {available}. "
            f"{advice}Train your own with: renegade train {rules.name}"
        )
    return max(shared_options, key=lambda file: shared_options[file])


def _interface(rules: Ruleset) -> object:
    """What a policy needs to be the same: the number of actions, and the shapes of an observation's pieces."""
    return len(rules.actions), rules.layout().shapes


@cache
def _trained_on(game: str, file: Path) -> tuple[Ruleset, object]:
    """A shipped policy's rules and their interface. Building those for every file would be most of a short match."""
    rules = rules_of(game, **_training_options(file))
    return rules, _interface(rules)


def _training_options(file: Path) -> Json:
    with safetensors.safe_open(file, "numpy") as opened:
        options: Json = json.loads(opened.metadata()["settings"])["options"]
    return options


def _described(options: Json) -> str:
    return ", ".join(f"{key}={value!r}" for key, value in options.items()) or "the default options"
