"""The matches of each population against itself, for each edition, number of players and variant."""

from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from bang_env.tallies import Tallies
from experiments.evaluation.plans import Plan
from experiments.settings_files import distinct
from experiments.studies.populations import Population, PopulationStudy
from experiments.studies.study import Games, Match, NamedOptions, Size, Sizes, Study, check_focus, rules_for
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import unknown


@dataclass(frozen=True)
class BalanceStudy(Study):
    """The matches of `balance` and `roles`, which differ in who plays and in which matches get the most games."""

    TALLIES: ClassVar[tuple[str, ...]]
    """The tally columns that are stored in the rows."""

    games: Games
    players: Sizes
    focus_players: Size
    editions: NamedOptions
    variants: NamedOptions

    @abstractmethod
    def populations_for(self, rules: Ruleset) -> list[Population]:
        """The agents that each play in every seat under these rules."""

    @abstractmethod
    def variant_sizes(self) -> list[int]:
        """The numbers of players at which the variants are played."""

    @abstractmethod
    def focus_editions(self) -> list[str]:
        """The editions whose characters are compared, at `focus_players`."""

    @abstractmethod
    def games_in_focus(self) -> int:
        """The number of games for the comparison of characters."""

    @property
    def first_edition(self) -> str:
        """The edition that the others are compared with."""
        return next(iter(self.editions))

    def base_of(self, variant: str) -> str:
        """The edition that a variant changes, and is compared with."""
        return self._checked_edition(self.variants[variant].get("base", self.first_edition))

    def matches(self, out: Path) -> list[Match]:
        if not self.editions:
            raise ValueError("The setting editions must list at least one edition.")
        distinct("editions and variants", [*self.editions, *self.variants])
        for edition in self.focus_editions():
            self._checked_edition(edition)
        check_focus(self.focus_players, self.players)

        matches = []
        for edition, options in self.editions.items():
            for size in self.players:
                matches += self._matches_under(edition, options, size)
        for variant, changes in self.variants.items():
            options = self.editions[self.base_of(variant)] | changes
            options.pop("base", None)
            for size in self.variant_sizes():
                matches += self._matches_under(variant, options, size)
        return matches

    def _matches_under(self, name: str, options: Json, size: int) -> list[Match]:
        rules = rules_for(self.game, options, size)
        games = self.games
        if size == self.focus_players and name in self.focus_editions():
            games = max(games, self.games_in_focus())
        unused_tallies = [tally for tally in Tallies.FIELDS if tally not in self.TALLIES]
        matches = []
        for population in self.populations_for(rules):
            plan = Plan(rules, population.agent, None, games, population.seed)
            matches.append(Match(population.labels | {"rules": name}, plan, without=unused_tallies))
        return matches

    def _checked_edition(self, name: object) -> str:
        if not isinstance(name, str) or name not in self.editions:
            raise unknown("edition", name, self.editions)
        return name


@dataclass(frozen=True)
class Balance(PopulationStudy, BalanceStudy):
    """Its settings are explained in `settings.toml`."""

    TALLIES = ("classic_role", "character", "seats_after_sheriff", "turns")

    focus_games: Games

    def variant_sizes(self) -> list[int]:
        return [self.focus_players]

    def focus_editions(self) -> list[str]:
        return list(self.editions)

    def games_in_focus(self) -> int:
        return self.focus_games


STUDY = Balance
