"""Signals that ask a program to stop: Ctrl-C, a scheduler's SIGTERM, and the SIGHUP of a closed terminal."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tabletop.inputs.users_code import stop_signals

STOP_SIGNALS = [signal.SIGINT, signal.SIGTERM]
if hasattr(signal, "SIGHUP"):  # Windows has none
    STOP_SIGNALS.append(signal.SIGHUP)

_SIGNAL_EXIT_BASE = 128  # a shell reports death by a signal as this plus the signal's number


@contextmanager
def orderly_stop() -> Iterator[None]:
    """Unwind the block on SIGTERM and SIGHUP as on Ctrl-C, so that it cleans up, and then exit with their status."""

    def interrupt(number: int, frame: object) -> None:
        stop_signals.append(number)
        raise KeyboardInterrupt

    try:
        with _handling_stop_signals(interrupt):
            yield
    finally:
        other_than_ctrl_c = [number for number in stop_signals if number != signal.SIGINT]
        stop_signals.clear()
        if other_than_ctrl_c:
            raise _exception_for(other_than_ctrl_c[0]) from None


@contextmanager
def deferred_stop() -> Iterator[list[int]]:
    """Delay stop signals until the block ends, so that it can save its work first.

    A second signal acts at once. A second SIGHUP does not, since a closing terminal and its shell each send one.

    Yields:
        The signals that have arrived so far. The block should end soon after the list stops being empty.
    """
    caught: list[int] = []

    def note(number: int, frame: object) -> None:
        caught.append(number)
        if len(caught) > 1 and number in (signal.SIGINT, signal.SIGTERM):
            raise KeyboardInterrupt

    try:
        with _handling_stop_signals(note):
            yield caught
    except KeyboardInterrupt:
        if not caught:
            raise
    if caught:
        raise _exception_for(caught[-1])


@contextmanager
def _handling_stop_signals(handler: Callable[[int, object], None]) -> Iterator[None]:
    earlier_handlers = {}
    if threading.current_thread() is threading.main_thread():  # no other thread may set a handler
        for number in STOP_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:  # an ignored signal, as under `nohup`, stays ignored
                earlier_handlers[number] = signal.signal(number, handler)
    try:
        yield
    finally:
        for number, earlier in earlier_handlers.items():
            signal.signal(number, signal.SIG_DFL if earlier is None else earlier)


def _exception_for(number: int) -> BaseException:
    if number == signal.SIGINT:
        return KeyboardInterrupt()
    return SystemExit(_SIGNAL_EXIT_BASE + number)
