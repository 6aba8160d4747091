"""Running jobs in other processes on this machine.

The pools are Loky's, which can send classes from a notebook and need no `__main__` guard. Loky's one shared pool is
left alone, for users' own calls of joblib.

Starting a worker takes seconds, so a pool is kept for the next call. It is used again only if new workers would be the
same: if the environment variables, the working directory, `sys.path` and the code that it has imported are unchanged.
"""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from pathlib import Path
from typing import Any, NamedTuple

from joblib.externals import loky

from experiments.workers.imported_files import Stamps, are_unchanged, newly_imported
from experiments.workers.ordering import Job, Result, in_order
from experiments.workers.remote_errors import Raised
from experiments.workers.stopping import STOP_SIGNALS

_JOBS_A_WORKER = 2  # in flight, so that a worker never waits for its next job
_PARENT_CHECK_SECONDS = 0.2
_IDLE_SECONDS = 10  # after which a worker ends


class _PoolKey(NamedTuple):
    owner: int  # a process id, because a forked child must not use its parent's pool
    size: int


class _Inherited(NamedTuple):
    """What a process takes from its parent when it starts."""

    environment: dict[str, str]
    folder: Path
    import_path: list[str]


def _inherited_now() -> _Inherited:
    import_path = list(dict.fromkeys(sys.path))  # a repeated entry changes nothing
    return _Inherited(dict(os.environ), Path.cwd(), import_path)


class _Pool:
    """Worker processes, and what they have inherited and imported."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._inherited = _inherited_now()
        self._imported: Stamps = set()
        self._executor = loky.ProcessPoolExecutor(
            count,
            timeout=_IDLE_SECONDS,
            initializer=_start_worker,
            initargs=(os.getpid(), self._inherited.import_path),
            env={"POLARS_MAX_THREADS": "1"},
        )

    def map(self, function: Callable[..., Result | Raised], jobs: Iterable[Job]) -> Iterator[Result]:
        def collect(future: Future[tuple[Result | Raised, Stamps]]) -> Result | Raised:
            result, imported = future.result()
            self._imported |= imported
            return result

        yield from in_order(
            submit=lambda job: self._executor.submit(_run_and_report, function, *job),
            collect=collect,
            jobs=jobs,
            window=lambda: _JOBS_A_WORKER * self._count,
        )

    def is_as_new(self) -> bool:
        return self._inherited == _inherited_now() and are_unchanged(self._imported) and self._is_working()

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)

    def _is_working(self) -> bool:
        """A pool is broken if a worker was killed while it was idle, which only a job reveals."""
        try:
            self._executor.submit(int).result()
        except BrokenExecutor:
            return False
        return True


_idle_pools: dict[_PoolKey, _Pool] = {}


def map_in_processes(
    count: int, function: Callable[..., Result | Raised], jobs: Iterable[Job]
) -> Generator[Result, None, None]:
    """`function(*job)` for each job, in order, from `count` processes. These are kept for the next call."""
    key = _PoolKey(os.getpid(), count)
    pool = _take_pool(key)
    try:
        yield from pool.map(function, jobs)
    except BaseException:
        pool.close()
        raise
    _idle_pools[key] = pool


def _take_pool(key: _PoolKey) -> _Pool:
    idle = _idle_pools.pop(key, None)
    if idle is not None:
        if idle.is_as_new():
            return idle
        idle.close()
    return _Pool(key.size)


def _run_and_report(function: Callable[..., Result], *job: Any) -> tuple[Result, Stamps]:
    return function(*job), newly_imported()


def _start_worker(parent_id: int, import_path: list[str]) -> None:
    sys.path[:] = import_path  # Loky would replace "" with the directory in which the parent started
    _follow_parent(parent_id)


def _follow_parent(parent_id: int) -> None:
    """Make a worker stop when its parent does, and not before."""
    # A terminal or a scheduler signals all processes at once, but the parent may want to save its work first.
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)  # not SIG_IGN, which a bot's own subprocesses would inherit

    def exit_when_orphaned() -> None:
        while os.getppid() == parent_id:
            time.sleep(_PARENT_CHECK_SECONDS)
        os._exit(1)

    threading.Thread(target=exit_when_orphaned, daemon=True).start()
