"""Each population at its own table, by edition and size, and under each variant."""

from dataclasses import dataclass
from pathlib import Path

from bang_env.tallies import Tallies
from experiments.evaluation.plans import Plan
from experiments.settings_files import distinct
from experiments.studies.populations import PopulationStudy
from experiments.studies.study import Games, Match, NamedOptions, Size, Sizes, rules_for

_UNUSED = [name for name in Tallies.FIELDS if name not in ("classic_role", "character", "seats_after_sheriff", "turns")]


@dataclass(frozen=True)
class Balance(PopulationStudy):
    players: Sizes
    focus_players: Size
    focus_games: Games
    editions: NamedOptions
    variants: NamedOptions

    def matches(self, out: Path) -> list[Match]:
        if not self.editions:
            raise ValueError("editions needs at least one.")
        if (focus := self.focus_players) not in self.players:
            raise ValueError(f"focus_players is {focus}, which is not among players, {self.players}.")
        distinct("editions and variants", [*self.editions, *self.variants])
        first = next(iter(self.editions.values()))
        tables = [
            (name, rules_for(self.game, options, size), max(self.games, self.focus_games * (size == focus)))
            for name, options in self.editions.items()
            for size in self.players
        ]
        tables += [(name, rules_for(self.game, first | own, focus), self.games) for name, own in self.variants.items()]
        return [
            Match(label | {"rules": name}, Plan(rules, population, None, games, seed), without=_UNUSED)
            for name, rules, games in tables
            for population, label, seed in self.each(rules)
        ]


STUDY = Balance
