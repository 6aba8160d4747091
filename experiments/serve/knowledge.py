"""What one seat is sent. Only this module turns a game in play into a response, and it reads only that seat's part."""

import math
from collections.abc import Awaitable, Callable
from functools import lru_cache

from experiments.serve.live_game import LiveGame
from experiments.serve.lobby import Seat
from experiments.serve.store import State
from experiments.table.frames import CONTEXT, frame_of, game_guide
from tabletop.core.moves import Move
from tabletop.core.ruleset import Json

MAX_FRAMES = 500  # in one response. The first then has all the events that were skipped.
_FRAMES_IN_A_ROW = 16  # that are made before other requests get their turn
_NAMELESS = "Guest"
_guide = lru_cache(maxsize=64)(game_guide)


def knowledge(seat: Seat) -> Json:
    """The answer to `GET /api/seats/TOKEN`."""
    live = seat.live
    return {
        "step": live.step,
        "view": live.game.view(seat.number),
        "events": live.history.events(seat.number),
        "legal_moves": _legal_moves(seat),
        "is_over": live.game.is_over,
    }


async def frames(seat: Seat, after: int | None, pause: Callable[[], Awaitable[None]]) -> Json:
    """The answer to `GET /api/seats/TOKEN/frames`. It is of the step at which it was called, even if play goes on.

    Args:
        seat: Whose knowledge it is.
        after: The last step that the seat has been shown, if any.
        pause: Lets other requests be answered. It is awaited before each batch of frames.
    """
    live = seat.live
    present = live.step
    legal_moves = _legal_moves(seat)
    events = live.history.events(seat.number)
    response: Json = {
        "seat": seat.number,
        "step": present,
        "is_over": live.game.is_over,
        "names": _names(live),
        "status": _status(seat),
        "revision": revision(live),
        "frames": [],
    }
    if after is None:
        response["guide"] = _guide(live.rules)
        first = present
        events_sent = 0
    else:
        first = max(min(after + 1, present), present - MAX_FRAMES + 1)
        events_sent = live.history.event_counts[min(after, present)]

    steps = range(first, present + 1)
    for step, game in zip(steps, live.history.positions(steps), strict=True):
        if (step - first) % _FRAMES_IN_A_ROW == 0:
            await pause()
        event_count = live.history.event_counts[step]
        frame = frame_of(
            live.rules,
            game.view(seat.number),
            events[events_sent:event_count],
            legal_moves if step == present else [],
            seat=seat.number,
            earlier=events[max(events_sent - CONTEXT, 0) : events_sent],
            info=game.info(),
        )
        response["frames"].append({"step": step, **frame})
        events_sent = event_count
    return response


def revision(live: LiveGame) -> int:
    """A number that rises whenever the status changes without a move."""
    people = live.stored.people.values()
    taken_over = sum(person.taken_over_at is not None for person in people)
    answers = sum(len(person.answers) for person in people)
    return len(people) + taken_over + answers + list(State).index(live.stored.state)


def _legal_moves(seat: Seat) -> list[Move]:
    return seat.live.game.legal_moves() if seat.live.is_asked(seat.number) else []


def _names(live: LiveGame) -> list[str | None]:
    people = live.stored.people
    default = _NAMELESS if len(live.setup.people_seats) > 1 else None
    return [(people[seat].name or default) if seat in people else None for seat in range(live.rules.players)]


def _status(seat: Seat) -> Json:
    live = seat.live
    in_study = live.stored.participant is not None
    seconds_left = live.seconds_left(seat.number)
    return {
        "guided": live.setup.is_guided,
        "can_hint": not in_study,
        "can_replay": not in_study and live.game.is_over,
        "invitation": f"/play#join={seat.invitation}" if seat.is_host and live.empty_seats else None,
        "empty_seats": len(live.empty_seats),
        "seconds_left": None if seconds_left is None else math.ceil(seconds_left),
        "taken_over": live.stored.people[seat.number].taken_over_at is not None,
        "abandoned": live.stored.state is State.ABANDONED,
        "paused": live.is_paused,
        "questions": live.questions(seat.number),
        "in_study": in_study,
    }
