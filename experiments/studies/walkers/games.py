"""The matches of each population after training without Walkers, and in Walker mode under each reward."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import polars as pl

from agents.names import agent_spec
from experiments.datasets.frames import TraceFrames
from experiments.evaluation.parts import Frames
from experiments.evaluation.plans import Plan
from experiments.settings_files import real, several, whole
from experiments.studies.populations import Population, Run, TrainingStudy
from experiments.studies.study import ONE_ROW_A_GAME, Match, Options, Size, rules_for
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import plain

NO_WALKERS = "no Walkers"
"""The label `rules` of the games that the others are compared with."""

_SET_BY_THE_STUDY = ("edition", "walkers", "walker_reward")


@dataclass(frozen=True)
class Walkers(TrainingStudy):
    """Its settings are explained in `settings.toml`."""

    steps: Annotated[int, whole(1, 10**12)]  # without training, the reward could not change anything
    players: Size
    options: Options
    rewards: Annotated[list[float], several(real(-1, 1))]

    def runs(self, out: Path) -> list[Run]:
        return [self._run(out, population, label) for label in self._variants() for population in self._populations()]

    def untrained_matches(self) -> list[Match]:
        return []

    def trained_matches(self, out: Path) -> list[Match]:
        matches = []
        for label, options in self._variants().items():
            rules = rules_for(self.game, options, self.players)
            for population in self._populations():
                plan = Plan(rules, self._run(out, population, label).folder, None, self.games, population.seed)
                labels = population.labels | {"rules": label}
                matches.append(Match(labels, plan, keep=ONE_ROW_A_GAME, watch=defences))
        return matches

    def _variants(self) -> dict[str, Json]:
        """The game's options, by label. The control trains as long as the rest, so only the rules differ."""
        for option in self.options:
            if plain(option) in _SET_BY_THE_STUDY:
                raise ValueError(f"This study sets the option {option} itself. Remove it from the game's options.")
        control = self.options | {"edition": "walking_dead"}
        variants = {NO_WALKERS: control}
        for reward in self.rewards:
            variants[f"reward {reward:g}"] = control | {"walkers": True, "walker_reward": reward}
        return variants

    def _rules_without_walkers(self) -> Ruleset:
        return rules_for(self.game, self._variants()[NO_WALKERS], self.players)

    def _populations(self) -> list[Population]:
        return self.populations_for(self._rules_without_walkers())

    def _run(self, out: Path, population: Population, label: str) -> Run:
        # In Walker mode, the name `expert` would select a policy that has already learned to seek its own elimination.
        start = agent_spec(population.agent, self._rules_without_walkers()).policy or population.agent
        options = self._variants()[label] | {"players": self.players}
        changes = {"start_from": start, "options": options, "opponents": "self"}
        return self.run_from(population, out, label, changes)


def defences(trace: TraceFrames) -> Frames:
    """The table `defences`: in each game, how often the living could dodge a shot or heal when dying, and did."""
    is_free_choice = (pl.col("choices") > 1) & ~pl.col("walker")
    could_dodge = is_free_choice & (pl.col("question") == "dodge")
    could_heal = is_free_choice & (pl.col("question") == "rescue")
    defends = pl.col("verb") != "pass"
    counts = trace.decisions.group_by("game", maintain_order=True).agg(
        could_dodge=could_dodge.sum(),
        dodged=(could_dodge & defends).sum(),
        could_heal=could_heal.sum(),
        healed=(could_heal & defends).sum(),
    )
    return {"defences": counts}


STUDY = Walkers
