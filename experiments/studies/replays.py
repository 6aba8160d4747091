"""Finished games played again side by side, one decision at a time, so that a study can look at every state."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, cast

import numpy as np
import polars as pl

from experiments.datasets.retracing import finished, frames_of
from tabletop.core.engine import Ints
from tabletop.core.moves import Move
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs
from tabletop.play.engine_loop import NO_ACTION
from tabletop.play.game_records import GameRecord
from tabletop.play.lineup import Agent


class Replay:
    """Watching a replay cannot change a game, and works whichever agents played it."""

    def __init__(self, records: Sequence[GameRecord]) -> None:
        """The records are a match's own, whose moves know their actions' numbers."""
        self.rules = records[0].rules
        self._numbers = np.array([record.number for record in records], np.int64)
        self._seeds = np.array([record.seed for record in records], np.int64)
        self._actions = np.full((len(records), max(len(record.moves) for record in records) + 1), NO_ACTION)
        for row, record in enumerate(records):
            self._actions[row, : len(record.moves)] = [cast(Move, move).action for _, move in record.moves]
        self._done = 0
        self.states = np.zeros(len(records), self.rules.state_type.DTYPE)
        self.rows = np.arange(len(records))  # the games that have a decision to make
        self.rules.engine.start_many(self.states, self.rows, self.rules.blank, self._seeds)

    @property
    def actions(self) -> Ints:
        """What is about to be done in each of `rows`."""
        return np.asarray(self._actions[self.rows, self._done], np.int64)

    def step(self) -> None:
        _stepper(self.rules.engine.apply)(self.states, self.rows, self.actions)
        self._done += 1
        self.rows = self.rows[self.actions != NO_ACTION]

    def trace(self, reader: Agent | None = None) -> dict[str, pl.DataFrame]:
        """The frames of these games' trace. Each row also has `seed` and `players`, which name its deal."""
        rows, openings = np.arange(len(self._seeds)), np.zeros(len(self._seeds), self.rules.state_type.DTYPE)
        self.rules.engine.start_many(openings, rows, self.rules.blank, self._seeds)
        played, _ = finished(
            self.rules, self._numbers, openings, self._actions.astype(np.int16), (self._actions != NO_ACTION).sum(1)
        )
        deals = pl.DataFrame({"game": self._numbers, "seed": self._seeds}).with_columns(
            players=pl.lit(self.rules.players, pl.Int32)
        )
        return {
            name: deals.join(frame, on="game", maintain_order="right")
            for name, frame in frames_of(self.rules, played, reader).items()
        }

    def table(self, pieces: list[dict[str, Any]]) -> pl.DataFrame:
        """Join pieces of columns. Their `row` becomes the game's number and seed, and sets the order."""
        columns = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
        rows = columns.pop("row")
        deal = {"game": self._numbers[rows], "seed": self._seeds[rows]}
        found = pl.DataFrame(deal | {"players": np.full(len(rows), self.rules.players, np.int32)} | columns)
        found = found.with_columns(pl.selectors.integer().exclude("game", "seed").cast(pl.Int32))
        return found.sort("game", maintain_order=True)


def labelled(column: str, names: list[str]) -> pl.Expr:
    """A column of codes as their names."""
    return pl.col(column).replace_strict(range(len(names)), names, return_dtype=pl.Enum(names))


@cache
def _stepper(apply: Callable[[Any, int], None]) -> Callable[[Structs, Ints, Ints], None]:
    @kernel
    def step(states: Structs, rows: Ints, actions: Ints) -> None:
        for index in range(len(rows)):
            apply(states[rows[index]], actions[index])

    return step
