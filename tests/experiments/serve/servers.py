"""A real server on the loopback address, in a thread of the test's own process, and a client for it."""

import asyncio
import http.client
import json
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

pytest.importorskip("starlette")

from experiments.serve.server import Settings, opened

PATIENCE = 120  # seconds; only a test that fails waits this long


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    content: bytes

    @property
    def json(self):
        return json.loads(self.content)

    @property
    def error(self):
        return self.json["error"]


class Client:
    def __init__(self, url, server=None):
        self.url = url
        self.server = server

    def request(self, method, path, body=None, headers=()):
        """`body` is bytes, or anything that JSON can hold."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        with closing(http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=PATIENCE)) as connection:
            connection.request(method, path, data, {"Content-Type": "application/json", **dict(headers)})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def get(self, path):
        return _accepted(self.request("GET", path))

    def post(self, path, body=None):
        return _accepted(self.request("POST", path, body))

    def new_game(self, game="bang", **request):
        """A `Player` for each seat that the server gives."""
        seats = self.post("/api/games", {"game": game, **request})["seats"]
        return [Player(self, each["token"]) for each in seats]

    def inside(self, function):
        """Call a function in the server's thread, and give its result."""

        async def call():
            return function()

        loop = self.server.servers[0].get_loop()
        return asyncio.run_coroutine_threadsafe(call(), loop).result(PATIENCE)


class Player:
    def __init__(self, client, token):
        self.client = client
        self.token = token
        self.path = f"/api/seats/{token}"

    def look(self):
        return self.client.get(self.path)

    def frames(self, query=""):
        return self.client.get(f"{self.path}/frames{query}")

    @property
    def seat(self):
        return self.frames()["seat"]

    @property
    def status(self):
        return self.frames()["status"]

    @property
    def live(self):
        """The server's own game, with its secrets."""
        return self.client.inside(lambda: self.client.server.lobby.seat(self.token).live)

    def post(self, what, body=None):
        return self.client.request("POST", f"{self.path}/{what}", body)

    def move(self, **more):
        """Make the last legal move, after answering any questions. In both games that soon ends a turn."""
        seen = until(self.look, lambda seen: seen["legal_moves"])
        if questions := self.status["questions"]:
            answers = dict.fromkeys(questions["seats"], questions["roles"][-1])
            _accepted(self.post("answers", {"step": seen["step"], "answers": answers}))
        return _accepted(self.post("moves", {"step": seen["step"], "move": seen["legal_moves"][-1], **more}))


def play_to_the_end(*players):
    def next_mover():
        return next((each for each in players if (seen := each.look())["legal_moves"] or seen["is_over"]), None)

    while not (mover := until(next_mover)).look()["is_over"]:
        mover.move()


def until(look, is_ready=bool):
    """What `look` gives, once it is ready."""
    deadline = time.monotonic() + PATIENCE
    while not is_ready(seen := look()):
        assert time.monotonic() < deadline, seen
        time.sleep(0.005)
    return seen


@contextmanager
def running(data, **settings):
    """A `Client` of a new server. Unless told otherwise it offers `heuristic`, which is the quickest to start."""
    if "study" not in settings:
        settings.setdefault("agents", ["heuristic"])
    with opened(Settings(data, **{"port": 0} | settings)) as server:
        thread = threading.Thread(target=server.listen)
        thread.start()
        try:
            until(lambda: server.started or not thread.is_alive())
            yield Client(server.url, server)
        finally:
            server.should_exit = True
            thread.join()


def _accepted(reply):
    assert reply.status == 200, reply.content
    return reply.json


def bot(name):
    return f"{Path(__file__).with_name('bots.py')}:{name}"
