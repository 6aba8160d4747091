"""Each population's Renegade under each ban, before and after training under it; and the final duel, from positions."""

from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from agents.restricting import restrict
from bang_env.cards import Kind
from bang_env.characters import Role
from bang_env.editions import EDITIONS
from experiments.evaluation.plans import Plan
from experiments.settings_files import several
from experiments.studies.populations import Run, TrainingStudy
from experiments.studies.renegade.bans import BANS
from experiments.studies.study import Games, Match, MoreNames, Options, Size, names_of
from experiments.studies.survival.games import IS_RENEGADE, hostile_acts, mortal_rules
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import look_up, plain

FREE, AS_IT_IS, TRAINED, DUEL = "no ban", "as it is", "trained", "duel"
LIVES = list(product(range(1, 6), range(1, 5)))  # the Sheriff's and the Renegade's
IN_HAND = (Kind.BANG, Kind.MISSED, Kind.BEER, Kind.PANIC, Kind.DUEL, Kind.GATLING)
ON_THE_TABLE = (Kind.BARREL, Kind.MUSTANG, Kind.VOLCANIC, Kind.WINCHESTER)
EVEN = (3, 3)  # the lives at which a card's worth is measured
_VERSION = "1"  # of the bans


def _ban(what: str, name: object) -> str:
    return look_up("ban", name, {plain(each): each for each in BANS})


@dataclass(frozen=True)
class Renegade(TrainingStudy):
    players: Size
    duel_games: Games
    bans: Annotated[list[str], several(_ban)]
    others: MoreNames
    options: Options

    @property
    def rules(self) -> Ruleset:
        return mortal_rules(self.options, self.players, self.game)

    def _run(self, out: Path, population: str, ban: str) -> Run:
        given = {"options": self.options | {"players": self.players}, "role": "renegade", "opponents": population}
        return self.run(out, population, ban, given | {"allow": BANS.get(ban)})

    def runs(self, out: Path) -> list[Run]:
        return [self._run(out, each, ban) for each, _, _ in self.each(self.rules) for ban in (FREE, *self.bans)]

    def _match(self, population: str, labels: Json, seed: int, agent: Any, ban: str) -> Match:
        bound = restrict(agent, BANS[ban], name=ban, version=_VERSION) if ban in BANS else agent
        return Match(labels, Plan(self.rules, population, {"renegade": bound}, self.games, seed), IS_RENEGADE)

    def untrained_matches(self) -> list[Match]:
        matches, (cases, duels) = [], zip(*self.duels(), strict=True)
        for population, label, seed in self.each(self.rules):
            agents = dict.fromkeys((FREE, *self.bans), population)
            agents |= {name: other for other, name in names_of("others", self.others, self.rules).items()}
            for name, agent in agents.items():
                match = self._match(population, label | {"stage": AS_IT_IS, "renegade": name}, seed, agent, name)
                matches.append(replace(match, watch=hostile_acts) if name == FREE else match)
            plan = Plan.of(self.game, self.options, duels, population, None, self.duel_games * len(cases) // 2, seed)
            matches.append(Match(label | {"stage": DUEL, "renegade": FREE}, plan, IS_RENEGADE))
        return matches

    def matches(self, out: Path) -> list[Match]:
        return self.untrained_matches() + [
            self._match(
                population, label | {"stage": TRAINED, "renegade": ban}, seed, self._run(out, population, ban)[1], ban
            )
            for population, label, seed in self.each(self.rules)
            for ban in (FREE, *self.bans)
            if self.steps
        ]

    def duels(self) -> list[tuple[Json, Json]]:
        """What each position varies, and the position. Nobody has a power, or any card but the one that is named."""
        rules = self.rules
        kinds, roles = EDITIONS[rules.options["edition"]].kinds, sorted(rules.roles(rules.blank)[0].tolist())
        fallen = [{"role": rules.role_names[role], "life": 0} for role in roles[1:-1]]
        cases = [(lives, None) for lives in LIVES] + [(EVEN, kind) for kind in (*IN_HAND, *ON_THE_TABLE)]
        found = []
        for ((sheriff, renegade), kind), first in product(cases, (0, 1)):
            card = {} if kind is None else {"hand" if kind in IN_HAND else "table": [kinds[kind]]}
            players = [
                {"role": rules.role_names[Role.SHERIFF], "life": sheriff},
                {"role": rules.role_names[Role.RENEGADE], "life": renegade, **card},
            ]
            case = {
                "sheriff_life": sheriff,
                "renegade_life": renegade,
                "card": "none" if kind is None else kinds[kind],
                "renegade_first": bool(first),
            }
            found.append((case, {"players": players + fallen, "turn": first, "phase": "start"}))
        return found


STUDY = Renegade
