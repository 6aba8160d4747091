"""Each game that a Python bot finishes is saved at once, beside the part that will hold it."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tabletop.core.engine import Ints
from tabletop.core.ruleset import Json
from tabletop.play.arena import Arena
from tabletop.play.remarks import Call, Remark

SUFFIX = ".games"
COUNTS = ("bot_calls", "fallbacks", "bans_lifted")
_FLUSH_EVERY = 0.05  # seconds. Quicker games are flushed to the disk some at a time.
_WORTH_KEEPING = 10  # seconds


def _lines(path: Path) -> Iterator[Json]:
    """The first has the work's settings. A kill may have cut any short."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        for line in file:
            with suppress(ValueError):
                yield json.loads(line)


def settings_of(path: Path) -> Json | None:
    head: Json | None = next(_lines(path), {}).get("head")
    return head


def was_costly(path: Path) -> bool:
    """Whether a model was called for its games, or they took long."""
    games = [line for line in _lines(path) if "game" in line]
    return sum(game["seconds"] for game in games) > _WORTH_KEEPING or any(game["remarks"] for game in games)


def lacks_prompts(path: Path) -> bool:
    remarks = (Remark(*each) for line in _lines(path) for each in line.get("remarks", ()))
    return any(not Call(*call).prompt for remark in remarks for call in remark.calls)


class Journal:
    def __init__(self, path: Path, head: Json) -> None:
        self._path, self._head = path, head
        if settings_of(path) != head:
            path.unlink(missing_ok=True)
        self._saved = {line["game"]: line for line in _lines(path) if "game" in line}
        self._saved_at = self._flushed_at = time.monotonic()

    def restore(self, arena: Arena, numbers: Ints) -> list[int]:
        """Play the saved games again at their tables, and give the other tables."""
        for row, number in enumerate(numbers.tolist()):
            if game := self._saved.get(number):
                arena.repeat(row, game["actions"])
                for name in COUNTS:
                    getattr(arena, name)[row] = game[name]
                remarks = (Remark(*each) for each in game["remarks"])
                arena.remarks[row] = [each._replace(calls=[Call(*call) for call in each.calls]) for each in remarks]
        return [row for row, number in enumerate(numbers.tolist()) if number not in self._saved]

    def save(self, arena: Arena, numbers: Ints, row: int) -> None:
        game = {
            "game": int(numbers[row]),
            "actions": arena.actions_made(row)[:, 1].tolist(),
            "remarks": arena.remarks[row],
        }
        game |= {name: getattr(arena, name)[row].tolist() for name in COUNTS}
        game["seconds"], self._saved_at = time.monotonic() - self._saved_at, time.monotonic()
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("a", encoding="utf-8") as file:
            file.write(f"{'' if file.tell() else json.dumps({'head': self._head})}\n{json.dumps(game)}")
            if self._saved_at - self._flushed_at > _FLUSH_EVERY:
                file.flush()
                os.fsync(file.fileno())
                self._flushed_at = time.monotonic()
