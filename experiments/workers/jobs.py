"""What a job is lent while it runs. It reaches the job's games through whatever code lies between."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

from tabletop.core.ruleset import Json
from tabletop.play.concurrency import GameThreads


class Loans(NamedTuple):
    threads: GameThreads | None = None
    journal: tuple[Path, Json] | None = None  # with the settings of the work


_NONE = Loans()
_loans = ContextVar("loans", default=_NONE)


@contextmanager
def lending(**loans: Any) -> Iterator[Loans]:
    """Change these for the block, and give the earlier ones."""
    token = _loans.set((earlier := _loans.get())._replace(**loans))
    try:
        yield earlier
    finally:
        _loans.reset(token)
