"""Studies of the game itself, which put each question to several independently trained agents."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from agents.caveats import OutsideTrainingWarning, ignoring
from agents.extras import require
from agents.names import make_agent, specs_of
from agents.network.hashes import file_hash
from experiments.selfplay.settings import Settings, without_aliases
from experiments.selfplay.transfer import with_architecture
from experiments.settings_files import whole
from experiments.studies.study import Games, Match, Names, Options, Study, names_of
from experiments.workers import Workers
from experiments.workers.progress import progress_bar
from tabletop.core.fingerprints import digest
from tabletop.core.ruleset import Ruleset
from tabletop.envs.aec import FlawedVersionWarning

# These values of the label `stage` are stored. `wording.py` has the words that a report displays for them.
AS_IT_IS = "as it is"
TRAINED = "trained"

FREE = "no ban"
"""The label of an agent that has no action constraint."""


class Population(NamedTuple):
    """An agent that plays in every seat.

    Each population has its own deals, so that the spread between populations includes the randomness of the deals.
    """

    agent: str
    labels: dict[str, str]
    seed: int


class Run(NamedTuple):
    """A training run that a study needs."""

    settings: Settings
    folder: Path


@dataclass(frozen=True)
class PopulationStudy(Study):
    populations: Names
    games: Games

    def populations_for(self, rules: Ruleset) -> list[Population]:
        """The populations that can play these rules. It is an error if the first one cannot."""
        first, *others = self.populations
        able = [first, *(agent for agent in others if _can_play(agent, rules))]
        return [
            Population(agent, {"population": name}, self.seed + self.populations.index(agent))
            for agent, name in names_of("populations", able, rules).items()
        ]


def _can_play(agent: str, rules: Ruleset) -> bool:
    """Whether a shipped agent has a policy for this edition."""
    try:
        make_agent(agent, rules)
    except ValueError:
        make_agent(agent, type(rules)())  # if it fails under the default rules too, the edition is not the cause
        return False
    return True


@dataclass(frozen=True)
class TrainingStudy(PopulationStudy):
    """A study that also trains each population further under a changed rule, unless `steps` is 0."""

    steps: Annotated[int, whole(0, 10**12)]
    training: Options

    @abstractmethod
    def runs(self, out: Path) -> list[Run]:
        """The training runs of a study in the folder `out`."""

    @abstractmethod
    def untrained_matches(self) -> list[Match]:
        """The matches of the populations without further training."""

    @abstractmethod
    def trained_matches(self, out: Path) -> list[Match]:
        """The matches of the policies that the training runs produce."""

    def matches(self, out: Path) -> list[Match]:
        if not self.steps:
            return self.untrained_matches()
        return self.untrained_matches() + self.trained_matches(out)

    def check(self, out: Path) -> None:
        if self.steps:
            require("train", "A study with steps above 0")
            for run in self.runs(out):
                with_architecture(run.settings)
        self.untrained_matches()

    def prepare(self, out: Path, workers: Workers, progress: bool) -> None:
        if self.steps:
            train_all(self.runs(out), workers, progress)

    def run_from(self, population: Population, out: Path, name: str, changes: Mapping[str, Any]) -> Run:
        """A run that starts from a population's policy.

        Args:
            population: The population whose policy the run starts from.
            out: The study's folder.
            name: A name that distinguishes this run's folder from those of the population's other runs.
            changes: The trainer's settings that are particular to this run.
        """
        defaults = {"imitation_steps": 0, "evaluation_games": 0, "checkpoints": 2, "workers": 1}
        set_by_the_study = {
            "game": self.game,
            "start_from": population.agent,
            "steps": self.steps,
            "seed": population.seed % 2**32,
        }
        settings = Settings.read(defaults | without_aliases(self.training) | set_by_the_study | dict(changes))
        number = self.populations.index(population.agent)
        return Run(settings, out.resolve() / "training" / f"{number}-{name.replace(' ', '-')}")


def train_all(runs: list[Run], workers: Workers, progress: bool) -> None:
    """Train each run on a worker. A stopped run is resumed."""
    with progress_bar("Training", len(runs), progress) as advance:
        for _ in workers.map(_train, runs):
            advance(1)


def _train(settings: Settings, folder: Path) -> None:
    """Train one run. A finished run is left as it is, so this may safely be called twice."""
    from experiments.selfplay.trainer import train  # imports torch

    agents = list(settings.opponents)
    if settings.start_from:
        agents.append(settings.start_from)
    hashes = [file_hash(file).encode() for spec in specs_of(agents, settings.rules()) for file in spec.files]
    with ignoring(FlawedVersionWarning, OutsideTrainingWarning):  # the study's matches give them
        train(settings, folder, resume=True, resume_hint="the same command", made_for=digest(*hashes))
