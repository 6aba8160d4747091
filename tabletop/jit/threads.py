"""Plain threads for kernels, which release the GIL. Numba's own `prange` breaks forked children and upsets torch."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

MAX_THREADS = 1024


@cache
def _pool(process_id: int, threads: int) -> ThreadPoolExecutor:
    """Keyed by process, because a pool that is inherited through fork has no threads and would hang."""
    return ThreadPoolExecutor(threads)


def in_slices(work: Callable[[slice], object], length: int, threads: int, slices_a_thread: int = 1) -> None:
    """Cut `range(length)` into slices, and run `work` on each.

    Args:
        work: Takes one slice.
        length: The number of items.
        threads: The number of threads, including the calling one.
        slices_a_thread: With more slices than threads, a slow core does not hold up the others.
    """
    if threads == 1:
        work(slice(0, length))
        return
    count = threads * slices_a_thread

    def run_slice(number: int) -> None:
        work(slice(length * number // count, length * (number + 1) // count))

    on_threads(run_slice, count, threads)


def on_threads(work: Callable[[int], object], jobs: int, threads: int) -> None:
    """Run `work` on each number below `jobs`. A thread that is free takes the next job, and the caller is one."""
    waiting = iter(list(range(jobs)))  # a list's iterator hands each item to exactly one thread

    def take_jobs() -> None:
        for job in waiting:
            work(job)

    extra_threads = min(threads, jobs) - 1
    futures = [_pool(os.getpid(), threads - 1).submit(take_jobs) for _ in range(extra_threads)]
    try:
        take_jobs()
    finally:
        for future in futures:
            future.result()
