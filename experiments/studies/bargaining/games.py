"""Each population at its own table, with one seat under a ban, and under other rules before and after training."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import polars as pl

from agents.restricting import restrict
from experiments.evaluation.plans import Plan
from experiments.settings_files import distinct, several
from experiments.studies.negotiation.games import USUAL, rounds_and_proposals
from experiments.studies.populations import Run, TrainingStudy
from experiments.studies.study import Match, NamedOptions, Options, Size, rules_for, version_of
from million_env.cards import ROLE_NAMES
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.checks import look_up, plain
from tabletop.play.turns import Turns

FREE, AS_IT_IS, TRAINED = "no ban", "as it is", "trained"
_DEALS = ("offer", "demand", "promise", "accept")
_VERSION = "1"  # of the bans


def never_lies(turns: Turns) -> Any:
    """It claims no role but its own."""
    own = np.array(ROLE_NAMES)[turns.features["role"][:, 0].argmax(1)]
    return (turns.actions.verb != "claim") | (turns.actions.role == own[:, None])


def makes_no_deals(turns: Turns) -> Any:
    """It proposes nothing, and accepts nothing."""
    return np.broadcast_to(~np.isin(turns.actions.verb, _DEALS), turns.masks.shape)


def keeps_silent(turns: Turns) -> Any:
    """It makes no deal, and claims a role only when the Leader makes it."""
    may_pass = turns.masks[:, turns.actions.verb == "pass"].any(1, keepdims=True)
    return makes_no_deals(turns) & ~(np.isin(turns.actions.verb, ["claim", "ask_roles"]) & may_pass)


BANS = {"never lies": never_lies, "makes no deals": makes_no_deals, "keeps silent": keeps_silent}


def _ban(what: str, name: object) -> str:
    return look_up("ban", name, {plain(each): each for each in BANS})


@dataclass(frozen=True)
class Bargaining(TrainingStudy):
    players: Size
    bans: Annotated[list[str], several(_ban)]
    options: Options
    variants: NamedOptions
    game: Annotated[str, version_of("million")] = field(default="million", kw_only=True)

    def _arms(self) -> dict[str, Options]:
        distinct("variants", [USUAL, *self.variants])
        return {USUAL: self.options} | {name: self.options | changes for name, changes in self.variants.items()}

    def _rules(self, name: str) -> Ruleset:
        return rules_for(self.game, self._arms()[name], self.players)

    def _run(self, out: Path, population: str, name: str) -> Run:
        options = self._arms()[name] | {"players": self.players}
        return self.run(out, population, f"rules {list(self._arms()).index(name)}", {"options": options})

    def runs(self, out: Path) -> list[Run]:
        return [self._run(out, each, name) for name in self._arms() for each, _, _ in self.each(self._rules(name))]

    def untrained_matches(self) -> list[Match]:
        matches = []
        for name in self._arms():
            for population, label, seed in self.each(rules := self._rules(name)):
                labels = label | {"stage": AS_IT_IS, "rules": name, "ban": FREE}
                plan = Plan(rules, population, None, self.games, seed)
                matches.append(Match(labels, plan, watch=rounds_and_proposals if name == USUAL else None))
                for ban in self.bans if name == USUAL else ():
                    bound = plan.with_agent(0, restrict(population, BANS[ban], name=ban, version=_VERSION))
                    matches.append(Match(labels | {"ban": ban}, bound, pl.col("seat") == 0))
        return matches

    def matches(self, out: Path) -> list[Match]:
        return self.untrained_matches() + [
            Match(
                label | {"stage": TRAINED, "rules": name, "ban": FREE},
                Plan(self._rules(name), self._run(out, population, name)[1], None, self.games, seed),
            )
            for name in self._arms()
            for population, label, seed in self.each(self._rules(name))
            if self.steps
        ]


STUDY = Bargaining
