"""`experiments.train`: self-play in one call. Importing this module does not import torch."""

import os
from pathlib import Path
from typing import Any

from agents.extras import require
from agents.games import rules_of
from experiments.selfplay.settings import Settings
from tabletop.inputs.checks import known_keys


def train(
    game: str, out: str | os.PathLike[str], *, resume: bool = False, progress: bool = False, **settings: Any
) -> Path:
    """Train a policy by self-play. It needs the `train` extra.

    Args:
        game: The game's name, or an environment id.
        out: The run's folder.
        resume: Whether to resume the run in `out`, if there is one. Give the settings with which it began; `steps`
            may be larger.
        progress: Whether to show a progress bar.
        **settings: Any setting of self-play (the fields of `experiments.selfplay.settings.Settings`), such as `steps`,
            `seed`, `role` or `opponents`, and any of the game's own options, such as `players`.

    Returns:
        The path of the policy, which can be named as an agent.

    Raises:
        ValueError: If a setting is unknown or wrong, or if `out` holds other work.

    Example:
        >>> policy = experiments.train("bang", out="runs/a", steps=1e6, players=5)
        >>> experiments.compare("bang", policy, "heuristic", players=5)
    """
    checked = _settings_from_keywords(game, settings)
    require("train", "Training")
    from experiments.selfplay import trainer  # imports torch

    return trainer.train(checked, Path(out), resume=resume, progress=progress)


def _settings_from_keywords(game: str, keywords: dict[str, Any]) -> Settings:
    """Sort keywords into the trainer's settings and the game's options."""
    setting_names = Settings.names()
    option_names = list(rules_of(game).options)
    given = known_keys("setting or option", Settings.without_aliases(keywords), setting_names + option_names)

    options = known_keys("option", given.pop("options", {}), option_names)
    values = {}
    for name, value in given.items():
        if name in setting_names:
            values[name] = value
        elif name in options:
            raise ValueError(f"{name} is given twice: as a keyword, and in options.")
        else:
            options[name] = value
    return Settings(game, options, **values)
