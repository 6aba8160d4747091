"""Reading game records. Each game that is given out has been played through, and each error names its line."""

import json
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple, TextIO, TypeAlias

from tabletop.core.positions import without_repeats
from tabletop.core.ruleset import Json, Ruleset, game_of
from tabletop.inputs.checks import MAX_SEED, known_keys, listed, plain, whole_number
from tabletop.inputs.json_numbers import unquoted
from tabletop.play.game_records import (
    FORMAT,
    FORMAT_VERSION,
    MAX_BYTES,
    MAX_GAMES,
    MAX_LINE,
    MAX_MOVES,
    GameRecord,
    start_of,
)
from tabletop.play.remarks import one_line
from tabletop.sim.game import Game

Wanted: TypeAlias = int | Literal["all", "first"]

_LONGEST_MESSAGE = 1000  # an error may quote a whole line


class _Header(NamedTuple):
    rules: Ruleset
    options: Json  # as the file gives them
    games: int
    policies: dict[str, str]


class _Line(NamedTuple):
    number: int
    fields: Json


def read_games(path: Path, default_rules: Callable[[str], Ruleset], wanted: Wanted = "all") -> Iterator[GameRecord]:
    """All the games of a file, the first, or the one with a number. The form of the others is checked all the same."""
    if not path.is_file():
        raise ValueError(f"There is no record {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} has {path.stat().st_size:,} bytes, and a record has at most {MAX_BYTES:,}.")
    with path.open("rb") as start:
        encoding = json.detect_encoding(start.read(4))
    with path.open(encoding=encoding, errors="replace") as file:
        yield from _Reader(path, file).games(default_rules, wanted)


def other_rules(path: object, env_id: str) -> str:
    return f"{path} was played under another text of the rules of {env_id}, which plays differently."


class _Reader:
    def __init__(self, path: Path, file: TextIO) -> None:
        self._path, self._file = path, file
        self._lines_read = 0
        self._rules_changed = False

    def games(self, default_rules: Callable[[str], Ruleset], wanted: Wanted) -> Iterator[GameRecord]:
        header = self._header(default_rules)
        numbers: list[int] = []
        for index in range(header.games):
            deal = self._expect(f"game {index + 1} of the {header.games} that the header promises")
            with self._blaming(deal):
                fields = _with_keys(deal.fields, "a game's first line", ("game", "seed", "agents"), ("position",))
                numbers.append(whole_number("game", fields["game"], numbers[-1] + 1 if numbers else 0, MAX_SEED))
            moves, end = self._moves(numbers[-1])
            if wanted in ("all", numbers[-1]) or (wanted == "first" and index == 0):
                yield self._played(header, deal, moves, end)
        if extra := self._next():
            raise self._error(extra.number, f"The header promises {header.games} game(s), but the file goes on.")
        if isinstance(wanted, int) and wanted not in numbers:
            raise ValueError(f"{self._path} has no game {wanted}: its games run from {numbers[0]} to {numbers[-1]}.")

    def _header(self, default_rules: Callable[[str], Ruleset]) -> _Header:
        line = self._expect("the header of a record")
        with self._blaming(line):
            if plain(str(line.fields.get("format"))) != plain(FORMAT):
                raise ValueError(f'This is not a game record: its first line lacks "format": "{FORMAT}".')
            version = whole_number("format_version", line.fields.get("format_version"), 1, MAX_SEED)
            if version > FORMAT_VERSION:
                raise ValueError(f"The record has format version {version}: upgrade renegade-rl to read it.")
            needed = ("format", "format_version", "env_id", "options", "games")
            fields = _with_keys(line.fields, "the header", needed, ("rules_hash", "policies"))
            env_id = plain(_text("env_id", fields["env_id"]))
            latest = default_rules(game_of(env_id))
            try:
                defaults = default_rules(env_id)
            except ValueError:
                defaults = latest
            if env_id != defaults.env_id:
                raise ValueError(f"The record is of {env_id!r}, but this renegade-rl plays {latest.env_id}.")
            options = known_keys("option", fields["options"], defaults.options)
            games = whole_number("games", fields["games"], 1, MAX_GAMES)
            header = _Header(type(defaults)(**options), options, games, _policies(fields.get("policies", {})))
            rules_hash = plain(_text("rules_hash", fields["rules_hash"])) if "rules_hash" in fields else None
        if rules_hash is not None and not header.rules.plays_as(rules_hash):
            self._rules_changed = True
            warnings.warn(other_rules(self._path, env_id), stacklevel=5)
        return header

    def _moves(self, game: int) -> tuple[list[_Line], _Line]:
        """A game's moves, and its closing line."""
        moves, closing = [], f"the closing line of game {game}"
        while "move" in (line := self._expect(closing)).fields:
            moves.append(line)
            if len(moves) > MAX_MOVES:
                raise self._error(line.number, f"A game has at most {MAX_MOVES:,} moves.")
        with self._blaming(line):
            if "outcome" not in line.fields:
                raise ValueError(f'Expected a line with a "move", or {closing} with its "outcome".')
            _with_keys(line.fields, "a game's closing line", ("outcome", "winners"), ("checksum",))
        return moves, line

    def _played(self, header: _Header, deal: _Line, lines: list[_Line], end: _Line) -> GameRecord:
        rules = header.rules
        with self._blaming(deal):
            seed = whole_number("seed", unquoted(deal.fields["seed"]), 0, MAX_SEED)
            agents = [_text("An agent", name) for name in listed("agents", deal.fields["agents"])]
            if len(agents) != rules.players:
                raise ValueError(f"agents needs one name a seat, which is {rules.players}, but has {len(agents)}.")
            if not isinstance(position := deal.fields.get("position"), dict | None):
                raise ValueError(f"position must be a JSON object, not {position!r}.")
            game, moves = start_of(rules, seed, position), []
            if game.rules.options | dict.fromkeys(rules.seating_options) != rules.options and position is not None:
                raise ValueError("The position's size or options differ from the header's.")
        talk, replies = dict[int, str](), dict[int, str]()
        for step, line in enumerate(lines):
            with self._blaming(line):
                moves.append(_make_move(game, line.fields))
                if "say" in line.fields:
                    talk[step] = one_line(_text("say", line.fields["say"]))
                if "reply" in line.fields:
                    replies[step] = _text("reply", line.fields["reply"])
        record = GameRecord(
            rules,
            seed,
            agents,
            moves,
            game.outcome,
            game.winners,
            deal.fields["game"],
            header.policies,
            position,
            talk,
            replies,
        )
        with self._blaming(end):
            _check_ending(game, end.fields)
            checksum = record.checksum(header.options)
            if plain(_text("checksum", end.fields.get("checksum", checksum))) != checksum:
                raise ValueError(
                    f"The checksum differs, so the options or lines {deal.number} to {end.number} were edited. "
                    "If that was meant, delete the checksum."
                )
        return record

    def _next(self) -> _Line | None:
        while text := self._file.readline(MAX_LINE + 1):
            self._lines_read += 1
            if len(text) > MAX_LINE:
                raise self._error(self._lines_read, f"A record's lines have at most {MAX_LINE:,} characters.")
            if not text.isspace():
                try:
                    return _Line(self._lines_read, _parsed(text))
                except ValueError as error:
                    raise self._error(self._lines_read, str(error)) from None
        return None

    def _expect(self, what: str) -> _Line:
        line = self._next()
        if line is None:
            raise self._error(max(self._lines_read, 1), f"The file is cut short: it ends before {what}.")
        return line

    @contextmanager
    def _blaming(self, line: _Line) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise self._error(line.number, str(error)) from None

    def _error(self, line: int, cause: str) -> ValueError:
        cause = cause if len(cause) <= _LONGEST_MESSAGE else f"{cause[:_LONGEST_MESSAGE]}..."
        note = " The rules have changed since the record was written." if self._rules_changed else ""
        return ValueError(f"{self._path}, line {line}: {cause}{note}")


@lru_cache(maxsize=2048)  # the same few moves make up nearly all of a file; callers never change the result
def _parsed(text: str) -> Json:
    try:
        data = json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise ValueError(f"The line is cut short or is not JSON: {error.msg} (column {error.pos + 1}).") from None
    except RecursionError:
        raise ValueError("The line is nested too deeply.") from None
    if not isinstance(data, dict):
        raise ValueError(f"Each line of a record is a JSON object, not {data!r}.")
    return without_repeats([(plain(key), value) for key, value in data.items()])


def _with_keys(fields: Json, what: str, needed: tuple[str, ...], optional: tuple[str, ...] = ()) -> Json:
    known_keys(f"key in {what}:", fields, needed + optional)
    for key in needed:
        if key not in fields:
            raise ValueError(f"The key {key!r} is missing from {what}.")
    return fields


def _text(what: str, value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{what} must be text, not {value!r}.")
    return value


def _policies(given: object) -> dict[str, str]:
    if not isinstance(given, dict):
        raise ValueError(f"policies must map agents' names to hashes, and is {given!r}.")
    return {name: plain(_text("A policy's hash", digest)) for name, digest in given.items()}


def _make_move(game: Game, fields: Json) -> tuple[int, str]:
    if fields.keys() != {"seat", "move"}:
        _with_keys(fields, "a move's line", ("seat", "move"), ("say", "reply"))
    seat, text = whole_number("seat", fields["seat"], 0, game.players - 1), _text("move", fields["move"])
    if not game.is_over and seat != game.current_seat:
        raise ValueError(f"Seat {seat} makes the move {text!r}, but seat {game.current_seat} is to move.")
    action = game.legal_action(text)
    game.apply(action)
    return seat, game.rules.move(action, seat)


def _check_ending(game: Game, fields: Json) -> None:
    outcome = None if fields["outcome"] is None else plain(_text("outcome", fields["outcome"]))
    winners = [whole_number("A winner", seat, 0, game.players - 1) for seat in listed("winners", fields["winners"])]
    if (outcome, sorted(winners)) != (game.outcome, game.winners):
        found = f"end in {game.outcome!r} with the winners {game.winners}" if game.is_over else "leave it unfinished"
        raise ValueError(
            f"The game's outcome is given as {outcome!r} with the winners {winners}, but its moves {found}."
        )
