"""Renegades trained with and without the survival reward, in pairs that share a training seed."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated

from agents.extras import require
from experiments.evaluation.plans import Plan
from experiments.selfplay.settings import Settings, without_aliases
from experiments.settings_files import several, whole
from experiments.studies.populations import train_all
from experiments.studies.study import Games, Match, MoreNames, Name, Names, Options, Size, Study, names_of
from experiments.studies.survival.games import IS_RENEGADE, mortal_rules
from experiments.workers import Workers
from tabletop.inputs.checks import known_keys

REWARDS = ("win", "survival")
_SET_BY_THE_STUDY = ("game", "options", "table_sizes", "role", "opponents", "reward", "steps", "seed")


@dataclass(frozen=True)
class SurvivalReward(Study):
    players: Size
    training_seeds: Annotated[list[int], several(whole(0, 2**32 - 1), least=3)]
    steps: Annotated[int, whole(1, 10**12)]
    opponents: Name
    tables: Names
    games: Games
    slow_tables: MoreNames
    slow_table_games: Games
    early_rounds: Annotated[int, whole(1, 100)]
    options: Options
    training: Options

    def _runs(self, out: Path) -> list[tuple[Settings, Path]]:
        free = [each.name for each in fields(Settings) if each.name not in _SET_BY_THE_STUDY]
        shared = {"evaluation_games": 0, "checkpoints": 1} | known_keys(
            "training setting", without_aliases(self.training), free
        )
        shared |= {"game": self.game, "options": self.options | {"players": self.players}, "role": "renegade"}
        shared |= {"opponents": self.opponents, "steps": self.steps}
        return [
            (Settings.read(shared | {"reward": reward, "seed": seed}), out.resolve() / "training" / f"{reward}-{seed}")
            for seed in self.training_seeds
            for reward in REWARDS
        ]

    def _tables(self) -> dict[str, str]:
        rules = mortal_rules(self.options, self.players, self.game)
        return names_of("tables and slow_tables", self.tables + self.slow_tables, rules)

    def check(self, out: Path) -> None:
        require("train", "The study survival-reward")
        self._tables()
        self._runs(out)

    def prepare(self, out: Path, workers: Workers, progress: bool) -> None:
        train_all(self._runs(out), workers, progress)

    def matches(self, out: Path) -> list[Match]:
        rules, matches = mortal_rules(self.options, self.players, self.game), []
        for table, name in self._tables().items():
            games = self.games if table in self.tables else self.slow_table_games
            for run, folder in self._runs(out):
                # Each pair has deals of its own, so that the spread between pairs includes the luck of the deals.
                plan = Plan(rules, table, {"renegade": folder}, games, self.seed + run.seed)
                labels = {"table": name, "agent": str(run.reward), "training_seed": str(run.seed)}
                matches.append(Match(labels, plan, IS_RENEGADE))
        return matches


STUDY = SurvivalReward
