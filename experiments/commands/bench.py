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
    rounds: Annotated[int, whole_option(help="Interleaved runs of every measurement; the median is reported.")] = 21,
    seconds: Annotated[float, typer.Option(help="The length of each run, in seconds.")] = 0.2,
    starts: Annotated[bool, typer.Option(help="Also time cold and warm starts, which takes minutes.")] = True,
    as_json: AsJson = False,
) -> None:
    """Measure decisions a second beside card games of PettingZoo and OpenSpiel, and of pgx and EnvPool if installed."""
    require("bench", "renegade bench")
    from experiments.speed.suite import run_suite  # imports the peers

    figures = run_suite(rounds, seconds, starts)
    if as_json:
        print(json.dumps(figures, indent=2))
    else:
        print_results(figures)
