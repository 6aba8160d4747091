"""Each agent in each role at a table of each agent, on the same deals."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import polars as pl

from experiments.evaluation.plans import Plan
from experiments.settings_files import whole
from experiments.studies.study import Games, Match, Name, Names, Options, Size, Study, names_of, rules_for


@dataclass(frozen=True)
class CrossPlay(Study):
    game: Name = field()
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
        roles = [rules.role_names[role] for role in sorted(set(rules.roles(rules.blank)[0].tolist()) - {-1})]
        places: dict[str | int, pl.Expr] = {role: pl.col("role") == role for role in roles} or {0: pl.col("seat") == 0}
        matches = []
        for table in names:
            for agent in names:
                labels = {"agent": names[agent], "table": names[table]}
                # At its own table, one match shows an agent in every role.
                seatings = [(None, pl.any_horizontal(places.values()))]
                for seats, keep in seatings if agent == table else [({key: agent}, places[key]) for key in places]:
                    matches.append(Match(labels, Plan(rules, table, seats, self.games, self.seed), keep))
        return matches


STUDY = CrossPlay
