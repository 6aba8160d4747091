"""A job and its parts, and the folder in which the finished parts wait until the whole job is done."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias

import polars as pl

from experiments.evaluation import journal, results
from experiments.evaluation.plans import Plan
from experiments.evaluation.playing import PlayContext
from experiments.frame_files import scan_frame
from tabletop.core.ruleset import Json
from tabletop.inputs.earlier_versions import keep_files_of
from tabletop.inputs.files import beside, user_path

Frames: TypeAlias = dict[str, pl.DataFrame]
"""What a part gives: the frame `ROWS`, and any others by name."""
PlayGames: TypeAlias = Callable[[range, PlayContext], Frames]
ROWS = "rows"
_PART_NAME = re.compile(r"[0-9a-f]+(-\d+)+(\.parquet)?")  # anything else in a store is the user's own


class Part(NamedTuple):
    """The unit of work and of resuming.

    Attributes:
        name: Such as `0-2048.parquet`, which is stored as one file with the rows alone, or `3fa9-0`, which is a folder
            with a file for each frame. It must match `_PART_NAME`, by which a store tells parts from a user's files.
        games: The numbers of its games.
        play: Plays these games, or any range of whole series within them.
        plans: The plans whose agents play in it.
    """

    name: str
    games: range
    play: PlayGames
    plans: Sequence[Plan]


class PlayedPart(NamedTuple):
    frames: Frames
    seconds: float  # of CPU time

    @property
    def rows(self) -> pl.DataFrame:
        return self.frames[ROWS]


class PartStore:
    """A folder of finished parts and journals. Each file carries the header of its job."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @classmethod
    def beside(cls, output: results.PathLike) -> Self:
        """The store of the job that will write this file: `OUTPUT.parts`."""
        return cls(beside(user_path(output), ".parts"))

    def file(self, part_name: str, frame: str = ROWS) -> Path:
        """A part named `*.parquet` is one file with the rows alone. Any other is a folder with a file a frame."""
        path = self.folder / part_name
        return path if path.suffix == ".parquet" else path / f"{frame}.parquet"

    def journal_of(self, part_name: str) -> Path:
        return self.folder / (part_name + journal.SUFFIX)

    def has(self, part_name: str) -> bool:
        """Whether the part is stored whole. A power failure may have cut a file short."""
        return all(map(_is_readable, self._files(part_name).values()))

    def has_games_of(self, part_name: str) -> bool:
        return self.has(part_name) or self.journal_of(part_name).exists()

    def read(self, part_name: str) -> PlayedPart:
        frames = {name: scan_frame(file).collect() for name, file in self._files(part_name).items()}
        seconds = results.read_header(self.file(part_name)).get("seconds", 0.0)
        return PlayedPart(frames, seconds)

    def write(self, part_name: str, played: PlayedPart, header: Json) -> None:
        assert _PART_NAME.fullmatch(part_name)
        others = [name for name in played.frames if name != ROWS]
        for name in [*others, ROWS]:  # the rows come last, because their file marks the part as finished
            results.write_rows(self.file(part_name, name), played.frames[name], header | {"seconds": played.seconds})

    def finished(self) -> list[str]:
        """The names of the whole parts that are here, whichever job wrote them."""
        return [name for name in self._part_names() if self.has(name)]

    def journals(self) -> list[Path]:
        return [self.journal_of(name) for name in self._part_names() if self.journal_of(name).exists()]

    def headers(self) -> Iterator[Json]:
        """The headers of the finished parts and of the journals."""
        for name in self.finished():
            yield results.read_header(self.file(name))
        for file in self.journals():
            header = journal.header_of(file)
            if header is not None:
                yield header

    def is_empty(self) -> bool:
        """Whether it holds no games."""
        return not any(map(self.has_games_of, self._part_names()))

    def set_aside(self, part_names: Iterable[str] | None = None) -> None:
        """Move these finished parts, or else all parts and journals, to a numbered folder beside this one."""
        if part_names is None:
            paths = [*(self.folder / name for name in self._part_names()), *self.journals()]
        else:
            paths = [self.folder / name for name in part_names]
        keep_files_of(self.folder, paths, "games")

    def delete(self, part_names: Iterable[str]) -> None:
        """Delete these parts, and then the folder if nothing else is in it."""
        for name in part_names:
            for file in filter(_is_readable, self._files(name).values()):
                file.unlink()
            self.journal_of(name).unlink(missing_ok=True)
            with suppress(OSError):  # it may be no folder, or hold a user's file
                (self.folder / name).rmdir()
        with suppress(OSError):
            self.folder.rmdir()

    def _part_names(self) -> list[str]:
        names = {path.name.removesuffix(journal.SUFFIX) for path in self.folder.glob("*")}
        return sorted(filter(_PART_NAME.fullmatch, names))

    def _files(self, part_name: str) -> dict[str, Path]:
        files = {file.stem: file for file in sorted((self.folder / part_name).glob("*.parquet"))}
        return files | {ROWS: self.file(part_name)}


def _is_readable(file: Path) -> bool:
    """Whether it is a whole file of ours."""
    try:
        results.read_header(file)
    except ValueError:
        return False
    return True


@dataclass(frozen=True)
class Job:
    """What to play, and where to keep it meanwhile.

    Attributes:
        kind: Such as "match", for messages.
        title: Of its progress bar.
        parts: In the order in which the caller wants them.
        store: Where finished parts wait. Without one, a stopped job starts again.
        header: The settings that decide the results. Parts with another header belong to another job.
    """

    kind: str
    title: str
    parts: Sequence[Part]
    store: PartStore | None = None
    header: Json = field(default_factory=dict)

    @cached_property
    def plans(self) -> list[Plan]:
        by_identity = {id(plan): plan for part in self.parts for plan in part.plans}
        return list(by_identity.values())
