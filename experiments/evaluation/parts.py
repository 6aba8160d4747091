"""The parts of a job, and the folder in which the finished ones wait until the whole job is done."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias

import polars as pl

from experiments.evaluation import journal, results
from experiments.evaluation.playing import PlayContext
from experiments.frame_files import scan_frame
from tabletop.core.ruleset import Json
from tabletop.inputs.files import beside, user_path

Frames: TypeAlias = dict[str, pl.DataFrame]
"""What a part gives: the frame `ROWS`, and any others by name."""
ROWS = "rows"


class Part(NamedTuple):
    """The unit of work and of resuming."""

    name: str  # `NAME.parquet` is one file, for the rows alone. Any other name is a folder with a file for each frame.
    games: range
    play: Callable[[range, PlayContext], Frames]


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
        path = self.folder / part_name
        return path if path.suffix == ".parquet" else path / f"{frame}.parquet"

    def journal_of(self, part_name: str) -> Path:
        return self.folder / (part_name + journal.SUFFIX)

    def has(self, part_name: str) -> bool:
        """Whether the part is stored whole. A power failure may have cut a file short."""
        try:
            for file in self._files(part_name).values():
                results.read_header(file)
        except ValueError:
            return False
        return True

    def read(self, part_name: str) -> PlayedPart:
        frames = {name: scan_frame(file).collect() for name, file in self._files(part_name).items()}
        seconds = results.read_header(self.file(part_name)).get("seconds", 0.0)
        return PlayedPart(frames, seconds)

    def write(self, part_name: str, played: PlayedPart, header: Json) -> None:
        others = [name for name in played.frames if name != ROWS]
        for name in [*others, ROWS]:  # the rows come last, because their file marks the part as finished
            results.write_rows(self.file(part_name, name), played.frames[name], header | {"seconds": played.seconds})

    def headers(self) -> dict[Path, Json]:
        """The file of rows of each part that is here, whichever job wrote it, with its header."""
        files = [*self.folder.glob("*.parquet"), *self.folder.glob(f"*/{ROWS}.parquet")]
        headers = {}
        for file in sorted(files):
            with suppress(ValueError):
                headers[file] = results.read_header(file)
        return headers

    def journals(self) -> list[Path]:
        return sorted(self.folder.glob(f"*{journal.SUFFIX}"))

    def remove(self) -> None:
        if self.folder.exists():
            shutil.rmtree(self.folder)

    def _files(self, part_name: str) -> dict[str, Path]:
        files = {file.stem: file for file in sorted((self.folder / part_name).glob("*.parquet"))}
        return files | {ROWS: self.file(part_name)}
