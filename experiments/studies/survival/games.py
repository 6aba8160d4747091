"""The matches of each Renegade against each kind of opponent, for each number of players, on the same deals."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import polars as pl

from bang_env.characters import Role
from experiments.evaluation.plans import Plan
from experiments.settings_files import whole
from experiments.studies.study import (
    Games,
    Match,
    MoreNames,
    Names,
    Options,
    Size,
    Sizes,
    Study,
    check_focus,
    names_of,
    rules_for,
)
from experiments.studies.survival.acts import hostile_acts
from tabletop.core.ruleset import Ruleset

ROLES = [role.label for role in Role]
IS_RENEGADE = pl.col("classic_role") == "renegade"


@dataclass(frozen=True)
class Survival(Study):
    """Its settings are explained in `settings.toml`."""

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
        check_focus(self.focus_players, self.players)
        focus_rules = mortal_rules(self.options, self.focus_players, self.game)
        agents = names_of("agents and slow_agents", self.agents + self.slow_agents, focus_rules)
        tables = names_of("tables and slow_tables", self.tables + self.slow_tables, focus_rules)
        matches = []
        for table, table_name in tables.items():
            for agent, agent_name in agents.items():
                labels = {"table": table_name, "agent": agent_name}
                sizes = [self.focus_players] if agent in self.slow_agents else self.players
                matches += [self._match(labels, agent, table, size) for size in sizes]
        return matches

    def _match(self, labels: dict[str, str], agent: str, table: str, size: int) -> Match:
        games = self.slow_table_games if table in self.slow_tables else self.games
        if agent in self.slow_agents:
            games = min(games, self.slow_agent_games)
        plan = Plan(rules_for(self.game, self.options, size), table, {"renegade": agent}, games, self.seed)
        return Match(labels, plan, keep=IS_RENEGADE, watch=hostile_acts if size == self.focus_players else None)


def mortal_rules(options: Options, players: int, game: str = "bang") -> Ruleset:
    """`rules_for`, for a study in which an eliminated player must be out of the game."""
    rules = rules_for(game, options, players)
    if rules.options["walkers"]:
        raise ValueError("This study cannot use walkers, because an eliminated Renegade would play on and could win.")
    return rules


STUDY = Survival
