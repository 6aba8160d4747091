"""The `renegade` command."""

import importlib
import os
import pkgutil
import sys
import threading
import traceback
import warnings
from concurrent.futures import BrokenExecutor
from typing import Any, NoReturn

import typer
from typer.core import TyperGroup

from agents.extras import MissingExtra
from experiments import commands
from experiments.workers.stopping import orderly_stop
from tabletop.inputs.terminal import printable_lines
from tabletop.inputs.users_code import is_users_fault

_BAD_INPUT = (ValueError, OSError, MissingExtra)


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """Typer would take a bot's EOFError or BrokenPipeError for the terminal's, and say nothing of it."""
        try:
            return super().invoke(ctx)
        except Exception as error:
            if is_users_fault(error):
                _fail(error)
            raise


app = typer.Typer(
    cls=_Commands,
    help="Hidden roles and bluffing: matches, training, studies and replays.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _module in pkgutil.iter_modules(commands.__path__):
    if _own := vars(importlib.import_module(f"{commands.__name__}.{_module.name}")).get("app"):
        app.add_typer(_own)


def _fail(error: Exception) -> NoReturn:
    is_traced = os.environ.get("RENEGADE_DEBUG") or is_users_fault(error)
    text = "".join(traceback.format_exception(error)).rstrip() if is_traced else f"Error: {error}"
    print(printable_lines(text), file=sys.stderr)
    sys.exit(2 if isinstance(error, _BAD_INPUT) else 1)


def main() -> None:
    format_warning, report_thread = warnings.formatwarning, threading.excepthook
    warnings.formatwarning = lambda *parts, **more: printable_lines(format_warning(*parts, **more))
    # TensorBoard's thread hands its error, such as a full disk, to the trainer, which reports it.
    threading.excepthook = lambda fault: None if isinstance(fault.exc_value, OSError) else report_thread(fault)
    try:
        with orderly_stop():
            app()
    except (*_BAD_INPUT, BrokenExecutor) as error:
        _fail(error)
    finally:
        warnings.formatwarning, threading.excepthook = format_warning, report_thread
