"""A training run's folder, and what both trainers do to keep it."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

import polars as pl
import safetensors

from agents.network.files import POLICY_FILE
from experiments.evaluation.comparisons import compare
from experiments.frame_files import scan_frame, write_frame
from experiments.settings_files import as_stored, read_settings, write_settings
from experiments.workers.stopping import deferred_stop as deferred_stop
from tabletop.core.ruleset import Json, Ruleset, game_of
from tabletop.inputs.checks import plain
from tabletop.inputs.files import user_path
from tabletop.inputs.outputs import claimed_folder

# These are added to a run's seed, so that a match with an everyday seed is played on other deals.
TRAINING_DEALS = 2**62
_EVALUATION_DEALS = 2**61
FREE_ON_RESUMING = ("steps", "device", "threads", "workers", "ray", "checkpoints", "evaluation_games")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path = user_path(path)
        self.policy = path / POLICY_FILE  # the latest weights
        self.settings = path / "settings.toml"
        self.checkpoint = path / "checkpoint.safetensors"  # all that resuming needs
        self.evaluations = path / "evaluations.parquet"
        self.curves = path / "curves"

    def snapshot(self, steps: int) -> Path:
        """The weights as they were after so many steps."""
        return self.path / "checkpoints" / f"{steps:012}.safetensors"

    def env_id(self) -> str | None:
        """That of the run in this folder, if there is one. A damaged checkpoint is for its reader to report."""
        with suppress(OSError, safetensors.SafetensorError), safetensors.safe_open(self.checkpoint, "numpy") as file:
            return (file.metadata() or {}).get("env_id")
        return None

    def claimed(self) -> AbstractContextManager[None]:
        return claimed_folder(self.path, "a run")

    def begin(self, settings: Json, resume: bool = False) -> None:
        """Write a new run's settings, unless the folder holds other work."""
        with self.claimed():
            self.check_is_new()
            self.check_settings_are(settings, resume)
            self.keep(settings)

    def keep(self, settings: Json) -> None:
        """A file that has these very settings keeps its comments."""
        with suppress(ValueError):
            if read_settings(self.settings) == as_stored(settings):
                return
        write_settings(self.settings, settings)

    def check_settings_are(self, settings: Json, resume: bool = False) -> None:
        """A run that has saved nothing yet is known by its settings. One that is resumed may leave some out there."""
        if not self.settings.exists():
            return
        try:
            theirs, ours = read_settings(self.settings), as_stored(settings)
        except ValueError:
            theirs, ours = {}, {}
        games = [game_of(plain(str(each.get("game")))) for each in (theirs, settings)]
        keys = (theirs.keys() & ours.keys() if resume else theirs.keys() | ours.keys()) - {"game", *FREE_ON_RESUMING}
        if games[0] != games[1] or any(theirs.get(key) != ours.get(key) for key in keys):
            raise ValueError(
                f"{self.settings} is not this run's own, and would be lost. Choose another folder, or delete that "
                "file. If a run that has saved nothing yet wrote it, --resume starts that one."
            )

    def check_is_new(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise ValueError(f"{self.path} is a file, and a run needs a folder.")
        if self.checkpoint.exists():
            raise ValueError(f"{self.path} already holds a run. Go on with it by --resume, or choose another folder.")
        if self.policy.exists():
            raise ValueError(f"{self.path} already holds a policy. Choose another folder, or delete that one.")
        if self.evaluations.exists() and not self.settings.exists():
            raise ValueError(f"{self.evaluations} is in the way, and no run wrote it. Choose another folder.")

    def evaluate(
        self,
        rules: Ruleset,
        role: str | int | None,
        games: int,
        seed: int,
        steps: int,
        seconds: float,
        agent: Any = None,
    ) -> pl.DataFrame:
        """Compare the snapshot at `steps` with the heuristic, at its table, and add the rows to the run's."""
        more: Mapping[str, Any] = {"games": games, "seed": _EVALUATION_DEALS + seed, **rules.options}
        rows = compare(rules.env_id, agent or self.snapshot(steps), "heuristic", role=role, **more)
        rows = rows.select(
            pl.lit(steps, pl.Int64).alias("steps"), pl.lit(seconds).alias("seconds"), pl.exclude("first")
        )
        earlier = [scan_frame(self.evaluations).filter(pl.col("steps") < steps)] if self.evaluations.exists() else []
        write_frame(self.evaluations, pl.concat([*earlier, rows.lazy()], how="diagonal_relaxed").collect())
        return rows
