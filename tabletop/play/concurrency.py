"""Many games that wait on a model at once. Each has a thread, and only users' bots run side by side."""

import asyncio
import inspect
import os
import queue
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

MAX_CONCURRENCY = 1024


class Threads:
    """Unlike the standard library's pool, it does not keep a program that is stopped waiting for a slow call."""

    def __init__(self, count: int) -> None:
        self._count, self._started = count, 0
        self._tasks: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = queue.SimpleQueue()

    def submit(self, task: Callable[[], Any]) -> Future[Any]:
        self._tasks.put((future := Future[Any](), task))
        if self._started < self._count:
            self._started += 1
            threading.Thread(target=self._work, daemon=True).start()
        return future

    def close(self) -> None:
        for _ in range(self._started):
            self._tasks.put(None)

    def _work(self) -> None:
        while entry := self._tasks.get():
            try:
                entry[0].set_result(entry[1]())
            except BaseException as error:
                entry[0].set_exception(error)


class GameThreads:
    """All of our own code runs under one lock, which a game gives up while its bot decides."""

    def __init__(self, count: int) -> None:
        self.count, self.lock, self._threads = count, threading.Lock(), Threads(count)
        self.fault: BaseException | None = None  # the first. Games that have begun then go on, and no others.
        self.is_closed = False

    @contextmanager
    def unlocked(self) -> Iterator[None]:
        self.lock.release()
        try:
            yield
        finally:
            self.lock.acquire()
        if self.is_closed:
            raise CancelledError

    def play_each(self, play: Callable[[int], None], rows: Iterable[int]) -> None:
        """Call this with the lock held."""
        if self.is_closed:
            raise CancelledError
        futures = [self._threads.submit(partial(self._play, play, row)) for row in rows]
        with self.unlocked():
            wait(futures)
        if self.fault is not None and not all(future.result() for future in futures):
            raise self.fault

    def _play(self, play: Callable[[int], None], row: int) -> bool:
        with self.lock:
            if self.fault is not None or self.is_closed:
                return False
            try:
                play(row)
            except BaseException as error:
                self.fault = self.fault or error
                return False
            return True

    def close(self) -> None:
        """No bot is asked again."""
        self.is_closed = True
        with self.lock:
            self._threads.close()


def awaited(value: Any) -> Any:
    """What an `async` function gives. All share one loop in a thread of its own, so this works in a notebook too."""
    if not inspect.isawaitable(value):
        return value
    with _starting:
        loop = _loop_of(os.getpid())
    result, error = asyncio.run_coroutine_threadsafe(_outcome(value), loop).result()
    if error is not None:
        raise error
    return result


async def _outcome(value: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    try:
        return await value, None
    except BaseException as error:  # a SystemExit would end the loop
        return None, error


_starting = threading.Lock()


@cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    threading.Thread(target=(loop := asyncio.new_event_loop()).run_forever, daemon=True).start()
    return loop
