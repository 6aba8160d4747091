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
    """Write all to `out`, and give the paired comparisons. `study` changes the survival study's settings."""
    require("train", "The demo")
    from experiments.plots import plot_win_rates
    from experiments.training.sb3 import Settings, train

    out = user_path(out) if out else fresh_folder(Path("runs", time.strftime("demo-%Y%m%d-%H%M%S")))
    match("bang", players=PLAYERS, games=min(games, 1))  # compiles, and checks `games`, before any bar starts
    options = {"players": PLAYERS}
    settings = Settings(
        "bang", "renegade", options=options, reward="survival", steps=steps, seed=seed, games_at_once=512
    )
    policy = train(settings, out, progress=True, resume=True, way_to_go_on=f"the same command and --out {out}")

    roles, rates = list(rules_of("bang").role_names), []
    for name, agent in {"expert": "expert", "trained": policy, "heuristic": "heuristic", "random": "random"}.items():
        seats, file = {"renegade": agent}, out / f"{name}.parquet"
        rows = match("bang", players=PLAYERS, seats=seats, games=games, seed=SEED, out=file, progress=True)
        by_role = win_rates(rows, "role").sort(pl.col("role").cast(pl.Enum(roles)))
        rates.append(by_role.with_columns(Renegade=pl.lit(name)))
    cells = [
        [f"{row['win_rate']:.1%} ({row['low']:.1%} to {row['high']:.1%})" for row in each.to_dicts()] for each in rates
    ]
    print_table(
        f"\nWin rate by role at a heuristic table, with 95% intervals, over {games:,} deals",
        ["role", *(f"{each['Renegade'][0]} Renegade" for each in rates)],
        zip(roles, *cells, strict=True),
        1,
    )
    comparisons = pl.concat(
        compare("bang", policy, rival, role="renegade", players=PLAYERS, games=games, seed=SEED)
        for rival in ("random", "heuristic")
    ).with_columns(first=pl.lit("trained"))
    shipped = compare("bang", "expert", "heuristic", players=PLAYERS, games=max(games // 4, 1), average=True)
    comparisons = pl.concat([comparisons, shipped])
    print_comparison(comparisons)
    title = f"BANG!, {PLAYERS} players, {games:,} deals: heuristics against four Renegades"
    plot_win_rates(pl.concat(rates), "Renegade", title, out / "win_rates.png")
    changes: Json = {"slow_tables": ["expert"]} | (study or {})
    report = run_study("survival", out / "survival", quick=True, progress=True, **changes)
    print(printable_lines(f"\nPlot:   {out / 'win_rates.png'}\nPolicy: {policy}\nReport: {report}"))
    return comparisons


app = typer.Typer()


@app.command("demo")
def demo_command(
    steps: Annotated[int, whole_option(help="How many decisions to train on.")] = STEPS,
    games: Games = GAMES,
    out: Annotated[Path | None, typer.Option(help="The folder for the results. By default one under runs/.")] = None,
    seed: Annotated[int, whole_option(help="Of the training. The deals that measure it stay the same.")] = SEED,
) -> None:
    """Train a Renegade, pit it against expert and the heuristic, and write the quick survival report."""
    run_demo(out, steps, games, seed=seed)
