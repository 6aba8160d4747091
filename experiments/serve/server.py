"""Starting the server, and stopping it."""

import asyncio
import gc
import ipaddress
import socket
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException

from experiments.serve import limits
from experiments.serve.api import Api, own_fault, unknown_address
from experiments.serve.guard import BoundedHeaders, Guard, origin_of
from experiments.serve.lobby import Lobby
from experiments.serve.offer import DEFAULT_AGENTS, Offer
from experiments.serve.store import Store
from experiments.serve.study import Study
from experiments.serve.study_file import read_study
from experiments.serve.warm_up import warm_up
from experiments.settings_files import announce_code
from tabletop.core.narrator import counted
from tabletop.inputs.checks import real_number, whole_number
from tabletop.inputs.files import sole_writer, user_path
from tabletop.inputs.terminal import notice

_SWEEP_SECONDS = 5.0
_KEEP_ALIVE_SECONDS = 75  # longer than a proxy's usual 60, so that it never sends on a connection that we are closing
_SHUTDOWN_SECONDS = 5


@dataclass(frozen=True)
class Settings:
    """The arguments of `renegade serve`."""

    data: Path
    host: str = "127.0.0.1"
    port: int = 8000
    agents: Sequence[str] = ()
    study: Path | None = None
    public_urls: Sequence[str] = ()
    move_seconds: float = 180.0


class Server(uvicorn.Server):
    """A server that is ready to listen.

    Attributes:
        lobby: Its games.
        url: Where it listens.
    """

    def __init__(self, settings: Settings, store: Store, listener: socket.socket) -> None:
        self._listener = listener
        port = listener.getsockname()[1]
        self.url = f"http://[{settings.host}]:{port}" if ":" in settings.host else f"http://{settings.host}:{port}"
        self.lobby, study = _lobby_and_study(settings, store)
        self._greeting = _greeting(origin_of(settings.public_urls[0]) if settings.public_urls else self.url, study)
        self._api = Api(self.lobby, study, settings.move_seconds)
        app = Starlette(
            routes=self._api.routes(),
            exception_handlers={HTTPException: unknown_address, Exception: own_fault},
            lifespan=self._sweeping,
        )
        config = uvicorn.Config(
            Guard(app, [self.url, *settings.public_urls]),
            access_log=False,  # it would hold addresses and tokens
            log_level="warning",
            server_header=False,
            http=BoundedHeaders,
            ws="none",
            limit_concurrency=limits.MAX_CONNECTIONS,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        super().__init__(config)

    def listen(self) -> None:
        """Answer requests until a signal comes, or `should_exit` is set."""
        self.run([self._listener])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        print(self._greeting, flush=True)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.lobby.close_all()  # or each long poll would be waited for
        await super().shutdown(sockets)

    @asynccontextmanager
    async def _sweeping(self, app: Starlette) -> AsyncIterator[None]:
        async def sweep() -> None:
            while True:
                await asyncio.sleep(_SWEEP_SECONDS)
                self._api.free_memory()

        sweeper = asyncio.create_task(sweep())
        yield
        sweeper.cancel()


@contextmanager
def opened(settings: Settings) -> Iterator[Server]:
    """Take the port and the data folder, and prepare the agents.

    Raises:
        ValueError: If a setting is invalid, or the port or the folder is in use.
    """
    whole_number("--port", settings.port, 0, 65535)
    real_number("--move-seconds", settings.move_seconds, 0.1, limits.ABANDON_SECONDS / 2)
    if settings.study is not None and settings.agents:
        raise ValueError("A study's file names its agents, so you cannot use --agent with --study.")
    with (
        _own_folder(user_path(settings.data)) as folder,
        _bound_socket(settings.host, settings.port) as listener,
        closing(Store(folder)) as store,
    ):
        yield Server(settings, store, listener)


def serve(settings: Settings) -> None:
    """Run a server until it is stopped."""
    with opened(settings) as server:
        # Numba has left millions of objects, and each pass of the collector through them would stop every game.
        gc.collect()
        gc.freeze()
        server.listen()


def _lobby_and_study(settings: Settings, store: Store) -> tuple[Lobby, Study | None]:
    study = None
    if settings.study is None:
        lobby = Lobby(store, Offer(settings.agents or DEFAULT_AGENTS))
    else:
        study_settings = read_study(settings.study)
        announce_code(settings.study)
        lobby = Lobby(store, Offer(agents=()), study_settings.agents)
        study = Study(study_settings, lobby)
    warm_up(lobby.offer, None if study is None else study.settings)
    for names, count in lobby.paused_games().items():
        notice(
            f"Note: the server has paused {counted(count, 'unfinished game')} against {names}, because an agent is no "
            "longer offered, or its policy or the rules have changed. A paused game resumes when you start the server "
            "with the same agents and rules as before."
        )
    return lobby, study


def _greeting(url: str, study: Study | None) -> str:
    if study is None:
        return f"Serving at {url}/ until you press Ctrl-C."
    return f"Serving at {url}/study?{study.settings.id_parameter or 'participant'}=ID until you press Ctrl-C."


@contextmanager
def _own_folder(folder: Path) -> Iterator[Path]:
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, and --data needs a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(sole_writer(folder))
        except ValueError:
            raise ValueError(f"Another server is using {folder}. Stop it, or choose another --data folder.") from None
        yield folder


@contextmanager
def _bound_socket(host: str, port: int) -> Iterator[socket.socket]:
    """It does not listen yet, so a port that is taken is reported before the slow part of the start."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # Only with the protocol named does asyncio turn off the delay of small packets.
    with socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # or a restart would wait for a minute
        try:
            listener.bind((host, port))
        except OSError as error:
            message = f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --host or --port."
            raise ValueError(message) from None
        if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
            notice("Note: other machines can reach this server, and without an HTTPS proxy nothing is encrypted.")
        yield listener
