"""Matches between agents."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from agents.games import game_to_resume
from agents.names import policy_hashes
from experiments.evaluation import results, transcripts
from experiments.evaluation.parts import ROWS, Part, folder_of, keeper_of, play_parts, rows_in, waiting_headers
from experiments.evaluation.plans import RECORD_COLUMN, Plan
from experiments.evaluation.results import RESULTS, PathLike, checked_destination, released_streams
from experiments.evaluation.summary import empty_summary, match_report
from experiments.workers import Workers
from experiments.workers.progress import progress_bar
from tabletop.core.ruleset import Json
from tabletop.inputs.checks import number_in
from tabletop.inputs.files import user_path
from tabletop.inputs.outputs import check_apart, claimed
from tabletop.play.game_records import writing_records


def match(
    game: str,
    *,
    table: Any = "heuristic",
    seats: Mapping[Any, Any] | None = None,
    games: int = 1000,
    seed: int = 0,
    workers: int = 1,
    ray: str | None = None,
    out: PathLike | None = None,
    record: PathLike | None = None,
    progress: bool = False,
    positions: Any = None,
    concurrency: int = 1,
    transcript: PathLike | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Play a fixed list of deals, and give a row for each seat of each game.

    table: the agent in every seat that `seats` does not name.
    seats: maps a role, which means every seat that holds it, or a seat's number to an agent.
    workers, ray: local processes, or a cluster's address. The rows do not depend on them.
    out: also write the rows to this Parquet file.
    record: also write every game's moves to this JSON Lines file.
    positions: one or several, which the games start from in turn. Each is a mapping, or the path of a file.
    concurrency: how many games may wait on a model at once. The rows do not depend on it.
    transcript: write each call of a model to this JSON Lines file.
    options: the game's own, such as `players`.
    """
    plan = _plan(game, options, positions, table, seats, games, seed, out, record)
    with _playing(
        plan, range(plan.games), out, record, Workers(workers, ray, concurrency), progress, transcript
    ) as parts:
        return pl.concat(list(parts))


def summarise_match(
    game: str,
    *,
    table: Any = "heuristic",
    seats: Mapping[Any, Any] | None = None,
    games: int = 1000,
    seed: int = 0,
    workers: int = 1,
    ray: str | None = None,
    out: PathLike | None = None,
    record: PathLike | None = None,
    shard: str | None = None,
    progress: bool = False,
    positions: Any = None,
    concurrency: int = 1,
    transcript: PathLike | None = None,
    **options: Any,
) -> Json:
    """Play a match of any size in bounded memory, and give its figures in place of its rows.

    shard: "I/N" plays one of N equal ranges of the games. `merge_results` joins their files.
    """
    plan = _plan(game, options, positions, table, seats, games, seed, out, record)
    if shard is not None and out is None:
        raise ValueError("A shard needs an output file, to be merged with the others.")
    summary = empty_summary(plan.rules)
    with _playing(
        plan, shard_range(shard, plan.games), out, record, Workers(workers, ray, concurrency), progress, transcript
    ) as parts:
        for rows in parts:
            summary.add(rows)
    return match_report(plan.settings(), summary, plan.rules)


def _plan(
    game: str,
    options: Json,
    positions: Any,
    table: Any,
    seats: Mapping[Any, Any] | None,
    games: int,
    seed: int,
    out: PathLike | None,
    record: PathLike | None,
) -> Plan:
    """An unfinished match goes on as it began: under its env id, and with the same streams for bots."""
    stored = None if out is None else next((head for _, head in waiting_headers(checked_destination(out))), None)
    game = game_to_resume(game, stored.get("env_id") if stored else None)
    plan = Plan.of(game, options, positions, table, seats, games, seed, is_recorded=record is not None)
    if stored and released_streams(stored) and not plan.has_unnamed_code():
        return replace(plan, released_streams=True)
    return plan


def shard_range(shard: str | None, games: int) -> range:
    """Job arrays count from 0 or from 1, so shard N/N is the same as 0/N."""
    index, _, count = map(number_in, ("0/1" if shard is None else str(shard)).partition("/"))
    if not (isinstance(index, int) and isinstance(count, int) and 0 <= index <= count and 1 <= count <= games):
        raise ValueError(f"A shard is I/N, with I from 0 to N and N from 1 to the number of games; not {shard!r}.")
    index %= count
    return range(games * index // count, games * (index + 1) // count)


@contextmanager
def _playing(
    plan: Plan,
    games: range,
    out: PathLike | None,
    record: PathLike | None,
    workers: Workers,
    progress: bool,
    transcript: PathLike | None = None,
) -> Iterator[Iterator[pl.DataFrame]]:
    """Give each part's rows in order. They wait in `OUT.parts`, and the files are whole when the block ends."""
    check_apart(out, record, transcript)
    plan = plan if transcript is None else replace(plan, is_transcribed=True)
    keeper = keeper_of(plan, out, record or transcript)
    streams = [[games.start, games.stop]] if plan.released_streams else []
    head: Json = {}
    if keeper:
        head = results.header(plan.settings(), games) | {"released_streams": streams}
        head |= {"released_hashes": plan.released_hashes()} if plan.rules.release else {}
    folder = folder_of(keeper or Path("nowhere"))
    parts = [
        Part(partial(rows_in, plan), part, folder / f"{part.start:013}-{part.stop:013}.parquet")
        for part in plan.parts(games)
    ]
    with ExitStack() as claim:
        file = None if out is None else claim.enter_context(claimed(out, RESULTS))
        with ExitStack() as stack:
            write = None
            if record is not None:
                policies = policy_hashes(plan.lineup)
                write = stack.enter_context(writing_records(user_path(record), plan.rules, len(games), policies))
            transcribe = stack.enter_context(transcripts.transcribing(transcript))
            played = stack.enter_context(closing(play_parts(parts, plan, head, keeper, workers, "match")))
            advance = stack.enter_context(progress_bar("Playing", len(games), progress))

            def passed_on() -> Iterator[pl.DataFrame]:
                for tables in played:
                    rows = transcribe(results.with_bot_columns(tables[ROWS].lazy()).collect())
                    if write:
                        write("".join(rows[RECORD_COLUMN].drop_nulls()))
                    advance(len(rows) // plan.rules.players)
                    yield rows.drop(RECORD_COLUMN, strict=False)

            yield passed_on()
            if file is not None:
                results.join_files(file, [part.path for part in parts], head, [RECORD_COLUMN, transcripts.COLUMN])
        if keeper:  # only now, since the record's moves wait there too
            shutil.rmtree(folder)
