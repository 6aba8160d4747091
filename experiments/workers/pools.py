"""Spreading work over this process, the local cores, or a Ray cluster."""

import contextlib
import logging
import os
import signal
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future, wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from joblib.externals import loky

from agents.extras import require
from experiments.workers.jobs import lending
from experiments.workers.remote_errors import Raised
from experiments.workers.stopping import STOP_SIGNALS
from tabletop.inputs.checks import whole_number
from tabletop.play.concurrency import MAX_CONCURRENCY, GameThreads, Threads

Result = TypeVar("Result")

MAX_WORKERS = 4096
_RAY_RETRIES = 5
_RAY_JOBS_A_CORE = 2
_WATCH_EVERY = 0.2  # seconds
_IDLE_FOR = 10  # seconds, after which a local worker ends
_idle_pools: dict[tuple[int, int], Any] = {}  # by this process's id and their size


@dataclass(frozen=True)
class Workers:
    """`count` local processes, or the cluster at the address `ray`. In each, `concurrency` games wait at once."""

    count: int = 1
    ray: str | None = None
    concurrency: int = 1

    def __post_init__(self) -> None:
        whole_number("workers", self.count, 1, MAX_WORKERS)
        whole_number("concurrency", self.concurrency, 1, MAX_CONCURRENCY)
        if self.ray is not None:
            require("ray", "Running on a Ray cluster")
            if self.count != 1:
                raise ValueError("Choose workers or ray, not both: a cluster decides its own number of workers.")
            if not (self.ray == "auto" or self.ray.startswith("ray://") or self.ray.rpartition(":")[2].isdecimal()):
                raise _unreachable(self.ray, "an address is HOST:PORT, ray://HOST:PORT or 'auto'")

    @contextlib.contextmanager
    def connected(self) -> Iterator[None]:
        """Stay on the cluster, if there is one, for many calls of `map`."""
        if self.ray is None:
            yield
            return
        import ray

        is_ours = not ray.is_initialized()
        if is_ours:
            connect(self.ray)
        try:
            yield
        finally:
            if is_ours:
                ray.shutdown()

    def map(self, function: Callable[..., Result], jobs: Iterable[tuple[Any, ...]]) -> Generator[Result, None, None]:
        """`function(*job)` for each job, in order. Jobs may run twice, so they must not change anything."""
        if self.ray is None and self.count == 1:
            if self.concurrency > 1:
                return _side_by_side(self.concurrency, function, jobs)
            return (function(*job) for job in jobs)  # a generator, so that a job's StopIteration is an error
        sent = ((Path.cwd(), self.concurrency, function, *job) for job in jobs)
        return _on_local_cores(self.count, sent) if self.ray is None else _on_ray(self.ray, sent)


def _side_by_side(
    count: int, function: Callable[..., Result], jobs: Iterable[tuple[Any, ...]]
) -> Generator[Result, None, None]:
    """Several jobs are under way too, or the last games of each would leave threads idle."""
    games, runners = GameThreads(count), Threads(count)

    def run(job: tuple[Any, ...]) -> Result:
        with games.lock, lending(threads=games):
            if games.fault or games.is_closed:
                raise games.fault or CancelledError
            return function(*job)

    futures: list[Future[Any]] = []

    def submit(job: tuple[Any, ...]) -> Future[Any]:
        futures[:] = [*(each for each in futures if not each.done()), runners.submit(partial(run, job))]
        return futures[-1]

    try:
        yield from _in_order(submit, Future.result, jobs, lambda: count)
    except Exception as error:
        games.fault = games.fault or error
        wait(futures)  # the games that have begun may yet be finished and saved
        raise
    finally:
        games.close()
        runners.close()


def _run_job(folder: Path, concurrency: int, function: Callable[..., Any], *job: Any) -> Any:
    """On a worker, agents' relative paths mean what they do to the caller."""
    try:
        with contextlib.chdir(folder) if folder.is_dir() else contextlib.nullcontext():
            (result,) = Workers(concurrency=concurrency).map(function, [job])
            return result
    except BaseException as error:
        return Raised(error)


def _follow_parent(parent: int) -> None:
    """A terminal or a scheduler signals all processes at once. The parent may want to save first, so it decides."""
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)  # a bot's own programs would inherit SIG_IGN

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_EVERY)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _pool_of(count: int) -> Any:
    """Loky takes classes from a notebook, and needs no `__main__` guard. Its shared pool is left to users' joblib."""
    if (pool := _idle_pools.pop((os.getpid(), count), None)) is not None:
        with contextlib.suppress(BrokenExecutor):  # a worker was killed while it waited
            pool.submit(int).result()
            return pool
    return loky.ProcessPoolExecutor(
        count, timeout=_IDLE_FOR, initializer=_follow_parent, initargs=(os.getpid(),), env={"POLARS_MAX_THREADS": "1"}
    )


def _on_local_cores(count: int, jobs: Iterable[tuple[Any, ...]]) -> Generator[Any, None, None]:
    pool = _pool_of(count)
    try:
        yield from _in_order(
            lambda job: pool.submit(_run_job, *job), lambda future: future.result(), jobs, lambda: 2 * count
        )
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
    _idle_pools[os.getpid(), count] = pool


def _on_ray(address: str, jobs: Iterable[tuple[Any, ...]]) -> Generator[Any, None, None]:
    import ray

    def window() -> int:
        return _RAY_JOBS_A_CORE * max(int(ray.cluster_resources().get("CPU", 1)), 1)

    with Workers(ray=address).connected():
        task = ray.remote(max_retries=_RAY_RETRIES)(_run_job)  # retried when a worker dies, not when the job raises
        try:
            yield from _in_order(lambda job: task.remote(*job), ray.get, jobs, window)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None


def connect(address: str) -> None:
    """Join a cluster. Ray itself would retry a dead address for many minutes."""
    import ray

    host, _, port = address.removeprefix("ray://").rpartition(":")
    try:
        if port.isdecimal():
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        ray.init(address=address, logging_level=logging.ERROR)
    except (OSError, OverflowError) as error:
        raise _unreachable(address, error) from None


def _unreachable(address: str, cause: object) -> ValueError:
    return ValueError(f"Cannot reach a Ray cluster at {address!r}: {cause}")


def _in_order(
    submit: Callable[[tuple[Any, ...]], Any],
    collect: Callable[[Any], Result],
    jobs: Iterable[tuple[Any, ...]],
    window: Callable[[], int],
) -> Iterator[Result]:
    """Keep only a few jobs in flight, so that results never pile up in memory."""
    running: deque[Any] = deque()
    for job in jobs:
        running.append(submit(job))
        while len(running) >= window():
            yield _unpacked(collect(running.popleft()))
    while running:
        yield _unpacked(collect(running.popleft()))


def _unpacked(result: Result) -> Result:
    if isinstance(result, Raised):
        result.raise_again()
    return result
