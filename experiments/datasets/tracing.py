"""`trace`: a match is played, or a record is read, and its games are then played again to write everything down."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, nullcontext
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, cast

import numpy as np
import polars as pl

from agents import expert
from agents.insight import role_beliefs
from agents.names import is_name, make_agent
from agents.restricting import Restricted
from experiments.datasets.retracing import Played, facts_of, finished, frames_of
from experiments.datasets.traces import TABLES, Trace, read_trace, table_file
from experiments.evaluation import results
from experiments.evaluation.parts import ROWS, Part, Tables, folder_of, play_parts
from experiments.evaluation.plans import GAMES_AT_ONCE, Plan
from experiments.evaluation.rows import result_columns, rows_of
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
    head: Json = results.header(plan.settings(), range(plan.games)) | {"released_streams": []}
    waiting = folder_of(table_file(folder or Path(), ROWS))
    chunks = [
        part[start : start + GAMES_AT_ONCE] for part in plan.parts() for start in range(0, len(part), GAMES_AT_ONCE)
    ]
    parts = [
        Part(partial(_play, plan, beliefs), some, waiting / f"{some.start:013}-{some.stop:013}") for some in chunks
    ]
    reading = Plan(plan.rules, beliefs or "random", None, 1, 0)
    own = head | {"beliefs": beliefs and reading.settings()}
    keeper, blocker = folder and table_file(folder, ROWS), reading if reading.has_unnamed_code() else plan
    with (
        _claimed(folder) if folder else nullcontext(),
        closing(play_parts(parts, blocker, own, keeper, pool, "trace")) as played,
    ):
        if folder is None:
            return _in_memory(_counted(played, plan.games, progress), head)
        for _ in _counted(played, plan.games, progress):
            pass
        return _joined(folder, parts, head)


def reader_of(beliefs: Any, rules: Ruleset) -> Agent | None:
    """A search believes what the agent behind it does."""
    if beliefs is None:
        return None
    while isinstance(beliefs, Restricted):  # a ban changes no belief
        beliefs = beliefs.agent
    word = f"{plain(os.fspath(beliefs))}:" if is_name(beliefs) else ""
    searches = {"search:": "heuristic", f"{expert.SEARCH}:": "expert"}
    agent = make_agent(next((own for start, own in searches.items() if word.startswith(start)), beliefs), rules)
    if role_beliefs(agent, rules, Game.deal(rules, 0).states, np.zeros(1, np.int64)) is None:
        raise ValueError(f"{agent.name} has no beliefs about roles. The heuristics and self-play's networks have.")
    return agent


def _play(plan: Plan, beliefs: Any, games: range) -> Tables:
    ((arena, numbers),) = plan.in_chunks(games, keeps_moves=True)
    counts = arena.states["log"]["count"].astype(np.int64)
    played = Played(numbers, plan.openings(numbers), arena.all_actions(), arena.decisions, counts)
    rows = plan.frame(plan.columns_of(arena, numbers))
    return frames_of(plan.rules, played, reader_of(beliefs, plan.rules)) | {ROWS: rows}


def _of_record(path: results.PathLike, beliefs: Any, folder: Path | None, progress: bool) -> Trace:
    records = read_records(path)
    rules, starts = (first := next(records)).rules, dict[str, int]()
    reader, records = reader_of(beliefs, rules), chain([first], records)
    chunks = (_retraced(some, reader, starts) for some in iter(lambda: list(islice(records, GAMES_AT_ONCE)), []))
    head: Json = {"format_version": results.FORMAT_VERSION, "env_id": rules.env_id, "rules_hash": rules.rules_hash}
    head |= {"options": rules.stored_options, "games": 0, "positions": []}

    def noted() -> Iterator[Tables]:
        for tables in _counted(chunks, None, progress):
            head["games"] += len(tables[ROWS]) // rules.players
            yield tables
        head["positions"] = [json.loads(each) for each in starts]

    if folder is None:
        return _in_memory(noted(), head)
    with _claimed(folder):
        parts = []
        for number, tables in enumerate(noted()):
            parts.append(Part(lambda _: {}, range(0), folder_of(table_file(folder, ROWS)) / str(number)))
            for name, frame in tables.items():
                results.write_rows(parts[-1].file(name), frame, {})
        return _joined(folder, parts, head)


def _retraced(records: list[GameRecord], reader: Agent | None, starts: dict[str, int]) -> Tables:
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
    rows = rows.with_columns(pl.lit(None, pl.Int32).alias(name) for name in results.BOT_COLUMNS)
    indices = [each.position and starts.setdefault(json.dumps(each.position), len(starts)) for each in records]
    if starts:
        rows = rows.with_columns(pl.Series("position", indices, pl.Int32).gather(np.arange(len(rows)) // rules.players))
    return frames_of(rules, played, reader) | {ROWS: rows}


def _counted(chunks: Iterable[Tables], games: int | None, progress: bool) -> Iterator[Tables]:
    with progress_bar("Tracing", games, progress) as advance:
        for tables in chunks:
            advance(tables[ROWS]["game"].n_unique())
            yield tables


def _in_memory(chunks: Iterable[Tables], head: Json) -> Trace:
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


def _joined(folder: Path, parts: list[Part], head: Json) -> Trace:
    for name in TABLES:
        frames = pl.concat([scan_frame(part.file(name)) for part in parts], how="diagonal", parallel=False)
        results.write_rows(table_file(folder, name), frames, head if name == ROWS else {"trace": head})
    shutil.rmtree(parts[0].path.parent)
    return read_trace(folder)
