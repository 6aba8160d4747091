"""Calling a user's bot, encoder or reward, whose exceptions must stop the work and say where they came from."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

Result = TypeVar("Result")

stop_signals: list[int] = []
"""The signals that a command has caught. A bot's bare `except:` would swallow their exception, and play on."""

# Attributes that are set on an exception. They keep its type, which the user's own `except` may rely on.
_IS_USERS_FAULT = "_raised_by_users_code"
_SAYS_WHERE = "_names_its_game"


def users_code(who: str | Callable[[], str], function: Callable[[], Result]) -> Result:
    """Call a function that runs a user's code. Its exception is marked as theirs, with a note that says whose.

    Args:
        who: Such as "The agent Mine". Pass a function if the text is costly to make.
        function: Takes no arguments.
    """
    try:
        result = function()
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        name = who if isinstance(who, str) else who()
        looks_like_a_normal_end = isinstance(error, StopIteration | SystemExit)
        if not looks_like_a_normal_end and _mark(error, name):
            raise
        stand_in = RuntimeError(f"{name} raised {error!r}.")
        _mark(stand_in, name)
        raise stand_in from error
    if stop_signals:
        raise KeyboardInterrupt
    return result


def is_users_fault(error: BaseException) -> bool:
    """Whether it came out of `users_code`."""
    return getattr(error, _IS_USERS_FAULT, False) is True


def note_where(error: BaseException, games: str) -> None:
    """Add to the exception of a user's code in which games it was raised, unless it says so already."""
    if is_users_fault(error) and not hasattr(error, _SAYS_WHERE):
        error.add_note(f"That was in {games}.")
        setattr(error, _SAYS_WHERE, True)


def _mark(error: BaseException, name: str) -> bool:
    """Give whether the exception could be marked. A frozen dataclass cannot."""
    with suppress(AttributeError):
        setattr(error, _IS_USERS_FAULT, True)
        error.add_note(f"{name} raised this.")
        return True
    return False
