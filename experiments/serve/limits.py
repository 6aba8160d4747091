"""What the server refuses. `docs/people.md` states each of these limits."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from tabletop.core.narrator import counted
from tabletop.inputs.limits import brief_errors

MAX_BODY_BYTES = 16_384
MAX_URL_BYTES = 4_096
MAX_HEADER_BYTES = 65_536
BODY_SECONDS = 10.0  # for a request's body to arrive
MAX_CONNECTIONS = 2_000
MAX_NAME = 30  # characters
MAX_MOVES = 5_000  # in one game. Some options make a game almost endless.
MAX_OPEN_GAMES = 1_000
MAX_LINEUPS = 128  # different rules and opponents among those games. Each takes a few MB.
MAX_WAITING_POLLS = 64  # at one game

IDLE_SECONDS = 10 * 60  # after which a game leaves memory, and no longer counts as open
ABANDON_SECONDS = 24 * 60 * 60  # without a move
THINKING_SECONDS = 60.0  # for one move of an agent

SEAT_BURST = 1_000
SEAT_REQUESTS_A_SECOND = 100
REPLAY_COST = 200  # in requests
NEW_GAMES_BURST = 100  # from one address
NEW_GAMES_A_SECOND = 0.5


class Refusal(Exception):
    """A request that will not be carried out. The message goes to the browser, so it must hold no secret."""

    def __init__(self, status: HTTPStatus, message: str, retry_seconds: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.retry_seconds = retry_seconds


def conflict(message: str) -> Refusal:
    """The refusal of a sound request that comes at the wrong moment."""
    return Refusal(HTTPStatus.CONFLICT, message)


@contextmanager
def checking_input() -> Iterator[None]:
    """Refuse the request if the block raises a `ValueError`. No other error's message ever reaches a browser."""
    try:
        with brief_errors():
            yield
    except ValueError as error:
        raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, str(error)) from None


class RateLimit:
    """A token bucket, which allows `burst` at once and `per_second` in the long run."""

    def __init__(self, what: str, burst: int, per_second: float) -> None:
        self._what = what
        self._burst = burst
        self._per_second = per_second
        self._full_at = 0.0  # when the bucket will have filled up again

    @property
    def is_full(self) -> bool:
        return self._full_at <= time.monotonic()

    def spend(self, cost: int = 1) -> None:
        now = time.monotonic()
        full_at = max(self._full_at, now) + cost / self._per_second
        too_early_by = full_at - now - self._burst / self._per_second
        if too_early_by > 0:
            seconds = math.ceil(too_early_by)
            message = f"There have been too many {self._what}. Try again in {counted(seconds, 'second')}."
            raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, message, seconds)
        self._full_at = full_at
