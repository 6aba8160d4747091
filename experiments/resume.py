"""Streaming a match to disk in parts, so that a killed run goes on from the finished ones."""

import contextlib
import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from experiments import results
from experiments.plans import RECORD_COLUMN, Plan, play_part
from experiments.workers import Workers
from tabletop.ruleset import Json


def _folder_of(out: Path) -> Path:
    return out.with_name(f"{out.name}.parts")


def unfinished_header(out: Path) -> Json | None:
    """That of the match whose parts wait for this file, if there is one."""
    for file in sorted(_folder_of(out).glob("*.parquet")):
        with contextlib.suppress(ValueError):
            return results.read_header(file)
    return None


def stream_to_file(plan: Plan, games: range, out: Path, workers: Workers) -> Iterator[pl.DataFrame]:
    """Give each part's rows in order. Parts wait in `OUT.parts` until the last is done, and then become `out`."""
    folder, streams = _folder_of(out), [[games.start, games.stop]] if plan.released_streams else []
    head = results.header(plan.settings(), games) | {"released_streams": streams}
    head = json.loads(json.dumps(head | ({"released_hashes": plan.released_hashes()} if plan.rules.release else {})))
    files = {part: folder / f"{part.start:013}-{part.stop:013}.parquet" for part in plan.parts(games)}
    finished = {file for file in folder.glob("*.parquet") if _is_usable(file, head)}
    if plan.is_recorded:  # parts that were played without a record have no moves to give
        finished = {file for file in finished if RECORD_COLUMN in results.scan_rows(file).collect_schema()}
    if finished and plan.has_unnamed_code():
        print(f"Not resuming from {folder}: an agent is an object or a class, and may have changed.", file=sys.stderr)
        finished = set()
    elif finished:
        print(f"Resuming from {len(finished)} of {len(files)} parts in {folder}.", file=sys.stderr)
    for file in set(folder.glob("*.parquet")) - finished:
        file.unlink()
    played = workers.map(play_part, ((plan, part) for part, file in files.items() if file not in finished))
    for file in files.values():
        if file in finished:
            yield results.scan_rows(file).collect()
        else:
            rows = next(played)
            results.write_rows(file, rows, head)
            yield rows
    next(played, None)  # lets the workers go
    results.join_files(out, list(files.values()), head, without=[RECORD_COLUMN])
    shutil.rmtree(folder)


def _is_usable(file: Path, head: Json) -> bool:
    try:
        theirs = results.read_header(file)
    except ValueError:  # cut short by a power failure: play it again
        return False
    is_same_shard = all(theirs.get(end) == head[end] for end in ("first_game", "end_game"))
    if differ := ", ".join(results.differences(head, theirs)) or ("" if is_same_shard else "the shard"):
        raise ValueError(
            f"{file.parent} holds parts of an unfinished match that differs from this one in {differ}. "
            "Run that match again to finish it, delete the folder, or choose another output file."
        )
    return True
