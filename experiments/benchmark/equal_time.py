"""Runs of equal processor time, so that recipes of different speeds can be compared."""

import dataclasses
from pathlib import Path

from agents.network.files import read_policy
from experiments.selfplay.settings import Settings
from experiments.selfplay.trainer import train
from experiments.training.loop import Progress

TRIAL_STEPS = 1_000_000


def trained(settings: Settings, folder: Path) -> Progress:
    """A run that the folder holds is finished, and not repeated."""
    return Progress.from_json(read_policy(train(settings, folder, resume=True), settings.rules())[1]["progress"])


def steps_in(seconds: float, settings: Settings, folder: Path, trial: int = TRIAL_STEPS) -> int:
    """How many steps fill the time, by a short trial. One still shorter goes first, since it may compile."""
    trained(dataclasses.replace(settings, steps=max(trial // 10, 1), checkpoints=2), folder / "warm-up")
    found = trained(dataclasses.replace(settings, steps=trial, checkpoints=4), folder / "trial")
    return round(found.steps / found.processor_seconds * seconds)
