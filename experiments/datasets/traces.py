"""A trace: a match's rows, with every decision and event of its games, in memory or in a folder."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import polars as pl

from experiments.evaluation import results
from experiments.frame_files import scan_frame
from tabletop.core.ruleset import Json
from tabletop.inputs.checks import MAX_SEED, look_up, whole_number
from tabletop.inputs.files import user_path
from tabletop.play.game_records import start_of
from tabletop.sim.game import Game

TABLES = ("decisions", "events", "beliefs", "rows")


class Trace:
    """Its frames join on `game`, and the last three on `step` too. One in a folder reads each when it is first used."""

    def __init__(self, settings: Json, tables: Mapping[str, pl.LazyFrame], folder: Path | None = None) -> None:
        self.settings, self._tables, self._folder = settings, tables, folder
        self._written_at = self._stamp()

    def _stamp(self) -> int | None:
        return None if self._folder is None else table_file(self._folder, TABLES[0]).stat().st_mtime_ns

    def scan(self, table: str) -> pl.LazyFrame:
        """For a table that may not fit in memory."""
        if self._stamp() != self._written_at:
            raise ValueError(f"Another trace has replaced this one in {self._folder}. read_trace opens that.")
        return look_up("table", table, self._tables)

    @cached_property
    def rows(self) -> pl.DataFrame:
        return self.scan("rows").collect()

    @cached_property
    def decisions(self) -> pl.DataFrame:
        return self.scan("decisions").collect()

    @cached_property
    def events(self) -> pl.DataFrame:
        return self.scan("events").collect()

    @cached_property
    def beliefs(self) -> pl.DataFrame:
        return self.scan("beliefs").collect()

    def game(self, game: int, step: int | None = None) -> Game:
        """That game as it stood at this decision, or else at its end."""
        is_it = pl.col("game") == whole_number("game", game, 0, MAX_SEED)
        if not (rows := self.scan("rows").filter(is_it).collect().to_dicts()):
            raise ValueError(f"The trace has no game {game}.")
        index, length = rows[0].get("position"), rows[0]["decisions"]
        step = length if step is None else whole_number(f"A step of game {game}", step, 0, length)
        position = None if index is None else self.settings["positions"][index]
        found = start_of(results.rules_in(self.settings), rows[0]["seed"], position)
        for (action,) in self.scan("decisions").filter(is_it, pl.col("step") < step).select("action").collect().rows():
            found.apply(action)
        return found

    def __repr__(self) -> str:
        return f"Trace({self.settings['games']:,} games of {self.settings['env_id']})"


def table_file(folder: Path, table: str) -> Path:
    return folder / f"{table}.parquet"


def read_trace(folder: results.PathLike) -> Trace:
    """One that `trace(out=...)` wrote."""
    files = {table: table_file(user_path(folder), table) for table in TABLES}
    if not all(file.is_file() for file in files.values()):
        raise ValueError(f"{folder} holds no finished trace.")
    head = results.checked_header(files["rows"])
    if results.differences(head, results.read_header(files["decisions"]).get("trace", {})):
        raise ValueError(f"{files['rows']} is not from the trace beside it.")
    return Trace(
        results.settings_in(head), {table: scan_frame(file) for table, file in files.items()}, user_path(folder)
    )
