"""Playing a study's matches in parts. Finished parts wait on disk, so a study that is stopped goes on from them."""

import contextlib
import json
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import polars as pl

from agents.stored import policy_hashes
from experiments import results
from experiments.plans import Plan
from experiments.progress import progress_bar
from experiments.studies.replays import Replay
from experiments.studies.study import Match, Tables
from experiments.workers import Workers
from tabletop.fingerprints import digest
from tabletop.lineup import PythonAgent
from tabletop.ruleset import Json

ROWS = "rows"
_PART, _SMALLEST_PART = 2048, 20  # games


def describe(match: Match) -> Json:
    """All that decides a match's rows, as far as it can be written down."""
    return {"labels": dict(match.labels), **match.plan.settings(), "policies": policy_hashes(match.plan.lineup)}


def _key(match: Match) -> str:
    """A study that the first release began keeps the names that it gave to its parts."""
    released = match.plan.released_hashes() if match.plan.released_streams else {}
    hashes = released if all(released.values()) else {}
    return digest(json.dumps(describe(match) | hashes).encode())


def play(matches: Sequence[Match], waiting: Path, workers: Workers, progress: bool) -> tuple[Tables, float]:
    """Give the study's tables, and the processor's seconds that their games took."""
    parts = [
        (number, games, waiting / f"{key}-{games.start}")
        for number, (match, key) in enumerate(zip(matches, map(_key, matches), strict=True))
        for games in _ranges(match.plan)
    ]
    finished = {folder for _, _, folder in parts if _is_finished(folder)}
    if finished:
        print(f"Resuming from {len(finished)} of {len(parts)} parts in {waiting}.", file=sys.stderr)
    jobs = ((matches[number], games, Path.cwd()) for number, games, folder in parts if folder not in finished)
    played = workers.map(play_part, jobs)

    labels = {name: [match.labels[name] for match in matches] for name in matches[0].labels}
    kinds = {name: pl.Enum(list(dict.fromkeys(values))) for name, values in labels.items()}
    pieces, seconds = defaultdict(list), 0.0
    with progress_bar("Playing", len(parts), progress) as advance:
        for number, _, folder in parts:
            if folder not in finished:
                _save(folder, *next(played))
            seconds += results.read_header(folder / f"{ROWS}.parquet")["seconds"]
            front = {name: pl.lit(labels[name][number], kind) for name, kind in kinds.items()}
            front = {"match": pl.lit(number, pl.Int32), **front}
            for file in sorted(folder.glob("*.parquet")):
                piece = pl.read_parquet(file, glob=False).with_columns(**front)
                pieces[file.stem].append(piece.select(*front, pl.exclude(front)))
            advance(1)
    next(played, None)  # lets the workers go
    return {name: pl.concat(frames, how="diagonal_relaxed") for name, frames in pieces.items()}, seconds


def play_part(match: Match, games: range, folder: Path) -> tuple[Tables, float]:
    """What a worker runs. Agents' relative paths mean what they did in `folder`."""
    started = time.process_time()
    with contextlib.chdir(folder) if folder.is_dir() else contextlib.nullcontext():
        tables = {ROWS: match.plan.play(games)} if match.watch is None else _watched(match.plan, games, match.watch)
    if match.keep is not None:
        tables[ROWS] = tables[ROWS].filter(match.keep)
    tables[ROWS] = tables[ROWS].drop(match.without)
    return tables, time.process_time() - started


def _watched(plan: Plan, games: range, watch: Callable[[Replay], Tables]) -> Tables:
    rows, records = plan.play_and_record(games)
    return {ROWS: rows} | watch(Replay(records))


def _ranges(plan: Plan) -> list[range]:
    has_bots = any(isinstance(agent, PythonAgent) for agent in plan.lineup.agents)
    size = min(max(plan.games // 20, _SMALLEST_PART), _PART) if has_bots else _PART  # a bot may take seconds a game
    return [range(plan.games)[start : start + size] for start in range(0, plan.games, size)]


def _save(folder: Path, tables: Tables, seconds: float) -> None:
    for name in sorted(tables, key=lambda name: name == ROWS):  # the rows come last, and so mark a part as finished
        results.write_rows(folder / f"{name}.parquet", tables[name], {"seconds": seconds})


def _is_finished(folder: Path) -> bool:
    try:
        for file in [folder / f"{ROWS}.parquet", *folder.glob("*.parquet")]:
            results.read_header(file)
    except ValueError:  # missing, or cut short by a power failure
        return False
    return True
