"""Each game that a Python bot finishes is saved at once, so that a stopped job loses none of its slow or costly games.

A journal is JSON Lines. The first line has the header of its job, and each other line has one game's actions.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from experiments.evaluation.rows import counts_of
from tabletop.core.engine import Ints
from tabletop.core.ruleset import Json
from tabletop.play.arena import Arena
from tabletop.play.remarks import Call, Remark

SUFFIX = ".games"
_SYNC_EVERY = 0.05  # seconds. Quicker games reach the disk several at a time.
_WORTH_KEEPING = 10  # seconds


class JournalFile(NamedTuple):
    path: Path
    header: Json  # of the job that it belongs to


class Journal:
    """The saved games of one part."""

    def __init__(self, file: JournalFile) -> None:
        self._file = file
        if header_of(file.path) is None:  # a kill cut its first line short, so it holds no game
            file.path.unlink(missing_ok=True)
        self._saved = {game["game"]: game for game in _games(file.path)}
        self._saved_at = time.monotonic()
        self._synced_at = self._saved_at

    def restore(self, arena: Arena, numbers: Ints) -> Ints:
        """Replay the saved games at their tables, which have just been dealt. Give the tables that are left to play."""
        unplayed = []
        for row, number in enumerate(numbers.tolist()):
            if not self._has_series_of(number, arena.tables.series_length):
                unplayed.append(row)
                continue
            game = self._saved[number]
            arena.tables.replay(row, game["actions"])
            arena.remarks(row).extend(_remarks(game))
            for name, counts in counts_of(arena).items():
                counts[row] = game[name]
        return np.array(unplayed, np.int64)

    def _has_series_of(self, number: int, series_length: int) -> bool:
        """Half a series is of no use, since what its agents had learned is gone."""
        last_of_series = number - number % series_length + series_length - 1
        return number in self._saved and last_of_series in self._saved

    def save(self, arena: Arena, numbers: Ints, row: int) -> None:
        """Add the game that has just ended at a table."""
        now = time.monotonic()
        game = {
            "game": int(numbers[row]),
            "actions": arena.tables.move_log.actions(row).tolist(),
            "remarks": arena.remarks(row),
            **{name: counts[row].tolist() for name, counts in counts_of(arena).items()},
            "seconds": now - self._saved_at,
        }
        self._saved_at = now

        self._file.path.parent.mkdir(parents=True, exist_ok=True)
        with self._file.path.open("a", encoding="utf-8") as file:
            if file.tell() == 0:
                file.write(json.dumps({"head": self._file.header}))
            file.write("\n" + json.dumps(game))  # the break comes first, in case a kill cut the last line short
            if now - self._synced_at > _SYNC_EVERY:
                file.flush()
                os.fsync(file.fileno())
                self._synced_at = time.monotonic()


def header_of(path: Path) -> Json | None:
    """The header of the job that wrote a journal, or None if there is no readable one."""
    first_line = next(_lines(path), {})
    header: Json | None = first_line.get("head")
    return header


def game_numbers(path: Path) -> list[int]:
    return [game["game"] for game in _games(path)]


def calls_in(path: Path, numbers: range) -> list[Call]:
    """The calls of models in some saved games, in order."""
    saved = {game["game"]: game for game in _games(path) if game["game"] in numbers}
    return [call for number in numbers for remark in _remarks(saved[number]) for call in remark.calls]


def has_calls(path: Path) -> bool:
    """Whether a language model was called in any of its games."""
    return any(remark.calls for game in _games(path) for remark in _remarks(game))


def was_costly(path: Path) -> bool:
    """Whether a model was called for its games, or they took long."""
    games = list(_games(path))
    seconds = sum(game["seconds"] for game in games)
    return seconds > _WORTH_KEEPING or has_calls(path)


def lacks_prompts(path: Path) -> bool:
    """Whether it has calls of a model that were saved without a transcript."""
    calls = (call for game in _games(path) for remark in _remarks(game) for call in remark.calls)
    return any(not call.prompt for call in calls)


def _lines(path: Path) -> Iterator[Json]:
    """Those that are whole. A kill may have cut any line short."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        for line in file:
            with suppress(ValueError):
                yield json.loads(line)


def _games(path: Path) -> Iterator[Json]:
    return (line for line in _lines(path) if "game" in line)


def _remarks(game: Json) -> list[Remark]:
    return [_remark(fields) for fields in game["remarks"]]


def _remark(fields: list[Any]) -> Remark:
    """JSON holds a named tuple as a list."""
    remark = Remark(*fields)
    return remark._replace(calls=[Call(*call) for call in remark.calls])
