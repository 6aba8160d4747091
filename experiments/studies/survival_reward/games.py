"""Renegades trained with and without the survival reward, in pairs that share a training seed."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated

from agents.extras import require
from experiments.evaluation.plans import Plan
from experiments.selfplay.settings import Settings, without_aliases
from experiments.settings_files import several, whole
from experiments.studies.populations import Run, train_all
from experiments.studies.study import Games, Match, MoreNames, Name, Names, Options, Size, Study, names_of
from experiments.studies.survival.games import IS_RENEGADE, mortal_rules
from experiments.workers import Workers
from tabletop.inputs.checks import known_keys

REWARDS = ("win", "survival")
_SET_BY_THE_STUDY = ("game", "options", "table_sizes", "role", "opponents", "reward", "steps", "seed")


@dataclass(frozen=True)
class SurvivalReward(Study):
    """Its settings are explained in `settings.toml`."""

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

    def check(self, out: Path) -> None:
        require("train", "The study survival-reward")
        self._table_names()
        self._runs(out)

    def prepare(self, out: Path, workers: Workers, progress: bool) -> None:
        train_all(self._runs(out), workers, progress)

    def matches(self, out: Path) -> list[Match]:
        rules = mortal_rules(self.options, self.players, self.game)
        matches = []
        for table, name in self._table_names().items():
            games = self.games if table in self.tables else self.slow_table_games
            for run in self._runs(out):
                # Each pair has its own deals, so that the spread between pairs includes the randomness of the deals.
                plan = Plan(rules, table, {"renegade": run.folder}, games, self.seed + run.settings.seed)
                labels = {"table": name, "agent": str(run.settings.reward), "training_seed": str(run.settings.seed)}
                matches.append(Match(labels, plan, keep=IS_RENEGADE))
        return matches

    def _table_names(self) -> dict[str, str]:
        rules = mortal_rules(self.options, self.players, self.game)
        return names_of("tables and slow_tables", self.tables + self.slow_tables, rules)

    def _runs(self, out: Path) -> list[Run]:
        open_to_users = [field.name for field in fields(Settings) if field.name not in _SET_BY_THE_STUDY]
        shared = {
            "evaluation_games": 0,
            "checkpoints": 1,
            **known_keys("training setting", without_aliases(self.training), open_to_users),
            "game": self.game,
            "options": self.options | {"players": self.players},
            "role": "renegade",
            "opponents": self.opponents,
            "steps": self.steps,
        }
        runs = []
        for seed in self.training_seeds:
            for reward in REWARDS:
                settings = Settings.read(shared | {"reward": reward, "seed": seed})
                runs.append(Run(settings, out.resolve() / "training" / f"{reward}-{seed}"))
        return runs


STUDY = SurvivalReward
