"""Signals that ask a program to stop: Ctrl-C, a scheduler's SIGTERM, and the SIGHUP of a closed terminal."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from tabletop.inputs.users_code import stop_signals

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def _handling(numbers: Iterable[int], handler: Callable[[int, object], None]) -> Iterator[None]:
    """A signal that is ignored, as under `nohup`, stays so."""
    is_main = threading.current_thread() is threading.main_thread()
    heeded = [number for number in numbers if is_main and signal.getsignal(number) != signal.SIG_IGN]
    earlier = {number: signal.signal(number, handler) for number in heeded}
    try:
        yield
    finally:
        for number, own in earlier.items():
            signal.signal(number, signal.SIG_DFL if own is None else own)


def _exit_for(number: int) -> BaseException:
    return KeyboardInterrupt() if number == signal.SIGINT else SystemExit(128 + number)


@contextmanager
def orderly_stop() -> Iterator[None]:
    """Unwind the block on SIGTERM and SIGHUP as on Ctrl-C, so that it tidies up, and then exit with their status."""

    def interrupt(number: int, frame: object) -> None:
        stop_signals.append(number)
        raise KeyboardInterrupt

    try:
        with _handling(STOP_SIGNALS, interrupt):
            yield
    finally:
        caught, stop_signals[:] = [number for number in stop_signals if number != signal.SIGINT], []
        if caught:
            raise _exit_for(caught[0]) from None


@contextmanager
def deferred_stop() -> Iterator[list[int]]:
    """Note these signals in a list, so that the block can save first, and act on them when it ends.

    A second signal acts at once. A second SIGHUP does not, since a closing terminal and its shell each send one.
    """
    caught: list[int] = []

    def note(number: int, frame: object) -> None:
        caught.append(number)
        if len(caught) > 1 and number in STOP_SIGNALS[:2]:
            raise KeyboardInterrupt

    try:
        with _handling(STOP_SIGNALS, note):
            yield caught
    except KeyboardInterrupt:
        if not caught:
            raise
    if caught:
        raise _exit_for(caught[-1])
