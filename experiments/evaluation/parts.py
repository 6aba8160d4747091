"""Playing in parts that wait on disk, so that a match or a study that is stopped goes on from the finished ones."""

import contextlib
import json
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from experiments.evaluation import journal, results, transcripts
from experiments.evaluation.plans import RECORD_COLUMN, Plan
from experiments.frame_files import scan_frame
from experiments.workers import Workers
from experiments.workers.jobs import lending
from tabletop.core.ruleset import Json
from tabletop.inputs.files import beside, user_path
from tabletop.inputs.terminal import notice
from tabletop.inputs.users_code import is_users_fault

Tables = dict[str, pl.DataFrame]
ROWS = "rows"


class Part(NamedTuple):
    play: Callable[[range], Tables]
    games: range
    path: Path  # a Parquet file for the rows alone, or a folder with one for each table

    def file(self, table: str) -> Path:
        return self.path if self.path.suffix == ".parquet" else self.path / f"{table}.parquet"

    @property
    def journal(self) -> Path:
        return self.path.with_name(self.path.name + journal.SUFFIX)

    def files(self) -> dict[str, Path]:
        return {file.stem: file for file in sorted(self.path.glob("*.parquet"))} | {ROWS: self.file(ROWS)}

    def is_finished(self) -> bool:
        try:
            for file in self.files().values():
                results.read_header(file)
        except ValueError:  # missing, or cut short by a power failure
            return False
        return True


def play_in_parts(parts: Sequence[Part], head: Json, workers: Workers) -> Generator[tuple[Tables, float], None, None]:
    """Give each part's tables in order, with the processor's seconds that it took. Its files carry `head`."""
    finished = {part.path for part in parts if part.is_finished()}
    begun = ", and from single games," * any(part.journal.exists() for part in parts)
    if finished or begun:
        notice(f"Resuming from {len(finished)} of {len(parts)} parts{begun} in {parts[0].path.parent}.")
    noted = None if workers.ray else head  # a cluster's nodes may have other disks
    played = workers.map(play_part, ((part, noted) for part in parts if part.path not in finished))
    with contextlib.closing(played):
        for part in parts:
            if part.path in finished:
                tables = {name: scan_frame(file).collect() for name, file in part.files().items()}
                seconds = results.read_header(part.file(ROWS)).get("seconds", 0.0)
            else:
                tables, seconds = next(played)
                for name in sorted(tables, key=lambda name: name == ROWS):  # the rows come last, and mark it finished
                    results.write_rows(part.file(name), tables[name], head | {"seconds": seconds})
            part.journal.unlink(missing_ok=True)
            yield tables, seconds
        next(played, None)  # lets the workers go


def play_part(part: Part, head: Json | None = None) -> tuple[Tables, float]:
    """With the settings of its work, bots' games are saved one by one."""
    started = time.process_time()
    with lending(journal=None if head is None else (part.journal, head)):
        return part.play(part.games), time.process_time() - started


def play_parts(
    parts: Sequence[Part], plan: Plan, head: Json, out: Path | None, workers: Workers, work: str
) -> Generator[Tables, None, None]:
    """Each part's tables in order. With `out` they wait beside that file, and the caller deletes their folder."""
    played: Generator[tuple[Tables, float], None, None]
    if out is None:
        played = workers.map(play_part, ((part,) for part in parts))
    else:
        clear_unusable(plan, head := json.loads(json.dumps(head)), out, work)
        played = play_in_parts(parts, head, workers)
    with contextlib.closing(played):
        try:
            yield from (tables for tables, _ in played)
        except Exception as error:
            if out is not None and is_users_fault(error) and any(part.journal.exists() for part in parts):
                error.add_note(f"The finished games wait in {folder_of(out)}, and the same command goes on from them.")
            raise


def rows_in(plan: Plan, games: range) -> Tables:
    return {ROWS: plan.play(games)}


def keeper_of(plan: Plan, out: results.PathLike | None, other: results.PathLike | None) -> Path | None:
    """The output beside which the parts wait. Bots' games are worth keeping even without a file of results."""
    chosen = out or (other if plan.has_bots() and not plan.has_unnamed_code() else None)
    return None if chosen is None else user_path(chosen)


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
    costly = [journal.settings_of(file) for file in folder.glob(f"*{journal.SUFFIX}") if journal.was_costly(file)]
    for theirs in [*waiting.values(), *filter(None, costly)]:
        is_same_shard = all(theirs.get(end) == head.get(end) for end in ("first_game", "end_game"))
        if differ := ", ".join(results.differences(head, theirs)) or ("" if is_same_shard else "the shard"):
            raise ValueError(
                f"{folder} holds parts of an unfinished {work} that differs from this one in {differ}. "
                f"Run that {work} again to finish it, delete the folder, or choose another output file."
            )
    if waiting and plan.has_unnamed_code():
        notice(f"Not resuming from {folder}: an agent is an object or a class with no version, and may have changed.")
    elif plan.has_unnamed_code() and plan.has_model():
        notice("If this stops, its games are lost: give each TextAgent a name, and each other object a version.")
    if plan.is_transcribed and (
        any(transcripts.COLUMN not in results.scan_rows(file).collect_schema() for file in waiting)
        or any(map(journal.lacks_prompts, folder.glob(f"*{journal.SUFFIX}")))
    ):
        warnings.warn(
            f"The games in {folder} were played without a transcript, so it lacks their calls or prompts.", stacklevel=2
        )
    for file in waiting:
        lacks_moves = plan.is_recorded and RECORD_COLUMN not in results.scan_rows(file).collect_schema()
        if lacks_moves or plan.has_unnamed_code():
            file.unlink()
