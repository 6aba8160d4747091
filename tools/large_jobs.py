"""The time and memory of long commands: `python -m tools.large_jobs [--out FILE]`"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import typer

from agents import pretrained
from experiments.evaluation.summary import print_table

_SAMPLE_EVERY = 0.2  # seconds
_STEPS = 15_000_000
_SCORE = ("score", "bang", "pretrained", "--workers", 2)
_SETTINGS = pretrained.FOLDER / "bang.toml"


def _resident_bytes(process: psutil.Process) -> int:
    total = 0
    for each in (process, *process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):  # a worker may end at any moment
            total += each.memory_info().rss
    return total


def cost_of(*arguments: object) -> list[str]:
    """Of a `renegade` command: its time, the peak memory of all its processes together, and the size of its output."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", "import experiments.cli as cli; cli.main()", *map(str, arguments)]
        started, peak = time.perf_counter(), 0
        with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak = max(peak, _resident_bytes(process))
                time.sleep(_SAMPLE_EVERY)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        seconds = time.perf_counter() - started
        written = sum(file.stat().st_size for file in Path(folder).rglob("*") if file.is_file())
    return [f"{seconds:,.0f} s", f"{peak / 1e6:,.0f} MB", f"{written / 1e6:,.0f} MB"]


def cost_of_a_match(games: int) -> list[str]:
    return cost_of("match", "bang", "--table", "random", "--games", games, "--workers", 2, "--out", "big.parquet")


def cost_of_training(steps: int) -> list[str]:
    return cost_of("train", "bang", "--settings", _SETTINGS, "--steps", steps, "--workers", 1, "--set", "checkpoints=4")


def main(out: Path | None = None) -> None:
    cost_of_a_match(1000)  # these three compile
    cost_of_training(50_000)
    cost_of(*_SCORE, "--deals", 10)
    rows = [[f"a match of {games:,} games", *cost_of_a_match(games)] for games in (1_000_000, 10_000_000)]
    rows.append([f"self-play for {_STEPS:,} steps", *cost_of_training(_STEPS)])
    rows.append(["pretrained's classic score", *cost_of(*_SCORE)])
    print_table("Large jobs", ["job", "time", "memory", "on disk"], rows, 1, out)


if __name__ == "__main__":
    typer.run(main)
