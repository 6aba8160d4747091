"""The Renegades' rows, which every section of the report reads."""

import polars as pl

from experiments.analysis.differences import paired_differences
from experiments.studies.sections import levels
from experiments.studies.survival.games import Survival

SETTING = ["table", "players"]  # agents are compared within a setting
MATCH = [*SETTING, "agent"]
MATCH_NAME = "{agent} against {table} at {players} players"


class Renegades:
    """The study's rows, and the setting that the report's sentences focus on.

    Attributes:
        study: The study's settings.
        rows: A row for each Renegade in each game.
        baseline: The first agent, with which the others are compared.
        table: The opponents in focus, which are the first in the settings.
        size: The number of players in focus.
        place: The setting in focus, as the start of a sentence.
    """

    def __init__(self, study: Survival, rows: pl.DataFrame) -> None:
        self.study = study
        self.rows = rows
        self.baseline: str = levels(rows, "agent")[0]
        self.table: str = levels(rows, "table")[0]
        self.size = study.focus_players
        self.place = f"Against {self.table} at {self.size} players"

    def at_size(self, frame: pl.DataFrame) -> pl.DataFrame:
        """A frame's rows at the number of players in focus."""
        return frame.filter(players=self.size)

    def at_table(self, frame: pl.DataFrame) -> pl.DataFrame:
        """A frame's rows against the opponents in focus."""
        return frame.filter(table=self.table)

    def in_focus(self, frame: pl.DataFrame) -> pl.DataFrame:
        """A frame's rows at both the number of players and the opponents in focus."""
        return frame.filter(players=self.size, table=self.table)

    def against_baseline(self, value: pl.Expr) -> pl.DataFrame:
        """Each agent's rate of `value` minus the baseline's, on the same deals."""
        return paired_differences(self.rows, value, "agent", self.baseline, SETTING)
