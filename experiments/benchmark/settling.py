"""Have runs of classic BANG! settled? `python -m experiments.benchmark.settling TABLE.csv FIGURE.png RUN...`

For each snapshot, this measures its gain on `pretrained` at that one's table, and the sides' shares at its own.
A run that goes on from a policy begins with that policy, and its steps and hours are counted from there.
"""

import json
import sys
from pathlib import Path

import polars as pl

from agents.games import rules_of
from agents.network.files import read_policy
from experiments.benchmark.strength import gain, shares
from experiments.frame_files import write_csv
from experiments.plots import plot_curves, save_figure
from experiments.selfplay.transfer import file_named
from experiments.training.loop import Progress
from experiments.training.runs import RunFolder

GAIN = "gain on pretrained"


def history(file: Path) -> list[tuple[Path, Progress]]:
    """The policies that this one went on from, and then itself, each with its own training."""
    metadata = read_policy(file, rules_of("bang"))[1]
    start = json.loads(metadata["settings"]).get("start_from")
    earlier = history(file_named(start, rules_of("bang"))) if start else []
    return [*earlier, (file, Progress.from_json(metadata["progress"]))]


def measured(run: Path) -> pl.DataFrame:
    frames, snapshots = [], sorted(RunFolder(run).snapshot(0).parent.glob("*.safetensors"))
    for file in [*(start for start, _ in history(snapshots[0])[:-1]), *snapshots]:
        stages = [progress for _, progress in history(file)]
        steps, seconds = sum(each.steps for each in stages), sum(each.processor_seconds for each in stages)
        mean = gain("classic", file, "pretrained", "pretrained", 1500).tail(1)
        strength = mean.select(measure=pl.lit(GAIN), value="difference", low="low", high="high", games="games")
        sides = shares(file, 5000).select(("share of the " + pl.col("side")).alias("measure"), pl.exclude("side"))
        when = {"run": run.name, "steps": steps, "hours": round(seconds / 3600, 3)}
        frames.append(pl.DataFrame(when).join(pl.concat([strength, sides], how="vertical_relaxed"), how="cross"))
    return pl.concat(frames).with_columns(pl.selectors.float().round(5))


def main(table: Path, figure: Path, *runs: Path) -> None:
    """Runs that the table has already are not measured again."""
    frames = [pl.read_csv(table)] if table.exists() else []
    frames += [measured(run) for run in runs if not any(run.name in frame["run"] for frame in frames)]
    write_csv(table, found := pl.concat(frames, how="vertical_relaxed").sort("run", "steps", maintain_order=True))
    save_figure(
        plot_curves(
            found.with_columns(pl.col("value", "low", "high") * 100),
            "hours",
            "run",
            "measure",
            label="points, with the 95% interval",
            x_label="processor hours",
            title="Has expert settled?",
            percent=False,
            same_scale=False,
        ),
        figure,
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
