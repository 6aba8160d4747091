"""Collecting the results of parallel jobs in the order of the jobs."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias, TypeVar

from experiments.workers.remote_errors import Raised

Job: TypeAlias = tuple[Any, ...]
"""The arguments of one call of a function."""
Handle = TypeVar("Handle")
Result = TypeVar("Result")


def in_order(
    submit: Callable[[Job], Handle],
    collect: Callable[[Handle], Result | Raised],
    jobs: Iterable[Job],
    window: Callable[[], int],
) -> Iterator[Result]:
    """Each job's result in turn. Only a few jobs run ahead, so that results never pile up in memory.

    Args:
        submit: Starts a job, and returns a handle to it, such as a future.
        collect: Waits for a handle's result. If that is a worker's exception, it is raised here.
        jobs: They are read only as they are needed.
        window: Gives the most jobs to have in flight. It is a function because a cluster may grow.
    """
    running: deque[Handle] = deque()

    def oldest_result() -> Result:
        result = collect(running.popleft())
        if isinstance(result, Raised):
            result.raise_again()
        return result

    for job in jobs:
        running.append(submit(job))
        while len(running) >= window():
            yield oldest_result()
    while running:
        yield oldest_result()
