"""Compare every row of `renegade bench` between this work tree and another: `python -m tools.against WORK_TREE`.

Each tree runs its own benchmark's loops in a process of its own, `probe.py`, and the two take turns.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from experiments.analysis.differences import across_runs
from experiments.speed.rows import SUBJECTS
from experiments.speed.starts import CACHE_VARIABLE, seconds_to_run, start_programs
from experiments.workers.progress import progress_bar
from tabletop.core.ruleset import Json
from tools.tables import Table, report

_THIS_TREE = Path(__file__).resolve().parents[1]
_PROBE = _THIS_TREE / "tools" / "probe.py"
_RATE = "per second"  # the one unit in which more is better
FIRST_USE = "BANG!: first use of everything"
_FIRST_USE_PROGRAM = """
import sys, tempfile
import bang_env, experiments, experiments.cli

env = bang_env.env()
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
batch = bang_env.batch(64, seed=0)
batch.step(batch.sample())
experiments.match("bang", table="heuristic", games=10)
experiments.match("bang", table="expert", games=10)
experiments.match("bang", seats={0: "expert:search"}, games=1)
experiments.trace("bang", games=10)
with tempfile.TemporaryDirectory() as folder:
    flags = "--steps 1000 --workers 1 --set games_at_once=16 --set evaluation_games=0"
    sys.argv = ["renegade", "train", "bang", "--algo", "selfplay", *flags.split(), "--out", f"{folder}/run"]
    experiments.cli.main()
"""
_HEADINGS = ["row", "unit", "ours", "theirs", "ratio", "95% interval"]


class Side:
    """A work tree, and its running probe."""

    def __init__(self, tree: Path, environment: dict[str, str], probe: subprocess.Popen[str]) -> None:
        self._tree = tree
        self._environment = environment
        self._probe = probe
        greeting = self._read_answer()
        self.loops: list[str] = greeting["loops"]
        self._state_bytes: dict[str, int] = greeting["state_bytes"]

    def rate(self, loop: str, seconds: float) -> float:
        print(json.dumps({"name": loop, "seconds": seconds}), file=self._probe.stdin, flush=True)
        return float(self._read_answer()["rate"])

    def state_bytes(self, game: str) -> float:
        return self._state_bytes[game]

    def warm_start(self, program: str) -> float:
        return seconds_to_run(program, self._environment, self._tree)

    def cold_start(self, program: str) -> float:
        with tempfile.TemporaryDirectory() as empty_cache:
            return seconds_to_run(program, self._environment | {CACHE_VARIABLE: empty_cache}, self._tree)

    def _read_answer(self) -> Json:
        assert self._probe.stdout is not None
        line = self._probe.stdout.readline()
        if not line:
            raise RuntimeError(f"The benchmark failed in {self._tree}. Its error is above.")
        answer: Json = json.loads(line)
        return answer


@contextmanager
def started(tree: Path, bytecode_folder: str) -> Iterator[Side]:
    """Start a probe in a work tree, and wait until it has set up its loops."""
    # Both sides get fresh bytecode. Otherwise a tree that is read-only would start more slowly than the other.
    environment = os.environ | {"PYTHONPATH": str(tree), "PYTHONPYCACHEPREFIX": bytecode_folder}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [sys.executable, "-P", str(_PROBE)]  # -P keeps the probe's own folder off the import path
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=tree, env=environment, stdin=pipe, stdout=pipe, text=True) as probe:
        yield Side(tree, environment, probe)


@dataclass
class Row:
    """One thing to measure, and what each round has found on the two sides."""

    name: str
    unit: str
    rounds: int
    measure: Callable[[Side], float]
    warm_up: Callable[[Side], float]  # runs once before the rounds, to compile
    ours: list[float] = field(default_factory=list)
    theirs: list[float] = field(default_factory=list)

    def cells(self) -> list[str]:
        """The medians, and the geometric mean of the rounds' ratios. A ratio below 1 means that ours is worse."""
        log_ratios = np.log(self.ours) - np.log(self.theirs)
        if self.unit != _RATE:
            log_ratios = -log_ratios
        ratio = f"{np.exp(log_ratios.mean()):.3f}"

        interval = ""
        if np.ptp(log_ratios) > 0:
            found = across_runs(log_ratios)
            interval = f"{np.exp(found['low']):.3f} to {np.exp(found['high']):.3f}"
        return [self.name, self.unit, _median(self.ours), _median(self.theirs), ratio, interval]


def _median(values: list[float]) -> str:
    median = np.median(values)
    return f"{median:,.0f}" if median >= 100 else f"{median:.2f}"


def all_rows(loops: list[str], rounds: int, cold_rounds: int, seconds: float) -> Iterator[Row]:
    """A row for each loop, and for each game's size and starts, and one for a first use of the main features."""
    for loop in loops:
        rate = partial(Side.rate, loop=loop, seconds=seconds)
        yield Row(loop, _RATE, rounds, rate, warm_up=rate)

    for game, subject in SUBJECTS.items():
        size = partial(Side.state_bytes, game=game)
        yield Row(f"{game}: bytes a game", "bytes", 1, size, warm_up=size)
        for name, program in start_programs(subject).items():
            warm = partial(Side.warm_start, program=program)
            cold = partial(Side.cold_start, program=program)
            yield Row(f"{game}: warm start, {name}", "seconds", rounds, warm, warm_up=warm)
            if cold_rounds > 0:
                yield Row(f"{game}: cold start, {name}", "seconds", cold_rounds, cold, warm_up=warm)

    if cold_rounds > 0:
        warm = partial(Side.warm_start, program=_FIRST_USE_PROGRAM)
        yield Row(FIRST_USE, "seconds", cold_rounds, partial(Side.cold_start, program=_FIRST_USE_PROGRAM), warm_up=warm)


def measure_interleaved(rows: list[Row], ours: Side, theirs: Side) -> None:
    """Fill in the rows. Each round measures every row on both sides, and the sides take turns to go first."""
    with progress_bar("Measuring", sum(1 + row.rounds for row in rows)) as advance:
        for row in rows:
            row.warm_up(ours)
            row.warm_up(theirs)
            advance(1)

        for number in range(max(row.rounds for row in rows)):
            for row in rows:
                if number >= row.rounds:
                    continue
                if number % 2 == 0:
                    row.ours.append(row.measure(ours))
                    row.theirs.append(row.measure(theirs))
                else:
                    row.theirs.append(row.measure(theirs))
                    row.ours.append(row.measure(ours))
                advance(1)


def main(
    other: Annotated[Path, typer.Argument(help="A work tree of version 0.3.0 or later.")],
    rounds: Annotated[int, typer.Option(min=1, help="Pairs of runs of each row.")] = 21,
    cold_rounds: Annotated[int, typer.Option(min=0, help="The same for cold starts. A round takes minutes.")] = 3,
    seconds: Annotated[float, typer.Option(min=0.001, help="The length of each run of a loop.")] = 0.2,
    pattern: Annotated[str, typer.Option("--rows", help="Only the rows whose names match this regex.")] = "",
    out: Annotated[Path | None, typer.Option(help="A JSON file to store the table in.")] = None,
) -> None:
    """Compare every row of `renegade bench` with another commit. A ratio below 1 means that this tree is slower."""
    if not (other / "experiments").is_dir():
        raise typer.BadParameter(f"{other} is not a work tree of renegade-rl. Make one: git worktree add FOLDER COMMIT")
    wanted = re.compile(pattern)

    with (
        tempfile.TemporaryDirectory() as bytecode_folder,
        started(_THIS_TREE, bytecode_folder) as ours,
        started(other.resolve(), bytecode_folder) as theirs,
    ):
        for loop in sorted(set(ours.loops) ^ set(theirs.loops)):
            print(f"Left out, because only one tree has it: {loop}", file=sys.stderr)
        shared_loops = [loop for loop in ours.loops if loop in theirs.loops]
        rows = [row for row in all_rows(shared_loops, rounds, cold_rounds, seconds) if wanted.search(row.name)]
        if not rows:
            raise typer.BadParameter(f"No row matches {pattern!r}.")
        measure_interleaved(rows, ours, theirs)

    title = "Medians of interleaved runs, and their geometric mean ratio. Below 1, ours is slower or larger."
    report(title, Table(_HEADINGS, [row.cells() for row in rows]), out, text_columns=2)


if __name__ == "__main__":
    typer.run(main)
