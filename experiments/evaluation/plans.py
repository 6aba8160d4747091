"""A match as a plan: which games are played, and the rows that a range of them gives."""

import warnings
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from agents.fingerprints import agents_hash, released_agents_hash
from agents.names import files_of, is_in_memory, make_lineup, policy_hashes
from tabletop.core.engine import Ints, deal_seeds
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import valid_seed, whole_number
from tabletop.inputs.users_code import is_users_fault
from tabletop.play.arena import Arena
from tabletop.play.game_records import GameRecord
from tabletop.play.lineup import Lineup, PythonAgent
from tabletop.sim.game import game_at

MAX_GAMES = 10**12
RECORD_COLUMN = "record"
"""In the parts of a recorded match, each game's first row carries the lines of its record here."""
_GAMES_AT_ONCE = 1024  # their states fit the processor's cache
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

    def __post_init__(self) -> None:
        object.__setattr__(self, "games", whole_number("games", self.games, 1, MAX_GAMES))
        object.__setattr__(self, "seed", valid_seed(self.seed))
        _ = self.lineup  # a misspelt agent is an error now, and not in a worker

    @cached_property
    def lineup(self) -> Lineup:
        with warnings.catch_warnings(action="ignore") if "is_sent" in vars(self) else nullcontext():  # said already
            return replace(make_lineup(self.rules, self.table, self.seats), released_streams=self.released_streams)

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
            "options": self.rules.options,
            "games": self.games,
            "seed": self.seed,
            "table": lineup.agents[0].name,
            "seats": {
                **{self.rules.role_names[role]: lineup.agents[agent].name for role, agent in lineup.by_role.items()},
                **{str(seat): lineup.agents[agent].name for seat, agent in lineup.by_seat.items()},
            },
            "agents_hash": agents_hash(lineup, self._files()),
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

    def has_unnamed_code(self) -> bool:
        """Whether a bot lives in memory alone, so that `settings` cannot tell it from another of its name."""
        return any(map(is_in_memory, self._choices()))

    def _choices(self) -> list[Any]:
        return [self.table, *(self.seats or {}).values()]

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
        arena = Arena(self.lineup, min(len(games), _GAMES_AT_ONCE), keeps_moves)
        chunks, records = [], []
        for start in range(0, len(games), _GAMES_AT_ONCE):
            numbers = games[start : start + _GAMES_AT_ONCE]
            chunks.append(self._play_chunk(arena, numbers))
            if keeps_moves:
                policies = policy_hashes(self.lineup)
                records += [record_of(arena, row, number, policies) for row, number in enumerate(numbers)]
        return self._frame({name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}), records

    def _deal(self, arena: Arena, rows: Ints, numbers: Ints) -> None:
        arena.deal(rows, deal_seeds(self.seed, numbers))

    def _play_chunk(self, arena: Arena, games: range) -> dict[str, Any]:
        players, rows = self.rules.players, np.arange(len(games), dtype=np.int64)
        numbers = rows + games.start
        self._deal(arena, rows, numbers)
        try:
            arena.play(rows)
        except Exception as error:
            if is_users_fault(error) and len(asked := numbers[arena.last_asked]):
                where = f"game {asked[0]}" + f", or one of {len(asked) - 1:,} more up to {asked[-1]}," * (
                    len(asked) > 1
                )
                error.add_note(f"That was in {where} of this match of {self.rules.env_id}, whose seed is {self.seed}.")
            raise
        states = arena.states[: len(games)]
        tallies = self.rules.tallies(states)
        shares = states["win_shares"][:, :players].flatten()
        return {
            "game": numbers.repeat(players),
            "seat": np.tile(np.arange(players), len(games)),
            "agent": arena.seating[rows].flatten(),
            "won": shares > 0,
            "win_share": shares,
            "reward": states["returns"][:, :players].flatten(),
            "outcome": states["outcome"].repeat(players),
            "seed": arena.seeds[rows].repeat(players),
            "players": np.full(len(shares), players),
            "decisions": arena.decisions[rows].repeat(players),
            **{name: tallies[name].flatten() for name in self.rules.tallies_type.FIELDS},
            "bot_calls": arena.bot_calls[rows].flatten(),
            "fallbacks": arena.fallbacks[rows].flatten(),
        }

    def _frame(self, columns: dict[str, Any]) -> pl.DataFrame:
        rules = self.rules
        labels = {
            "agent": [agent.name for agent in self.lineup.agents],
            "outcome": rules.outcomes,
            **rules.tally_labels,
        }
        series = []
        for name, values in columns.items():
            column = pl.Series(name, values)
            if column.dtype.is_integer() and name not in ("game", "seed"):
                column = column.cast(pl.Int32)  # wide enough for users' arithmetic
                if name in rules.tallies_type.FIELDS and values.min() < 0:
                    column = column.set(column < 0, None)
            series.append(pl.Series(name, labels[name], pl.String).gather(column) if name in labels else column)
        front = [name for name in ("game", "seat", "role", "agent") if name in columns]
        return pl.DataFrame(series).select(*front, pl.exclude(front))


def record_of(arena: Arena, row: int, number: int, policies: Mapping[str, str]) -> GameRecord:
    """The game at one table of an arena that keeps moves."""
    game = game_at(arena.rules, arena.states, row)
    agents = [arena.lineup.agents[agent].name for agent in arena.seating[row]]
    seed, moves = int(arena.seeds[row]), arena.moves(row)
    return GameRecord(arena.rules, seed, agents, moves, game.outcome, game.winners, number, policies)


def play_part(plan: Plan, games: range) -> pl.DataFrame:
    return plan.play(games)
