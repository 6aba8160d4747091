"""Reading game records. Each game that is returned has been played through, and each error names its line."""

import copy
import warnings
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple, TextIO, TypeAlias

from tabletop.core.moves import Move
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import MAX_SEED, flag, listed, plain, whole_number
from tabletop.inputs.json_numbers import unquoted
from tabletop.play.game_records import MAX_BYTES, MAX_GAMES, MAX_MOVES, GameRecord, open_text, start_of
from tabletop.play.people import read_people
from tabletop.play.places import DrawnSeats, read_place
from tabletop.play.record_header import DefaultRules, Header, read_header
from tabletop.play.record_lines import Line, LineReader, Run, check_keys, checked_text
from tabletop.play.remarks import one_line
from tabletop.sim.game import Game

Wanted: TypeAlias = int | Literal["all", "first"]
_PlainMoves: TypeAlias = dict[str, tuple[int, Move]]
"""The seat and the move of each line that has been checked, and holds nothing else, by the line's text."""

_OPTIONAL_DEAL_KEYS = ("position", "series", "game_in_series", "drawn_seats", "people")
_MOST_PLAIN_MOVES = 2**13


class _GameLines(NamedTuple):
    """One game's part of a file."""

    number: int
    deal: Line
    moves: list[Run]
    closing: Line


def read_games(path: Path, default_rules: DefaultRules, wanted: Wanted = "all") -> Iterator[GameRecord]:
    """Read games from a record file. The form of the whole file is checked, and the moves of the wanted games.

    Args:
        path: The file.
        default_rules: Gives the rules of a game's name or of an env id.
        wanted: "all", "first", or a game's number in its match.

    Raises:
        ValueError: If the file is missing or damaged, or lacks the wanted game.
    """
    with open_record(path) as file:
        reader = LineReader(path, file)
        _, header = _read_first_line(reader, default_rules)
        if header.rules_have_changed:
            reader.hint = "The rules have changed since the record was written."
            warnings.warn(other_rules(path, header.rules.env_id), stacklevel=3)

        numbers: list[int] = []
        plain_moves: _PlainMoves = {}
        for lines in _split_into_games(reader, header.games):
            is_first = not numbers
            numbers.append(lines.number)
            if wanted == "all" or wanted == lines.number or (wanted == "first" and is_first):
                yield _play_through(reader, header, lines, plain_moves)
    if isinstance(wanted, int) and wanted not in numbers:
        raise ValueError(f"{path} has no game {wanted}: its games run from {numbers[0]} to {numbers[-1]}.")


class Outline(NamedTuple):
    first_line: Line
    header: Header
    last_game: int  # its number


def read_outline(path: Path, default_rules: DefaultRules) -> Outline:
    """Check the form of a whole file without playing its games.

    Raises:
        ValueError: If the file is missing or damaged.
    """
    with open_record(path) as file:
        reader = LineReader(path, file)
        first_line, header = _read_first_line(reader, default_rules)
        last_game = max(lines.number for lines in _split_into_games(reader, header.games))
    return Outline(first_line, header, last_game)


def read_rules(path: Path, default_rules: DefaultRules) -> Ruleset:
    """The rules of a record's games, from its header alone.

    Raises:
        ValueError: If the file is missing, or its header is damaged.
    """
    with open_record(path) as file:
        _, header = _read_first_line(LineReader(path, file), default_rules)
    return header.rules


def other_rules(path: object, env_id: str) -> str:
    """The warning for a file that was written under rules which have changed since."""
    return f"{path} was played under a different version of the rules of {env_id}."


def open_record(path: Path) -> TextIO:
    if not path.is_file():
        raise ValueError(f"There is no record {path}.")
    size = path.stat().st_size
    if size > MAX_BYTES:
        raise ValueError(f"{path} has {size:,} bytes, and a record has at most {MAX_BYTES:,}.")
    return open_text(path)


def _read_first_line(reader: LineReader, default_rules: DefaultRules) -> tuple[Line, Header]:
    first_line = reader.expect("the header of a record")
    with reader.checking(first_line):
        return first_line, read_header(first_line.fields, default_rules)


def _split_into_games(reader: LineReader, games: int) -> Iterator[_GameLines]:
    """Read the rest of the file, which must hold exactly this many games, with rising numbers."""
    lowest_number = 0
    for index in range(games):
        deal = reader.expect(f"game {index + 1} of the {games} that the header promises")
        with reader.checking(deal):
            if "move" in deal.fields:
                raise ValueError("This move belongs to no game: the game's first line, with its seed, is missing.")
            check_keys(deal.fields, "a game's first line", ("game", "seed", "agents"), _OPTIONAL_DEAL_KEYS)
            number = whole_number("game", deal.fields["game"], lowest_number, MAX_SEED)
        yield _read_rest_of_game(reader, number, deal)
        lowest_number = number + 1
    extra = reader.read()
    if extra is not None:
        raise reader.error(extra.number, f"The header promises {games} game(s), but the file goes on.")


def _read_rest_of_game(reader: LineReader, number: int, deal: Line) -> _GameLines:
    closing_name = f"the closing line of game {number}"
    moves = []
    room = MAX_MOVES
    while True:
        run = reader.read_repeats()
        if not run.texts:
            line = reader.expect(closing_name)
            if "move" not in line.fields:
                break
            reader.remember(line)
            run = Run(line.number, [line.text])
        if len(run.texts) > room:
            raise reader.error(run.first_number + room, f"A game has at most {MAX_MOVES:,} moves.")
        room -= len(run.texts)
        moves.append(run)
    with reader.checking(line):
        if "outcome" not in line.fields:
            raise ValueError(f'Expected a line with a "move", or {closing_name} with its "outcome".')
        check_keys(line.fields, "a game's closing line", ("outcome", "winners"), optional=("checksum", "abandoned"))
    return _GameLines(number, deal, moves, closing=line)


def _play_through(reader: LineReader, header: Header, lines: _GameLines, plain_moves: _PlainMoves) -> GameRecord:
    with reader.checking(lines.deal):
        deal = lines.deal.fields
        seed = whole_number("seed", unquoted(deal["seed"]), 0, MAX_SEED)
        agents = _checked_agents(deal["agents"], header.rules.players)
        series, game_in_series = _checked_series(deal)
        drawn_seats = _checked_drawn_seats(deal.get("drawn_seats", {}), header.rules)
        people = read_people(deal.get("people", []), header.rules)
        position = deal.get("position")
        game = _checked_start(header.rules, seed, position)

    moves: list[tuple[int, Move]] = []
    talk = {}
    replies = {}
    fallbacks = set()
    milliseconds = {}
    for number, text in chain.from_iterable(enumerate(run.texts, run.first_number) for run in lines.moves):
        known = plain_moves.get(text)
        if known is not None and _try_move(game, *known):
            moves.append(known)
            continue

        step = len(moves)
        line = reader.parse(number, text)
        with reader.checking(line):
            moves.append(_make_move(game, line.fields))
            if line.fields.keys() == {"seat", "move"} and len(plain_moves) < _MOST_PLAIN_MOVES:
                plain_moves[text] = moves[step]
            if "say" in line.fields:
                talk[step] = one_line(checked_text("say", line.fields["say"]))
            if "reply" in line.fields:
                replies[step] = checked_text("reply", line.fields["reply"])
            if "fallback" in line.fields and flag("fallback", line.fields["fallback"]):
                fallbacks.add(step)
            if "milliseconds" in line.fields:
                milliseconds[step] = whole_number("milliseconds", line.fields["milliseconds"], 0, MAX_SEED)

    with reader.checking(lines.closing):
        is_abandoned = flag("abandoned", lines.closing.fields.get("abandoned", False))

    record = GameRecord(
        rules=header.rules,
        seed=seed,
        agents=agents,
        moves=moves,
        outcome=game.outcome,
        winners=game.winners,
        number=lines.number,
        policies=header.policies,
        position=copy.deepcopy(position),  # parsed lines are cached, and the caller may edit this
        talk=talk,
        replies=replies,
        fallbacks=frozenset(fallbacks),
        series=series,
        game_in_series=game_in_series,
        drawn_seats=drawn_seats,
        people=people,
        milliseconds=milliseconds,
        is_abandoned=is_abandoned,
    )
    with reader.checking(lines.closing):
        _check_ending(game, lines.closing.fields)
        _check_checksum(record, header, lines)
    return record


def _checked_agents(given: object, players: int) -> list[str]:
    agents = [checked_text("An agent", name) for name in listed("agents", given)]
    if len(agents) != players:
        raise ValueError(f"agents needs one name for each of the {players} seats, but has {len(agents)}.")
    return agents


def _checked_series(deal: Json) -> tuple[int, int] | tuple[None, None]:
    if "series" not in deal and "game_in_series" not in deal:
        return None, None
    series = whole_number("series", deal.get("series"), 0, MAX_SEED)
    return series, whole_number("game_in_series", deal.get("game_in_series"), 0, MAX_GAMES)


def _checked_drawn_seats(given: object, rules: Ruleset) -> DrawnSeats:
    if not isinstance(given, dict):
        raise ValueError(f"drawn_seats must be a JSON object, not {given!r}.")
    drawn_seats = {}
    for name, seat in given.items():
        place = read_place(rules, name)
        if not place.is_drawn:
            raise ValueError(f"drawn_seats names {name!r}, which is not one seat of some roles.")
        drawn_seats[str(place.name)] = None if seat is None else whole_number("A seat", seat, 0, rules.players - 1)
    return drawn_seats


def _checked_start(rules: Ruleset, seed: int, position: object) -> Game:
    if position is None:
        return start_of(rules, seed, None)
    if not isinstance(position, dict):
        raise ValueError(f"position must be a JSON object, not {position!r}.")
    game = start_of(rules, seed, position)
    # A position also says who sits where, which the header leaves open.
    options_without_seating = game.rules.options | dict.fromkeys(rules.seating_options)
    if options_without_seating != rules.options:
        raise ValueError("The position's size or options differ from the header's.")
    return game


def _try_move(game: Game, seat: int, move: Move) -> bool:
    """Apply a move if it is this seat's to make. If not, `_make_move` says why."""
    if seat != game.current_seat:
        return False
    try:
        game.apply(move.action)
    except ValueError:
        return False
    return True


def _make_move(game: Game, fields: Json) -> tuple[int, Move]:
    """Apply a line's move, and return its seat and its standard spelling."""
    check_keys(fields, "a move's line", ("seat", "move"), optional=("say", "reply", "fallback", "milliseconds"))
    seat = whole_number("seat", fields["seat"], 0, game.players - 1)
    text = checked_text("move", fields["move"])
    if not game.is_over and seat != game.current_seat:
        raise ValueError(f"Seat {seat} makes the move {text!r}, but seat {game.current_seat} is to move.")
    action = game.legal_action(text)
    game.apply(action)
    return seat, game.rules.move(action, seat)


def _check_ending(game: Game, fields: Json) -> None:
    outcome = fields["outcome"]
    if outcome is not None:
        outcome = plain(checked_text("outcome", outcome))
    winners = [whole_number("A winner", seat, 0, game.players - 1) for seat in listed("winners", fields["winners"])]
    if outcome == game.outcome and sorted(winners) == game.winners:
        return
    found = f"end in {game.outcome!r} with the winners {game.winners}" if game.is_over else "leave it unfinished"
    raise ValueError(f"The game's outcome is given as {outcome!r} with the winners {winners}, but its moves {found}.")


def _check_checksum(record: GameRecord, header: Header, lines: _GameLines) -> None:
    if "checksum" not in lines.closing.fields:
        return
    stored = plain(checked_text("checksum", lines.closing.fields["checksum"]))
    if stored != record.checksum(header.checksum_options):
        raise ValueError(
            f"The checksum differs, so the options or lines {lines.deal.number} to {lines.closing.number} were "
            "edited. If that was intended, delete the checksum."
        )
