"""`renegade serve` and `renegade export`."""

from pathlib import Path
from typing import Annotated

import typer

from agents.extras import require
from experiments.commands.flags import AGENT_HELP, whole_option
from tabletop.core.narrator import counted
from tabletop.inputs.files import user_path
from tabletop.inputs.outputs import check_apart
from tabletop.inputs.terminal import say

app = typer.Typer()


@app.command("serve")
def serve_command(
    host: Annotated[str, typer.Option(help="The address to listen on. By default only this machine can connect.")] = (
        "127.0.0.1"
    ),
    port: Annotated[int, whole_option(help="The port to listen on, or 0 for any free port.")] = 8000,
    data: Annotated[Path, typer.Option(metavar="FOLDER", help="The folder in which the games are saved.")] = Path(
        "renegade-data"
    ),
    agents: Annotated[
        list[str] | None,
        typer.Option(
            "--agent",
            metavar="[LABEL=]NAME",
            help=f"An opponent to offer, in place of expert, pretrained, heuristic and random: {AGENT_HELP}. "
            "Can be repeated.",
        ),
    ] = None,
    study: Annotated[Path | None, typer.Option(metavar="FILE", help="Run the study in this TOML file.")] = None,
    public_urls: Annotated[
        list[str] | None,
        typer.Option(
            "--public-url",
            metavar="URL",
            help="The address at which people reach the server through a host name or a proxy. Can be repeated.",
        ),
    ] = None,
    move_seconds: Annotated[
        float,
        typer.Option(
            help="In a game with several people, the seconds allowed for a move before an agent takes over the seat."
        ),
    ] = 180,
) -> None:
    """Start a server on which to play in a browser, alone or with friends, or to run a study with people."""
    require("serve", "`renegade serve`")
    from experiments.serve.server import Settings, serve

    serve(Settings(data, host, port, agents or (), study, public_urls or (), move_seconds))


@app.command("export")
def export_command(
    folder: Annotated[
        Path, typer.Argument(help="The data folder of `renegade serve`. The server may still be running.")
    ],
    out: Annotated[
        Path,
        typer.Option(
            help="The record file to write. Games with other rules go to NAME-2.jsonl and so on, guided games go to "
            "NAME-guided.jsonl, and games from outside the folder's study go to NAME-casual.jsonl."
        ),
    ] = Path("games.jsonl"),
    participants: Annotated[
        Path | None, typer.Option(help="Also write a study's participants and their codes to this CSV file.")
    ] = None,
) -> None:
    """Write the games that people have played as records."""
    from experiments.serve.export import export

    check_apart(out, participants)
    for file in export(user_path(folder), out, participants):
        rules = file.rules
        defaults = type(rules)().options | {"players": None}
        options = ", ".join(f"{name}={value}" for name, value in rules.options.items() if value != defaults[name])
        people = ", ".join(f"{count:,} {name}" for name, count in sorted(file.people.items()))
        say(f"Wrote {counted(len(file.game_ids), 'game')} of {rules.env_id} ({options}) to {file.path}.")
        if file.conditions:
            say(f"  Conditions: {', '.join(sorted(file.conditions))}.")
        say(f"  Seats: {people}.")
