"""Playing a scenario: the agent has one seat, and the scenario's table has the others, its partners' too."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from experiments.benchmark.suites import Scenario, Suite
from experiments.evaluation.parts import ROWS, Tables
from experiments.evaluation.plans import Plan, check_unchanged
from experiments.evaluation.transcripts import COLUMN
from tabletop.core.engine import Ints
from tabletop.play.arena import Arena


@dataclass(frozen=True)
class ScenarioPlan(Plan):
    """The agent that `seats` gives seat 0 moves to a seat with the role."""

    role: str | None = None

    def _deal(self, arena: Arena, rows: Ints, numbers: Ints) -> None:
        super()._deal(arena, rows, numbers)
        roles = self.rules.roles(arena.states)[rows]
        may_sit = np.full(roles.shape, True) if self.role is None else roles == self.rules.role_number(self.role)
        arena.seating[rows] = np.where(_seat_among(may_sit, numbers), self.lineup.by_seat[0], 0)

    def agents_rows(self, games: range) -> pl.DataFrame:
        rows = self.play(games)
        may_sit = np.full(len(rows), True) if self.role is None else (rows["role"] == self.role).to_numpy()
        return rows.filter(_seat_among(may_sit.reshape(len(games), -1), np.array(games)).flatten())


def _seat_among(may_sit: NDArray[np.bool_], numbers: Ints) -> NDArray[np.bool_]:
    """Where several seats have the role, the games take them in turn."""
    return np.asarray(may_sit & (may_sit.cumsum(1) == 1 + (numbers % may_sit.sum(1))[:, None]))


def scenario_plan(
    suite: Suite, scenario: Scenario, agent: Any, deals: int, is_transcribed: bool = False
) -> ScenarioPlan:
    players, role, table, seed = scenario
    return ScenarioPlan(suite.rules(players), table, {0: agent}, deals, seed, is_transcribed=is_transcribed, role=role)


def play_scenario(
    suite: Suite,
    scenario: Scenario,
    agent: Any,
    games: range,
    is_transcribed: bool = False,
    hashes: Mapping[Path, str] | None = None,
) -> Tables:
    """The plan is made here, so that only one copy of a user's model lives at a time."""
    with warnings.catch_warnings(action="ignore"):  # they were given when the agent was first loaded
        plan = scenario_plan(suite, scenario, agent, games.stop, is_transcribed)
    check_unchanged(hashes or {})
    return {
        ROWS: plan.agents_rows(games).select(
            "win_share", "outcome", "bot_calls", "fallbacks", *[COLUMN] * is_transcribed
        )
    }
