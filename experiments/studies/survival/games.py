"""Each Renegade at each table and size, on the same deals."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import polars as pl

from bang_env.characters import Role
from experiments.evaluation.parts import Frames
from experiments.evaluation.plans import Plan
from experiments.settings_files import whole
from experiments.studies.replays import Replay, labelled
from experiments.studies.study import Games, Match, MoreNames, Names, Options, Size, Sizes, Study, names_of, rules_for
from tabletop.core.ruleset import Ruleset

ROLES = [role.label for role in Role]
IS_RENEGADE = pl.col("classic_role") == "renegade"


@dataclass(frozen=True)
class Survival(Study):
    agents: Names
    tables: Names
    players: Sizes
    games: Games
    slow_tables: MoreNames
    slow_table_games: Games
    slow_agents: MoreNames
    slow_agent_games: Games
    focus_players: Size
    early_rounds: Annotated[int, whole(1, 100)]
    options: Options

    def matches(self, out: Path) -> list[Match]:
        if self.focus_players not in self.players:
            raise ValueError(f"focus_players is {self.focus_players}, which is not among players, {self.players}.")
        focus = mortal_rules(self.options, self.focus_players, self.game)
        agents = names_of("agents and slow_agents", self.agents + self.slow_agents, focus)
        tables = names_of("tables and slow_tables", self.tables + self.slow_tables, focus)
        return [
            Match(
                {"table": tables[table], "agent": agents[agent]},
                Plan(rules_for(self.game, self.options, size), table, {"renegade": agent}, games, self.seed),
                keep=IS_RENEGADE,
                watch=hostile_acts if size == self.focus_players else None,
            )
            for table in tables
            for agent in agents
            for size in ([self.focus_players] if agent in self.slow_agents else self.players)
            for games in [self._games(agent, table)]
        ]

    def _games(self, agent: str, table: str) -> int:
        at_table = self.slow_table_games if table in self.slow_tables else self.games
        return min(at_table, self.slow_agent_games) if agent in self.slow_agents else at_table


def mortal_rules(options: Options, players: int, game: str = "bang") -> Ruleset:
    rules = rules_for(game, options, players)
    if rules.options["walkers"]:
        raise ValueError("This study cannot use walkers: an eliminated Renegade would play on, and could still win.")
    return rules


def hostile_acts(replay: Replay) -> Frames:
    """A row for each hostile act of a Renegade, with the true balance of power just before it."""
    seats, pieces = replay.rules.players, []
    players = replay.states["players"][:, :seats]
    while len(replay.rows):
        movers = replay.states["mover"][replay.rows]
        is_theirs = players["role"][replay.rows, movers] == Role.RENEGADE
        rows, movers = replay.rows[is_theirs], movers[is_theirs]
        before, lives = players["harmed"][rows, movers], np.maximum(players["life"][rows], 0)
        turns = replay.states["turns_ended"][rows] + 1
        replay.step()
        acts, targets = np.nonzero(players["harmed"][rows, movers] > before)
        roles, lives = players["role"][rows[acts]], lives[acts]
        pieces.append(
            {
                "row": rows[acts],
                "seat": movers[acts],
                "turn": turns[acts],
                "target_role": players["role"][rows[acts], targets],
                "law_life": (lives * np.isin(roles, [Role.SHERIFF, Role.DEPUTY])).sum(1),
                "outlaw_life": (lives * (roles == Role.OUTLAW)).sum(1),
                "outlaws_living": ((lives > 0) & (roles == Role.OUTLAW)).sum(1),
                "others_living": (lives > 0).sum(1) - 1,
            }
        )
    return {"acts": replay.table(pieces).with_columns(labelled("target_role", ROLES))}


STUDY = Survival
