"""Ctrl-C while compiling. Raised inside a call into LLVM, it can make the process crash when the user tries again."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_pending: list[int] = []


def _hold(number: int, frame: object) -> None:
    _pending.append(number)


def _raise_pending() -> None:
    if _pending:
        _pending.clear()
        raise KeyboardInterrupt


@contextmanager
def interrupts_held() -> Iterator[None]:
    """Put a `KeyboardInterrupt` off until the next such block begins or ends. There is one for each kernel."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    _raise_pending()
    is_outermost = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if is_outermost:
        signal.signal(signal.SIGINT, _hold)
    try:
        yield
    finally:
        if is_outermost:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        _raise_pending()
