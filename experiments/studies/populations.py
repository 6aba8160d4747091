"""Studies of the game, and not of one agent: each question is put to several independently trained populations."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from agents.extras import require
from agents.names import make_agent, specs_of
from agents.network.hashes import file_hash
from experiments.selfplay.settings import Settings, without_aliases
from experiments.selfplay.transfer import with_architecture
from experiments.settings_files import whole
from experiments.studies.study import Games, Names, Options, Study, names_of
from experiments.workers import Workers
from experiments.workers.progress import progress_bar
from tabletop.core.fingerprints import digest
from tabletop.core.ruleset import Ruleset

Run = tuple[Settings, Path]


@dataclass(frozen=True)
class PopulationStudy(Study):
    populations: Names
    games: Games

    def each(self, rules: Ruleset) -> Iterator[tuple[str, dict[str, str], int]]:
        """Each population that can play these rules, with its label and its seed. The first must be able to.

        Each has deals of its own, so that the spread between them includes the luck of the deals.
        """
        able = [each for each in self.populations if each == self.populations[0] or _can_play(each, rules)]
        for population, name in names_of("populations", able, rules).items():
            yield population, {"population": name}, self.seed + self.populations.index(population)


def _can_play(population: str, rules: Ruleset) -> bool:
    """Whether a shipped agent has a policy for this edition. Any other fault is an error."""
    try:
        make_agent(population, rules)
    except ValueError:
        make_agent(population, type(rules)())
        return False
    return True


@dataclass(frozen=True)
class TrainingStudy(PopulationStudy):
    """It also lets each population learn on under a changed rule. With no `steps` it leaves that part out."""

    steps: Annotated[int, whole(0, 10**12)]
    training: Options

    def runs(self, out: Path) -> list[Run]:
        raise NotImplementedError

    def run(self, out: Path, population: str, arm: str, given: Mapping[str, Any]) -> Run:
        number = self.populations.index(population)
        usual = {"imitation_steps": 0, "evaluation_games": 0, "checkpoints": 2, "workers": 1}
        own = {"game": self.game, "start_from": population, "steps": self.steps, "seed": (self.seed + number) % 2**32}
        settings = Settings.read(usual | without_aliases(self.training) | own | dict(given))
        return settings, out.resolve() / "training" / f"{number}-{arm.replace(' ', '-')}"

    def check(self, out: Path) -> None:
        if self.steps:
            require("train", "A study with steps above 0")
            for settings, _ in self.runs(out):
                with_architecture(settings)
        self.untrained_matches()

    def untrained_matches(self) -> object:
        raise NotImplementedError

    def prepare(self, out: Path, workers: Workers, progress: bool) -> None:
        train_all(self.runs(out) if self.steps else [], workers, progress)


def train_all(runs: list[Run], workers: Workers, progress: bool) -> None:
    with progress_bar("Training", len(runs), progress and bool(runs)) as advance:
        for _ in workers.map(_train, runs):
            advance(1)


def _train(settings: Settings, folder: Path) -> None:
    """A finished run is left as it is, so this may safely run twice."""
    from experiments.selfplay.trainer import train  # imports torch

    named = [*settings.opponents, *filter(None, [settings.start_from])]
    specs = specs_of(named, settings.rules())
    hashes = [file_hash(file).encode() for spec in specs for file in spec.files]
    train(settings, folder, resume=True, resume_hint="the same command", made_for=digest(*hashes))
