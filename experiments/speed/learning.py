"""How long runs took, how strong they ended, and where the time went.

`python -m experiments.speed.learning BASELINE RUN... [--out FOLDER]`, on finished self-play runs of `bang_v0`.
"""

from pathlib import Path

import numpy as np
import typer
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from agents.games import rules_of
from experiments.evaluation.comparisons import compare
from experiments.evaluation.summary import print_table
from experiments.training.loop import Progress
from experiments.training.runs import RunFolder

GAME, GAMES, DEALS_SEED = "bang_v0", 20_000, 300


def progress_of(run: Path) -> Progress:
    if not RunFolder(run).checkpoint.is_file():
        raise typer.BadParameter(f"{run} holds no run.")
    return Progress.saved_in(RunFolder(run), rules_of(GAME))


def seconds_in_rollouts(run: Path) -> float:
    """A run keeps them only in its curves: as a share of each batch's time, beside that batch's speed."""
    curves = EventAccumulator(str(RunFolder(run).curves), size_guidance={"scalars": 0}).Reload()
    if "speed/share_in_rollouts" not in curves.Tags()["scalars"]:
        raise typer.BadParameter(f"{run} has no curve of its time in rollouts, so it can only be the baseline.")
    speeds, shares = (curves.Scalars(f"speed/{name}") for name in ("steps_a_second", "share_in_rollouts"))
    speed_at = {each.step: each.value for each in speeds if each.value}
    steps = np.diff([0, *(each.step for each in shares)])
    return float(sum(count / speed_at[each.step] * each.value for count, each in zip(steps, shares, strict=True)))


def strength_rows(runs: list[Path], games: int = GAMES) -> list[list[str]]:
    rows, baseline = [], progress_of(runs[0]).seconds
    for run in runs:
        seconds = progress_of(run).seconds
        by_role = compare(GAME, run, "pretrained", players=5, games=games, seed=DEALS_SEED, average=True)
        gain = by_role.row(-1, named=True)
        ahead = "{:+.1f} ({:+.1f} to {:+.1f})".format(*(100 * gain[name] for name in ("difference", "low", "high")))
        rows.append([run.name, f"{seconds / 60:.1f}", f"{seconds / baseline:.2f}", ahead])
    return rows


def part_rows(runs: list[Path]) -> list[list[str]]:
    spent = [progress_of(run) for run in runs]
    steps, whole = sum(each.steps for each in spent), sum(each.seconds for each in spent)
    games, gradients = sum(map(seconds_in_rollouts, runs)), sum(each.pass_seconds for each in spent)
    parts = {"the games": games, "the gradients": gradients, "the optimiser and the rest": whole - games - gradients}
    return [[name, f"{own / whole:.0%}", f"{1e6 * own / steps:.1f}"] for name, own in (parts | {"all": whole}).items()]


def main(baseline: Path, runs: list[Path], out: Path | None = None) -> None:
    parts = part_rows(runs)  # first, because it is quick to refuse a run
    headings = ["run", "minutes", f"of {baseline.name}'s time", "minus pretrained, in points"]
    rows = strength_rows([baseline, *runs])
    print_table(f"At the heuristic's table, on {GAMES:,} deals", headings, rows, 1, out and out / "learning.json")
    headings = ["part", "share", "\N{MICRO SIGN}s a step"]
    print_table("The runs together, without the baseline", headings, parts, 1, out and out / "step.json")


if __name__ == "__main__":
    typer.run(main)
