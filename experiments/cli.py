"""The `renegade` command."""

import importlib
import os
import pkgutil
import sys
import traceback

import typer

from agents.extras import MissingExtra
from experiments import commands

app = typer.Typer(
    help="Hidden roles and bluffing: matches, training, studies and replays.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _module in pkgutil.iter_modules(commands.__path__):
    if _own := vars(importlib.import_module(f"{commands.__name__}.{_module.name}")).get("app"):
        app.add_typer(_own)


def main() -> None:
    try:
        app()
    except (ValueError, OSError, MissingExtra) as error:
        if os.environ.get("RENEGADE_DEBUG") or hasattr(error, "__notes__"):  # a note marks a fault in a user's bot
            traceback.print_exc()
        else:
            print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
