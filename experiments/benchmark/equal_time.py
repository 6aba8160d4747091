"""Runs of equal processor time, so that recipes of different speeds can be compared."""

import dataclasses
import tempfile
from pathlib import Path

from agents.network.files import read_policy
from experiments.selfplay.settings import Settings
from experiments.selfplay.trainer import Trainer, train
from experiments.training.loop import Progress
from experiments.training.runs import RunFolder

_WARM_UP_STEPS = 20_000


class _TimedTrainer(Trainer):
    """It keeps setting its steps to what its speed so far allows, so its schedules end when its time does."""

    seconds: float

    def learn_from_a_batch(self) -> dict[str, float]:
        if self.progress.steps:
            steps = self.progress.steps / self.progress.processor_seconds * self.seconds
            object.__setattr__(self.settings, "steps", max(round(steps), self.progress.steps + 1))
        return super().learn_from_a_batch()


def trained_for(seconds: float, settings: Settings, folder: Path) -> Progress:
    """A run that the folder holds goes on, or is not repeated. Unlike other runs, it depends on the machine."""
    with tempfile.TemporaryDirectory() as scratch:  # this may compile
        train(dataclasses.replace(settings, steps=_WARM_UP_STEPS, games_at_once=32), scratch)
    run = RunFolder(folder)
    if run.checkpoint.exists():
        progress = Progress.from_json(read_policy(run.checkpoint, settings.rules())[1]["progress"])
        if progress.processor_seconds >= 0.99 * seconds:
            return progress
    trainer = _TimedTrainer(dataclasses.replace(settings, steps=10**12), run)
    trainer.seconds = seconds
    trainer.train(resume=True, show_progress=False)
    return trainer.progress
