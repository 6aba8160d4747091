"""A training run's folder: its files, the checks that keep a new run from overwriting other work, and evaluations."""

from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

import polars as pl

from agents.network.files import POLICY_FILE, read_metadata
from experiments.evaluation.comparisons import compare
from experiments.forks import require_working_polars
from experiments.frame_files import scan_frame, write_frame
from experiments.settings_files import as_stored, is_generated, read_settings, write_settings
from experiments.training.notes import Progress
from experiments.training.settings import TrainingSettings
from tabletop.core.ruleset import Json, Ruleset, game_of
from tabletop.inputs.checks import plain
from tabletop.inputs.files import user_path
from tabletop.inputs.outputs import claimed_folder
from tabletop.inputs.terminal import notice

# These are added to a run's seed, so that a match with an everyday seed is played on other deals.
TRAINING_DEALS = 2**62
_EVALUATION_DEALS = 2**61

FREE_ON_RESUMING = ("steps", "device", "threads", "workers", "ray", "checkpoints", "evaluation_games")
"""The settings that may change when a run is resumed."""


class RunFolder:
    """The folder of one run, which need not exist yet."""

    def __init__(self, path: Path) -> None:
        self.path = user_path(path)
        self.policy = self.path / POLICY_FILE  # the latest weights
        self.settings = self.path / "settings.toml"
        self._all_settings = self.path / "all-settings.toml"  # only beside a settings file that a person wrote
        self.checkpoint = self.path / "checkpoint.safetensors"  # all that resuming needs
        self.evaluations = self.path / "evaluations.parquet"
        self.curves = self.path / "curves"  # for TensorBoard

    def snapshot(self, steps: int) -> Path:
        """The file with the weights as they were after this many steps."""
        return self.path / "checkpoints" / f"{steps:012}.safetensors"

    def env_id(self) -> str | None:
        """The environment id of the run in this folder, or None if there is no readable checkpoint."""
        return read_metadata(self.checkpoint).get("env_id")  # a damaged checkpoint is reported when it is restored

    def settings_files(self) -> list[Path]:
        """The files that hold the run's settings. The first has them all, and a person's own goes on top of it."""
        has_both = self._all_settings.is_file() and self.checkpoint.exists()
        return [self._all_settings, self.settings] if has_both else [self.settings]

    def stored_settings(self) -> Json:
        """The settings under which the run last trained."""
        return read_settings(self.settings_files()[0])

    def claimed(self) -> AbstractContextManager[None]:
        """A block in which no other process can use the folder."""
        require_working_polars()  # now, and not at the first evaluation
        return claimed_folder(self.path, "a run")

    def begin(self, settings: Json, resume: bool = False) -> None:
        """Write a new run's settings, so that it can also be started by resuming it.

        Args:
            settings: The run's settings, as data.
            resume: Whether the user asked to resume. A settings file that is already there may then leave some out.

        Raises:
            ValueError: If the folder holds other work.
        """
        with self.claimed():
            self.check_is_new()
            if self.settings.exists() and not self._has_settings(settings, resume):
                raise ValueError(
                    f"{self.settings} does not belong to this run, and would be overwritten. Choose another folder, "
                    "or delete that file. If it belongs to a run that stopped before its first checkpoint, use "
                    "--resume to start that run."
                )
            self.store_settings(settings)

    def store_settings(self, settings: Json) -> None:
        """Write the settings. A file that a person has written or edited is never touched: they go beside it."""
        own = self._own_settings()
        is_up_to_date = own == as_stored(settings)
        is_ours = not self.settings.exists() or is_generated(self.settings)
        if is_ours and not is_up_to_date:
            write_settings(self.settings, settings)
        if self._all_settings.exists() or not (is_ours or is_up_to_date):
            write_settings(self._all_settings, settings)
        if is_ours:
            return
        for name in FREE_ON_RESUMING:
            if name in own and own[name] != settings.get(name):
                notice(f"Note: {self.settings} keeps {name} = {own[name]!r}, which the next --resume will use.")

    def _own_settings(self) -> Json:
        with suppress(ValueError):  # the file is missing or damaged
            return read_settings(self.settings)
        return {}

    def _has_settings(self, settings: Json, may_leave_some_out: bool) -> bool:
        """Whether the settings file is this run's. Nothing else identifies a run that has not saved yet."""
        try:
            stored = read_settings(self.settings)
            wanted = as_stored(settings)
        except ValueError:
            return False
        if game_of(plain(str(stored.get("game")))) != game_of(wanted["game"]):
            return False
        names = stored.keys() & wanted.keys() if may_leave_some_out else stored.keys() | wanted.keys()
        names -= {"game", *FREE_ON_RESUMING}
        return all(stored.get(name) == wanted.get(name) for name in names)

    def check_is_new(self) -> None:
        """Raise a `ValueError` if a new run would overwrite anything here."""
        if self.path.exists() and not self.path.is_dir():
            raise ValueError(f"{self.path} is a file, and a run needs a folder.")
        if self.checkpoint.exists():
            raise ValueError(f"{self.path} already holds a run. Resume it with --resume, or choose another folder.")
        if self.policy.exists():
            raise ValueError(f"{self.path} already holds a policy. Choose another folder, or delete that one.")
        if self.evaluations.exists() and not self.settings.exists():
            raise ValueError(
                f"{self.evaluations} already exists, and was not written by a training run. Choose another folder."
            )

    def evaluate(self, agent: Any, rules: Ruleset, settings: TrainingSettings, progress: Progress) -> pl.DataFrame:
        """Compare a snapshot with the heuristic, against heuristic opponents. Store the rows, and return them."""
        comparison = compare(
            rules.env_id,
            agent,
            "heuristic",
            role=settings.role,
            games=settings.evaluation_games,
            seed=_EVALUATION_DEALS + settings.seed,
            **rules.options,
        )
        rows = comparison.select(
            pl.lit(progress.steps, pl.Int64).alias("steps"),
            pl.lit(progress.seconds).alias("seconds"),
            pl.exclude("first"),
        )
        frames = [rows.lazy()]
        if self.evaluations.exists():
            # A run that was killed may have left rows from after its last checkpoint.
            frames.insert(0, scan_frame(self.evaluations).filter(pl.col("steps") < progress.steps))
        write_frame(self.evaluations, pl.concat(frames, how="diagonal_relaxed").collect())
        return rows
