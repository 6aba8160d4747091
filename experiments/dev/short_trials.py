"""The docs' comparisons of two ways to train: `python -m experiments.dev.short_trials FOLDER [TRIAL...]`, in a clone.

Each way is trained with three seeds, on one core. Runs that the folder already holds are not repeated.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from agents import pretrained
from experiments.benchmark.equal_time import trained_for
from experiments.dev.dead_units import activity
from experiments.evaluation.summary import print_table
from experiments.selfplay.ablation import SEEDS, gain_rows, points_over_heuristic
from experiments.selfplay.settings import Settings
from experiments.selfplay.trainer import train
from experiments.settings_files import read_settings
from experiments.training import sb3
from tabletop.core.ruleset import Json
from tabletop.inputs.checks import look_up

SECONDS, DEALS_SEED = 180, 300
_QUIET: Json = {"workers": 1, "evaluation_games": 0}
Found = tuple[float, dict[str, str]]  # a run's gain, and its cells in further columns


def recurrence(network: str, seed: int, run: Path) -> Found:
    opponents = {"heuristic": 0.85, "self": 0.08, "past": 0.07}
    settings = Settings("bang", {"players": 5}, network=network, opponents=opponents, seed=seed, **_QUIET)
    steps = trained_for(SECONDS, settings, run).steps
    return points_over_heuristic("bang", f"{network}@{run}", 5000, DEALS_SEED), {"million steps": f"{steps / 1e6:.1f}"}


def sb3_network(hidden: tuple[int, ...], seed: int, run: Path) -> Found:
    as_in_the_demo: Json = {"options": {"players": 5}, "reward": "survival", "steps": 2_000_000, "games_at_once": 512}
    policy = sb3.train(sb3.Settings("bang", "renegade", hidden=hidden, seed=seed, **as_in_the_demo), run, resume=True)
    return points_over_heuristic("bang", policy, 20_000, DEALS_SEED, "renegade"), {}


def imitation_rate(rate: float, seed: int, run: Path) -> Found:
    given = read_settings(pretrained.FOLDER / "million.toml") | _QUIET | {"imitation_rate": rate, "seed": seed}
    policy = train(Settings.read(given), run, resume=True)
    shares = activity("million", str(policy))
    cells = {"dead units": str((shares == 0).sum()), "firing in a decision": f"{shares.mean():.0%}"}
    return points_over_heuristic("million", policy, 2000, DEALS_SEED), cells


TRIALS: dict[Callable[[Any, int, Path], Found], Mapping[str, Any]] = {
    recurrence: {name: f"examples/gru.py:{name}" for name in ("Mlp", "Gru")},
    sb3_network: {"self-play": (), "MLP": (128, 128)},
    imitation_rate: {"0.012": 0.012, "0.003": 0.003},
}


def run_trial(trial: Callable[[Any, int, Path], Found], ways: Mapping[str, Any], folder: Path) -> None:
    gains, more = {}, {}
    for name, way in ways.items():
        found = [trial(way, seed, folder / name / f"seed-{seed}") for seed in SEEDS]
        gains[name], more[name] = zip(*found, strict=True)
    headings, rows = gain_rows(trial.__name__.replace("_", " "), gains)
    columns = list(next(iter(more.values()))[0])
    for row, runs in zip(rows, more.values(), strict=True):
        row += [", ".join(run[column] for run in runs) for column in columns]
    print_table("Points over the heuristic, at its table", headings + columns, rows, 1, folder / "table.json")


def main(folder: Path, trials: Annotated[list[str] | None, typer.Argument(help="By default, all.")] = None) -> None:
    named = {trial.__name__: trial for trial in TRIALS}
    try:
        chosen = [look_up("trial", name, named) for name in trials or named]
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    for trial in chosen:
        run_trial(trial, TRIALS[trial], folder / trial.__name__)


if __name__ == "__main__":
    typer.run(main)
