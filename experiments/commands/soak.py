"""`renegade soak`."""

import sys

import typer

from experiments.commands.flags import Games, Seed, WorkerCount
from experiments.soak import BrokenInvariant, soak
from experiments.workers.progress import progress_bar

app = typer.Typer()


@app.command("soak")
def soak_command(games: Games = 100_000, seed: Seed = 0, workers: WorkerCount = 1) -> None:
    """Play random games of every game under random options, and check the invariants after every decision."""
    try:
        with progress_bar("games", games, shown=sys.stderr.isatty()) as advance:
            totals = soak(games, seed, workers, advance)
    except BrokenInvariant as fault:
        print(fault, file=sys.stderr)
        raise typer.Exit(1) from None
    for name, total in totals.items():
        print(
            f"{name}: {total.games:,} games under {total.option_draws:,} draws of the options, "
            f"{total.decisions:,} decisions, {total.cpu_seconds:,.1f} s of CPU time"
        )
    print("Every invariant held.")
