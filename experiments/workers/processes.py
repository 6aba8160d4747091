"""Running jobs in other processes on this machine.

The pools are Loky's, which can send classes from a notebook and need no `__main__` guard. Loky's one shared pool is
left alone, for users' own calls of joblib.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor
from typing import NamedTuple

from joblib.externals import loky

from experiments.workers.ordering import Job, Result, in_order
from experiments.workers.remote_errors import Raised
from experiments.workers.stopping import STOP_SIGNALS

_JOBS_A_WORKER = 2  # in flight, so that a worker never waits for its next job
_PARENT_CHECK_SECONDS = 0.2
_IDLE_SECONDS = 10  # after which a worker ends


class _PoolKey(NamedTuple):
    owner: int  # a process id, because a forked child must not use its parent's pool
    size: int


_idle_pools: dict[_PoolKey, loky.ProcessPoolExecutor] = {}


def map_in_processes(
    count: int, function: Callable[..., Result | Raised], jobs: Iterable[Job]
) -> Generator[Result, None, None]:
    """`function(*job)` for each job, in order, from `count` processes. These are kept for the next call."""
    key = _PoolKey(os.getpid(), count)
    pool = _idle_pools.pop(key, None)
    if pool is None or not _is_working(pool):
        pool = _new_pool(count)
    try:
        yield from in_order(
            submit=lambda job: pool.submit(function, *job),
            collect=lambda future: future.result(),
            jobs=jobs,
            window=lambda: _JOBS_A_WORKER * count,
        )
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
    _idle_pools[key] = pool


def _is_working(pool: loky.ProcessPoolExecutor) -> bool:
    """A pool is broken if a worker was killed while it was idle, which only a job reveals."""
    try:
        pool.submit(int).result()
    except BrokenExecutor:
        return False
    return True


def _new_pool(count: int) -> loky.ProcessPoolExecutor:
    return loky.ProcessPoolExecutor(
        count,
        timeout=_IDLE_SECONDS,
        initializer=_follow_parent,
        initargs=(os.getpid(),),
        env={"POLARS_MAX_THREADS": "1"},
    )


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
