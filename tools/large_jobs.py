"""The time and memory of long commands: `python -m tools.large_jobs [--out FILE]`."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import typer

from agents import pretrained
from tools.tables import Table, report

_SECONDS_BETWEEN_SAMPLES = 0.2
_TRAINING_STEPS = 15_000_000
_RENEGADE = (sys.executable, "-c", "import experiments.cli as cli; cli.main()")


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int  # resident in all the command's processes together
    written_bytes: int

    def cells(self) -> list[str]:
        return [f"{self.seconds:,.0f} s", f"{self.peak_bytes / 1e6:,.0f} MB", f"{self.written_bytes / 1e6:,.0f} MB"]


def cost_of(*arguments: object) -> Cost:
    """Run a `renegade` command in an empty folder, and measure it.

    Raises:
        subprocess.CalledProcessError: If the command fails.
    """
    command = [*_RENEGADE, *map(str, arguments)]
    peak_bytes = 0
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak_bytes = max(peak_bytes, _resident_bytes(process))
                time.sleep(_SECONDS_BETWEEN_SAMPLES)
        if process.returncode != 0:
            raise subprocess.CalledProcessError(process.returncode, command)
        seconds = time.perf_counter() - started
        written_bytes = sum(file.stat().st_size for file in Path(folder).rglob("*") if file.is_file())
    return Cost(seconds, peak_bytes, written_bytes)


def _resident_bytes(command: psutil.Process) -> int:
    total = 0
    for process in (command, *command.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):  # a worker may end at any moment
            total += process.memory_info().rss
    return total


def _match(games: int) -> Cost:
    return cost_of("match", "bang", "--table", "random", "--games", games, "--workers", 2, "--out", "big.parquet")


def _training(steps: int) -> Cost:
    settings = pretrained.FOLDER / "bang.toml"
    return cost_of("train", "bang", "--settings", settings, "--steps", steps, "--workers", 1, "--set", "checkpoints=4")


def _score(*flags: object) -> Cost:
    return cost_of("score", "bang", "pretrained", "--workers", 2, *flags)


def main(out: Path | None = None) -> None:
    """Measure large matches, self-play and a score. With --out, store the table in that JSON file."""
    # A small job of each kind compiles its kernels first.
    _match(games=1000)
    _training(steps=50_000)
    _score("--deals", 10)

    costs = {
        "a match of 1,000,000 games": _match(1_000_000),
        "a match of 10,000,000 games": _match(10_000_000),
        f"self-play for {_TRAINING_STEPS:,} steps": _training(_TRAINING_STEPS),
        "pretrained's classic score": _score(),
    }
    rows = [[job, *cost.cells()] for job, cost in costs.items()]
    report("Large jobs", Table(["job", "time", "memory", "on disk"], rows), out)


if __name__ == "__main__":
    typer.run(main)
