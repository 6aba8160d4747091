"""Calling a user's bot, encoder or reward, whose exceptions must stop the work and say where they came from."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

Result = TypeVar("Result")
stop_signals: list[int] = []
"""Those that a command has caught. A bot's bare `except:` would swallow their exception, and play some other move."""


def users_code(who: str | Callable[[], str], function: Callable[[], Result]) -> Result:
    """Call it, and say in a note whose exception it raised."""
    try:
        result = function()
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        name = who if isinstance(who, str) else who()
        if not isinstance(error, StopIteration | SystemExit):  # either would end a match as if all were well
            with suppress(AttributeError):  # a frozen one cannot even pass through a `with` block
                error.add_note(f"{name} raised this.")
            if is_users_fault(error):
                raise
        loud = RuntimeError(f"{name} raised {error!r}.")
        loud.add_note(f"{name} raised this.")
        raise loud from error
    if stop_signals:
        raise KeyboardInterrupt
    return result


def is_users_fault(error: BaseException) -> bool:
    return hasattr(error, "__notes__")
