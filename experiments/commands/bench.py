"""`renegade bench`."""

import json
from typing import Annotated

import typer

from agents.extras import require
from experiments.commands.flags import AsJson, whole_option
from experiments.speed.report import print_results

app = typer.Typer()


@app.command("bench")
def bench_command(
    rounds: Annotated[
        int, whole_option(help="The number of interleaved runs of each measurement. Their median is reported.")
    ] = 21,
    seconds: Annotated[float, typer.Option(help="The length of each run, in seconds.")] = 0.2,
    starts: Annotated[
        bool, typer.Option(help="Also time the start-up, with and without the compiler's cache. This takes minutes.")
    ] = True,
    as_json: AsJson = False,
) -> None:
    """Measure the speed, and compare it with card games in PettingZoo, OpenSpiel and, if installed, pgx and EnvPool."""
    require("bench", "renegade bench")
    from experiments.speed.suite import run_suite  # imports the peers

    figures = run_suite(rounds, seconds, starts)
    if as_json:
        print(json.dumps(figures, indent=2))
    else:
        print_results(figures)
