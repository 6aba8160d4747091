"""Game records, and writing them as JSON Lines.

A file is a header and then, for each game, a line that deals it, a line for each move and a closing line.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import starmap
from pathlib import Path
from typing import TextIO

import numpy as np

from tabletop.core.engine import Ints
from tabletop.core.positions import position_data
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import plain
from tabletop.inputs.files import user_path
from tabletop.inputs.json_numbers import to_json
from tabletop.inputs.outputs import Kind, have_same_bytes, json_object_in, writing
from tabletop.jit.structs import Structs
from tabletop.play.people import Person
from tabletop.play.places import DrawnSeats
from tabletop.play.remarks import Speech
from tabletop.sim.game import Game

FORMAT = "renegade-record"
FORMAT_VERSION = 1

MAX_GAMES = 100_000
MAX_MOVES = 50_000  # in one game
MAX_LINE = 65_536  # characters
MAX_BYTES = 4 * 2**30


def open_text(path: Path) -> TextIO:
    """Open a record however an editor has saved it."""
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    return path.open(encoding=encoding, errors="replace")


def _is_record(path: Path) -> bool:
    with open_text(path) as file:
        first_line = file.read(2 * MAX_LINE).lstrip().partition("\n")[0]
    fields = {plain(key): value for key, value in json_object_in(first_line.encode()).items()}
    return plain(str(fields.get("format"))) == plain(FORMAT)


RECORD = Kind("a game record", _is_record, have_same_bytes)


@dataclass(frozen=True)
class GameRecord:
    """One game, finished or not. The seed deals it, and the moves play it.

    Attributes:
        rules: The game and its options.
        seed: The seed of the deal.
        agents: The name of each seat's agent.
        moves: A pair of a seat and a move for each step. Forced moves are included.
        outcome: How the game ended, or `None` if it is unfinished.
        winners: The seats that won.
        number: The game's number in its match.
        policies: The hash of each learned agent's policy, by the agent's name.
        position: The position from which the game started, if it was not dealt.
        talk: What the mover said to the table, by step.
        replies: A language model's last reply before each of its moves, by step.
        fallbacks: The steps at which a bot gave no usable answer, so that its move was random.
        series: The number of its series in its match, if that had series.
        game_in_series: Its own number within that series.
        drawn_seats: The seat that was drawn for each of its match's places such as "outlaw:one".
        people: Those who played it in a browser.
        milliseconds: How long a person took over each move, by step.
        is_abandoned: Whether its people left it, so that it will never be finished.

    Example:
        >>> record = experiments.read_record("games.jsonl")
        >>> record.game(10).view(0)  # what seat 0 knew after ten moves
    """

    rules: Ruleset
    seed: int
    agents: Sequence[str]
    moves: Sequence[tuple[int, str]] = field(repr=False)
    outcome: str | None = None
    winners: Sequence[int] = ()
    number: int = 0
    policies: Mapping[str, str] = field(default_factory=dict)
    position: Json | None = field(default=None, repr=False)
    talk: Mapping[int, str] = field(default_factory=dict, repr=False)
    replies: Mapping[int, str] = field(default_factory=dict, repr=False)
    fallbacks: frozenset[int] = field(default=frozenset(), repr=False)
    series: int | None = None
    game_in_series: int | None = None
    drawn_seats: DrawnSeats = field(default_factory=dict, repr=False)
    people: Sequence[Person] = field(default=(), repr=False)
    milliseconds: Mapping[int, int] = field(default_factory=dict, repr=False)
    is_abandoned: bool = field(default=False, repr=False)

    def continues_series_of(self, earlier: "GameRecord") -> bool:
        """Whether it is a later game of the same series."""
        if self.game_in_series is None or earlier.game_in_series is None:
            return False
        return self.series == earlier.series and self.game_in_series > earlier.game_in_series

    def opening(self) -> Game:
        """The game before its first move."""
        return start_of(self.rules, self.seed, self.position)

    def game(self, moves: int | None = None) -> Game:
        """The game after this many moves, or after all of them."""
        game = self.opening()
        for _, move in self.moves[:moves]:
            game.apply(move)
        return game

    def positions(self) -> Iterator[Game]:
        """An independent game before each move, and one after the last."""
        game = self.opening()
        for _, move in self.moves:
            yield game.clone()
            game.apply(move)
        yield game

    def speeches(self) -> list[Speech]:
        """What was said, in order, each with its place among the game's events."""
        if not self.talk:
            return []
        speeches = []
        game = self.opening()
        for step, (seat, move) in enumerate(self.moves[: max(self.talk) + 1]):
            if step in self.talk:
                speeches.append(Speech(game.event_count, seat, self.talk[step]))
            game.apply(move)
        return speeches

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a record file that holds this game alone. An earlier record there is kept as `NAME.1`."""
        with writing_records(user_path(path), self.rules, games=1, policies=self.policies) as write:
            write(self.lines())

    def lines(self, header_options: Iterable[str] | None = None) -> str:
        """This game's part of a file, whose header names these options. By default it is a header of this version."""
        check_length(self.number, len(self.moves))
        deal = {"game": self.number, "seed": self.seed, "agents": list(self.agents)}
        if self.series is not None:
            deal |= {"series": self.series, "game_in_series": self.game_in_series}
        if self.drawn_seats:
            deal["drawn_seats"] = dict(self.drawn_seats)
        if self.people:
            deal["people"] = [person.as_json() for person in self.people]
        if self.position is not None:
            deal["position"] = self.position
        moves = list(starmap(_plain_move_line, self.moves))
        for step in {*self.talk, *self.replies, *self.fallbacks, *self.milliseconds}:
            moves[step] = self._move_line_with_extras(step)
        checksum = self.checksum(self.rules.stored_options if header_options is None else header_options)
        closing: Json = {"outcome": self.outcome, "winners": list(self.winners), "checksum": checksum}
        if self.is_abandoned:
            closing["abandoned"] = True
        return "".join([_line(deal), *moves, _line(closing)])

    def checksum(self, options: Iterable[str]) -> str:
        """A hash that reveals an edit which leaves every move legal. It covers the meaning, and not the spelling.

        Args:
            options: The names of the options to cover, which are those in the file's header.
        """
        covered: list[object] = [
            {name: self.rules.options[name] for name in options},
            self.seed,
            [name.strip().lower() for name in self.agents],
            [move for _, move in self.moves],
        ]
        if self.position is not None:
            covered.append(self.opening().snapshot())
        if self.talk:
            covered.append(sorted(self.talk.items()))
        return hashlib.sha256(json.dumps(covered, sort_keys=True).encode()).hexdigest()[:16]

    def _move_line_with_extras(self, step: int) -> str:
        seat, move = self.moves[step]
        fields: Json = {"seat": seat, "move": move}
        if step in self.talk:
            fields["say"] = self.talk[step]
        if step in self.replies:
            fields["reply"] = self.replies[step]
        if step in self.fallbacks:
            fields["fallback"] = True
        if step in self.milliseconds:
            fields["milliseconds"] = self.milliseconds[step]
        return _line(fields)


def start_of(rules: Ruleset, seed: int, position: Json | None) -> Game:
    """A game before its first move: dealt from the seed, or set up from the position if there is one."""
    if position is None:
        return Game.deal(rules, seed)
    own_rules, deal = _position_dealer(rules, json.dumps(position_data(position)))
    return Game.from_blank(own_rules, deal(np.array([seed])), seed)


@lru_cache(maxsize=64)  # checking a position takes longer than a game, and a match's games share a few
def _position_dealer(rules: Ruleset, position_json: str) -> tuple[Ruleset, Callable[[Ints], Structs]]:
    return rules.position_dealer(json.loads(position_json), rules.options)


def check_length(game: int, moves: int) -> None:
    """Raise a `ValueError` if the game with this number has too many moves for a record or a replay."""
    if moves > MAX_MOVES:
        raise ValueError(f"Game {game} has {moves:,} moves, but a record or a replay holds at most {MAX_MOVES:,}.")


@contextmanager
def writing_records(
    path: Path, rules: Ruleset, games: int, policies: Mapping[str, str]
) -> Iterator[Callable[[str], None]]:
    """Write a record file game by game. The file appears only when the block ends without an error.

    Args:
        path: The file to make or replace.
        rules: The rules of all the games.
        games: How many games will be written.
        policies: The hash of each learned agent's policy, by the agent's name.

    Yields:
        A function that takes each game's `GameRecord.lines()`.

    Raises:
        ValueError: If the file would exceed the limit on games or on bytes.
    """
    if games > MAX_GAMES:
        raise ValueError(f"A record holds at most {MAX_GAMES:,} games, not {games:,}. Record fewer, or in shards.")
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "env_id": rules.env_id,
        "rules_hash": rules.rules_hash,
        "options": rules.stored_options,
        "games": games,
        "policies": dict(policies),
    }
    with writing(path, RECORD) as scratch, scratch.open("wb") as file:

        def write(lines: str) -> None:
            file.write(lines.encode())
            if file.tell() > MAX_BYTES:
                raise ValueError(f"{path} would exceed {MAX_BYTES:,} bytes. Record fewer games, or in shards.")

        write(_line(header))
        yield write


def _line(fields: Json) -> str:
    return to_json(fields) + "\n"


@lru_cache(maxsize=4096)  # the same few moves make up nearly all of a file
def _plain_move_line(seat: int, move: str) -> str:
    return _line({"seat": seat, "move": move})
