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
    """Four data frames about the same games. All have the column `game`, and all except `rows` have `step`.

    `trace` and `read_trace` make one. A trace in a folder reads each frame when it is first used.

    Attributes:
        settings: The settings of the match.
    """

    def __init__(self, settings: Json, tables: Mapping[str, pl.LazyFrame], folder: Path | None = None) -> None:
        self.settings = settings
        self._tables = tables
        self._folder = folder
        self._written_at = self._last_written()

    def __repr__(self) -> str:
        return f"Trace({self.settings['games']:,} games of {self.settings['env_id']})"

    @cached_property
    def rows(self) -> pl.DataFrame:
        """The match's rows, one for each seat of each game."""
        return self.scan("rows").collect()

    @cached_property
    def decisions(self) -> pl.DataFrame:
        """A row for each decision, forced ones included, with the state just before it."""
        return self.scan("decisions").collect()

    @cached_property
    def events(self) -> pl.DataFrame:
        """A row for each event, with the step that caused it."""
        return self.scan("events").collect()

    @cached_property
    def beliefs(self) -> pl.DataFrame:
        """A row for each other seat at each decision with a choice. It is empty unless an agent was asked."""
        return self.scan("beliefs").collect()

    def scan(self, table: str) -> pl.LazyFrame:
        """Give one of the four frames lazily, since it may not fit in memory.

        Raises:
            ValueError: If there is no such frame, or another trace has been written to the folder.
        """
        if self._last_written() != self._written_at:
            raise ValueError(
                f"Another trace has replaced this one in {self._folder}. Use read_trace to open the new one."
            )
        return look_up("table", table, self._tables)

    def game(self, game: int, step: int | None = None) -> Game:
        """Give a game as it stood just before a decision, to look at or to play on.

        Args:
            game: Its number.
            step: The decision. By default, the game is at its end.

        Raises:
            ValueError: If the trace has no such game or step.
        """
        is_this_game = pl.col("game") == whole_number("game", game, 0, MAX_SEED)
        rows = self.scan("rows").filter(is_this_game).collect()
        if rows.is_empty():
            raise ValueError(f"The trace has no game {game}.")
        row = rows.row(0, named=True)
        length = row["decisions"]
        step = length if step is None else whole_number(f"A step of game {game}", step, 0, length)

        position_index = row.get("position")
        position = None if position_index is None else self.settings["positions"][position_index]
        replayed = start_of(results.rules_in(self.settings), row["seed"], position)
        earlier = self.scan("decisions").filter(is_this_game, pl.col("step") < step).select("action").collect()
        for action in earlier["action"]:
            replayed.apply(action)
        return replayed

    def _last_written(self) -> int | None:
        if self._folder is None:
            return None
        return table_file(self._folder, "decisions").stat().st_mtime_ns


def table_file(folder: Path, table: str) -> Path:
    """Where a trace's folder keeps one of its frames."""
    return folder / f"{table}.parquet"


def read_trace(folder: results.PathLike) -> Trace:
    """Open the folder that `trace(out=...)` wrote.

    Raises:
        ValueError: If a file is missing, or the files are not from one trace.
    """
    path = user_path(folder)
    files = {table: table_file(path, table) for table in TABLES}
    if not all(file.is_file() for file in files.values()):
        raise ValueError(f"{folder} holds no finished trace.")
    header = results.checked_header(files["rows"])
    decisions_header = results.read_header(files["decisions"]).get("trace", {})
    if results.differences(header, decisions_header):
        raise ValueError(f"{files['rows']} is not from the trace beside it.")
    tables = {table: scan_frame(file) for table, file in files.items()}
    return Trace(results.settings_in(header), tables, path)
