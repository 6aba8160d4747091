"""`trace`: a match is played, or a record is read, and its games are then played again to write everything down."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from experiments.analysis.frames import UNFINISHED
from experiments.datasets.frames import TraceFrames, facts_of, reader_of
from experiments.datasets.replaying import FinishedGames, Replay
from experiments.datasets.traces import TABLES, Trace, read_trace, table_file
from experiments.evaluation import results
from experiments.evaluation.driver import run_job
from experiments.evaluation.parts import ROWS, Frames, Job, Part, PartStore, PlayedPart
from experiments.evaluation.plans import Plan, split
from experiments.evaluation.playing import GAMES_AT_ONCE, PlayContext, play_chunks, rows_from
from experiments.evaluation.rows import result_columns, rows_of
from experiments.evaluation.upgrading import BOT_COLUMNS
from experiments.frame_files import have_same_rows, scan_frame
from experiments.replay.load import read_records
from experiments.workers import Workers
from experiments.workers.progress import progress_bar
from tabletop.core.ruleset import Json
from tabletop.inputs.checks import plain
from tabletop.inputs.earlier_versions import keep_files_of
from tabletop.inputs.files import user_path
from tabletop.inputs.memory import check_memory
from tabletop.inputs.outputs import Kind, claimed
from tabletop.inputs.terminal import notice
from tabletop.play.game_records import GameRecord
from tabletop.play.lineup import Agent
from tabletop.registry import game_choices

_MOST_GAMES = 10**8
_LEAST_BYTES_A_GAME = 1000  # in memory; most games take many times more


def trace(
    game: results.PathLike,
    *,
    table: Any = "heuristic",
    seats: Mapping[Any, Any] | None = None,
    games: int = 1000,
    seed: int = 0,
    beliefs: Any = None,
    positions: Any = None,
    out: results.PathLike | None = None,
    workers: int = 1,
    ray: str | None = None,
    progress: bool = False,
    concurrency: int = 1,
    **options: Any,
) -> Trace:
    """Give every decision and event of the very games that `match` plays with these arguments.

    Args:
        game: A game's name, or the path of a record.
        beliefs: An agent, which is asked at each decision with a choice what it would believe in the mover's place.
        out: A folder, to which the frames stream as Parquet files. A trace that was stopped there is resumed.

    The other arguments are those of `match`.

    Example:
        trace = experiments.trace("bang", table="expert", games=200)
        shots = trace.decisions.filter(role="renegade", card="bang")
    """
    folder = None if out is None else user_path(out)
    pool = Workers(workers, ray, concurrency)
    if not isinstance(game, str | os.PathLike):
        raise ValueError(f"trace needs a game's name or the path of a record, not {game!r}.")
    if folder is not None and folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, and a trace needs a folder.")

    if isinstance(game, os.PathLike) or _looks_like_a_path(game):
        has_other_agents = table != "heuristic" or seats is not None
        has_other_deals = games != 1000 or seed != 0 or positions is not None
        if has_other_agents or has_other_deals or options:
            raise ValueError("A record's games are played already: only beliefs and out can go with it.")
        return _trace_record(game, beliefs, folder, progress)
    plan = Plan.of(game, options, positions, table, seats, games, seed)
    return _trace_match(plan, beliefs, folder, pool, progress)


def _looks_like_a_path(name: str) -> bool:
    if plain(name) in game_choices():
        return False
    return bool(Path(name).suffix) or user_path(name).exists()


def _all_frames(games: FinishedGames, rows: pl.DataFrame, reader: Agent | None) -> Frames:
    frames = TraceFrames(games, rows)
    return {"decisions": frames.decisions, "events": frames.events, "beliefs": frames.beliefs(reader), ROWS: rows}


# A match


def _trace_match(plan: Plan, beliefs: Any, folder: Path | None, workers: Workers, progress: bool) -> Trace:
    # These two raise now whatever error they would raise in a worker.
    facts_of(plan.rules)
    reader_of(beliefs, plan.rules)

    _check_fits(plan.games, folder)

    header = results.new_header(plan.settings(), range(plan.games))
    if folder is None:
        with run_job(_job(plan, beliefs, header, None), workers, progress) as played:
            return _in_memory([part.frames for part in played], header)

    store = PartStore.beside(table_file(folder, ROWS))
    job = _job(plan, beliefs, header, store)
    with _claimed(folder), run_job(job, workers, progress) as played:
        for _ in played:  # the driver stores each part
            pass
        return _join_parts(folder, store, [part.name for part in job.parts], header)


def _check_fits(games: int, folder: Path | None) -> None:
    """Refuse at once a trace that would fail after hours."""
    if folder is None:
        check_memory(games * _LEAST_BYTES_A_GAME, f"A trace of {games:,} games", "Trace fewer, or give out=FOLDER.")
    elif games > _MOST_GAMES:
        raise ValueError(f"A trace holds at most {_MOST_GAMES:,} games, not {games:,}.")


def _job(plan: Plan, beliefs: Any, header: Json, store: PartStore | None) -> Job:
    chunks = [chunk for part in plan.part_ranges() for chunk in split(part, GAMES_AT_ONCE)]
    # This plan is never played. It identifies the reader, so that stored parts with other beliefs are not reused.
    readers_plan = Plan(plan.rules, beliefs or "random", None, games=1, seed=0)
    readers_settings = None if beliefs is None else readers_plan.settings()
    parts = []
    for chunk in chunks:
        play = partial(_play_and_trace, plan.only_for(chunk), beliefs)
        parts.append(Part(f"{chunk.start:013}-{chunk.stop:013}", chunk, play, [plan, readers_plan]))
    return Job("trace", "Tracing", parts, store, header | {"beliefs": readers_settings})


def _play_and_trace(plan: Plan, beliefs: Any, games: range, context: PlayContext) -> Frames:
    (chunk,) = play_chunks(plan, games, context, keeps_moves=True)
    return _all_frames(FinishedGames.from_chunk(plan, chunk), rows_from(plan, [chunk]), reader_of(beliefs, plan.rules))


# A record


class _RecordTracer:
    """Traces a record, some games at a time. Its header is complete only after the last of them."""

    def __init__(self, path: results.PathLike, beliefs: Any) -> None:
        records = read_records(path)
        first = next(records)
        self._records = chain([first], records)
        self._rules = first.rules
        self._reader = reader_of(beliefs, first.rules)
        self._game_count = 0
        self._position_indices: dict[str, int] = {}  # by the JSON of each distinct position so far

    def chunks(self, progress: bool) -> Iterator[Frames]:
        unfinished = 0
        with progress_bar("Tracing", None, progress) as advance:
            while records := list(islice(self._records, GAMES_AT_ONCE)):
                games = FinishedGames.from_records(records)
                frames = _all_frames(games, self._rows(games, records), self._reader)
                self._game_count += len(records)
                unfinished += sum(record.outcome is None for record in records)
                advance(len(records))
                yield frames
        if unfinished:
            notice(f"Note: {unfinished:,} of these {self._game_count:,} games are unfinished, and enter no rate.")

    def header(self) -> Json:
        return {
            "format_version": results.FORMAT_VERSION,
            "env_id": self._rules.env_id,
            "rules_hash": self._rules.rules_hash,
            "options": self._rules.stored_options,
            "games": self._game_count,
            "positions": [json.loads(position) for position in self._position_indices],
        }

    def _rows(self, games: FinishedGames, records: list[GameRecord]) -> pl.DataFrame:
        """The rows that the match had, except that a record does not keep the counts of bots' calls."""
        agents, seating = np.unique([record.agents for record in records], return_inverse=True)
        finals = Replay(games).finish()
        columns = result_columns(self._rules, finals, games.numbers, games.seeds, seating, games.lengths)
        rows = rows_of(self._rules, columns, agents.tolist())
        rows = rows.with_columns(pl.lit(None, pl.Int32).alias(name) for name in BOT_COLUMNS)
        is_finished = pl.col("outcome") != UNFINISHED
        rows = rows.with_columns(pl.when(is_finished).then(pl.col(name)) for name in ("won", "win_share", "reward"))

        positions = pl.Series("position", [self._position_index(record) for record in records], pl.Int32)
        if not self._position_indices:
            return rows
        game_of_row = np.arange(len(rows)) // self._rules.players
        return rows.with_columns(positions.gather(game_of_row))

    def _position_index(self, record: GameRecord) -> int | None:
        if record.position is None:
            return None
        return self._position_indices.setdefault(json.dumps(record.position), len(self._position_indices))


def _trace_record(path: results.PathLike, beliefs: Any, folder: Path | None, progress: bool) -> Trace:
    tracer = _RecordTracer(path, beliefs)
    if folder is None:
        chunks = list(tracer.chunks(progress))
        return _in_memory(chunks, tracer.header())

    with _claimed(folder), tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
        store = PartStore(Path(scratch))  # reading a record again is quick, so these parts are not kept for resuming
        part_names = []
        for number, frames in enumerate(tracer.chunks(progress)):
            part_names.append(f"{number}-0")
            store.write(part_names[-1], PlayedPart(frames, seconds=0.0), header={})
        return _join_parts(folder, store, part_names, tracer.header())


# The result, in memory or in a folder


def _in_memory(chunks: list[Frames], header: Json) -> Trace:
    tables = {name: pl.concat([chunk[name] for chunk in chunks], how="diagonal").lazy() for name in TABLES}
    return Trace(results.settings_in(header), tables)


def _join_parts(folder: Path, store: PartStore, part_names: list[str], header: Json) -> Trace:
    tables = {}
    for table in TABLES:
        pieces = [scan_frame(store.file(name, table)) for name in part_names]
        tables[table] = pl.concat(pieces, how="diagonal", parallel=False)
    if not _holds(folder, tables, header):
        keep_files_of(folder, [table_file(folder, table) for table in TABLES], "trace")
    for table, frame in tables.items():
        results.write_rows(table_file(folder, table), frame, header if table == ROWS else {"trace": header})
    return read_trace(folder)


def _holds(folder: Path, tables: Mapping[str, pl.LazyFrame], header: Json) -> bool:
    """Whether the folder has this very trace already."""
    try:
        stored_header = results.read_header(table_file(folder, ROWS))
    except ValueError:
        return False
    if results.differences(stored_header, header):
        return False
    files = {table: table_file(folder, table) for table in tables}
    return all(file.exists() and have_same_rows(scan_frame(file), tables[table]) for table, file in files.items())


@contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    with ExitStack() as stack:
        for table in TABLES:
            kind = Kind("a trace's table", _is_of_a_trace)
            stack.enter_context(claimed(table_file(folder, table), kind, announce=False))
        yield


def _is_of_a_trace(path: Path) -> bool:
    """A trace's rows look like a match's, so the decisions beside the file tell."""
    try:
        own_header = results.read_header(path)
        decisions_header = results.read_header(table_file(path.parent, "decisions"))
    except ValueError:
        return False
    return bool(own_header) and "trace" in decisions_header
