"""The shipped policies. Beside each is the settings file that made it."""

import json
from collections.abc import Iterable
from pathlib import Path

import safetensors

from agents.games import rules_of
from tabletop.core.ruleset import Ruleset

FOLDER = Path(__file__).parent


def pretrained_file(rules: Ruleset) -> Path:
    return fitting_file(sorted(FOLDER.glob(f"{rules.name}*.safetensors")), rules, "pretrained")


def fitting_file(files: Iterable[Path], rules: Ruleset, name: str, advice: str = "") -> Path:
    """The one of an agent's policies that was trained on these cards and this layout. Other options may differ.

    Of several, it is the one whose own options are most like these.
    """
    covered, likeness = [], {}
    for file in files:
        with safetensors.safe_open(file, "numpy") as opened:
            metadata = opened.metadata()
        options = json.loads(metadata["settings"])["options"]
        theirs = rules_of(rules.name, **options)
        if (len(theirs.actions), theirs.layout().shapes) == (len(rules.actions), rules.layout().shapes):
            likeness[file] = sum(rules.options[key] == value for key, value in theirs.options.items())
        covered.append(", ".join(f"{key}={value!r}" for key, value in options.items()) or "the default options")
    if likeness:
        return max(likeness, key=likeness.__getitem__)
    raise ValueError(
        f"No {name} policy fits these options of {rules.name}. There is one for each of: {'; '.join(covered)}. "
        f"{advice}Train your own with: renegade train {rules.name} --algo selfplay"
    )
