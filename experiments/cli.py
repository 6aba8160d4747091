"""The `renegade` command."""

import os
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from typing import Any, NoReturn

import typer
from typer.core import TyperGroup

from agents.extras import MissingExtra
from experiments.commands import bench, demo, matches, play, replays, score, serve, soak, studies, training
from experiments.workers.stopping import orderly_stop
from tabletop.inputs.terminal import printable_lines
from tabletop.inputs.users_code import is_users_fault

_BAD_INPUT = (ValueError, OSError, MissingExtra)
_COMMAND_MODULES = (bench, demo, matches, play, replays, score, serve, soak, studies, training)  # as in --help


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """Report an error in a user's code here: Typer would silently drop a bot's EOFError or BrokenPipeError."""
        try:
            return super().invoke(ctx)
        except Exception as error:
            if is_users_fault(error):
                _fail(error)
            raise


app = typer.Typer(
    cls=_Commands,
    help="Train and evaluate agents in games of hidden roles and bluffing, run studies, and replay games.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _module in _COMMAND_MODULES:
    app.add_typer(_module.app)


def _fail(error: Exception) -> NoReturn:
    """Print an error and exit: with code 2 for bad input, and otherwise with 1."""
    if os.environ.get("RENEGADE_DEBUG") or is_users_fault(error):
        text = "".join(traceback.format_exception(error)).rstrip()
    else:
        text = f"Error: {error}"
    print(printable_lines(text), file=sys.stderr)
    sys.exit(2 if isinstance(error, _BAD_INPUT) else 1)


@contextmanager
def _printable_warnings() -> Iterator[None]:
    """Keep control characters, which a warning may quote from a file, away from the terminal."""
    original = warnings.formatwarning

    def format_warning(*arguments: Any, **keywords: Any) -> str:
        return printable_lines(original(*arguments, **keywords))

    warnings.formatwarning = format_warning
    try:
        yield
    finally:
        warnings.formatwarning = original


@contextmanager
def _quiet_os_errors_in_threads() -> Iterator[None]:
    """TensorBoard's thread hands its error, such as a full disk, to the trainer, which reports it."""
    original = threading.excepthook

    def report(failure: threading.ExceptHookArgs) -> None:
        if not isinstance(failure.exc_value, OSError):
            original(failure)

    threading.excepthook = report
    try:
        yield
    finally:
        threading.excepthook = original


def main() -> None:
    """Run the command line in `sys.argv`, and exit with its code."""
    with _printable_warnings(), _quiet_os_errors_in_threads():
        try:
            with orderly_stop():
                app()
        except (*_BAD_INPUT, BrokenExecutor) as error:
            _fail(error)
