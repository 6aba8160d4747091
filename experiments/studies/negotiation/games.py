"""Games that are traced round by round, and experiments that change one player's behaviour or the rules."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import polars as pl

from agents.tuning import heuristic
from experiments.evaluation.plans import Plan
from experiments.settings_files import distinct, real, several
from experiments.studies.negotiation.rounds import rounds_and_proposals
from experiments.studies.study import (
    Games,
    Match,
    MoreNames,
    NamedOptions,
    Names,
    Options,
    Size,
    Study,
    names_of,
    rules_for,
    version_of,
)

USUAL = "usual rules"


@dataclass(frozen=True)
class Negotiation(Study):
    """Its settings are explained in `settings.toml`."""

    players: Size
    tables: Names
    games: Games
    slow_tables: MoreNames
    slow_table_games: Games
    lie_rates: Annotated[list[float], several(real(0, 1), least=0)]
    leaving_prices: Annotated[list[float], several(real(-1e6, 1e6), least=0)]
    options: Options
    variants: NamedOptions
    game: Annotated[str, version_of("million")] = field(default="million", kw_only=True)

    def matches(self, out: Path) -> list[Match]:
        rules = rules_for(self.game, self.options, self.players)
        names = names_of("tables and slow_tables", self.tables + self.slow_tables, rules)
        distinct("variants", [USUAL, *self.variants])

        matches = []
        for table, name in names.items():
            games = self.games if table in self.tables else self.slow_table_games
            plan = Plan(rules, table, None, games, self.seed)
            matches.append(Match(_labels(name, "none", USUAL), plan, watch=rounds_and_proposals))

        # The experiments are played against the first agent of `tables`.
        table = self.tables[0]
        for variant, changes in self.variants.items():
            changed_rules = rules_for(self.game, self.options | changes, self.players)
            plan = Plan(changed_rules, table, None, self.games, self.seed)
            matches.append(Match(_labels(names[table], "rules", variant), plan))
        agents_by_habit = {
            "lie_rate": {rate: heuristic(lie_rate=rate, snitch_lie_rate=rate) for rate in self.lie_rates},
            "leaving_price": {price: heuristic(leaving_price=price) for price in self.leaving_prices},
        }
        for habit, agents in agents_by_habit.items():
            for level, agent in agents.items():
                plan = Plan(rules, table, {0: agent}, self.games, self.seed)
                matches.append(Match(_labels(names[table], habit, str(level)), plan, keep=pl.col("seat") == 0))
        return matches


def _labels(table: str, experiment: str, level: str) -> dict[str, str]:
    return {"table": table, "experiment": experiment, "level": level}


STUDY = Negotiation
