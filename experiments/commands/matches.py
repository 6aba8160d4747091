"""`renegade match`, `compare` and `merge`."""

from pathlib import Path
from typing import Annotated

import typer

from experiments.commands.flags import (
    AGENT_HELP,
    WITH_GAME_OPTIONS,
    AdjustLuck,
    AsJson,
    Concurrency,
    DryRun,
    GameName,
    Games,
    PositionFiles,
    Ray,
    Seats,
    Seed,
    Series,
    Table,
    Transcript,
    WorkerCount,
    options_of,
    seat_agents,
)
from experiments.evaluation import results
from experiments.evaluation.comparisons import compare, pairings_of
from experiments.evaluation.costs import show_estimate
from experiments.evaluation.matches import summarise_match
from experiments.evaluation.merging import merge_results, shard_range
from experiments.evaluation.plans import Plan
from experiments.evaluation.summary import empty_summary, match_report, print_comparison, print_match
from tabletop.core.ruleset import Json
from tabletop.inputs.json_numbers import to_json, without_nan

app = typer.Typer()


def _print_report(report: Json, as_json: bool) -> None:
    if as_json:
        print(to_json(report, indent=2))
    else:
        print_match(report)


@app.command("match", **WITH_GAME_OPTIONS)
def match_command(
    context: typer.Context,
    game: GameName,
    table: Table = "heuristic",
    seats: Seats = None,
    games: Games = 10_000,
    seed: Seed = 0,
    out: Annotated[
        Path | None,
        typer.Option(
            help="Write the rows to this Parquet file. If the run is interrupted, the same command resumes it."
        ),
    ] = None,
    record: Annotated[Path | None, typer.Option(help="Write every game's moves to this JSON Lines file.")] = None,
    workers: WorkerCount = 1,
    ray: Ray = None,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Split the games into N shards, and play only shard I.")
    ] = None,
    as_json: AsJson = False,
    positions: PositionFiles = None,
    concurrency: Concurrency = 1,
    transcript: Transcript = None,
    series: Series = None,
    adjust_luck: AdjustLuck = False,
    is_dry_run: DryRun = False,
) -> None:
    """Play agents against each other, and report win rates with 95% intervals."""
    options = options_of(context)
    agents_by_seat = seat_agents(seats)
    positions = positions or None
    if is_dry_run:
        games_in_shard = len(shard_range(shard, games))
        show_estimate([Plan.of(game, options, positions, table, agents_by_seat, games_in_shard, seed)], as_json)
        return
    report = summarise_match(
        game,
        table=table,
        seats=agents_by_seat,
        games=games,
        seed=seed,
        positions=positions,
        series=series,
        adjust_luck=adjust_luck,
        out=out,
        record=record,
        transcript=transcript,
        workers=workers,
        ray=ray,
        shard=shard,
        concurrency=concurrency,
        progress=True,
        **options,
    )
    _print_report(report, as_json)


@app.command("compare", **WITH_GAME_OPTIONS)
def compare_command(
    context: typer.Context,
    game: GameName,
    first: Annotated[str, typer.Argument(help=AGENT_HELP)],
    second: Annotated[str, typer.Argument(help="The agent to compare the first one with.", show_default=False)] = "",
    role: Annotated[
        str | None,
        typer.Option(
            help="Where both agents play, as PLACE in --seat. By default they play each role in turn, or seat 0 in a "
            "game without fixed roles."
        ),
    ] = None,
    average: Annotated[
        bool, typer.Option(help="Also report the mean over roles, or over seats in a game without fixed roles.")
    ] = False,
    table: Table = "heuristic",
    seats: Seats = None,
    games: Games = 10_000,
    seed: Seed = 0,
    workers: WorkerCount = 1,
    ray: Ray = None,
    as_json: AsJson = False,
    positions: PositionFiles = None,
    concurrency: Concurrency = 1,
    transcript: Transcript = None,
    series: Series = None,
    adjust_luck: AdjustLuck = False,
    is_dry_run: DryRun = False,
    out: Annotated[
        Path | None,
        typer.Option(
            help="Write the result to this Parquet file. If the run is interrupted, the same command resumes it."
        ),
    ] = None,
) -> None:
    """Compare two agents on the same deals, in the same seats, and report the paired difference in win rate."""
    if not second:
        raise ValueError(f"compare takes two agents, and was given 1: {first}")
    options = options_of(context)
    agents_by_seat = seat_agents(seats)
    positions = positions or None
    if is_dry_run:
        base = Plan.of(game, options, positions, table, agents_by_seat, games, seed, series=series)
        pairings = pairings_of(base, first, second, role, average)
        show_estimate([plan for pairing in pairings for plan in pairing.plans], as_json)
        return
    rows = compare(
        game,
        first,
        second,
        role=role,
        average=average,
        table=table,
        seats=agents_by_seat,
        games=games,
        seed=seed,
        positions=positions,
        series=series,
        adjust_luck=adjust_luck,
        out=out,
        transcript=transcript,
        workers=workers,
        ray=ray,
        concurrency=concurrency,
        progress=True,
        **options,
    )
    if as_json:
        print(to_json(without_nan(rows.to_dicts()), indent=2))
    else:
        print_comparison(rows)


@app.command("merge")
def merge_command(
    shards: Annotated[list[Path], typer.Argument(help="The files of all the shards of one match.")],
    out: Annotated[Path, typer.Option(help="The Parquet file to write.")],
    as_json: AsJson = False,
) -> None:
    """Join the shards of a match, and report the results of the whole match."""
    header = merge_results(shards, out)
    rules = results.rules_in(header)
    summary = empty_summary(rules)
    for rows in results.read_in_parts(out):
        summary.add(rows)
    _print_report(match_report(results.settings_in(header), summary, rules), as_json)
