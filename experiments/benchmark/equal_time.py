"""Runs of equal processor time, so that recipes of different speeds can be compared."""

import dataclasses
import tempfile
from pathlib import Path

from experiments.selfplay.settings import Settings
from experiments.selfplay.trainer import Trainer, make_trainer, train
from experiments.training.loop import Progress
from experiments.training.runs import RunFolder

_WARM_UP_STEPS = 20_000


def _end_after(seconds: float, trainer: Trainer) -> None:
    """Keep setting its steps to what its speed so far allows, so that its schedules end when its time does."""
    learn = trainer.learn_from_a_batch

    def learn_against_the_clock() -> dict[str, float]:
        if steps := trainer.progress.steps:
            in_time = round(steps / trainer.progress.processor_seconds * seconds)
            object.__setattr__(trainer.settings, "steps", max(in_time, steps + 1))
        return learn()

    trainer.learn_from_a_batch = learn_against_the_clock  # type: ignore[method-assign]


def trained_for(seconds: float, settings: Settings, folder: Path) -> Progress:
    """A run that the folder holds goes on, or is not repeated. Unlike other runs, it depends on the machine."""
    with tempfile.TemporaryDirectory() as scratch:  # this may compile
        train(dataclasses.replace(settings, steps=_WARM_UP_STEPS, games_at_once=32), scratch)
    run = RunFolder(folder)
    if run.checkpoint.exists():
        progress = Progress.saved_in(run, settings.rules())
        if progress.processor_seconds >= 0.99 * seconds:
            return progress
    trainer = make_trainer(dataclasses.replace(settings, steps=10**12), run)
    _end_after(seconds, trainer)
    trainer.train(resume=True, show_progress=False)
    return trainer.progress
