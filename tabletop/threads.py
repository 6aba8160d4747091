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


def in_slices(work: Callable[[slice], object], length: int, threads: int) -> None:
    """Cut `range(length)` into a slice for each thread, and run `work` on them all."""
    if threads == 1:
        work(slice(0, length))
        return
    first, *others = (slice(*ends) for ends in pairwise(length * part // threads for part in range(threads + 1)))
    jobs = [_pool(os.getpid(), threads - 1).submit(work, part) for part in others]
    try:
        work(first)
    finally:
        for job in jobs:
            job.result()
