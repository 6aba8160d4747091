"""Refusing to use Polars in a forked process, where it would hang.

Polars starts its threads at its first real work. A process that is forked after that has none of them, and would wait
for them for ever. Every job, every statistic and every Parquet file passes `require_working_polars` first.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

_THREADS = Path("/proc/self/task")
_POLARS_WORKER = re.compile(rb"polars-\d|async-executor")

_had_threads_at_fork = False
_has_lost_threads = False


def require_working_polars() -> None:
    """Raise a `RuntimeError` if this process was forked from one in which Polars had started its threads."""
    if _has_lost_threads:
        raise RuntimeError(
            "This process was forked after its parent had used Polars, as every match does, so Polars would hang here. "
            'Start processes with spawn, as in multiprocessing.get_context("spawn").Pool(), or use workers=.'
        )


def _polars_has_threads() -> bool:
    """Only Linux lists a process's threads. Elsewhere the safe answer is yes."""
    if not _THREADS.is_dir():
        return True
    for thread in _THREADS.iterdir():
        with suppress(OSError):  # it may have just ended
            if _POLARS_WORKER.match((thread / "comm").read_bytes()):
                return True
    return False


def _before_fork() -> None:
    global _had_threads_at_fork
    _had_threads_at_fork = _polars_has_threads()


def _after_fork_in_child() -> None:
    global _has_lost_threads
    _has_lost_threads = _has_lost_threads or _had_threads_at_fork


if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork_in_child)
