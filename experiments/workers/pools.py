"""Spreading work over this process, the local cores, or a Ray cluster."""

import contextlib
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from agents.extras import require
from experiments.forks import require_working_polars
from experiments.workers.cluster import check_address, connected_to, map_on_cluster
from experiments.workers.processes import map_in_processes
from experiments.workers.remote_errors import Raised
from experiments.workers.threads import map_with_threads
from tabletop.inputs.checks import whole_number
from tabletop.play.concurrency import MAX_CONCURRENCY

Result = TypeVar("Result")

MAX_WORKERS = 4096


@dataclass(frozen=True)
class Workers:
    """Where jobs run: in this process, in other processes on this machine, or on a Ray cluster.

    Attributes:
        count: The number of local processes. With 1, jobs run in this process.
        ray: The address of a cluster to use instead: `HOST:PORT`, `ray://HOST:PORT` or `auto`.
        concurrency: How many games in each process may wait for a bot at once.

    Example:
        >>> list(Workers(2).map(pow, [(2, 3), (3, 2)]))
        [8, 9]
    """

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
            check_address(self.ray)

    def connected(self) -> contextlib.AbstractContextManager[None]:
        """A block that stays connected to the cluster, if there is one, for many calls of `map`."""
        if self.ray is None:
            return contextlib.nullcontext()
        return connected_to(self.ray)

    def map(self, function: Callable[..., Result], jobs: Iterable[tuple[Any, ...]]) -> Generator[Result, None, None]:
        """Yield `function(*job)` for each job, in order.

        Args:
            function: A job may run twice, so this must have no side effects. Its exceptions are raised here.
            jobs: The arguments of each call.
        """
        if self._is_this_process:
            return (function(*job) for job in jobs)  # a generator, so that a job's StopIteration is an error
        sent = ((Path.cwd(), function, *job) for job in jobs)
        if self.ray is None:
            return map_in_processes(self.count, _run_job, sent)
        return map_on_cluster(self.ray, _run_job, sent)

    def map_games(
        self, function: Callable[..., Result], jobs: Iterable[tuple[Any, ...]]
    ) -> Generator[Result, None, None]:
        """Like `map`, with one more argument for each call: `concurrency`'s `GameThreads`, or None if it is 1."""
        require_working_polars()  # games end as rows in a frame
        if self._is_this_process:
            return map_with_threads(self.concurrency, function, jobs)
        return self.map(_run_with_threads, ((self.concurrency, function, job) for job in jobs))

    @property
    def _is_this_process(self) -> bool:
        return self.ray is None and self.count == 1


def _run_with_threads(concurrency: int, function: Callable[..., Result], job: tuple[Any, ...]) -> Result:
    (result,) = map_with_threads(concurrency, function, [job])
    return result


def _run_job(folder: Path, function: Callable[..., Result], *job: Any) -> Result | Raised:
    """This runs on a worker, in the caller's folder, so that agents' relative paths mean the same."""
    try:
        with contextlib.chdir(folder) if folder.is_dir() else contextlib.nullcontext():
            return function(*job)
    except BaseException as error:
        return Raised(error)
