"""`trace`: a match is played, or records are read, and the games are then played again to write everything down."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from agents.names import Beliefs
from experiments.analysis.frames import ADJUSTED_SHARE, UNFINISHED
from experiments.datasets.frames import TraceFrames, facts_of, reader_of
from experiments.datasets.records import GameOrRecords, RecordedGame, Records, game_named, refuse_match_arguments
from experiments.datasets.traces import TABLES, Trace, read_trace, table_file
from experiments.evaluation import results
from experiments.evaluation.driver import run_job
from experiments.evaluation.parts import ROWS, Frames, Job, Part, PartStore, PlayedPart
from experiments.evaluation.plans import Plan
from experiments.evaluation.playing import GAMES_AT_ONCE, PlayContext, play_chunks, rows_from
from experiments.evaluation.rows import result_columns, rows_of
from experiments.evaluation.upgrading import BOT_COLUMNS
from experiments.frame_files import have_same_rows, scan_frame
from experiments.luck.corrections import luck_settings
from experiments.luck.records import RecordedLuck
from experiments.workers import Workers
from experiments.workers.progress import progress_bar
from tabletop.core.ruleset import Json
from tabletop.inputs.checks import flag
from tabletop.inputs.earlier_versions import keep_files_of
from tabletop.inputs.files import user_path
from tabletop.inputs.memory import check_memory
from tabletop.inputs.outputs import Kind, claimed
from tabletop.inputs.terminal import notice
from tabletop.play.game_records import GameRecord
from tabletop.play.lineup import Agent
from tabletop.play.people import Person
from tabletop.play.replaying import FinishedGames, Replay

_MOST_GAMES = 10**8
_LEAST_BYTES_A_GAME = 1000  # in memory; most games take many times more


def trace(
    game: GameOrRecords,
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
    series: int | None = None,
    adjust_luck: bool = False,
    **options: Any,
) -> Trace:
    """Return every decision and event of the same games that `match` plays with these arguments.

    Args:
        game: A game's name, or games that have already been played: the path of a record or of a folder of records, or
            a list of such paths. With a folder or a list, the rows gain `file` and `game_in_file`.
        beliefs: An agent whose beliefs about the roles are recorded, from the current player's point of view, at each
            decision that is not forced. It can also be a belief model: an object whose method `beliefs(turns)` gives
            probabilities `[row, place, role]`, its class, or `file.py:Class`.
        out: A folder, to which the frames stream as Parquet files. A trace that was stopped there is resumed.
        adjust_luck: Add `adjusted_share` to the rows, as `match` does. It works on records too.

    The other arguments are those of `match`.

    Example:
        >>> trace = experiments.trace("bang", table="expert", games=200)
        >>> shots = trace.decisions.filter(role="renegade", card="bang")
    """
    folder = None if out is None else user_path(out)
    pool = Workers(workers, ray, concurrency)
    if folder is not None and folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, and a trace needs a folder.")

    name = game_named(game)
    if name is None:
        refuse_match_arguments(table, seats, games, seed, positions, options if series is None else {"series": series})
        return _trace_records(_RecordTracer(Records(game), beliefs, flag("adjust_luck", adjust_luck)), folder, progress)
    plan = Plan.of(name, options, positions, table, seats, games, seed, series=series, adjusts_luck=adjust_luck)
    return _trace_match(plan, beliefs, folder, pool, progress)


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
    chunks = [chunk for part in plan.part_ranges() for chunk in plan.split(part, GAMES_AT_ONCE)]
    # This plan is never played. It identifies the reader, so that stored parts with other beliefs are not reused.
    readers_plan = Plan(plan.rules, "random" if beliefs is None else Beliefs(beliefs), None, games=1, seed=0)
    readers_settings = None if beliefs is None else readers_plan.settings()
    parts = []
    for chunk in chunks:
        play = partial(_play_and_trace, plan.only_for(chunk), beliefs)
        parts.append(Part(f"{chunk.start:013}-{chunk.stop:013}", chunk, play, [plan, readers_plan]))
    return Job("trace", "Tracing", parts, store, header | {"beliefs": readers_settings})


def _play_and_trace(plan: Plan, beliefs: Any, games: range, context: PlayContext) -> Frames:
    (chunk,) = play_chunks(plan, games, context, keeps_moves=True)
    return _all_frames(chunk.finished_games(plan), rows_from(plan, [chunk]), reader_of(beliefs, plan.rules))


# Records


class _RecordTracer:
    """Traces records, some games at a time. Its header is complete only after the last of them."""

    def __init__(self, records: Records, beliefs: Any, adjusts_luck: bool) -> None:
        self._records = records
        self._rules = records.rules
        self._reader = reader_of(beliefs, records.rules)
        self._luck = RecordedLuck(records.rules) if adjusts_luck else None
        self._game_count = 0
        self._position_indices: dict[str, int] = {}  # by the JSON of each distinct position so far

    def chunks(self, progress: bool) -> Iterator[Frames]:
        unfinished = 0
        with progress_bar("Tracing", None, progress) as advance:
            for chunk in self._records.chunks(GAMES_AT_ONCE):
                records = [game.record for game in chunk]
                games = FinishedGames.from_records(records)
                rows = self._with_origins(self._rows(games, records), chunk)
                frames = _all_frames(games, rows, self._reader)
                self._game_count += len(records)
                unfinished += sum(record.outcome is None for record in records)
                advance(len(records))
                yield frames
        if unfinished:
            notice(
                f"Note: {unfinished:,} of these {self._game_count:,} games are unfinished, and are left out of all "
                "rates."
            )

    def header(self) -> Json:
        return {
            "format_version": results.FORMAT_VERSION,
            **self._records.settings(self._game_count),
            **({} if self._luck is None else {"adjust_luck": luck_settings(self._rules)}),
            "positions": [json.loads(position) for position in self._position_indices],
        }

    def _rows(self, games: FinishedGames, records: list[GameRecord]) -> pl.DataFrame:
        """The rows that the match had, except that a record does not keep the counts of bots' calls."""
        agents, seating = np.unique([record.agents for record in records], return_inverse=True)
        finals = Replay(games).finish()
        columns = result_columns(self._rules, finals, games.numbers, games.seeds, seating, games.lengths)
        rows = rows_of(self._rules, columns, agents.tolist())
        rows = rows.with_columns(pl.lit(None, pl.Int32).alias(name) for name in BOT_COLUMNS)
        if any(record.fallbacks for record in records):
            rows = rows.with_columns(pl.Series("fallbacks", _fallbacks_by_seat(records), pl.Int32))
        is_finished = pl.col("outcome") != UNFINISHED
        rows = rows.with_columns(pl.when(is_finished).then(pl.col(name)) for name in ("won", "win_share", "reward"))

        if self._luck is not None:
            luck = pl.Series(self._luck.measure(games, records).flatten(), nan_to_null=True)
            rows = rows.with_columns((pl.col("win_share") - luck).alias(ADJUSTED_SHARE))

        positions = pl.Series("position", [self._position_index(record) for record in records], pl.Int32)
        series = pl.Series("series", [record.series for record in records], pl.Int64)
        games_in_series = pl.Series("game_in_series", [record.game_in_series for record in records], pl.Int32)
        game_of_row = np.arange(len(rows)) // self._rules.players
        optional = (positions, series, games_in_series, *_study_columns(records))
        by_game = [column for column in optional if column.count()]
        return rows.with_columns(column.gather(game_of_row) for column in by_game)

    def _with_origins(self, rows: pl.DataFrame, chunk: list[RecordedGame]) -> pl.DataFrame:
        if self._records.is_one_file:
            return rows
        files = np.repeat([game.file for game in chunk], self._rules.players)
        numbers = np.repeat([game.game_in_file for game in chunk], self._rules.players)
        return rows.with_columns(
            pl.Series("file", self._records.file_names).gather(files), pl.Series("game_in_file", numbers, pl.Int64)
        )

    def _position_index(self, record: GameRecord) -> int | None:
        if record.position is None:
            return None
        return self._position_indices.setdefault(json.dumps(record.position), len(self._position_indices))


def _study_columns(records: list[GameRecord]) -> list[pl.Series]:
    """Who played each game of a study with people. Such a game has one person."""
    people = [record.people[0] if record.people else Person(seat=0) for record in records]
    return [
        pl.Series("participant", [person.participant for person in people], pl.String),
        pl.Series("condition", [person.condition for person in people], pl.String),
        pl.Series("game_in_study", [person.game_in_study for person in people], pl.Int32),
    ]


def _fallbacks_by_seat(records: list[GameRecord]) -> list[int]:
    counts = []
    for record in records:
        seats = [record.moves[step][0] for step in record.fallbacks]
        counts += [seats.count(seat) for seat in range(record.rules.players)]
    return counts


def _trace_records(tracer: _RecordTracer, folder: Path | None, progress: bool) -> Trace:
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
    return Trace(results.settings_in(header), _with_sampling_units(tables))


def _join_parts(folder: Path, store: PartStore, part_names: list[str], header: Json) -> Trace:
    tables = {}
    for table in TABLES:
        pieces = [scan_frame(store.file(name, table)) for name in part_names]
        tables[table] = pl.concat(pieces, how="diagonal", parallel=False)
    tables = _with_sampling_units(tables)
    if not _holds(folder, tables, header):
        keep_files_of(folder, [table_file(folder, table) for table in TABLES], "trace")
    for table, frame in tables.items():
        results.write_rows(table_file(folder, table), frame, header if table == ROWS else {"trace": header})
    return read_trace(folder)


def _with_sampling_units(tables: dict[str, pl.LazyFrame]) -> dict[str, pl.LazyFrame]:
    """Where the games are not independent, give every frame the columns by which the statistics group the rows."""
    series_columns = pl.selectors.by_name("series", "game_in_series", require_all=False)
    games = tables[ROWS].filter(seat=0).select("game", "seed", series_columns).collect()
    without_series = games.filter(pl.col("series").is_null()) if "series" in games.columns else games
    mixes_kinds = 0 < len(without_series) < len(games)
    if not mixes_kinds and without_series["seed"].is_unique().all():
        games = games.drop("seed")
    if games.columns == ["game"]:
        return tables
    return {
        name: frame if name == ROWS else frame.join(games.lazy(), on="game", how="left", maintain_order="left")
        for name, frame in tables.items()
    }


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
