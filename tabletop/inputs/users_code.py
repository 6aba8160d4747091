"""Calling a user's bot, encoder or reward, whose exceptions must stop the work and say where they came from."""

from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def users_code(who: str | Callable[[], str], function: Callable[[], Result]) -> Result:
    """Call it, and say in a note whose exception it raised."""
    try:
        return function()
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        name = who if isinstance(who, str) else who()
        if not isinstance(error, StopIteration | SystemExit):
            error.add_note(f"{name} raised this.")
            raise
        loud = RuntimeError(f"{name} raised {error!r}.")  # either would end a match as if all were well
        loud.add_note(f"{name} raised this.")
        raise loud from error


def is_users_fault(error: BaseException) -> bool:
    return hasattr(error, "__notes__")
