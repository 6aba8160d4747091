"""The timed loop of self-play training. Importing this needs the `train` extra."""

import tempfile
from pathlib import Path

from agents import pretrained
from experiments import settings_files
from experiments.selfplay.settings import Settings
from experiments.selfplay.trainer import Trainer
from experiments.speed.loops import Burst
from experiments.training.runs import RunFolder
from experiments.training.torch_setup import torch_threads
from tabletop.core.ruleset import Ruleset

_ENDLESS = 10**12  # steps, so that the schedules of the learning rate and the entropy stand still


def selfplay_loop(rules: Ruleset, workers: int = 1) -> Burst:
    """Rollouts and updates, from the weights of `pretrained` and under its settings. It counts the learner's steps."""
    unused_folder = RunFolder(Path(tempfile.gettempdir()))  # learning from a batch writes no file
    trainer = Trainer(_pretrained_settings(rules, workers), unused_folder)

    def burst() -> int:
        steps_before = trainer.progress.steps
        with torch_threads(1):
            trainer.learn_from_a_batch()
        return trainer.progress.steps - steps_before

    return burst


def _pretrained_settings(rules: Ruleset, workers: int) -> Settings:
    additions = [option for option in ("expansion", "walkers") if rules.options.get(option)]
    policy = "-".join([rules.name, *additions])
    shipped = settings_files.read_settings(pretrained.FOLDER / f"{policy}.toml")
    changes = {
        "table_sizes": [rules.players],
        "start_from": policy,
        "imitation_steps": 0,
        "steps": _ENDLESS,
        "workers": workers,
    }
    return Settings.read(shipped | changes)
