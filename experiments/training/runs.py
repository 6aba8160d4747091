"""A training run's folder, and what both trainers do to keep it."""

import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import polars as pl
import safetensors

from agents.network.files import POLICY_FILE
from experiments.evaluation.comparisons import compare
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.files import replacing

# These are added to a run's seed, so that a match with an everyday seed is played on other deals.
TRAINING_DEALS = 2**62
_EVALUATION_DEALS = 2**61


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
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

    def check_is_new(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise ValueError(f"{self.path} is a file, and a run needs a folder.")
        if self.checkpoint.exists():
            raise ValueError(f"{self.path} already holds a run. Go on with it by --resume, or choose another folder.")
        if self.policy.exists():
            raise ValueError(f"{self.path} already holds a policy. Choose another folder, or delete that one.")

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
        earlier = (
            [pl.read_parquet(self.evaluations).filter(pl.col("steps") < steps)] if self.evaluations.exists() else []
        )
        with replacing(self.evaluations) as scratch:
            pl.concat([*earlier, rows], how="diagonal_relaxed").write_parquet(scratch)
        return rows


@contextmanager
def deferred_stop() -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM in a list, so that the block can save first, and act on them when it ends.

    A second signal acts at once.
    """
    caught: list[int] = []
    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()

    def stop(number: int) -> None:
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    def note(number: int, frame: object) -> None:
        if caught:
            stop(number)
        caught.append(number)

    handlers = {number: signal.signal(number, note) for number in signals}
    try:
        yield caught
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if caught:
        stop(caught[0])
