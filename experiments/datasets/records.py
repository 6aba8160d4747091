"""One record, several, or a folder of them, read as one list of games."""

import dataclasses
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from agents.games import rules_of
from experiments.evaluation.results import PathLike
from experiments.replay.load import read_records
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import plain
from tabletop.inputs.files import user_path
from tabletop.inputs.outputs import json_object_in
from tabletop.inputs.terminal import notice
from tabletop.play.game_records import FORMAT, MAX_LINE, GameRecord
from tabletop.play.record_reader import open_record, read_rules
from tabletop.registry import game_choices

_EARLIER_VERSION = re.compile(r"(?P<name>.+)\.\d+")
_MOST_NAMES_SHOWN = 5

GameOrRecords = PathLike | Iterable[PathLike]
"""A game's name, the path of a record or of a folder, or several such paths."""


class RecordedGame(NamedTuple):
    """A game, and where it came from."""

    record: GameRecord  # with its number, and that of its series, among the games of all the files
    file: int  # an index into `Records.files`
    game_in_file: int


class Records:
    """Record files that share their rules.

    A game keeps its number if that is above all earlier ones, and otherwise gets the next number that is. Series
    are numbered in the same way, but two that begin with the same deal share a number, and count as one sample.

    Args:
        given: The path of a record or of a folder, or several of either.

    Attributes:
        files: The records, in the order given, and by name within a folder.
        rules: The rules of all their games.
        is_one_file: Whether the path of a single record was given, and not a list or a folder.

    Raises:
        ValueError: If a record is missing or is given twice, a folder has none, or the rules differ.
    """

    def __init__(self, given: GameOrRecords) -> None:
        is_one_path = isinstance(given, str | os.PathLike)
        paths = _checked_paths([given] if is_one_path else given)
        self.is_one_file = is_one_path and not paths[0].is_dir()
        self.files: list[Path] = []
        for path in paths:
            self.files += _records_in(path) if path.is_dir() else [path]
        self.rules = _shared_rules(self.files)
        _refuse_repeats(self.files)

    @property
    def file_names(self) -> list[str]:
        return [str(file) for file in self.files]

    def settings(self, games: int) -> Json:
        """What a result stores in place of a match's settings."""
        return {
            "env_id": self.rules.env_id,
            "rules_hash": self.rules.rules_hash,
            "options": self.rules.stored_options,
            "games": games,
        }

    def chunks(self, size: int) -> Iterator[list[RecordedGame]]:
        """Read the games, `size` at a time, or as many more as complete a series."""
        chunk: list[RecordedGame] = []
        for game in self._games():
            if len(chunk) >= size and not game.record.continues_series_of(chunk[-1].record):
                yield chunk
                chunk = []
            chunk.append(game)
        if chunk:
            yield chunk

    def _games(self) -> Iterator[RecordedGame]:
        number = -1
        series_numbers = _SeriesNumbers()
        for index, file in enumerate(self.files):
            for record in read_records(file):
                number = max(record.number, number + 1)
                renumbered = dataclasses.replace(record, number=number, series=series_numbers.of(record, index))
                yield RecordedGame(renumbered, index, record.number)


class _SeriesNumbers:
    """Numbers the series of several files."""

    def __init__(self) -> None:
        self._first_seeds: dict[tuple[int, int], int] = {}  # by file, and by the series' number there
        self._numbers: dict[int, int] = {}  # by the seed of the series' first game
        self._highest = -1

    def of(self, record: GameRecord, file: int) -> int | None:
        if record.series is None:
            return None
        first_seed = self._first_seeds.setdefault((file, record.series), record.seed)
        if first_seed not in self._numbers:
            self._highest = max(record.series, self._highest + 1)
            self._numbers[first_seed] = self._highest
        return self._numbers[first_seed]


def game_named(given: GameOrRecords) -> str | None:
    """The game's name that a user gave, or `None` for records. A game's name wins over a folder of that name."""
    if not isinstance(given, str):
        return None
    if plain(given) in game_choices():
        return given
    looks_like_a_path = bool(Path(given).suffix) or "/" in given or user_path(given).exists()
    return None if looks_like_a_path else given


def refuse_match_arguments(
    table: object, seats: object, games: int, seed: int, positions: object, options: Mapping[str, object]
) -> None:
    """Raise a `ValueError` if any argument that decides a match's games differs from its default."""
    is_given = {
        "table": table != "heuristic",
        "seats": seats is not None,
        "games": games != 1000,
        "seed": seed != 0,
        "positions": positions is not None,
    }
    names = [name for name in is_given if is_given[name]] + list(options)
    if names:
        raise ValueError(f"A record's games have already been played, so {', '.join(names)} cannot be given with it.")


def _checked_paths(given: object) -> list[Path]:
    expected = "Expected a game's name, the path of a record or of a folder, or a list of such paths"
    if not isinstance(given, Iterable) or isinstance(given, bytes | Mapping):
        raise ValueError(f"{expected}, not {given!r}.")
    # A set's order changes from run to run, and the games' numbers must not.
    paths = sorted(given, key=str) if isinstance(given, set | frozenset) else list(given)
    if not paths:
        raise ValueError("The list of records is empty: give at least one.")
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise ValueError(f"{expected}, but the list holds a {type(path).__name__}.")
    return [user_path(path) for path in paths]


def _records_in(folder: Path) -> list[Path]:
    """A folder's own records. Hidden files are left out, since a record that is being written is one."""
    files = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    records = {file.name: file for file in files if _is_record(file)}
    # An earlier version may repeat games of the file that replaced it, and they would count twice.
    earlier = [name for name in records if _is_earlier_version(folder, name)]
    others = [file.name for file in files if file.suffix == ".jsonl" and file.name not in records]
    _note_left_out(folder, earlier, "earlier versions, which are read only if you list them")
    _note_left_out(folder, others, "not game records")
    current = [file for name, file in records.items() if name not in earlier]
    if not current:
        raise ValueError(f"The folder {folder} holds no game record. Its subfolders are not searched.")
    return current


def _is_record(path: Path) -> bool:
    """Whether it begins as a record, however an editor has saved it."""
    try:
        with open_record(path) as file:
            first_line, _, _ = file.read(MAX_LINE).lstrip().partition("\n")
    except ValueError:  # it is too large to be one
        return False
    fields = {plain(key): value for key, value in json_object_in(first_line.encode()).items()}
    return plain(str(fields.get("format"))) == plain(FORMAT)


def _is_earlier_version(folder: Path, name: str) -> bool:
    numbered = _EARLIER_VERSION.fullmatch(name)
    return numbered is not None and (folder / numbered["name"]).is_file()


def _note_left_out(folder: Path, names: list[str], reason: str) -> None:
    if not names:
        return
    shown = ", ".join(names[:_MOST_NAMES_SHOWN])
    if len(names) > _MOST_NAMES_SHOWN:
        shown += f" and {len(names) - _MOST_NAMES_SHOWN:,} more"
    notice(f"Note: these files in {folder} are left out as {reason}: {shown}.")


def _refuse_repeats(files: list[Path]) -> None:
    seen: set[Path] = set()
    for file in files:
        if file.resolve() in seen:
            raise ValueError(f"The record {file} is given twice, so its games would count twice.")
        seen.add(file.resolve())


def _shared_rules(files: list[Path]) -> Ruleset:
    first, *others = files
    rules = read_rules(first, rules_of)
    for file in others:
        other_rules = read_rules(file, rules_of)
        found = {"env_id": other_rules.env_id} | other_rules.options
        for name, value in ({"env_id": rules.env_id} | rules.options).items():
            if found[name] != value:
                raise ValueError(
                    f"Records that are read together must share their rules and their size, but {name} is "
                    f"{value!r} in {first}, and {found[name]!r} in {file}."
                )
    return rules
