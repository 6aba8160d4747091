"""Many people at once against `expert`, on a server that has one core. It is killed in the middle of play.

Each simulated person makes the requests that the page makes: a long poll for frames, and meanwhile a move. When a game
ends they start another. After the kill the server is started again, and every acknowledged move is looked for.
"""

import asyncio
import json
import os
import platform
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import orjson
import psutil
import typer

from agents.games import rules_of
from experiments.serve.export import record_of
from experiments.serve.store import hash_of, read_game, snapshot
from tabletop.core.ruleset import Json

_HOST = "127.0.0.1"
_PLAYERS = 5


class Acknowledged(NamedTuple):
    token: str
    step: int
    move: str


@dataclass
class Tally:
    move_seconds: list[float] = field(default_factory=list)
    seconds_until_frames: list[float] = field(default_factory=list)  # from sending a move
    acknowledged: list[Acknowledged] = field(default_factory=list)
    last_steps: dict[str, int] = field(default_factory=dict)  # that each token has been shown


class Connection:
    """HTTP with keep-alive. A library's client would need more CPU than the server that it is to measure."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    async def request(self, method: str, path: str, body: Json | None = None) -> Any:
        self.send(method, path, body)
        return orjson.loads(await self.receive())

    def send(self, method: str, path: str, body: Json | None = None) -> None:
        data = b"" if body is None else orjson.dumps(body)
        headers = f"Host: {_HOST}\r\nContent-Type: application/json\r\nContent-Length: {len(data)}"
        self._writer.write(f"{method} {path} HTTP/1.1\r\n{headers}\r\n\r\n".encode() + data)

    async def receive(self) -> bytes:
        head = await self._reader.readuntil(b"\r\n\r\n")
        length = re.search(rb"content-length: (\d+)", head)
        assert length is not None
        content = await self._reader.readexactly(int(length[1]))
        if not head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(f"The server refused a request: {content.decode()}")
        return content


@asynccontextmanager
async def _connected(port: int) -> AsyncIterator[Connection]:
    reader, writer = await asyncio.open_connection(_HOST, port)
    with closing(writer):
        yield Connection(reader, writer)


async def _person(port: int, game: str, think: float, draws_frames: bool, tally: Tally) -> None:
    with suppress(ConnectionError, asyncio.IncompleteReadError):  # the server has been killed
        async with _connected(port) as connection, _connected(port) as polls:
            while True:
                await _play_game(connection, polls if draws_frames else None, game, think, tally)


async def _play_game(connection: Connection, polls: Connection | None, game: str, think: float, tally: Tally) -> None:
    request = {"game": game, "options": {"players": _PLAYERS}, "table": "expert", "people": 1}
    token = (await connection.request("POST", "/api/games", request))["seats"][0]["token"]
    path = f"/api/seats/{token}"
    if polls:
        await polls.request("GET", f"{path}/frames")
        await polls.request("GET", f"{path}/frames?after=0")
    seen = await connection.request("GET", path)
    while not seen["is_over"]:
        step = seen["step"]
        if polls:
            polls.send("GET", f"{path}/frames?after={step}&wait=1")
        await asyncio.sleep(think * random.uniform(0.5, 1.5))
        move = random.choice(seen["legal_moves"])
        started = time.perf_counter()
        seen = await connection.request("POST", f"{path}/moves", {"step": step, "move": move})
        tally.move_seconds.append(time.perf_counter() - started)
        tally.acknowledged.append(Acknowledged(token, step, move))
        tally.last_steps[token] = seen["step"]
        if polls:
            await polls.receive()
            tally.seconds_until_frames.append(time.perf_counter() - started)


def _pin_to_one_core(server: psutil.Process) -> None:
    """Only on Linux, where each thread has its own affinity and passes it on to those that it starts."""
    if sys.platform == "linux":
        core = max(os.sched_getaffinity(server.pid))
        for thread in server.threads():
            with suppress(ProcessLookupError):  # it has just ended
                os.sched_setaffinity(thread.id, {core})


@contextmanager
def _server(folder: Path) -> Iterator[tuple[psutil.Process, int]]:
    """A server on one core, and its port. It is killed when the block ends."""
    command = [sys.executable, "-c", "from experiments.cli import main; main()", "serve", "--agent", "expert"]
    with subprocess.Popen([*command, "--port", "0", "--data", folder], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout is not None
            port = re.search(r":(\d+)/", process.stdout.readline())
            if port is None:
                raise RuntimeError("The server did not start.")
            server = psutil.Process(process.pid)
            _pin_to_one_core(server)
            yield server, int(port[1])
        finally:
            process.kill()


async def _load(server: psutil.Process, people: list[asyncio.Task[None]], seconds: float, tally: Tally) -> Json:
    """Let the people play, and kill the server while they do. Give what it used."""
    cpu_before = sum(server.cpu_times()[:2])
    started = time.monotonic()
    memory = 0
    while time.monotonic() < started + seconds or not tally.acknowledged:
        done, _ = await asyncio.wait(people, timeout=0.1, return_when=asyncio.FIRST_COMPLETED)
        for person in done:
            raise person.exception() or RuntimeError("The server closed a connection.")
        memory = max(memory, server.memory_info().rss)
    cpu = sum(server.cpu_times()[:2]) - cpu_before
    elapsed = time.monotonic() - started
    server.kill()
    await asyncio.gather(*people)
    return {
        "moves_a_second": round(len(tally.acknowledged) / elapsed, 1),
        "server_cpu_share": round(cpu / elapsed, 2),
        "server_cpu_ms_a_move": round(1000 * cpu / len(tally.acknowledged), 2),
        "peak_memory_mb": round(memory / 1e6),
    }


async def _games_not_resumed(port: int, tally: Tally) -> int:
    behind = 0
    async with _connected(port) as connection:
        for token, step in tally.last_steps.items():
            behind += (await connection.request("GET", f"/api/seats/{token}"))["step"] < step
    return behind


def _lost_moves(folder: Path, game: str, tally: Tally) -> int:
    rules = rules_of(game, players=_PLAYERS)
    saved = {}
    with snapshot(folder) as database:
        for token in tally.last_steps:
            (game_id,) = database.execute("SELECT game FROM tokens WHERE hash = ?", (hash_of(token),)).fetchone()
            saved[token] = [move for _, move in record_of(read_game(database, game_id), rules).moves]
    return sum(saved[token][step : step + 1] != [move] for token, step, move in tally.acknowledged)


def _milliseconds(seconds: list[float]) -> Json | None:
    if not seconds:
        return None
    return {f"p{share}": round(1000 * float(np.percentile(seconds, share)), 1) for share in (50, 95, 99, 100)}


def measure(people: int, seconds: float, think: float, game: str = "bang", draws_frames: bool = True) -> Json:
    """One run, on a fresh data folder."""
    tally = Tally()

    async def play(server: psutil.Process, port: int) -> Json:
        tasks = [asyncio.create_task(_person(port, game, think, draws_frames, tally)) for _ in range(people)]
        return await _load(server, tasks, seconds, tally)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with _server(folder) as (server, port):
            usage = asyncio.run(play(server, port))
        with _server(folder) as (_, port):
            not_resumed = asyncio.run(_games_not_resumed(port, tally))
        lost = _lost_moves(folder, game, tally)
    return {
        "game": game,
        "people": people,
        "seconds": seconds,
        "think_seconds": think,
        "frames": draws_frames,
        "move_ms": _milliseconds(tally.move_seconds),
        "move_and_frames_ms": _milliseconds(tally.seconds_until_frames),
        **usage,
        "acknowledged_moves": len(tally.acknowledged),
        "lost_moves": lost,
        "games_not_resumed": not_resumed,
    }


def main(
    people: int = 100,
    seconds: Annotated[float, typer.Option(help="Of play in each run, before the kill.")] = 30,
    think: Annotated[
        list[float] | None, typer.Option(help="Mean seconds before each move, by default 1 and 0. Can be repeated.")
    ] = None,
    game: str = "bang",
    frames: Annotated[bool, typer.Option(help="Ask for frames, as the page does and a script need not.")] = True,
) -> None:
    """Measure `renegade serve` under load, and print the figures as JSON."""
    machine = {"system": platform.platform(), "cpus": os.cpu_count(), "load_before": round(psutil.getloadavg()[0], 1)}
    runs = [measure(people, seconds, each, game, frames) for each in think or (1, 0)]
    print(json.dumps({"machine": machine, "runs": runs}, indent=1))


if __name__ == "__main__":
    typer.run(main)
