"""The matches of each population without Walkers, and in Walker mode after training under each reward."""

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
        return [self._run(out, population, reward) for reward in self.rewards for population in self._populations()]

    def untrained_matches(self) -> list[Match]:
        rules = self._rules_without_walkers()
        return [self._match(rules, population.agent, population, NO_WALKERS) for population in self._populations()]

    def trained_matches(self, out: Path) -> list[Match]:
        matches = []
        for reward in self.rewards:
            rules = rules_for(self.game, self._walker_options(reward), self.players)
            for population in self._populations():
                policy = self._run(out, population, reward).folder
                matches.append(self._match(rules, policy, population, _label(reward)))
        return matches

    def _match(self, rules: Ruleset, agent: str | Path, population: Population, label: str) -> Match:
        plan = Plan(rules, agent, None, self.games, population.seed)
        return Match(population.labels | {"rules": label}, plan, keep=ONE_ROW_A_GAME, watch=defences)

    def _populations(self) -> list[Population]:
        return self.populations_for(self._rules_without_walkers())

    def _rules_without_walkers(self) -> Ruleset:
        for option in _SET_BY_THE_STUDY:
            if option in self.options:
                raise ValueError(f"This study sets the option {option} itself. Remove it from the game's options.")
        return rules_for(self.game, self.options | {"edition": "walking_dead"}, self.players)

    def _walker_options(self, reward: float) -> Json:
        return self.options | {"edition": "walking_dead", "walkers": True, "walker_reward": reward}

    def _run(self, out: Path, population: Population, reward: float) -> Run:
        # In Walker mode, the name `expert` would select a policy that has already learned to seek its own elimination.
        start = agent_spec(population.agent, self._rules_without_walkers()).policy or population.agent
        options = self._walker_options(reward) | {"players": self.players}
        changes = {"start_from": start, "options": options, "opponents": "self"}
        return self.run_from(population, out, _label(reward), changes)


def _label(reward: float) -> str:
    return f"reward {reward:g}"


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
