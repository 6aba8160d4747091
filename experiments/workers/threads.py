"""Running jobs in one process so that many of their games can wait for a model at once."""

from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError, Future, wait
from functools import partial
from typing import Any, TypeVar

from experiments.workers.ordering import in_order
from tabletop.play.concurrency import DaemonThreadPool, GameThreads

Result = TypeVar("Result")


def map_with_threads(
    count: int, function: Callable[..., Result], jobs: Iterable[tuple[Any, ...]]
) -> Generator[Result, None, None]:
    """Yield `function(*job, threads)` for each job, in order. The jobs share `count` threads for their games.

    Several jobs are under way at once, or the last games of each would leave most threads idle.
    """
    if count == 1:
        yield from (function(*job, None) for job in jobs)
        return
    game_threads = GameThreads(count)
    job_threads = DaemonThreadPool(count)
    running: list[Future[Result]] = []

    def run(job: tuple[Any, ...]) -> Result:
        with game_threads.lock:
            if game_threads.fault:
                raise game_threads.fault
            if game_threads.is_closed:
                raise CancelledError
            return function(*job, game_threads)

    def submit(job: tuple[Any, ...]) -> Future[Result]:
        running[:] = [future for future in running if not future.done()]  # a finished one holds its result in memory
        running.append(job_threads.submit(partial(run, job)))
        return running[-1]

    try:
        yield from in_order(submit, Future.result, jobs, lambda: count)
    except Exception as error:
        game_threads.fault = game_threads.fault or error
        wait(running)  # the games that have begun can still be finished and saved
        raise
    finally:
        game_threads.close()
        job_threads.close()
