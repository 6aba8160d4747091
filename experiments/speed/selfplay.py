"""Self-play's loop. `probe` runs this file on other commits too, so it uses version 0.1.0's names alone."""

import dataclasses
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any


def selfplay_loop(rules: Any, workers: int = 1) -> Callable[[], int]:
    """Rollouts and updates under the shipped policy's settings, from its weights. It counts the learner's steps."""
    from agents import pretrained
    from experiments.selfplay.settings import Settings
    from experiments.selfplay.trainer import Trainer
    from experiments.settings_files import read_settings
    from experiments.training import runs, torch_setup

    name = "-".join([rules.name, *(option for option in ("expansion", "walkers") if rules.options.get(option))])
    given: dict[str, Any] = read_settings(pretrained.FOLDER / f"{name}.toml")
    given |= {"table_sizes": [rules.players], "start_from": name, "imitation_steps": 0, "steps": 10**12}
    if "workers" in {each.name for each in dataclasses.fields(Settings)}:
        given["workers"] = workers
    trainer: Any = Trainer(Settings.read(given), runs.RunFolder(Path(tempfile.gettempdir())))  # never written to

    def burst() -> int:
        before: int = trainer.progress.steps
        with torch_setup.torch_threads(1):
            trainer.learn_from_a_batch()
        after: int = trainer.progress.steps
        return after - before

    return burst
