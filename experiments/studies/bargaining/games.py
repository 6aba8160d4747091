"""The matches of each population: as it is, with one seat constrained, and under each variant of the rules."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import numpy as np
import polars as pl

from agents.restricting import restrict
from experiments.evaluation.plans import Plan
from experiments.settings_files import distinct, several
from experiments.studies.negotiation.games import USUAL
from experiments.studies.negotiation.rounds import rounds_and_proposals
from experiments.studies.populations import AS_IT_IS, FREE, TRAINED, Population, Run, TrainingStudy
from experiments.studies.study import Match, NamedOptions, Options, Size, one_of, rules_for, version_of
from million_env.cards import ROLE_NAMES
from tabletop.core.ruleset import Ruleset
from tabletop.play.constraints import Flags
from tabletop.play.turns import Turns

__all__ = ["AS_IT_IS", "BANS", "FREE", "STUDY", "TRAINED", "Bargaining"]

_DEAL_VERBS = ("offer", "demand", "promise", "accept")
_BANS_VERSION = "1"  # change it with any of them, so that stored parts are not reused


def never_lies(turns: Turns) -> Flags:
    """The player never claims a role other than its own."""
    own_roles = np.array(ROLE_NAMES)[turns.features["role"][:, 0].argmax(1)]
    is_allowed: Flags = (turns.actions.verb != "claim") | (turns.actions.role == own_roles[:, None])
    return is_allowed


def makes_no_deals(turns: Turns) -> Flags:
    """The player neither proposes nor accepts a deal."""
    return np.broadcast_to(~np.isin(turns.actions.verb, _DEAL_VERBS), turns.masks.shape)


def keeps_silent(turns: Turns) -> Flags:
    """The player makes no deals, and claims a role only when the round's Leader requires it."""
    may_pass = turns.masks[:, turns.actions.verb == "pass"].any(1, keepdims=True)
    speaks_freely = np.isin(turns.actions.verb, ["claim", "ask_roles"]) & may_pass
    is_allowed: Flags = makes_no_deals(turns) & ~speaks_freely
    return is_allowed


BANS = {"never lies": never_lies, "makes no deals": makes_no_deals, "keeps silent": keeps_silent}
"""The action constraints that the setting `bans` can name. Each is an `allow` for `agents.restrict`."""


@dataclass(frozen=True)
class Bargaining(TrainingStudy):
    """Its settings are explained in `settings.toml`."""

    players: Size
    bans: Annotated[list[str], several(one_of("ban", list(BANS)))]
    options: Options
    variants: NamedOptions
    game: Annotated[str, version_of("million")] = field(default="million", kw_only=True)

    def runs(self, out: Path) -> list[Run]:
        return [
            self._run(out, population, name)
            for name, rules in self._rules_by_name().items()
            for population in self.populations_for(rules)
        ]

    def untrained_matches(self) -> list[Match]:
        matches = []
        for name, rules in self._rules_by_name().items():
            for population in self.populations_for(rules):
                labels = population.labels | {"stage": AS_IT_IS, "rules": name, "ban": FREE}
                plan = Plan(rules, population.agent, None, self.games, population.seed)
                if name == USUAL:
                    matches.append(Match(labels, plan, watch=rounds_and_proposals))
                    matches += [_constrained_match(labels, plan, ban) for ban in self.bans]
                else:
                    matches.append(Match(labels, plan))
        return matches

    def trained_matches(self, out: Path) -> list[Match]:
        matches = []
        for name, rules in self._rules_by_name().items():
            for population in self.populations_for(rules):
                labels = population.labels | {"stage": TRAINED, "rules": name, "ban": FREE}
                policy = self._run(out, population, name).folder
                matches.append(Match(labels, Plan(rules, policy, None, self.games, population.seed)))
        return matches

    def _options_by_name(self) -> dict[str, Options]:
        """The options of the usual rules, and of each variant."""
        distinct("variants", [USUAL, *self.variants])
        return {USUAL: self.options} | {name: self.options | changes for name, changes in self.variants.items()}

    def _rules_by_name(self) -> dict[str, Ruleset]:
        return {name: rules_for(self.game, options, self.players) for name, options in self._options_by_name().items()}

    def _run(self, out: Path, population: Population, name: str) -> Run:
        options_by_name = self._options_by_name()
        number = list(options_by_name).index(name)
        options = options_by_name[name] | {"players": self.players}
        return self.run_from(population, out, f"rules {number}", {"options": options})


def _constrained_match(labels: dict[str, str], plan: Plan, ban: str) -> Match:
    """The same games, with seat 0 under an action constraint."""
    agent = restrict(plan.table, BANS[ban], name=ban, version=_BANS_VERSION)
    return Match(labels | {"ban": ban}, plan.with_agent(0, agent), keep=pl.col("seat") == 0)


STUDY = Bargaining
