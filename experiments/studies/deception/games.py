"""The matches of each population with secret and with open roles, and the beliefs of its Sheriff."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from bang_env.characters import Role
from experiments.datasets.frames import TraceFrames, reader_of
from experiments.evaluation.parts import Frames
from experiments.evaluation.plans import Plan
from experiments.studies.populations import AS_IT_IS, TRAINED, Population, Run, TrainingStudy
from experiments.studies.study import ONE_ROW_A_GAME, Match, Options, Size
from experiments.studies.survival.games import mortal_rules
from tabletop.core.ruleset import Ruleset

__all__ = ["AS_IT_IS", "SECRET", "STUDY", "TRAINED", "Deception", "readings"]

SECRET = "secret"


@dataclass(frozen=True)
class Deception(TrainingStudy):
    """Its settings are explained in `settings.toml`."""

    players: Size
    options: Options
    open_roles: Options

    def runs(self, out: Path) -> list[Run]:
        return [
            self._run(out, population, name, rules)
            for name, rules in self._rules_by_name().items()
            for population in self.populations_for(rules)
        ]

    def untrained_matches(self) -> list[Match]:
        matches = []
        for name, rules in self._rules_by_name().items():
            for population in self.populations_for(rules):
                labels = population.labels | {"stage": AS_IT_IS, "roles": name}
                plan = Plan(rules, population.agent, None, self.games, population.seed)
                watch = partial(readings, population.agent) if name == SECRET else None
                matches.append(Match(labels, plan, keep=ONE_ROW_A_GAME, watch=watch))
        return matches

    def trained_matches(self, out: Path) -> list[Match]:
        matches = []
        for name, rules in self._rules_by_name().items():
            for population in self.populations_for(rules):
                labels = population.labels | {"stage": TRAINED, "roles": name}
                policy = self._run(out, population, name, rules).folder
                plan = Plan(rules, policy, None, self.games, population.seed)
                matches.append(Match(labels, plan, keep=ONE_ROW_A_GAME))
        return matches

    def _rules_by_name(self) -> dict[str, Ruleset]:
        """The rules with secret roles, and with each set of open ones."""
        if SECRET in self.open_roles or not self.open_roles:
            raise ValueError(f"open_roles must list at least one set of roles, and no set may be named {SECRET!r}.")
        rules_by_name = {
            name: mortal_rules(self.options | {"open_roles": roles}, self.players, self.game)
            for name, roles in {SECRET: [], **self.open_roles}.items()
        }
        self._check_that_roles_can_be_read(rules_by_name[SECRET])
        return rules_by_name

    def _check_that_roles_can_be_read(self, rules: Ruleset) -> None:
        """Raise unless the game has a Deputy and a Renegade, and every population has beliefs about roles."""
        rules.role_number("deputy")
        rules.role_number("renegade")
        for population in self.populations_for(rules):
            reader_of(population.agent, rules)

    def _run(self, out: Path, population: Population, name: str, rules: Ruleset) -> Run:
        number = [SECRET, *self.open_roles].index(name)
        options = self.options | {"players": self.players, "open_roles": rules.options["open_roles"]}
        return self.run_from(population, out, f"roles {number}", {"options": options, "opponents": "self"})


def readings(agent: str, trace: TraceFrames) -> Frames:
    """The table `readings`: what the Sheriff believes of each living player at his first choice in each of his turns.

    Args:
        agent: The agent whose beliefs are recorded.
        trace: The games to read.
    """
    role_names = trace.rules.role_names
    in_his_turns = trace.decisions.filter(pl.col("seat") == pl.col("turn_of"), role=role_names[Role.SHERIFF])
    lap = pl.col("turn").rank("dense").over("game").cast(pl.Int32)  # his first turn is lap 1
    choices = in_his_turns.select("game", "step", "choices", "lives", lap=lap).filter(pl.col("choices") > 1)
    first_choices = choices.unique(["game", "lap"], keep="first", maintain_order=True)

    classic_names = {name: role.label for name, role in zip(role_names, Role, strict=True)}
    beliefs = trace.beliefs(reader_of(agent, trace.rules), at=first_choices).rename(classic_names)
    beliefs = beliefs.join(first_choices, on=["game", "step"], maintain_order="left")
    of_the_living = beliefs.filter(pl.col("lives").arr.get("target") > 0)
    target_role = pl.col("target_role").replace(classic_names)
    return {"readings": of_the_living.select("game", "lap", "target", target_role, "deputy", "outlaw", "renegade")}


STUDY = Deception
