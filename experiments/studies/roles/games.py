"""One agent in every seat, under each edition and variant, on the same deals."""

from dataclasses import dataclass
from pathlib import Path

from bang_env.tallies import Tallies
from experiments.evaluation.plans import Plan
from experiments.settings_files import distinct
from experiments.studies.study import Games, Match, MoreNames, Name, NamedOptions, Size, Sizes, Study, rules_for
from tabletop.core.ruleset import Json
from tabletop.inputs.checks import unknown

_UNUSED = [name for name in Tallies.FIELDS if name not in ("classic_role", "character", "turns")]


@dataclass(frozen=True)
class Roles(Study):
    table: Name
    players: Sizes
    games: Games
    focus_players: Size
    character_editions: MoreNames
    character_games: Games
    editions: NamedOptions
    variants: NamedOptions

    def base_of(self, variant: str) -> str:
        return self._edition(self.variants[variant].get("base", next(iter(self.editions))))

    def _edition(self, name: object) -> str:
        if not isinstance(name, str) or name not in self.editions:
            raise unknown("edition", name, self.editions)
        return name

    def _options(self) -> dict[str, Json]:
        if not self.editions:
            raise ValueError("editions needs at least one.")
        distinct("editions and variants", [*self.editions, *self.variants])
        return self.editions | {
            name: self.editions[self.base_of(name)] | {key: value for key, value in changes.items() if key != "base"}
            for name, changes in self.variants.items()
        }

    def matches(self, out: Path) -> list[Match]:
        options, larger = self._options(), [self._edition(name) for name in self.character_editions]
        if self.focus_players not in self.players:
            raise ValueError(f"focus_players is {self.focus_players}, which is not among players, {self.players}.")
        matches = []
        for name in options:
            for size in self.players:
                is_larger = name in larger and size == self.focus_players
                games = max(self.games, self.character_games) if is_larger else self.games
                plan = Plan(rules_for(self.game, options[name], size), self.table, None, games, self.seed)
                matches.append(Match({"rules": name}, plan, without=_UNUSED))
        return matches


STUDY = Roles
