"""Playing a scenario: the agent has one seat, and the scenario's table has the others, its partners' too."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from agents.caveats import outside_training
from experiments.analysis.frames import ADJUSTED_SHARE
from experiments.benchmark.suites import Scenario, Suite
from experiments.evaluation import transcripts
from experiments.evaluation.parts import ROWS, Frames
from experiments.evaluation.plans import Plan, check_unchanged
from experiments.evaluation.playing import DEFAULT_CONTEXT, PlayContext, play_rows
from tabletop.core.engine import Ints
from tabletop.play.arena import Arena

_KEPT_COLUMNS = ("win_share", "outcome", "decisions", "bot_calls", "fallbacks", ADJUSTED_SHARE, transcripts.COLUMN)


@dataclass(frozen=True)
class ScenarioPlan(Plan):
    """The agent that `seats` gives seat 0 moves to a seat with the role, or to any seat if there is no role."""

    role: str | None = None

    def deal(self, arena: Arena, numbers: Ints) -> None:
        super().deal(arena, numbers)
        rows = np.arange(len(numbers))
        roles = self.rules.roles(arena.tables.states)[rows]
        may_sit = np.full(roles.shape, True) if self.role is None else roles == self.rules.role_number(self.role)
        (agent,) = self.lineup.by_place.values()
        table = 0
        arena.tables.seat(rows, np.where(_agents_seats(may_sit, numbers), agent, table))

    def outside_training(self) -> list[str]:
        """One plan stands for a whole suite, in which the agent takes every role and seat."""

        def in_every_seat(arena: Arena, numbers: Ints) -> None:
            self.deal(arena, numbers)
            (agent,) = self.lineup.by_place.values()
            arena.tables.seating[:] = agent

        return outside_training(self.lineup, self.table, self.seats, in_every_seat)

    def agents_rows(self, games: range, context: PlayContext = DEFAULT_CONTEXT) -> pl.DataFrame:
        """Play these games, and give the agent's own row of each."""
        rows = play_rows(self, games, context)
        may_sit = np.full(len(rows), True) if self.role is None else (rows["role"] == self.role).to_numpy()
        is_agents = _agents_seats(may_sit.reshape(len(games), -1), np.array(games))
        return rows.filter(is_agents.flatten())


def _agents_seats(may_sit: NDArray[np.bool_], numbers: Ints) -> NDArray[np.bool_]:
    """By game and seat, whether the agent sits there. Where it may take several seats, the games take them in turn."""
    rank_of_seat = may_sit.cumsum(axis=1) - 1
    chosen_rank = numbers % may_sit.sum(axis=1)
    return np.asarray(may_sit & (rank_of_seat == chosen_rank[:, None]))


def scenario_plan(
    suite: Suite, scenario: Scenario, agent: Any, deals: int, is_transcribed: bool = False, adjusts_luck: bool = False
) -> ScenarioPlan:
    return ScenarioPlan(
        suite.rules(scenario.players),
        table=scenario.table,
        seats={0: agent},
        games=deals,
        seed=scenario.seed,
        is_transcribed=is_transcribed,
        adjusts_luck=adjusts_luck,
        role=scenario.role,
    )


def play_scenario(
    suite: Suite,
    scenario: Scenario,
    agent: Any,
    is_transcribed: bool,
    adjusts_luck: bool,
    hashes: Mapping[Path, str],
    games: range,
    context: PlayContext,
) -> Frames:
    """One part of a score. Its plan is made here, so that only one copy of a user's model is in memory at a time."""
    with warnings.catch_warnings(action="ignore"):  # they were given when the agent was first loaded
        plan = scenario_plan(suite, scenario, agent, games.stop, is_transcribed, adjusts_luck)
    check_unchanged(hashes)
    rows = plan.agents_rows(games, context)
    return {ROWS: rows.select(name for name in _KEPT_COLUMNS if name in rows.columns)}
