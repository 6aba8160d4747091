"""The matches of each agent in each role against each other agent, on the same deals."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import polars as pl

from experiments.evaluation.plans import Plan
from experiments.settings_files import whole
from experiments.studies.study import Games, Match, Name, Names, Options, Size, Study, names_of, rules_for
from tabletop.core.ruleset import Ruleset


@dataclass(frozen=True)
class CrossPlay(Study):
    """Its settings are explained in `settings.toml`."""

    game: Name = field()  # any game, and so without the default that other studies have
    players: Size
    agents: Names
    games: Games
    resamples: Annotated[int, whole(20, 10**6)]
    options: Options

    def matches(self, out: Path) -> list[Match]:
        if len(self.agents) < 2:
            raise ValueError("A ladder needs at least two agents.")
        rules = rules_for(self.game, self.options, self.players)
        names = names_of("agents", self.agents, rules)
        places = _places(rules)

        matches = []
        for table in names:
            plan = Plan(rules, table, None, self.games, self.seed)
            for agent in names:
                labels = {"agent": names[agent], "table": names[table]}
                if agent == table:  # against itself, one match shows an agent in every role
                    matches.append(Match(labels, plan, keep=pl.any_horizontal(places.values())))
                    continue
                for place, is_in_place in places.items():
                    matches.append(Match(labels, plan.with_agent(place, agent), keep=is_in_place))
        return matches


def _places(rules: Ruleset) -> dict[str | int, pl.Expr]:
    """The roles in which an agent is tested, each with a filter for its rows. A game without fixed roles has seat 0."""
    numbers = {role for role in rules.roles(rules.blank)[0].tolist() if role >= 0}
    if not numbers:
        return {0: pl.col("seat") == 0}
    roles = [rules.role_names[number] for number in sorted(numbers)]
    return {role: pl.col("role") == role for role in roles}


STUDY = CrossPlay
