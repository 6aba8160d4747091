"""Our speed against another commit's, in one run: `python -m tools.against WORK_TREE [ROUNDS [WORD]]`.

WORD picks the rows whose names contain it, or one of its parts between `|`. `--out FILE` keeps the table.
"""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from experiments.analysis.differences import across_runs
from experiments.evaluation.summary import print_table
from experiments.workers.progress import progress_bar

_PROBE = Path(__file__).with_name("probe.py")


def _ask(probe: "subprocess.Popen[str]", row: str | None) -> str:
    assert probe.stdin is not None
    assert probe.stdout is not None
    if row is not None:
        print(row, file=probe.stdin, flush=True)
    if answer := probe.stdout.readline().strip():
        return answer
    raise RuntimeError("A side of the benchmark has failed: its error is above.")


def main(
    other: Path,
    rounds: Annotated[int, typer.Argument()] = 21,
    word: Annotated[str, typer.Argument()] = "",
    out: Path | None = None,
) -> None:
    if not (other / "experiments").is_dir():
        raise ValueError(f"{other} is not a work tree of renegade-rl. Make one with: git worktree add FOLDER COMMIT")
    with ExitStack() as stack:
        probes = []
        for tree in (_PROBE.parents[1], other.resolve()):
            command, environment = [sys.executable, "-P", str(_PROBE)], os.environ | {"PYTHONPATH": str(tree)}
            probe = subprocess.Popen(
                command, cwd=tree, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            )
            probes.append(stack.enter_context(probe))
        ours, theirs = (_ask(probe, None).split("\t") for probe in probes)
        rows = [row for row in ours if row in theirs and any(part in row for part in word.split("|"))]
        rates = np.empty((1 + rounds, len(rows), 2))  # the first round compiles
        with progress_bar("Measuring", len(rates)) as advance:
            for number in range(len(rates)):
                for index, row in enumerate(rows):
                    for side in (number % 2, 1 - number % 2):
                        rates[number, index, side] = float(_ask(probes[side], row))
                advance(1)
    cells = []
    for row, runs in zip(rows, rates[1:].swapaxes(0, 1), strict=True):
        found = across_runs(np.log(runs[:, 0] / runs[:, 1]))
        ratio, low, high = np.exp([found["difference"], found["low"], found["high"]])
        cells.append(
            [row, *(f"{rate:,.6g}" for rate in np.median(runs, 0)), f"{ratio:.2f}", f"{low:.2f} to {high:.2f}"]
        )
    headings = ["row", "ours", "theirs", "ratio", "95% interval"]
    print_table(
        f"Rates a second: medians, and the geometric mean ratio, of {rounds} pairs of runs", headings, cells, 1, out
    )


if __name__ == "__main__":
    typer.run(main)
