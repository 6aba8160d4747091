"""A match as a plan: which games are played, and the rows that a range of them gives."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from agents.fingerprints import agents_hash, released_agents_hash
from agents.games import rules_of
from agents.names import files_of, is_unknowable, make_lineup, policy_hashes, versions_of
from agents.network.hashes import file_hash
from agents.text.llm import TextAgent
from experiments.evaluation import transcripts
from experiments.evaluation.journal import COUNTS, Journal
from experiments.evaluation.rows import result_columns, rows_of
from experiments.workers.jobs import lending
from tabletop.core.engine import Ints, deal_seeds
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import valid_seed, whole_number
from tabletop.jit.structs import Structs
from tabletop.play.arena import Arena
from tabletop.play.game_records import GameRecord
from tabletop.play.lineup import Lineup, PythonAgent
from tabletop.play.remarks import LONGEST_REPLY
from tabletop.play.starts import Positions
from tabletop.sim.game import game_at

MAX_GAMES = 10**12
RECORD_COLUMN = "record"
"""In the parts of a recorded match, each game's first row carries the lines of its record here."""
GAMES_AT_ONCE = 1024  # their states fit the processor's cache
_SMALLEST_PART, _LARGEST_PART, _PARTS = 2048, 8192, 40
_SMALLEST_PART_WITH_BOTS = 250


@dataclass(frozen=True)
class Plan:
    """Game `k` depends on the seed and on `k` alone, so its rows are the same wherever it is played."""

    rules: Ruleset
    table: Any
    seats: Mapping[Any, Any] | None
    games: int
    seed: int
    is_recorded: bool = False
    released_streams: bool = False  # see `Lineup`
    positions: Positions | None = None
    is_transcribed: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "games", whole_number("games", self.games, 1, MAX_GAMES))
        object.__setattr__(self, "seed", valid_seed(self.seed))
        _ = self.lineup  # a misspelt agent is an error now, and not in a worker
        _ = self.user_files

    @cached_property
    def user_files(self) -> dict[Path, str]:
        """With the hashes that they had when the plan was made."""
        return {file: file_hash(file) for choice in self._choices() for file in files_of(choice)}

    @cached_property
    def lineup(self) -> Lineup:
        with warnings.catch_warnings(action="ignore") if "is_sent" in vars(self) else nullcontext():  # said already
            lineup = replace(make_lineup(self.rules, self.table, self.seats), released_streams=self.released_streams)
        check_unchanged(vars(self).get("user_files", {}))
        return lineup

    @classmethod
    def of(
        cls, game: str, options: Json, positions: Any, table: Any, seats: Any, games: int, seed: int, **more: Any
    ) -> Self:
        """From the arguments of a match."""
        if positions is None:
            return cls(rules_of(game, **options), table, seats, games, seed, **more)
        starts = Positions(type(rules_of(game)), positions, options)
        return cls(starts.rules, table, seats, games, seed, positions=starts, **more)

    def with_agent(self, place: Any, agent: Any) -> Self:
        return replace(self, seats={**(self.seats or {}), place: agent})

    def __getstate__(self) -> dict[str, Any]:
        """Workers make their own lineup."""
        return {name: value for name, value in vars(self).items() if name != "lineup"} | {"is_sent": True}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)

    def parts(self, games: range | None = None) -> list[range]:
        """The units of work, of progress and of resuming."""
        games = range(self.games) if games is None else games
        slow = self.has_bots()
        size = min(max(self.games // _PARTS, _SMALLEST_PART_WITH_BOTS if slow else _SMALLEST_PART), _LARGEST_PART)
        return [games[start : start + size] for start in range(0, len(games), size)]

    def settings(self) -> Json:
        """All that decides the rows, as far as it can be written down."""
        lineup = self.lineup
        return {
            "env_id": self.rules.env_id,
            "rules_hash": self.rules.rules_hash,
            "options": self.rules.stored_options,
            "games": self.games,
            "seed": self.seed,
            "table": lineup.agents[0].name,
            "seats": {
                **{self.rules.role_names[role]: lineup.agents[agent].name for role, agent in lineup.by_role.items()},
                **{str(seat): lineup.agents[agent].name for seat, agent in lineup.by_seat.items()},
            },
            "agents_hash": agents_hash(lineup, self._files(), self._versions()),
            **({} if self.positions is None else {"positions": self.positions.data}),
        }

    def released_hashes(self) -> Json:
        """What the first release wrote in place of the fingerprints. Its unfinished work is recognised by these."""
        release = self.rules.release
        return {
            "rules_hash": release.source_hash if release and self.rules.plays_as(release.source_hash) else None,
            "agents_hash": released_agents_hash(self.lineup, self._files()),
        }

    def has_bots(self) -> bool:
        return any(isinstance(agent, PythonAgent) for agent in self.lineup.agents)

    def has_model(self) -> bool:
        return any(isinstance(choice, TextAgent) for choice in self._choices())

    def has_unnamed_code(self) -> bool:
        """Whether a bot is in memory and has no version, so that `settings` cannot tell it from a namesake."""
        return any(map(is_unknowable, self._choices()))

    def _choices(self) -> list[Any]:
        return [self.table, *(self.seats or {}).values()]

    def _versions(self) -> list[str]:
        return [version for choice in self._choices() for version in versions_of(choice)]

    def _files(self) -> list[Path]:
        return sorted({file for choice in self._choices() for file in files_of(choice, self.rules)})

    def play(self, games: range) -> pl.DataFrame:
        """A row for each seat of each of these games."""
        if not self.is_recorded:
            return self._play(games, keeps_moves=False)[0]
        rows, records = self.play_and_record(games)
        lines = [record.lines() if seat == 0 else None for record in records for seat in range(self.rules.players)]
        return rows.with_columns(pl.Series(RECORD_COLUMN, lines, pl.String))

    def play_and_record(self, games: range) -> tuple[pl.DataFrame, list[GameRecord]]:
        return self._play(games, keeps_moves=True)

    def _play(self, games: range, keeps_moves: bool) -> tuple[pl.DataFrame, list[GameRecord]]:
        chunks, records, calls = [], [], list[str | None]()
        policies = policy_hashes(self.lineup) if keeps_moves else {}
        for arena, numbers in self.in_chunks(games, keeps_moves or self.is_transcribed):
            chunks.append(self.columns_of(arena, numbers))
            for row, number in enumerate(numbers.tolist() if self.is_transcribed else ()):
                calls += transcripts.lines_by_seat(arena, row, number)
            for row, number in enumerate(numbers.tolist() if keeps_moves else ()):
                position = None if self.positions is None else self.positions.data[self.positions.indices(number)]
                records.append(record_of(arena, row, number, policies, position))
        rows = self.frame({name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]})
        return rows.with_columns([pl.Series(transcripts.COLUMN, calls, pl.String)] if calls else []), records

    def in_chunks(self, games: range, keeps_moves: bool) -> Iterator[tuple[Arena, Ints]]:
        """Play some games at a time, and give the arena whose first tables hold them, with their numbers."""
        with lending() as loans:
            is_saved = self.has_bots() and not self.has_unnamed_code()
            journal = Journal(*loans.journal) if loans.journal and is_saved else None
        arena = Arena(self.lineup, min(len(games), GAMES_AT_ONCE), keeps_moves or journal is not None)
        arena.threads, arena.keeps_prompts = loans.threads, self.is_transcribed
        for start in games[::GAMES_AT_ONCE]:
            numbers = np.arange(start, min(start + GAMES_AT_ONCE, games.stop), dtype=np.int64)
            self._deal(arena, rows := numbers - start, numbers)
            arena.name_games = partial(self._name_games, numbers)
            if journal:
                rows, arena.when_over = rows[journal.restore(arena, numbers)], partial(journal.save, arena, numbers)
            with lending(threads=None, journal=None):  # a bot may play matches of its own
                (arena.play_some_at_a_time if journal else arena.play)(rows)
            yield arena, numbers

    def _name_games(self, numbers: Ints, rows: Ints) -> str:
        more = f", or one of {len(rows) - 1:,} more up to {numbers[rows[-1]]}," * (len(rows) > 1)
        return f"game {numbers[rows[0]]}{more} of this {self.rules.env_id} match, with seed {self.seed}"

    def _deal(self, arena: Arena, rows: Ints, numbers: Ints) -> None:
        seeds = deal_seeds(self.seed, numbers)
        arena.deal(rows, seeds, None if self.positions is None else self.positions.states(numbers, seeds))

    def openings(self, numbers: Ints) -> Structs:
        """These games at their first decisions."""
        arena = Arena(make_lineup(self.rules, "random"), len(numbers))
        Plan._deal(self, arena, np.arange(len(numbers)), numbers)
        return arena.states

    def columns_of(self, arena: Arena, numbers: Ints) -> dict[str, Any]:
        rows, players = np.arange(len(numbers)), self.rules.players
        own = arena.states[: len(rows)], numbers, arena.seeds[rows], arena.seating[rows], arena.decisions[rows]
        counts = {name: getattr(arena, name)[rows].flatten() for name in COUNTS}
        if not any(agent.bans for agent in self.lineup.agents):
            del counts["bans_lifted"]
        starts = {} if self.positions is None else {"position": self.positions.indices(numbers).repeat(players)}
        return result_columns(self.rules, *own) | counts | starts

    def frame(self, columns: Mapping[str, Any]) -> pl.DataFrame:
        return rows_of(self.rules, columns, [agent.name for agent in self.lineup.agents])


def check_unchanged(hashes: Mapping[Path, str]) -> None:
    """Call this after loading agents again, or one name would stand for two of them."""
    for file, was in hashes.items():
        if file_hash(file) != was:
            raise ValueError(f"{file} has changed while its games were being played. Name a copy of it instead.")


def record_of(
    arena: Arena, row: int, number: int, policies: Mapping[str, str], position: Json | None = None
) -> GameRecord:
    """The game at one table of an arena that keeps moves."""
    game = game_at(arena.rules, arena.states, row)
    agents = [arena.lineup.agents[agent].name for agent in arena.seating[row]]
    seed, moves = int(arena.seeds[row]), arena.moves(row)
    remarks = arena.remarks.get(row, ())
    talk = {each.step: each.words for each in remarks if each.words}
    replies = {each.step: each.calls[-1].reply[-LONGEST_REPLY:] for each in remarks if each.calls}
    return GameRecord(
        arena.rules, seed, agents, moves, game.outcome, game.winners, number, policies, position, talk, replies
    )
