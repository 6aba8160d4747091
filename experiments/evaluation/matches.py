"""Matches between agents."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from agents.games import game_to_resume
from agents.lineups import policy_hashes
from experiments.evaluation import results, transcripts
from experiments.evaluation.driver import rows_only, run_job, store_for
from experiments.evaluation.merging import shard_range
from experiments.evaluation.parts import Job, Part, PartStore
from experiments.evaluation.plans import Plan, loaded_agent_hashes
from experiments.evaluation.playing import RECORD_COLUMN
from experiments.evaluation.results import RESULTS, PathLike
from experiments.evaluation.summary import empty_summary, match_report
from experiments.evaluation.upgrading import HASH_BY_PLACE, released_hashes, upgraded_rows
from experiments.workers import Workers
from tabletop.core.ruleset import Json
from tabletop.inputs.files import user_path
from tabletop.inputs.memory import check_memory
from tabletop.inputs.outputs import check_apart, checked_destination, claimed
from tabletop.play.game_records import writing_records

_LEGACY_RNG_GAMES = "released_streams"  # the key for the ranges of games with the first release's `turn.rng`
_LEAST_BYTES_A_ROW = 100


class _Outputs(NamedTuple):
    results: PathLike | None
    record: PathLike | None
    transcript: PathLike | None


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
    series: int | None = None,
    adjust_luck: bool = False,
    **options: Any,
) -> pl.DataFrame:
    """Play a fixed list of deals, and return a row for each seat of each game.

    Args:
        game: A game's name, such as "bang", or an env id.
        table: The agent in every seat that `seats` does not name.
        seats: Maps a role, which means every seat that holds it, or a seat's number to an agent.
        games: How many games to play.
        seed: The seed of the deals and of the agents' random choices.
        workers: The number of local processes. The rows do not depend on it.
        ray: The address of a Ray cluster to play on instead.
        out: Also write the rows to this Parquet file. A match that was stopped there is resumed.
        record: Also write every game's moves to this JSON Lines file.
        progress: Show a progress bar.
        positions: One or more positions, which the games start from in turn. Each is a mapping, or the path of a file.
        concurrency: How many games may wait for a language model at the same time. The rows do not depend on it.
        transcript: Write each call to a language model to this JSON Lines file.
        series: Keep the same agent objects and mixture members in the same seats for this number of games, so that
            they can adapt to each other. The rows gain `series` and `game_in_series`.
        adjust_luck: Add `adjusted_share`, each seat's win share minus its luck. It has the same mean, and less
            variance. `win_rates` then reports both rates.
        **options: The game's own options, such as `players`.

    Example:
        >>> rows = experiments.match("bang", seats={"renegade": "expert"}, games=2000, players=5)
        >>> experiments.win_rates(rows)
    """
    outputs = _Outputs(out, record, transcript)
    plan = _plan(game, options, positions, table, seats, games, seed, series, adjust_luck, outputs)
    rows = plan.games * plan.rules.players
    check_memory(
        rows * _LEAST_BYTES_A_ROW,
        f"A match of {plan.games:,} games",
        "Use summarise_match, which keeps no rows in memory.",
    )
    pieces: list[pl.DataFrame] = []
    _play(plan, range(plan.games), outputs, Workers(workers, ray, concurrency), progress, pieces.append)
    return pl.concat(pieces)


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
    series: int | None = None,
    adjust_luck: bool = False,
    **options: Any,
) -> Json:
    """Play a match of any size in bounded memory, and return its summary statistics instead of its rows.

    Args:
        shard: "I/N" plays one of N equal ranges of the games. `merge_results` joins their files.

    The other arguments are those of `match`.
    """
    outputs = _Outputs(out, record, transcript)
    plan = _plan(game, options, positions, table, seats, games, seed, series, adjust_luck, outputs)
    if shard is not None and out is None:
        raise ValueError("A shard needs an output file, to be merged with the others.")
    summary = empty_summary(plan.rules)
    _play(
        plan,
        shard_range(shard, plan.games, plan.series_length),
        outputs,
        Workers(workers, ray, concurrency),
        progress,
        summary.add,
    )
    return match_report(plan.settings(), summary, plan.rules)


def _plan(
    game: str,
    options: Json,
    positions: Any,
    table: Any,
    seats: Mapping[Any, Any] | None,
    games: int,
    seed: int,
    series: int | None,
    adjust_luck: bool,
    outputs: _Outputs,
) -> Plan:
    """An unfinished match is resumed as it began: under its env id, and with the same random streams for bots."""
    stored_header = _header_of_unfinished(outputs.results)
    game = game_to_resume(game, stored_header.get("env_id"))
    plan = Plan.of(
        game,
        options,
        positions,
        table,
        seats,
        games,
        seed,
        series=series,
        adjusts_luck=adjust_luck,
        is_recorded=outputs.record is not None,
        is_transcribed=outputs.transcript is not None,
    )
    if stored_header.get(_LEGACY_RNG_GAMES) and plan.is_identifiable():
        return replace(plan, legacy_bot_rng=True)
    return plan


def _header_of_unfinished(out: PathLike | None) -> Json:
    """The header of the unfinished match whose parts wait beside this file, or an empty one."""
    if out is None:
        return {}
    headers = PartStore.beside(checked_destination(out)).headers()
    return next(headers, {})


def _play(
    plan: Plan,
    games: range,
    outputs: _Outputs,
    workers: Workers,
    progress: bool,
    take_rows: Callable[[pl.DataFrame], None],
) -> None:
    """Pass each part's rows to `take_rows`, in order, and write the outputs."""
    check_apart(*outputs)
    job = _job(plan, games, outputs)
    with ExitStack() as stack:
        # These are left in reverse order, so the parts are deleted only when every output is whole.
        results_file = None if outputs.results is None else stack.enter_context(claimed(outputs.results, RESULTS))
        parts = stack.enter_context(run_job(job, workers, progress))
        write_record = None
        if outputs.record is not None:
            record = writing_records(user_path(outputs.record), plan.rules, len(games), policy_hashes(plan.lineup))
            write_record = stack.enter_context(record)
        transcript = stack.enter_context(transcripts.transcribing(outputs.transcript))

        for part in parts:
            rows = upgraded_rows(part.rows.lazy()).collect()
            rows = transcript.take_from(rows)  # writes the models' calls, and drops their column
            if write_record is not None:
                write_record("".join(rows[RECORD_COLUMN].drop_nulls()))
            take_rows(rows.drop(RECORD_COLUMN) if RECORD_COLUMN in rows.columns else rows)

        if results_file is not None:
            assert job.store is not None
            files = [job.store.file(part.name) for part in job.parts]
            results.join_files(results_file, files, job.header, without=[RECORD_COLUMN, transcripts.COLUMN])


def _job(plan: Plan, games: range, outputs: _Outputs) -> Job:
    parts = [
        Part(
            f"{part_games.start:013}-{part_games.stop:013}.parquet",
            part_games,
            partial(rows_only, plan.only_for(part_games)),
            [plan],
        )
        for part_games in plan.part_ranges(games)
    ]
    store = store_for([plan], outputs.results, outputs.record or outputs.transcript)
    header = {} if store is None else _header(plan, games)  # it takes a while to compute
    return Job("match", "Playing", parts, store, header)


def _header(plan: Plan, games: range) -> Json:
    header = results.new_header(plan.settings(), games)
    # Shards are compared by this. They may each ask a server of their own, so the models' identity stays out.
    header["wrapped_agents"] = loaded_agent_hashes([plan])["wrapped_agents"]
    header[HASH_BY_PLACE] = plan.agents_hash_by_place()
    if plan.legacy_bot_rng:
        header[_LEGACY_RNG_GAMES] = [[games.start, games.stop]]  # a list, since merging joins those of the shards
    if plan.rules.release is not None:
        header["released_hashes"] = released_hashes(plan.lineup, plan.files())
    return header
