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
from typing import Any, NamedTuple

MAX_CONCURRENCY = 1024


class _Task(NamedTuple):
    function: Callable[[], Any]
    future: Future[Any]


class DaemonThreadPool:
    """Unlike the standard library's pool, it does not make a stopped program wait for a slow call to end."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._started = 0
        self._tasks: queue.SimpleQueue[_Task | None] = queue.SimpleQueue()  # None ends a thread

    def submit(self, function: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        self._tasks.put(_Task(function, future))
        if self._started < self._size:
            self._started += 1
            threading.Thread(target=self._work, daemon=True).start()
        return future

    def close(self) -> None:
        for _ in range(self._started):
            self._tasks.put(None)

    def _work(self) -> None:
        while task := self._tasks.get():
            try:
                task.future.set_result(task.function())
            except BaseException as error:
                task.future.set_exception(error)


class GameThreads:
    """Threads for `count` games. Our own code runs under one lock, which a game gives up while its bot decides.

    Attributes:
        fault: The first exception in any game. After it, the games that have begun are finished, and no others start.
    """

    def __init__(self, count: int) -> None:
        self.count = count
        self.lock = threading.Lock()
        self.fault: BaseException | None = None
        self.is_closed = False
        self._threads = DaemonThreadPool(count)

    @contextmanager
    def unlocked(self) -> Iterator[None]:
        """Let other games run during the block."""
        self.lock.release()
        try:
            yield
        finally:
            self.lock.acquire()
        if self.is_closed:
            raise CancelledError

    def play_each(self, play: Callable[[int], None], rows: Iterable[int]) -> None:
        """Call `play(row)` for all these rows side by side, and wait for them. The caller must hold the lock."""
        if self.is_closed:
            raise CancelledError
        futures = [self._threads.submit(partial(self._play, play, row)) for row in rows]
        with self.unlocked():
            wait(futures)
        all_succeeded = all(future.result() for future in futures)
        if self.fault is not None and not all_succeeded:
            raise self.fault

    def _play(self, play: Callable[[int], None], row: int) -> bool:
        """Give whether the game was played without a fault."""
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
    """The result of an `async` call, or any other value as it is.

    All such calls share one event loop in a thread of its own, so this also works in a notebook, which has a loop.
    """
    if isinstance(value, (str, int)) or not inspect.isawaitable(value):  # the first test is for speed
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
def _loop_of(process_id: int) -> asyncio.AbstractEventLoop:
    """A forked process does not inherit the thread, so it needs a loop of its own."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
