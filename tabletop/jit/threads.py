"""Plain threads for kernels, which release the GIL. Numba's own `prange` breaks forked children and upsets torch."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise

MAX_THREADS = 1024


@cache
def _pool(process_id: int, threads: int) -> ThreadPoolExecutor:
    """Keyed by process, because a pool that is inherited through fork has no threads and would hang."""
    return ThreadPoolExecutor(threads)


def in_slices(work: Callable[[slice], object], length: int, threads: int, slices_a_thread: int = 1) -> None:
    """Cut `range(length)` into slices and run `work` on them all. With more slices, a slow core holds nobody up."""
    if threads == 1:
        work(slice(0, length))
        return
    count = threads * slices_a_thread
    waiting = iter([slice(*ends) for ends in pairwise(length * part // count for part in range(count + 1))])

    def take_slices() -> None:
        for part in waiting:  # a list's iterator hands each item to one thread
            work(part)

    jobs = [_pool(os.getpid(), threads - 1).submit(take_slices) for _ in range(threads - 1)]
    try:
        take_slices()
    finally:
        for job in jobs:
            job.result()
