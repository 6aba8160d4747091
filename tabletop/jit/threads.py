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
    """Cut `range(length)` into slices and run `work` on them all. With more slices, a slow core holds nobody up."""
    count = 1 if threads == 1 else threads * slices_a_thread
    on_threads(lambda part: work(slice(length * part // count, length * (part + 1) // count)), count, threads)


def on_threads(work: Callable[[int], object], jobs: int, threads: int) -> None:
    """Run `work` on each number below `jobs`. A thread that is free takes the next."""
    waiting = iter(list(range(jobs)))

    def take_jobs() -> None:
        for job in waiting:  # a list's iterator hands each item to one thread
            work(job)

    helpers = [_pool(os.getpid(), threads - 1).submit(take_jobs) for _ in range(min(threads, jobs) - 1)]
    try:
        take_jobs()
    finally:
        for helper in helpers:
            helper.result()
