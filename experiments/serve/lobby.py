"""Finding a game by a token or an invitation, and keeping the games that are in use in memory."""

import json
import secrets
import time
from collections import Counter, OrderedDict
from http import HTTPStatus
from typing import NamedTuple

from experiments.serve import limits
from experiments.serve.limits import RateLimit, Refusal, conflict
from experiments.serve.live_game import LiveGame
from experiments.serve.offer import Offer, is_shipped, shared_rules
from experiments.serve.opponents import Opponents
from experiments.serve.store import Setup, State, Store, hash_of, read_game
from tabletop.core.ruleset import Json, Ruleset

_TOKEN_BYTES = 24
_INVITATION_LENGTH = 32  # hexadecimal digits
_TOKENS_KEPT = 20  # for one seat. A participant gets a new one at each return.
_FINISHED_KEPT = 200  # games in memory


class Seat(NamedTuple):
    """What a token opens."""

    live: LiveGame
    number: int
    token: str

    @property
    def is_host(self) -> bool:
        return self.number == self.live.setup.people_seats[0]

    @property
    def invitation(self) -> str:
        """The code of the host's invitation. It follows from the token, so it need not be stored."""
        return hash_of(f"invitation {self.token}")[:_INVITATION_LENGTH]

    def as_json(self) -> Json:
        return {"seat": self.number, "token": self.token}


class Lobby:
    """All the games of a data folder. A game is read from the store when somebody asks for it.

    Args:
        store: The data folder's.
        offer: The agents of new games.
        other_agents: More names that saved games may use, which are a study's.
    """

    def __init__(self, store: Store, offer: Offer, other_agents: frozenset[str] = frozenset()) -> None:
        self.store = store
        self.offer = offer
        self._other_agents = other_agents
        self._games: OrderedDict[int, LiveGame] = OrderedDict()  # the least recently used comes first
        self._rates: dict[tuple[int, int], RateLimit] = {}  # by game and seat
        store.on_loss = self.close_all

    def new_game(self, setup: Setup, participant: str | None = None) -> LiveGame:
        """A game whose seats are all still empty."""
        rules = shared_rules(setup.env_id, setup.options)
        opponents = self.offer.opponents(rules, setup.table, setup.seats)
        self._check_room(opponents)
        live = LiveGame(self.store.add_game(setup, participant), rules, opponents, self.store)
        self._games[live.stored.id] = live
        return live

    def take_seat(self, live: LiveGame, name: str | None) -> Seat:
        return self.new_token(live, live.seat_person(name))

    def new_token(self, live: LiveGame, seat: int) -> Seat:
        token = secrets.token_urlsafe(_TOKEN_BYTES)
        game_id = live.stored.id
        self.store.write("INSERT INTO tokens VALUES (?, ?, ?)", hash_of(token), game_id, seat)
        oldest = "SELECT rowid FROM tokens WHERE game = ? AND seat = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?"
        self.store.write(f"DELETE FROM tokens WHERE rowid IN ({oldest})", game_id, seat, _TOKENS_KEPT)
        return Seat(live, seat, token)

    def invite(self, host: Seat) -> None:
        statement = "UPDATE games SET invitation_hash = ? WHERE id = ?"
        self.store.write(statement, hash_of(host.invitation), host.live.stored.id)

    def invited_game(self, code: str) -> LiveGame:
        row = self.store.database.execute("SELECT id FROM games WHERE invitation_hash = ?", (hash_of(code),)).fetchone()
        if row is None:
            raise Refusal(HTTPStatus.NOT_FOUND, "There is no such invitation. Check that the whole link was copied.")
        return self.game(row["id"])

    def seat(self, token: str, cost: int = 1) -> Seat:
        """The seat of a token, which is charged `cost` requests."""
        row = self.store.database.execute("SELECT game, seat FROM tokens WHERE hash = ?", (hash_of(token),)).fetchone()
        if row is None:
            raise Refusal(HTTPStatus.NOT_FOUND, "There is no such seat. Check that the whole link was copied.")
        self.charge(row["game"], row["seat"], cost)
        return Seat(self.game(row["game"]), row["seat"], token)

    def charge(self, game_id: int, seat: int, cost: int = 1) -> None:
        key = (game_id, seat)
        if key not in self._rates:
            self._rates[key] = RateLimit("requests for this seat", limits.SEAT_BURST, limits.SEAT_REQUESTS_A_SECOND)
        self._rates[key].spend(cost)

    def game(self, game_id: int) -> LiveGame:
        """A game, from memory or from the store. Agents that were to move when it was saved move now."""
        if game_id not in self._games:
            stored = read_game(self.store.database, game_id)
            rules = self._rules_of(stored.setup)
            opponents = self._opponents_of(stored.setup, rules) if stored.is_open else None
            self._games[game_id] = LiveGame(stored, rules, opponents, self.store)
            self._games[game_id].play_on()
        self._games.move_to_end(game_id)
        live = self._games[game_id]
        live.used_at = time.monotonic()
        return live

    def free_memory(self) -> None:
        """Drop the idle games, and the finished ones but for the latest."""
        idle_since = time.monotonic() - limits.IDLE_SECONDS
        resting = [live for live in self._games.values() if not live.is_busy]
        finished = [live for live in resting if not live.stored.is_open]
        idle = [live for live in resting if live.used_at <= idle_since]
        for live in {*idle, *finished[:-_FINISHED_KEPT]}:
            del self._games[live.stored.id]
        self._rates = {key: rate for key, rate in self._rates.items() if not rate.is_full}

    def close_all(self) -> None:
        """Forget every game, and answer the requests that are waiting on one."""
        for live in self._games.values():
            live.close()
        self._games.clear()

    def paused_games(self) -> Counter[str]:
        """How many unfinished games cannot resume, by the names of their agents."""
        statement = "SELECT setup FROM games WHERE state IN (?, ?) AND active_at > ?"
        values = (State.WAITING, State.PLAYING, time.time() - limits.ABANDON_SECONDS)
        paused: Counter[str] = Counter()
        for row in self.store.database.execute(statement, values).fetchall():
            setup = Setup(**json.loads(row["setup"]))
            try:
                can_resume = self._opponents_of(setup, self._rules_of(setup)) is not None
            except Refusal:
                can_resume = False
            if not can_resume:
                paused[", ".join(dict.fromkeys([setup.table, *setup.seats.values()]))] += 1
        return paused

    def _check_room(self, opponents: Opponents) -> None:
        in_use = [live.opponents for live in self._games.values() if live.opponents is not None]
        if len(in_use) >= limits.MAX_OPEN_GAMES:
            limit = f"{limits.MAX_OPEN_GAMES:,} open games"
        elif len({*in_use, opponents}) > limits.MAX_LINEUPS:
            limit = f"{limits.MAX_LINEUPS} different combinations of rules and opponents"
        else:
            return
        message = f"The server is full, because it has reached its limit of {limit}. Try again later."
        raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, message, retry_seconds=60)

    def _rules_of(self, setup: Setup) -> Ruleset:
        try:
            rules = shared_rules(setup.env_id, setup.options)
        except ValueError:
            raise conflict("This server no longer has the game that was played at this table.") from None
        if rules.rules_hash != setup.rules_hash:
            raise conflict("The rules have changed since this game was played, so it cannot be opened.")
        return rules

    def _opponents_of(self, setup: Setup, rules: Ruleset) -> Opponents | None:
        """A saved game's agents, if they are as they were. Code or a path that only the database names is never run."""
        for name in (setup.table, *setup.seats.values()):
            if not (self.offer.has(name) or name in self._other_agents or is_shipped(name, rules)):
                return None
        try:
            opponents = self.offer.opponents(rules, setup.table, setup.seats)
        except ValueError:
            return None
        return opponents if opponents.policies == setup.policies else None
