"""The routes. `docs/people.md` describes each."""

import asyncio
import ipaddress
import json
from collections.abc import Awaitable, Callable, Collection
from http import HTTPStatus
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from experiments.serve import limits
from experiments.serve.dealing import NEW_GAME_KEYS, checked_name, requested_setup
from experiments.serve.guard import json_response, refusal_response
from experiments.serve.knowledge import frames, knowledge, revision
from experiments.serve.limits import RateLimit, Refusal, checking_input, conflict
from experiments.serve.lobby import Lobby, Seat
from experiments.serve.replays import replay_page
from experiments.serve.study import Study
from tabletop.core.ruleset import Json
from tabletop.inputs.checks import MAX_SEED, flag, known_keys, number_in, whole_number
from tabletop.play.remarks import LONGEST_SPEECH, one_line

Handler = Callable[[Request], Awaitable[Json | Response]]

POLL_SECONDS = 25.0
AGENTS_SECONDS = 5.0  # for which the answer to a move waits for slow agents

_PAGES = Path(__file__).parent / "pages"
_STATIC_FOLDERS = {"pages": _PAGES, "table": Path(__file__).parent.parent / "table"}
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_NOTHING_HERE = "There is nothing at this address."


class Api:
    """The handlers of one server's requests."""

    def __init__(self, lobby: Lobby, study: Study | None, move_seconds: float) -> None:
        self._lobby = lobby
        self._study = study
        self._move_seconds = move_seconds
        self._new_games: dict[str, RateLimit] = {}  # by address, which is kept only here and only for minutes
        self._drawing_lock = asyncio.Lock()
        self._replay_lock = asyncio.Lock()

    def routes(self) -> list[Route]:
        handlers: list[tuple[str, str, Handler]] = [
            ("POST", "/api/seats/{token}/moves", self._move),
            ("GET", "/api/seats/{token}/frames", self._frames),
            ("GET", "/api/seats/{token}", self._knowledge),
            ("GET", "/api/seats/{token}/hint", self._hint),
            ("GET", "/api/seats/{token}/replay", self._replay),
            ("POST", "/api/seats/{token}/start", self._start),
            ("POST", "/api/seats/{token}/answers", self._answer),
            ("GET", "/api/offer", self._offer),
            ("POST", "/api/games", self._new_game),
            ("POST", "/api/invitations/{code}", self._join),
            ("GET", "/api/study", self._consent_form),
            ("POST", "/api/study/participants", self._participant),
            ("GET", "/", _page("start.html")),
            ("GET", "/play", _page("play.html")),
            ("GET", "/study", _page("study.html")),
            ("GET", "/static/{folder}/{name:path}", _static_file),
        ]
        return [Route(path, self._endpoint(handler), methods=[method]) for method, path, handler in handlers]

    def free_memory(self) -> None:
        self._lobby.free_memory()
        self._new_games = {address: rate for address, rate in self._new_games.items() if not rate.is_full}

    def _endpoint(self, handler: Handler) -> Callable[[Request], Awaitable[Response]]:
        async def respond(request: Request) -> Response:
            try:
                try:
                    answer = await handler(request)
                finally:
                    await self._lobby.store.saved()  # even a refusal may tell of the latest step
            except Refusal as refusal:
                return refusal_response(refusal)
            return answer if isinstance(answer, Response) else json_response(answer)

        return respond

    # Starting a game

    async def _offer(self, request: Request) -> Json:
        return {"games": self._lobby.offer.games, "study": self._study is not None}

    async def _new_game(self, request: Request) -> Json:
        body = await _body(request, NEW_GAME_KEYS)
        if self._study is not None:
            raise Refusal(HTTPStatus.FORBIDDEN, "This server runs a study, so you can play only through its link.")
        self._charge_new_game(request)
        with checking_input():
            setup = requested_setup(body, self._lobby.offer)
            name = checked_name(body.get("name"))
            invites = flag("invite", body.get("invite", False))
        setup.move_seconds = self._move_seconds
        live = self._lobby.new_game(setup)
        seats = [self._lobby.take_seat(live, name)]
        if invites:
            self._lobby.invite(seats[0])
        else:
            seats += [self._lobby.take_seat(live, None) for _ in live.empty_seats]
        await self._wait_for_agents(seats[0])
        return {"seats": [seat.as_json() for seat in seats]}

    async def _join(self, request: Request) -> Json:
        body = await _body(request, ["name"])
        with checking_input():
            name = checked_name(body.get("name"))
        return self._lobby.take_seat(self._lobby.invited_game(request.path_params["code"]), name).as_json()

    async def _start(self, request: Request) -> Json:
        seat = self._seat(request)
        if not seat.is_host:
            raise Refusal(HTTPStatus.FORBIDDEN, "Only the person who made this table can start its game.")
        seat.live.start()
        return knowledge(seat)

    def _charge_new_game(self, request: Request) -> None:
        address = request.client.host if request.client else ""
        if _is_loopback(address):  # whoever runs the server may start games as fast as they like
            return
        if address not in self._new_games:
            what = "new games from your address"
            self._new_games[address] = RateLimit(what, limits.NEW_GAMES_BURST, limits.NEW_GAMES_A_SECOND)
        self._new_games[address].spend()

    # Playing

    def _seat(self, request: Request, cost: int = 1) -> Seat:
        return self._lobby.seat(request.path_params["token"], cost)

    async def _wait_for_agents(self, seat: Seat) -> None:
        await self._lobby.store.saved()  # now, or a failure to save might pass unseen during the wait
        await seat.live.agents_done(AGENTS_SECONDS)
        _refuse_if_closed(seat)

    async def _knowledge(self, request: Request) -> Json:
        return knowledge(self._seat(request))

    async def _move(self, request: Request) -> Json:
        body = await _body(request, ["step", "move", "say", "milliseconds"])
        seat = self._seat(request)
        with checking_input():
            step = _step(body.get("step"))
            move = _text("move", body.get("move"))
            words = None if body.get("say") is None else one_line(_text("say", body["say"])) or None
            milliseconds = body.get("milliseconds")
            if milliseconds is not None:
                whole_number("milliseconds", milliseconds, 0, 1000 * limits.ABANDON_SECONDS)
        seat.live.make_move(seat.number, step, move, words, milliseconds)
        if seat.live.are_agents_thinking:
            await self._wait_for_agents(seat)
        return knowledge(seat)

    async def _frames(self, request: Request) -> Json:
        seat = self._seat(request)
        query = request.query_params
        with checking_input():
            after = _step(number_in(query["after"]), "after") if "after" in query else None
            seen = _step(number_in(query["revision"]), "revision") if "revision" in query else revision(seat.live)
        if query.get("wait") == "1" and after == seat.live.step and seen == revision(seat.live):
            await seat.live.next_change(POLL_SECONDS)
            _refuse_if_closed(seat)
        return await frames(seat, after, self._wait_for_turn_to_draw)

    async def _wait_for_turn_to_draw(self) -> None:
        """Frames are most of the work. They are made one batch at a time, so that a move never queues behind many."""
        await self._lobby.store.saved()  # now, or a failure to save might pass unseen during the wait
        async with self._drawing_lock:
            await asyncio.sleep(0)

    async def _answer(self, request: Request) -> Json:
        body = await _body(request, ["step", "answers"])
        seat = self._seat(request)
        with checking_input():
            step = _step(body.get("step"))
        seat.live.answer(seat.number, step, body.get("answers"))
        return knowledge(seat)

    async def _hint(self, request: Request) -> Json:
        seat = self._seat(request)
        _refuse_in_study(seat, "hints")
        return {"move": seat.live.hint(seat.number)}

    async def _replay(self, request: Request) -> Response:
        seat = self._seat(request)
        _refuse_in_study(seat, "replays")
        if not seat.live.game.is_over:
            raise conflict("The replay shows every secret, so it opens only when the game is over.")
        self._seat(request, cost=limits.REPLAY_COST)
        async with self._replay_lock:
            return await asyncio.to_thread(replay_page, seat.live, self._lobby.offer)

    # Studies

    def _running_study(self) -> Study:
        if self._study is None:
            raise Refusal(HTTPStatus.NOT_FOUND, "This server is not running a study.")
        return self._study

    async def _consent_form(self, request: Request) -> Json:
        settings = self._running_study().settings
        return {"title": settings.title, "consent": settings.consent}

    async def _participant(self, request: Request) -> Json:
        body = await _body(request, ["query", "consent"])
        study = self._running_study()
        with checking_input():
            participant = study.participant_in(_text("query", body.get("query"), limits.MAX_URL_BYTES))
            consents = flag("consent", body.get("consent", False))
        if not study.knows(participant):
            study.check_room()
            if not consents:
                return {"state": "consent"}
            self._charge_new_game(request)
            study.enrol(participant)
        return study.resume(participant)


async def unknown_address(request: Request, error: Exception) -> Response:
    """Starlette's own refusals, in the form of ours."""
    assert isinstance(error, HTTPException)
    is_missing = error.status_code == HTTPStatus.NOT_FOUND
    message = _NOTHING_HERE if is_missing else f"This address does not accept {request.method} requests."
    response = refusal_response(Refusal(HTTPStatus(error.status_code), message))
    response.headers.update(error.headers or {})
    return response


async def own_fault(request: Request, error: Exception) -> Response:
    """The error itself goes to the log."""
    return refusal_response(Refusal(HTTPStatus.INTERNAL_SERVER_ERROR, "Something went wrong on the server."))


def _page(name: str) -> Handler:
    async def send_page(request: Request) -> Response:
        return FileResponse(_PAGES / name)

    return send_page


async def _static_file(request: Request) -> Response:
    """A file is found among those that the folder holds, so no request's text is ever used as a path."""
    folder = _STATIC_FOLDERS.get(request.path_params["folder"])
    if folder is not None:
        for file in folder.rglob("*"):
            if file.suffix in _MEDIA_TYPES and file.relative_to(folder).as_posix() == request.path_params["name"]:
                return FileResponse(file, media_type=_MEDIA_TYPES[file.suffix])
    raise Refusal(HTTPStatus.NOT_FOUND, _NOTHING_HERE)


async def _body(request: Request, keys: Collection[str]) -> Json:
    """A request's JSON object, which may have only these keys. No body at all is an empty object."""
    data = await _body_bytes(request)
    if not data:
        return {}
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        # A form on another site can send any other type.
        raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send the header Content-Type: application/json.")
    try:
        body = json.loads(data)
    except (ValueError, RecursionError):
        raise Refusal(HTTPStatus.BAD_REQUEST, "The request's body is not JSON.") from None
    with checking_input():
        return known_keys("key", body, keys)


async def _body_bytes(request: Request) -> bytes:
    too_large = f"A request's body may have at most {limits.MAX_BODY_BYTES:,} bytes."
    if int(request.headers.get("content-length", 0)) > limits.MAX_BODY_BYTES:
        raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, too_large)
    data = b""
    try:
        async with asyncio.timeout(limits.BODY_SECONDS):
            async for chunk in request.stream():
                data += chunk
                if len(data) > limits.MAX_BODY_BYTES:
                    raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, too_large)
    except (TimeoutError, ClientDisconnect):
        message = f"The request's body did not arrive within {limits.BODY_SECONDS:g} seconds."
        raise Refusal(HTTPStatus.REQUEST_TIMEOUT, message) from None
    return data


def _step(value: object, what: str = "step") -> int:
    return whole_number(what, value, 0, MAX_SEED)


def _text(what: str, value: object, longest: int = LONGEST_SPEECH) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{what} must be text, not {value!r}.")
    if len(value) > longest:
        raise ValueError(f"{what} has {len(value):,} characters, and the limit is {longest:,}.")
    return value


def _refuse_if_closed(seat: Seat) -> None:
    """After a wait. The server is stopping or has failed to save, so what is in memory may not be on the disk."""
    if seat.live.is_closed:
        raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "The server was interrupted. Try again.", retry_seconds=1)


def _refuse_in_study(seat: Seat, what: str) -> None:
    if seat.live.stored.participant is not None:
        raise Refusal(HTTPStatus.FORBIDDEN, f"There are no {what} in a study.")


def _is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return False
