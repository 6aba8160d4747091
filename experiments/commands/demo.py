"""`renegade demo`."""

from pathlib import Path
from typing import Annotated

import typer

from experiments import demo
from experiments.commands import Games

app = typer.Typer()


@app.command("demo")
def demo_command(
    steps: Annotated[int, typer.Option(help="How many decisions to train on.")] = demo.STEPS,
    games: Games = demo.GAMES,
    out: Annotated[Path | None, typer.Option(help="The folder for the results. By default one under runs/.")] = None,
) -> None:
    """Train a Renegade, pit it against the shipped policy and the heuristic, and write the quick survival report."""
    demo.run_demo(out, steps, games)
