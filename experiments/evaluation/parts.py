"""Playing in parts that wait on disk, so that a match or a study that is stopped goes on from the finished ones."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from experiments.evaluation import results
from experiments.evaluation.plans import RECORD_COLUMN, Plan
from experiments.frame_files import scan_frame
from experiments.workers import Workers
from tabletop.core.ruleset import Json
from tabletop.inputs.files import beside
from tabletop.inputs.terminal import notice

Tables = dict[str, pl.DataFrame]
ROWS = "rows"


class Part(NamedTuple):
    play: Callable[[range], Tables]
    games: range
    path: Path  # a Parquet file for the rows alone, or a folder with one for each table

    def file(self, table: str) -> Path:
        return self.path if self.path.suffix == ".parquet" else self.path / f"{table}.parquet"

    def files(self) -> dict[str, Path]:
        return {file.stem: file for file in sorted(self.path.glob("*.parquet"))} | {ROWS: self.file(ROWS)}

    def is_finished(self) -> bool:
        try:
            for file in self.files().values():
                results.read_header(file)
        except ValueError:  # missing, or cut short by a power failure
            return False
        return True


def play_in_parts(parts: Sequence[Part], head: Json, workers: Workers) -> Iterator[tuple[Tables, float]]:
    """Give each part's tables in order, with the processor's seconds that it took. Its files carry `head`."""
    finished = {part.path for part in parts if part.is_finished()}
    if finished:
        notice(f"Resuming from {len(finished)} of {len(parts)} parts in {parts[0].path.parent}.")
    played = workers.map(play_part, ((part,) for part in parts if part.path not in finished))
    for part in parts:
        if part.path in finished:
            tables = {name: scan_frame(file).collect() for name, file in part.files().items()}
            seconds = results.read_header(part.file(ROWS)).get("seconds", 0.0)
        else:
            tables, seconds = next(played)
            for name in sorted(tables, key=lambda name: name == ROWS):  # the rows come last, and mark it as finished
                results.write_rows(part.file(name), tables[name], head | {"seconds": seconds})
        yield tables, seconds
    next(played, None)  # lets the workers go


def play_part(part: Part) -> tuple[Tables, float]:
    started = time.process_time()
    return part.play(part.games), time.process_time() - started


def folder_of(out: Path) -> Path:
    return beside(out, ".parts")


def waiting_headers(out: Path) -> Iterator[tuple[Path, Json]]:
    """Those of the whole parts that wait for this file."""
    for file in sorted([*folder_of(out).glob("*.parquet"), *folder_of(out).glob(f"*/{ROWS}.parquet")]):
        with contextlib.suppress(ValueError):
            yield file, results.read_header(file)


def clear_unusable(plan: Plan, head: Json, out: Path, work: str = "match") -> None:
    """Other work's parts are an error. This work's are deleted where they cannot serve."""
    folder, waiting = folder_of(out), dict(waiting_headers(out))
    for theirs in waiting.values():
        is_same_shard = all(theirs.get(end) == head.get(end) for end in ("first_game", "end_game"))
        if differ := ", ".join(results.differences(head, theirs)) or ("" if is_same_shard else "the shard"):
            raise ValueError(
                f"{folder} holds parts of an unfinished {work} that differs from this one in {differ}. "
                f"Run that {work} again to finish it, delete the folder, or choose another output file."
            )
    if waiting and plan.has_unnamed_code():
        notice(f"Not resuming from {folder}: an agent is an object or a class, and may have changed.")
    for file in waiting:
        lacks_moves = plan.is_recorded and RECORD_COLUMN not in results.scan_rows(file).collect_schema()
        if lacks_moves or plan.has_unnamed_code():
            file.unlink()
