"""The matches of `balance` for a single agent, with the variants played at every number of players."""

from dataclasses import dataclass

from experiments.studies.balance.games import BalanceStudy
from experiments.studies.populations import Population
from experiments.studies.study import Games, MoreNames, Name
from tabletop.core.ruleset import Ruleset


@dataclass(frozen=True)
class Roles(BalanceStudy):
    """Its settings are explained in `settings.toml`."""

    TALLIES = ("classic_role", "character", "turns")

    table: Name
    character_editions: MoreNames
    character_games: Games

    def populations_for(self, rules: Ruleset) -> list[Population]:
        return [Population(self.table, labels={}, seed=self.seed)]

    def variant_sizes(self) -> list[int]:
        return self.players

    def focus_editions(self) -> list[str]:
        return self.character_editions

    def games_in_focus(self) -> int:
        return self.character_games


STUDY = Roles
