"""The subcommands of `renegade`. Each module here has an `app` with its own; this one has the flags that they share."""

from typing import Annotated, Any

import typer

from agents.games import game_choices
from experiments.flags import game_options

WITH_GAME_OPTIONS: dict[str, Any] = {
    "context_settings": {"allow_extra_args": True, "ignore_unknown_options": True},
    "epilog": "A game's own options are flags too, after its name: --players 6, --official, --without duel,jail.",
}
AGENT_HELP = "random, heuristic, heuristic:STYLE, search, pretrained, a policy's path, or file.py:Class"

GameName = Annotated[str, typer.Argument(metavar="GAME", help=f"One of {', '.join(game_choices())}.")]
Table = Annotated[str, typer.Option(help=f"The agent in every other seat: {AGENT_HELP}.")]
Seats = Annotated[list[str] | None, typer.Option("--seat", help="ROLE=AGENT or NUMBER=AGENT. Can be repeated.")]
Games = Annotated[int, typer.Option(help="How many deals to play.")]
Seed = Annotated[int, typer.Option(help="Decides the deals and all chance.")]
WorkerCount = Annotated[int, typer.Option("--workers", help="Local processes.")]
Ray = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Spread the games over this Ray cluster.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")]


def options_of(context: typer.Context, game: str) -> dict[str, Any]:
    return game_options(game, context.args, [flag for each in context.command.params for flag in each.opts])
