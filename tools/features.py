"""Time each feature beside the least that its work needs: `python -m tools.features [--out FILE]`."""

import contextlib
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from tools import feature_cases as cases
from tools.feature_cases import Case, Input
from tools.tables import Table, report

_RENEGADE = (sys.executable, "-c", "import experiments.cli as cli; cli.main()")
_SECONDS_OF_REPEATS = 0.5
_HEADINGS = ["feature", "sizes", "needs", "small", "large", "needed", "gap", "command, small", "command, large"]


class Feature(NamedTuple):
    name: str
    set_up: Callable[[Input], Case]
    small: int
    large: int
    unit: str
    needs: str


FEATURES = (
    Feature("a plain match", cases.plain_match, 100, 10_000, "games", "itself"),
    Feature("recording a match", cases.recording, 100, 10_000, "games", "the match"),
    Feature("reading one game", cases.reading_one_game, 100, 10_000, "games", "a loop over the file's lines"),
    Feature("tracing a record", cases.tracing_a_record, 100, 10_000, "games", "a trace of the match"),
    Feature("a replay page", cases.replay_page, 50, 500, "moves", "each seat's view at each move"),
    Feature("collect", cases.collecting, 100, 10_000, "games", "the match, and a copy of the observations"),
    Feature("a trace", cases.tracing, 100, 10_000, "games", "the match"),
    Feature("positions", cases.positions, 10, 1000, "files", "reading them, and a dealt game for each"),
    Feature("an action constraint", cases.constraints, 100, 10_000, "games", "the match without it"),
    Feature("a mixture", cases.mixtures, 100, 10_000, "games", "a member's match"),
    Feature("series", cases.series, 100, 10_000, "games", "the match without them"),
    Feature("four statistics", cases.statistics, 100, 10_000, "deals", "a sum by deal for each"),
    Feature("a study", cases.study, 100, 5000, "games a match", "its matches"),
    Feature("vector_env", cases.gymnasium_vector_env, 2560, 256_000, "steps", "as many games and observations"),
    Feature("vec_env", cases.sb3_vec_env, 2560, 256_000, "steps", "as many games and observations"),
    Feature("SB3 training", cases.sb3_training, 8192, 81_920, "steps", "the env, and the network's passes"),
)


def cpu_seconds(work: Callable[[], object]) -> float:
    """The CPU time of this process and its children. Quick work is repeated, and gives its least time."""
    times: list[float] = []
    while sum(times) < _SECONDS_OF_REPEATS:
        started = _cpu_time()
        work()
        times.append(_cpu_time() - started)
    return min(times)


def _cpu_time() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def _command_seconds(case: Case) -> float | None:
    if case.command is None:
        return None
    command = [*_RENEGADE, *shlex.split(case.command)]
    started = _cpu_time()
    subprocess.run(command, check=True, capture_output=True)
    return _cpu_time() - started


def measure(feature: Feature, game: str, seed: int, commands: bool) -> list[str]:
    """One row of the table."""
    small = feature.set_up(Input(game, feature.small, seed))
    large = feature.set_up(Input(game, feature.large, seed))
    small.work()  # compiles, as does the next
    small.needed()
    small_seconds = cpu_seconds(small.work)
    large_seconds = cpu_seconds(large.work)
    needed_seconds = cpu_seconds(large.needed)
    command_seconds = [_command_seconds(case) if commands else None for case in (small, large)]
    return [
        feature.name,
        f"{feature.small:,} and {feature.large:,} {feature.unit}",
        feature.needs,
        *map(_seconds, (small_seconds, large_seconds, needed_seconds)),
        f"{large_seconds / needed_seconds:.1f}x",
        *map(_seconds, command_seconds),
    ]


def _seconds(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds:.3f}" if seconds < 0.1 else f"{seconds:.2f}"


def main(
    game: str = "bang",
    seed: int = 0,
    pattern: Annotated[str, typer.Option("--rows", help="Only the features whose names match this regex.")] = "",
    commands: Annotated[bool, typer.Option(help="Also time each feature's command.")] = True,
    out: Annotated[Path | None, typer.Option(help="A JSON file to store the table in.")] = None,
) -> None:
    """Time each feature on a small and a large input. The gap is the large one's time over what its work needs."""
    features = [feature for feature in FEATURES if re.search(pattern, feature.name)]
    if not features:
        raise typer.BadParameter(f"No feature matches {pattern!r}.")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        rows = [measure(feature, game, seed, commands) for feature in features]
    report(f"Seconds of CPU time in {game}", Table(_HEADINGS, rows), out, text_columns=3)


if __name__ == "__main__":
    typer.run(main)
