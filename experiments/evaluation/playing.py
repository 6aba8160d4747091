"""Playing a range of a plan's games."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from agents.lineups import policy_hashes
from experiments.analysis.frames import ADJUSTED_SHARE
from experiments.evaluation import transcripts
from experiments.evaluation.journal import Journal, JournalFile
from experiments.evaluation.plans import Plan
from experiments.evaluation.rows import Columns, counts_of, result_columns, rows_of
from experiments.luck.alternatives import Circumstances
from experiments.luck.corrections import LuckMeter
from experiments.luck.values import Shares
from tabletop.core.engine import Ints
from tabletop.play.arena import Arena
from tabletop.play.concurrency import GameThreads
from tabletop.play.game_records import GameRecord
from tabletop.play.mixing import Cast
from tabletop.play.recording import record_of
from tabletop.play.remarks import Call
from tabletop.play.replaying import FinishedGames

GAMES_AT_ONCE = 1024  # their states fit the CPU's cache
RECORD_COLUMN = "record"
"""In the rows of a recorded plan, each game's first row carries the lines of its record here."""


class PlayContext(NamedTuple):
    """What the driver provides for the games of one part. None of it changes any game."""

    threads: GameThreads | None = None  # on which many games wait for their bots at once
    journal: JournalFile | None = None  # where each game of Python bots is saved as it ends
    stored_calls: Sequence[Call] | None = None  # to answer for the models, while saved games are played again


DEFAULT_CONTEXT = PlayContext()


class Chunk(NamedTuple):
    """Finished games. Table `i` of the arena holds game `numbers[i]`, until the next chunk is played."""

    arena: Arena
    numbers: Ints

    def finished_games(self, plan: Plan) -> FinishedGames:
        """A copy of the games that can be replayed. The arena must have kept their moves."""
        return FinishedGames.from_tables(self.arena.tables, self.numbers, plan.openings(self.numbers))


def play_rows(plan: Plan, games: range, context: PlayContext = DEFAULT_CONTEXT) -> pl.DataFrame:
    """A row for each seat of each of these games, with the record and the transcript if the plan asks for them."""
    if not plan.is_recorded:
        return rows_from(plan, play_chunks(plan, games, context, keeps_moves=plan.is_transcribed))
    rows, records = play_and_record(plan, games, context)
    lines: list[str | None] = [None] * len(rows)
    lines[:: plan.rules.players] = [record.lines() for record in records]
    return rows.with_columns(pl.Series(RECORD_COLUMN, lines, pl.String))


def play_and_record(
    plan: Plan, games: range, context: PlayContext = DEFAULT_CONTEXT
) -> tuple[pl.DataFrame, list[GameRecord]]:
    """The rows of these games, and each one's record."""
    policies = policy_hashes(plan.lineup)
    records = []

    def recording(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        for chunk in chunks:
            for row, number in enumerate(chunk.numbers.tolist()):
                position = None if plan.positions is None else plan.positions.data[plan.positions.indices(number)]
                record = record_of(
                    chunk.arena, row, policies=policies, number=number, position=position, series_length=plan.series
                )
                records.append(record)
            yield chunk

    rows = rows_from(plan, recording(play_chunks(plan, games, context, keeps_moves=True)))
    return rows, records


def play_chunks(plan: Plan, games: range, context: PlayContext, keeps_moves: bool) -> Iterator[Chunk]:
    """Play the games in one arena, as many at a time as is quickest."""
    journal = None
    if context.journal is not None and plan.has_bots() and plan.is_identifiable():
        journal = Journal(context.journal)
    chunks = plan.split(games, GAMES_AT_ONCE)
    arena = Arena(
        plan.lineup,
        len(chunks[0]),
        keeps_moves=keeps_moves or journal is not None or plan.adjusts_luck,
        keeps_prompts=plan.is_transcribed,
        threads=context.threads,
        series_length=plan.series_length,
    )
    if context.stored_calls is not None:
        arena.bot_games.stored_calls = iter(context.stored_calls)
    for chunk_games in chunks:
        numbers = np.arange(chunk_games.start, chunk_games.stop, dtype=np.int64)
        plan.deal(arena, numbers)
        arena.describe_games = partial(_describe_games, plan, numbers)
        unplayed = np.arange(len(numbers))
        if journal is not None:
            unplayed = journal.restore(arena, numbers)
            arena.on_game_over = partial(journal.save, arena, numbers)
        if plan.series_length > 1:
            arena.play_in_series(unplayed)
        elif journal is not None:
            arena.play_few_at_a_time(unplayed)
        else:
            arena.play(unplayed)
        yield Chunk(arena, numbers)


def rows_from(plan: Plan, chunks: Iterable[Chunk]) -> pl.DataFrame:
    """The rows of finished games."""
    pieces = []
    calls: list[str | None] = []
    for chunk in chunks:
        pieces.append(_columns(plan, chunk))
        if plan.is_transcribed:
            for row, number in enumerate(chunk.numbers.tolist()):
                calls += transcripts.lines_by_seat(chunk.arena, row, number)

    columns = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
    rows = rows_of(plan.rules, columns, [agent.name for agent in Cast(plan.lineup.agents).agents])
    if plan.is_transcribed:
        rows = rows.with_columns(pl.Series(transcripts.COLUMN, calls, pl.String))
    return rows


def _columns(plan: Plan, chunk: Chunk) -> Columns:
    tables = chunk.arena.tables
    used = slice(len(chunk.numbers))
    named_seating = tables.cast.lineup_index[tables.seating[used]]
    columns = result_columns(
        plan.rules, tables.states[used], chunk.numbers, tables.seeds[used], named_seating, tables.move_counts[used]
    )
    for name, counts in counts_of(chunk.arena).items():
        columns[name] = counts[used].flatten()
    if not any(agent.constraints for agent in plan.lineup.single_agents()):
        del columns["bans_lifted"]  # the stored name of `Arena.constraints_lifted`
    if plan.positions is not None:
        columns["position"] = plan.positions.indices(chunk.numbers).repeat(plan.rules.players)
    if tables.cast.has_mixtures:
        columns["member"] = tables.seating[used].flatten()
    if plan.series is not None:
        columns["series"], columns["game_in_series"] = np.divmod(columns["game"], plan.series)
    if plan.adjusts_luck:
        columns[ADJUSTED_SHARE] = columns["win_share"] - _luck(plan, chunk).flatten()
    return columns


def _luck(plan: Plan, chunk: Chunk) -> Shares:
    tables = chunk.arena.tables
    circumstances = []
    for seating in tables.seating[: len(chunk.numbers)].tolist():
        agents = [tables.cast.agents[index] for index in seating]
        names = [agent.name for agent in agents]
        circumstances.append(Circumstances(agents, names, was_dealt=plan.positions is None))
    return LuckMeter(plan.rules).measure(chunk.finished_games(plan), circumstances)


def _describe_games(plan: Plan, numbers: Ints, rows: Ints) -> str:
    games = f"game {numbers[rows[0]]}"
    if len(rows) > 1:
        games += f", or one of {len(rows) - 1:,} more up to {numbers[rows[-1]]},"
    return f"{games} of this {plan.rules.env_id} match, with seed {plan.seed}"
