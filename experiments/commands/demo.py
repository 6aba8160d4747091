"""`renegade demo`: train a Renegade, pit it against three others, and write the quick survival report."""

import time
from pathlib import Path
from typing import Annotated

import polars as pl
import typer

from agents.extras import require
from agents.games import rules_of
from experiments.analysis.rates import win_rates
from experiments.commands.flags import Games, whole_option
from experiments.evaluation.comparisons import compare
from experiments.evaluation.matches import match
from experiments.evaluation.summary import print_comparison, print_table
from experiments.studies import run_study
from experiments.training.sb3_settings import Settings
from tabletop.core.ruleset import Json
from tabletop.inputs.files import user_path
from tabletop.inputs.outputs import fresh_folder
from tabletop.inputs.terminal import printable_lines

PLAYERS = 5
STEPS = 2_000_000
GAMES = 20_000
SEED = 0


def run_demo(
    out: Path | None = None, steps: int = STEPS, games: int = GAMES, study: Json | None = None, seed: int = SEED
) -> pl.DataFrame:
    """Run the demo, and print its results.

    Args:
        out: The folder for everything that it writes. By default it is a new one under `runs/`.
        steps: The number of decisions to train on.
        games: The number of deals in each match.
        study: Changes to the survival study's settings.
        seed: The seed of the training. The deals that measure it stay the same.

    Returns:
        The paired comparisons.
    """
    require("train", "The demo")
    from experiments.plots import plot_win_rates  # imports matplotlib, which is slow to load

    out = user_path(out) if out else fresh_folder(Path("runs", time.strftime("demo-%Y%m%d-%H%M%S")))
    match("bang", players=PLAYERS, games=min(games, 1))  # compiles, and checks `games`, before any progress bar starts
    policy = _train_renegade(out, steps, seed)

    renegades = {"expert": "expert", "trained": str(policy), "heuristic": "heuristic", "random": "random"}
    rates = {name: _win_rates_by_role(agent, games, out / f"{name}.parquet") for name, agent in renegades.items()}
    _print_win_rates(rates, games)

    comparisons = _paired_comparisons(policy, games)
    print_comparison(comparisons)

    plot = out / "win_rates.png"
    title = f"BANG!, {PLAYERS} players, {games:,} deals: heuristics against four Renegades"
    labelled_rates = [by_role.with_columns(Renegade=pl.lit(name)) for name, by_role in rates.items()]
    plot_win_rates(pl.concat(labelled_rates), "Renegade", title, plot)

    changes: Json = {"slow_tables": ["expert"]} | (study or {})
    report = run_study("survival", out / "survival", quick=True, progress=True, **changes)
    print(printable_lines(f"\nPlot:   {plot}\nPolicy: {policy}\nReport: {report}"))
    return comparisons


def _train_renegade(out: Path, steps: int, seed: int) -> Path:
    from experiments.training.sb3 import train  # imports torch

    settings = Settings(
        "bang", {"players": PLAYERS}, role="renegade", reward="survival", steps=steps, seed=seed, games_at_once=512
    )
    return train(settings, out, progress=True, resume=True, resume_hint=f"the same command and --out {out}")


def _win_rates_by_role(renegade: str, games: int, out: Path) -> pl.DataFrame:
    """Play a match of this Renegade against heuristics."""
    rows = match("bang", players=PLAYERS, seats={"renegade": renegade}, games=games, seed=SEED, out=out, progress=True)
    roles_in_order = pl.Enum(rules_of("bang").role_names)
    return win_rates(rows, "role").sort(pl.col("role").cast(roles_in_order))


def _print_win_rates(rates: dict[str, pl.DataFrame], games: int) -> None:
    """Print a row for each role, and a column for each Renegade."""
    columns = [list(rules_of("bang").role_names)]
    for by_role in rates.values():
        columns.append([f"{row['win_rate']:.1%} ({row['low']:.1%} to {row['high']:.1%})" for row in by_role.to_dicts()])
    title = f"\nWin rate by role at a heuristic table, with 95% intervals, over {games:,} deals"
    headings = ["role", *(f"{name} Renegade" for name in rates)]
    print_table(title, headings, zip(*columns, strict=True), 1)


def _paired_comparisons(policy: Path, games: int) -> pl.DataFrame:
    """Compare the trained Renegade with two baselines, and `expert` with the heuristic in every role."""
    comparisons = []
    for baseline in ("random", "heuristic"):
        rows = compare("bang", policy, baseline, role="renegade", players=PLAYERS, games=games, seed=SEED)
        comparisons.append(rows.with_columns(first=pl.lit("trained")))
    comparisons.append(compare("bang", "expert", "heuristic", players=PLAYERS, games=max(games // 4, 1), average=True))
    return pl.concat(comparisons)


app = typer.Typer()


@app.command("demo")
def demo_command(
    steps: Annotated[int, whole_option(help="How many decisions to train on.")] = STEPS,
    games: Games = GAMES,
    out: Annotated[
        Path | None, typer.Option(help="The folder for the results. By default it is a new one under runs/.")
    ] = None,
    seed: Annotated[
        int, whole_option(help="The seed of the training. It does not change the deals of the matches.")
    ] = SEED,
) -> None:
    """Train a Renegade, compare it with expert and the heuristic, and write a quick report on survival."""
    run_demo(out, steps, games, seed=seed)
