"""`trace`: a match is played, or a record is read, and its games are then played again to write everything down."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, nullcontext
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, cast

import numpy as np
import polars as pl

from agents.insight import role_beliefs
from agents.names import agent_spec, built
from experiments.datasets.retracing import Played, facts_of, finished, frames_of
from experiments.datasets.traces import TABLES, Trace, read_trace, table_file
from experiments.evaluation import results
from experiments.evaluation.driver import Job, run_job
from experiments.evaluation.parts import ROWS, Frames, Part, PartStore, PlayedPart
from experiments.evaluation.plans import Plan, split
from experiments.evaluation.playing import GAMES_AT_ONCE, PlayContext, play_chunks, rows_from
from experiments.evaluation.rows import result_columns, rows_of
from experiments.evaluation.upgrading import BOT_COLUMNS
from experiments.frame_files import scan_frame
from experiments.replay.load import read_records
from experiments.workers import Workers
from experiments.workers.progress import progress_bar
from tabletop.core.moves import Move
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import plain
from tabletop.inputs.files import user_path
from tabletop.inputs.outputs import Kind, claimed
from tabletop.jit.structs import from_bytes
from tabletop.play.game_records import GameRecord
from tabletop.play.lineup import Agent
from tabletop.registry import game_choices
from tabletop.sim.game import Game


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
    """Every decision and event of the very games that `match` plays with these arguments.

    game: a game's name, or the path of a record.
    beliefs: an agent, which is asked at each real choice what it would believe in the mover's place.
    out: a folder, to which the tables stream as Parquet files. A run that was stopped there goes on.
    """
    folder, pool = None if out is None else user_path(out), Workers(workers, ray, concurrency)
    if not isinstance(game, str | os.PathLike):
        raise ValueError(f"trace needs a game's name or the path of a record, not {game!r}.")
    if folder is not None and folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, and a trace needs a folder.")
    if isinstance(game, os.PathLike) or (
        plain(game) not in game_choices() and (Path(game).suffix or user_path(game).exists())
    ):
        if (table, seats, games, seed, positions, options) != ("heuristic", None, 1000, 0, None, {}):
            raise ValueError("A record's games are played already: only beliefs and out can go with it.")
        return _of_record(game, beliefs, folder, progress)
    plan = Plan.of(game, options, positions, table, seats, games, seed)
    facts_of(plan.rules), reader_of(beliefs, plan.rules)  # a mistake is an error now
    head = results.new_header(plan.settings(), range(plan.games))
    chunks = [chunk for part in plan.parts() for chunk in split(part, GAMES_AT_ONCE)]
    parts = [Part(f"{some.start:013}-{some.stop:013}", some, partial(_play, plan, beliefs)) for some in chunks]
    reading = Plan(plan.rules, beliefs or "random", None, 1, 0)
    store = None if folder is None else PartStore.beside(table_file(folder, ROWS))
    job = Job("trace", "Tracing", [plan, reading], parts, store, head | {"beliefs": beliefs and reading.settings()})
    with _claimed(folder) if folder else nullcontext(), run_job(job, pool, progress) as played:
        if folder is None or store is None:
            return _in_memory((part.frames for part in played), head)
        for _ in played:
            pass
        return _joined(folder, store, [part.name for part in parts], head)


def reader_of(beliefs: Any, rules: Ruleset) -> Agent | None:
    """A search believes what the agent behind it does."""
    if beliefs is None:
        return None
    agent = built(agent_spec(beliefs, rules).innermost, rules)
    if role_beliefs(agent, rules, Game.deal(rules, 0).states, np.zeros(1, np.int64)) is None:
        raise ValueError(f"{agent.name} has no beliefs about roles. The heuristics and self-play's networks have.")
    return agent


def _play(plan: Plan, beliefs: Any, games: range, context: PlayContext) -> Frames:
    (chunk,) = play_chunks(plan, games, context, keeps_moves=True)
    tables, numbers = chunk.arena.tables, chunk.numbers
    counts = tables.states["log"]["count"].astype(np.int64)
    played = Played(numbers, plan.openings(numbers), tables.move_log.all_actions(), tables.decisions, counts)
    rows = rows_from(plan, [chunk])
    return frames_of(plan.rules, played, reader_of(beliefs, plan.rules)) | {ROWS: rows}


def _of_record(path: results.PathLike, beliefs: Any, folder: Path | None, progress: bool) -> Trace:
    records = read_records(path)
    rules, starts = (first := next(records)).rules, dict[str, int]()
    reader, records = reader_of(beliefs, rules), chain([first], records)
    chunks = (_retraced(some, reader, starts) for some in iter(lambda: list(islice(records, GAMES_AT_ONCE)), []))
    head: Json = {"format_version": results.FORMAT_VERSION, "env_id": rules.env_id, "rules_hash": rules.rules_hash}
    head |= {"options": rules.stored_options, "games": 0, "positions": []}

    def noted() -> Iterator[Frames]:
        for tables in _counted(chunks, None, progress):
            head["games"] += len(tables[ROWS]) // rules.players
            yield tables
        head["positions"] = [json.loads(each) for each in starts]

    if folder is None:
        return _in_memory(noted(), head)
    with _claimed(folder):
        store, names = PartStore.beside(table_file(folder, ROWS)), list[str]()
        for number, tables in enumerate(noted()):
            names.append(str(number))
            store.write(names[-1], PlayedPart(tables, 0.0), {})
        found = _joined(folder, store, names, head)
        store.remove()
        return found


def _retraced(records: list[GameRecord], reader: Agent | None, starts: dict[str, int]) -> Frames:
    """`starts` numbers the distinct positions so far."""
    rules, lengths = records[0].rules, np.array([len(record.moves) for record in records])
    moves = np.zeros((len(records), lengths.max()), np.int16)
    for row, record in enumerate(records):
        moves[row, : lengths[row]] = [cast(Move, move).action for _, move in record.moves]
    openings = from_bytes(b"".join(record.opening().states.tobytes() for record in records), rules.state_type.DTYPE)
    numbers, seeds = np.array([(record.number, record.seed) for record in records], np.int64).T
    played, finals = finished(rules, numbers, openings, moves, lengths)
    agents, seating = np.unique([record.agents for record in records], return_inverse=True)
    rows = rows_of(rules, result_columns(rules, finals, numbers, seeds, seating, lengths), agents.tolist())
    rows = rows.with_columns(pl.lit(None, pl.Int32).alias(name) for name in BOT_COLUMNS)
    indices = [each.position and starts.setdefault(json.dumps(each.position), len(starts)) for each in records]
    if starts:
        rows = rows.with_columns(pl.Series("position", indices, pl.Int32).gather(np.arange(len(rows)) // rules.players))
    return frames_of(rules, played, reader) | {ROWS: rows}


def _counted(chunks: Iterable[Frames], games: int | None, progress: bool) -> Iterator[Frames]:
    with progress_bar("Tracing", games, progress) as advance:
        for tables in chunks:
            advance(tables[ROWS]["game"].n_unique())
            yield tables


def _in_memory(chunks: Iterable[Frames], head: Json) -> Trace:
    found = list(chunks)
    tables = {name: pl.concat([each[name] for each in found], how="diagonal").lazy() for name in TABLES}
    return Trace(results.settings_in(head), tables)


def _is_of_a_trace(path: Path) -> bool:
    try:
        return "trace" in results.read_header(path.with_name("decisions.parquet")) and bool(results.read_header(path))
    except ValueError:
        return False


def _claimed(folder: Path) -> ExitStack:
    with ExitStack() as stack:
        for name in TABLES:
            stack.enter_context(claimed(table_file(folder, name), Kind("a trace's table", _is_of_a_trace)))
        return stack.pop_all()


def _joined(folder: Path, store: PartStore, parts: list[str], head: Json) -> Trace:
    for name in TABLES:
        frames = pl.concat([scan_frame(store.file(part, name)) for part in parts], how="diagonal", parallel=False)
        results.write_rows(table_file(folder, name), frames, head if name == ROWS else {"trace": head})
    return read_trace(folder)
