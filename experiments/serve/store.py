"""The data folder's SQLite database. It holds no token, only their hashes, and no visitor's network address."""

import asyncio
import hashlib
import json
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from enum import StrEnum, auto
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple

from experiments.serve.limits import ABANDON_SECONDS, Refusal
from tabletop.core.ruleset import Json
from tabletop.inputs.terminal import notice

FILE = "games.sqlite"
SCHEMA_VERSION = 1
_APPLICATION_ID = 0x524E4744  # marks the file as ours

_SCHEMA = f"""
BEGIN;
CREATE TABLE games (
    id INTEGER PRIMARY KEY,
    setup TEXT NOT NULL,  -- a `Setup`, as JSON
    state TEXT NOT NULL,
    active_at REAL NOT NULL,
    outcome TEXT,
    winners TEXT NOT NULL DEFAULT '[]',
    invitation_hash TEXT UNIQUE,
    participant TEXT REFERENCES participants
);
CREATE INDEX games_by_participant ON games (participant);
CREATE TABLE people (
    game INTEGER NOT NULL REFERENCES games,
    seat INTEGER NOT NULL,
    details TEXT NOT NULL,  -- a `SeatedPerson`, as JSON
    PRIMARY KEY (game, seat)
) WITHOUT ROWID;
CREATE TABLE tokens (hash TEXT NOT NULL UNIQUE, game INTEGER NOT NULL REFERENCES games, seat INTEGER NOT NULL);
CREATE INDEX tokens_by_game ON tokens (game);
CREATE TABLE moves (
    game INTEGER NOT NULL REFERENCES games,
    step INTEGER NOT NULL,
    seat INTEGER NOT NULL,
    action INTEGER NOT NULL,
    words TEXT,
    reply TEXT,
    is_fallback INTEGER NOT NULL,
    milliseconds INTEGER,
    PRIMARY KEY (game, step)
) WITHOUT ROWID;
CREATE TABLE participants (
    id TEXT PRIMARY KEY COLLATE NOCASE,
    condition TEXT NOT NULL,
    consent TEXT NOT NULL,  -- the text to which they agreed
    consented_at REAL NOT NULL,
    games_due INTEGER NOT NULL,
    code TEXT NOT NULL
);
CREATE TABLE study (design TEXT NOT NULL);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""


class State(StrEnum):
    WAITING = auto()  # for invited people
    PLAYING = auto()
    OVER = auto()
    ABANDONED = auto()


@dataclass
class Setup:
    """All that is decided about a game before its first move. It holds secrets."""

    env_id: str
    options: Json
    rules_hash: str
    seed: int
    table: str
    seats: dict[str, str]  # other agents, by place
    policies: dict[str, str]
    people_seats: list[int]  # in the order in which people get them, so the first is the host's
    agents: list[str] = field(default_factory=list)  # a name for each seat, once the game has started
    is_guided: bool = False
    move_seconds: float | None = None
    questions_at: list[int] = field(default_factory=list)
    condition: str | None = None
    game_in_study: int | None = None


@dataclass
class SeatedPerson:
    """Somebody who has taken a seat."""

    name: str | None = None
    hinted_steps: list[int] = field(default_factory=list)
    taken_over_at: int | None = None
    answers: list[Json] = field(default_factory=list)  # each has a `step`, and `roles` by seat


class StoredMove(NamedTuple):
    seat: int
    action: int
    words: str | None = None
    reply: str | None = None
    is_fallback: bool = False
    milliseconds: int | None = None  # how long the person took

    @property
    def is_by_person(self) -> bool:
        """Whether a person chose it. Only such a move is timed, and not a stand-in's or one that was made for them."""
        return self.milliseconds is not None


@dataclass
class StoredGame:
    """A game as the database holds it."""

    id: int
    setup: Setup
    state: State
    active_at: float  # the time of its last move
    participant: str | None = None
    outcome: str | None = None
    winners: list[int] = field(default_factory=list)
    people: dict[int, SeatedPerson] = field(default_factory=dict)
    moves: list[StoredMove] = field(default_factory=list)

    @property
    def is_open(self) -> bool:
        return self.state in (State.WAITING, State.PLAYING)


def hash_of(token: str) -> str:
    """Tokens are long and random, so they need no salt and no slow hash."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def read_game(database: sqlite3.Connection, game_id: int) -> StoredGame:
    """One game. If nobody has moved in it for too long, it is abandoned, whether or not a server was running."""
    row = database.execute("SELECT * FROM games WHERE id = ?", (game_id,)).fetchone()
    people = database.execute("SELECT seat, details FROM people WHERE game = ?", (game_id,))
    columns = ", ".join(StoredMove._fields)
    moves = database.execute(f"SELECT {columns} FROM moves WHERE game = ? ORDER BY step", (game_id,))
    game = StoredGame(
        id=game_id,
        setup=Setup(**json.loads(row["setup"])),
        state=State(row["state"]),
        active_at=row["active_at"],
        participant=row["participant"],
        outcome=row["outcome"],
        winners=json.loads(row["winners"]),
        people={seat: SeatedPerson(**json.loads(details)) for seat, details in people},
        moves=[StoredMove(*move) for move in moves],
    )
    if game.is_open and time.time() - game.active_at > ABANDON_SECONDS:
        game.state = State.ABANDONED
    return game


@contextmanager
def snapshot(folder: Path) -> Iterator[sqlite3.Connection]:
    """A data folder's database as it stands at one moment. A server may go on writing to it meanwhile."""
    file = folder / FILE
    if not file.is_file():
        raise ValueError(f"{folder} is not a data folder of `renegade serve`, because it has no {FILE}.")
    with _naming_the_file(file), closing(_connect(file)) as database:
        database.execute("BEGIN")
        _check_version(database, file)
        yield database


class Store:
    """The server's connection. Writes join one open transaction, and `saved` waits until that is on the disk.

    No response is sent before `saved` returns. So nobody is shown a move that a crash could undo, and all the
    requests that are being handled together share one flush of the disk.

    Attributes:
        database: For reading. It sees the writes that are not yet saved.
        on_loss: Called when unsaved writes have been lost, so that memory is ahead of the database.
    """

    def __init__(self, folder: Path) -> None:
        file = folder / FILE
        file.touch(mode=0o600)  # it holds the seeds of games in play
        self.on_loss: Callable[[], None] = lambda: None
        self._commit: asyncio.Future[bool] | None = None  # whether the open transaction was saved
        with _naming_the_file(file):
            self.database = _connect(file)
            if not self.database.execute("SELECT 1 FROM sqlite_master").fetchone():
                self.database.executescript(_SCHEMA)
            _check_version(self.database, file)
            self.database.execute("PRAGMA journal_mode = WAL")
            self.database.execute("PRAGMA synchronous = FULL")

    def close(self) -> None:
        self.database.close()

    def write(self, statement: str, *values: Any) -> None:
        try:
            if self._commit is None:
                self.database.execute("BEGIN IMMEDIATE")
                loop = asyncio.get_running_loop()
                self._commit = loop.create_future()
                loop.call_soon(self._end_transaction, self._commit)
            self.database.execute(statement, values)
        except sqlite3.Error as error:
            self._lose_transaction(error)
            raise _not_saved() from None

    async def saved(self) -> None:
        """Wait until all that has been written is on the disk."""
        if self._commit is not None and not await asyncio.shield(self._commit):
            raise _not_saved()

    def _end_transaction(self, commit: "asyncio.Future[bool]") -> None:
        if commit.done():  # it has been lost
            return
        try:
            self.database.execute("COMMIT")
        except sqlite3.Error as error:
            self._lose_transaction(error)
        else:
            self._commit = None
            commit.set_result(True)

    def _lose_transaction(self, error: sqlite3.Error) -> None:
        notice(f"Error: the database cannot be written: {error}.")
        if self._commit is not None:
            self._commit.set_result(False)
            self._commit = None
        self.on_loss()
        self.database.rollback()

    def add_game(self, setup: Setup, participant: str | None = None) -> StoredGame:
        """A new game, which waits for its people."""
        (game_id,) = self.database.execute("SELECT COALESCE(MAX(id) + 1, 0) FROM games").fetchone()
        game = StoredGame(game_id, setup, State.WAITING, time.time(), participant)
        statement = "INSERT INTO games (id, setup, state, active_at, participant) VALUES (?, ?, ?, ?, ?)"
        self.write(statement, game.id, json.dumps(vars(setup)), game.state, game.active_at, participant)
        return game

    def save_setup(self, game: StoredGame) -> None:
        self.write("UPDATE games SET setup = ? WHERE id = ?", json.dumps(vars(game.setup)), game.id)

    def save_state(self, game: StoredGame) -> None:
        statement = "UPDATE games SET state = ?, active_at = ?, outcome = ?, winners = ? WHERE id = ?"
        self.write(statement, game.state, game.active_at, game.outcome, json.dumps(game.winners), game.id)

    def save_person(self, game: StoredGame, seat: int) -> None:
        self.write("REPLACE INTO people VALUES (?, ?, ?)", game.id, seat, json.dumps(vars(game.people[seat])))

    def add_move(self, game: StoredGame, move: StoredMove) -> None:
        self.write("INSERT INTO moves VALUES (?, ?, ?, ?, ?, ?, ?, ?)", game.id, len(game.moves), *move)
        game.moves.append(move)


def _not_saved() -> Refusal:
    message = "The server cannot save to its disk, so nothing was changed. Try again in a moment."
    return Refusal(HTTPStatus.SERVICE_UNAVAILABLE, message, retry_seconds=5)


def _connect(file: Path) -> sqlite3.Connection:
    # One thread uses it at a time, but a test's server runs in another thread than the one that made it.
    database = sqlite3.connect(file, isolation_level=None, check_same_thread=False)
    database.row_factory = sqlite3.Row
    return database


def _check_version(database: sqlite3.Connection, file: Path) -> None:
    (application_id,) = database.execute("PRAGMA application_id").fetchone()
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if application_id != _APPLICATION_ID:
        raise ValueError(f"{file} is not a database of `renegade serve`. Choose another data folder.")
    if version > SCHEMA_VERSION:
        raise ValueError(f"{file} has schema version {version}, which is too new. Upgrade renegade-rl to read it.")


@contextmanager
def _naming_the_file(file: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise ValueError(f"Cannot read {file}: {error}.") from None
