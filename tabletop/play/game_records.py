"""Game records, and writing them as JSON Lines.

A file is a header and then, for each game, a line that deals it, a line for each move and a closing line.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.files import user_path
from tabletop.inputs.json_numbers import to_json
from tabletop.inputs.outputs import Kind, first_json_line, writing
from tabletop.play.remarks import Speech
from tabletop.sim.game import Game

FORMAT = "renegade-record"
FORMAT_VERSION = 1

MAX_GAMES = 100_000
MAX_MOVES = 50_000  # in one game
MAX_LINE = 65_536  # characters
MAX_BYTES = 4 * 2**30

RECORD = Kind("a game record", lambda path: first_json_line(path, MAX_LINE).get("format") == FORMAT)


@dataclass(frozen=True)
class GameRecord:
    """One game, finished or not. The seed deals it, and the moves, forced ones included, play it."""

    rules: Ruleset
    seed: int
    agents: Sequence[str]  # by seat
    moves: Sequence[tuple[int, str]] = field(repr=False)  # each with its seat
    outcome: str | None = None
    winners: Sequence[int] = ()
    number: int = 0  # in its match
    policies: Mapping[str, str] = field(default_factory=dict)  # a learned agent's name -> the hash of its policy
    position: Json | None = field(default=None, repr=False)  # from which it started, if it was not dealt
    talk: Mapping[int, str] = field(default_factory=dict, repr=False)  # what was said, by the number of its move
    replies: Mapping[int, str] = field(default_factory=dict, repr=False)  # a model's last one for each of its moves

    def opening(self) -> Game:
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
        steps = zip(range(max(self.talk, default=-1) + 1), self.positions(), strict=False)
        return [
            Speech(game.event_count, self.moves[step][0], self.talk[step]) for step, game in steps if step in self.talk
        ]

    def save(self, path: str | os.PathLike[str]) -> None:
        with writing_records(user_path(path), self.rules, 1, self.policies) as write:
            write(self.lines())

    def lines(self) -> str:
        """This game's part of a file."""
        check_length(self.number, len(self.moves))
        deal = {"game": self.number, "seed": self.seed, "agents": list(self.agents)}
        deal |= {} if self.position is None else {"position": self.position}
        end = {
            "outcome": self.outcome,
            "winners": list(self.winners),
            "checksum": self.checksum(self.rules.stored_options),
        }
        moves = [_move_line(seat, move) for seat, move in self.moves]
        for step in {*self.talk, *self.replies}:
            more = {key: own[step] for key, own in (("say", self.talk), ("reply", self.replies)) if step in own}
            moves[step] = _line({"seat": self.moves[step][0], "move": self.moves[step][1], **more})
        return "".join([_line(deal), *moves, _line(end)])

    def checksum(self, options: Mapping[str, object]) -> str:
        """It shows an edit that leaves every move legal. It covers what is meant, and not how it is spelt.

        Only the `options` that a file names are covered, so that a game can gain options without spoiling old files.
        """
        settings = {name: self.rules.options[name] for name in options}
        meant = [settings, self.seed, [name.strip().lower() for name in self.agents], [move for _, move in self.moves]]
        meant += [] if self.position is None else [self.opening().snapshot()]
        meant += [sorted(self.talk.items())] if self.talk else []
        return hashlib.sha256(json.dumps(meant, sort_keys=True).encode()).hexdigest()[:16]


def start_of(rules: Ruleset, seed: int, position: Json | None) -> Game:
    if position is None:
        return Game.deal(rules, seed)
    return Game.from_position(type(rules), position, seed, defaults=rules.options)


def check_length(game: int, moves: int) -> None:
    if moves > MAX_MOVES:
        raise ValueError(f"Game {game} has {moves:,} moves, and a record or a replay holds {MAX_MOVES:,}.")


@contextmanager
def writing_records(
    path: Path, rules: Ruleset, games: int, policies: Mapping[str, str]
) -> Iterator[Callable[[str], None]]:
    """Give a function that takes each game's `lines()`. The file appears only when all have been written."""
    if games > MAX_GAMES:
        raise ValueError(f"A record holds at most {MAX_GAMES:,} games, not {games:,}. Record fewer, or in shards.")
    head: Json = {"format": FORMAT, "format_version": FORMAT_VERSION, "env_id": rules.env_id}
    head |= {
        "rules_hash": rules.rules_hash,
        "options": rules.stored_options,
        "games": games,
        "policies": dict(policies),
    }
    with writing(path, RECORD) as scratch, scratch.open("wb") as file:

        def write(lines: str) -> None:
            file.write(lines.encode())
            if file.tell() > MAX_BYTES:
                raise ValueError(f"{path} would pass {MAX_BYTES:,} bytes. Record fewer games, or in shards.")

        write(_line(head))
        yield write


def _line(data: Json) -> str:
    return to_json(data) + "\n"


@lru_cache(maxsize=4096)
def _move_line(seat: int, move: str) -> str:
    return _line({"seat": seat, "move": move})
