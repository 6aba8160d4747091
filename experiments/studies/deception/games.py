"""Each population with secret and with open roles, before and after training; and what its Sheriff believes."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import polars as pl

from bang_env.characters import Role
from experiments.datasets.tracing import reader_of
from experiments.evaluation.parts import Frames
from experiments.evaluation.plans import Plan
from experiments.settings_files import table
from experiments.studies.populations import Run, TrainingStudy
from experiments.studies.replays import Replay
from experiments.studies.study import Match, Options, Size
from experiments.studies.survival.games import mortal_rules
from tabletop.core.ruleset import Ruleset

SECRET, AS_IT_IS, TRAINED = "secret", "as it is", "trained"
_ONE_A_GAME = pl.col("seat") == 0


@dataclass(frozen=True)
class Deception(TrainingStudy):
    players: Size
    options: Options
    open_roles: Annotated[dict[str, Any], table]

    def _arms(self) -> dict[str, Ruleset]:
        if SECRET in self.open_roles or not self.open_roles:
            raise ValueError(f"open_roles needs at least one set, and none that is called {SECRET!r}.")
        sets: Options = {SECRET: [], **self.open_roles}
        arms = {name: self.options | {"open_roles": roles} for name, roles in sets.items()}
        found = {name: mortal_rules(options, self.players, self.game) for name, options in arms.items()}
        found[SECRET].role_number("deputy"), found[SECRET].role_number("renegade")
        for population, _, _ in self.each(found[SECRET]):
            reader_of(population, found[SECRET])  # one with no beliefs is an error now
        return found

    def _run(self, out: Path, population: str, number: int, rules: Ruleset) -> Run:
        options = self.options | {"players": self.players, "open_roles": rules.options["open_roles"]}
        return self.run(out, population, f"roles {number}", {"options": options, "opponents": "self"})

    def runs(self, out: Path) -> list[Run]:
        arms = enumerate(self._arms().values())
        return [self._run(out, each, number, rules) for number, rules in arms for each, _, _ in self.each(rules)]

    def untrained_matches(self) -> list[Match]:
        return [
            Match(
                label | {"stage": AS_IT_IS, "roles": name},
                Plan(rules, population, None, self.games, seed),
                _ONE_A_GAME,
                watch=partial(readings, population) if name == SECRET else None,
            )
            for name, rules in self._arms().items()
            for population, label, seed in self.each(rules)
        ]

    def matches(self, out: Path) -> list[Match]:
        return self.untrained_matches() + [
            Match(
                label | {"stage": TRAINED, "roles": name},
                Plan(rules, self._run(out, population, number, rules)[1], None, self.games, seed),
                _ONE_A_GAME,
            )
            for number, (name, rules) in enumerate(self._arms().items())
            for population, label, seed in self.each(rules)
            if self.steps
        ]


def readings(population: str, replay: Replay) -> Frames:
    """What the Sheriff believes of each living player at his first choice in each of his turns, which are the laps."""
    trace, names = replay.trace(reader_of(population, replay.rules)), replay.rules.role_names
    own = trace["decisions"].filter(pl.col("seat") == pl.col("turn_of"), role=names[Role.SHERIFF])
    laps = own.with_columns(lap=pl.col("turn").rank("dense").over("game").cast(pl.Int32)).filter(pl.col("choices") > 1)
    firsts = laps.unique(["game", "lap"], keep="first", maintain_order=True).select("game", "step", "lap", "lives")
    classic = {name: role.label for name, role in zip(names, Role, strict=True)}
    beliefs = trace["beliefs"].join(firsts, on=["game", "step"], maintain_order="left").rename(classic)
    living = beliefs.filter(pl.col("lives").arr.get("target") > 0)
    return {
        "readings": living.select(
            "game",
            "seed",
            "players",
            "lap",
            "target",
            pl.col("target_role").replace(classic),
            "deputy",
            "outlaw",
            "renegade",
        )
    }


STUDY = Deception
