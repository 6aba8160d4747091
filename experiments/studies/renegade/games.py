"""The matches of each population's Renegade under each action constraint, and of the final duel."""

from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Annotated, NamedTuple

from agents.restricting import restrict
from bang_env.cards import Kind
from bang_env.characters import Role
from bang_env.editions import EDITIONS
from experiments.evaluation.plans import Plan
from experiments.settings_files import several
from experiments.studies.populations import AS_IT_IS, FREE, TRAINED, Population, Run, TrainingStudy
from experiments.studies.renegade.bans import BANS, BANS_VERSION
from experiments.studies.study import Games, Match, MoreNames, Options, Size, names_of, one_of
from experiments.studies.survival.acts import hostile_acts
from experiments.studies.survival.games import IS_RENEGADE, mortal_rules
from tabletop.core.ruleset import Json, Ruleset

__all__ = ["AS_IT_IS", "DUEL", "EVEN", "FREE", "STUDY", "TRAINED", "Renegade"]

DUEL = "duel"  # a value of the label `stage`


class Lives(NamedTuple):
    sheriff: int
    renegade: int


class Duel(NamedTuple):
    """One starting position of the final duel."""

    case: Json  # what it varies, as columns for the report
    position: Json


LIVES = [Lives(sheriff, renegade) for sheriff in range(1, 6) for renegade in range(1, 5)]
EVEN = Lives(3, 3)  # at which a card's worth is measured
IN_HAND = (Kind.BANG, Kind.MISSED, Kind.BEER, Kind.PANIC, Kind.DUEL, Kind.GATLING)
IN_PLAY = (Kind.BARREL, Kind.MUSTANG, Kind.VOLCANIC, Kind.WINCHESTER)


@dataclass(frozen=True)
class Renegade(TrainingStudy):
    """Its settings are explained in `settings.toml`."""

    players: Size
    duel_games: Games
    bans: Annotated[list[str], several(one_of("ban", list(BANS)))]
    others: MoreNames
    options: Options

    @property
    def rules(self) -> Ruleset:
        return mortal_rules(self.options, self.players, self.game)

    def runs(self, out: Path) -> list[Run]:
        return [
            self._run(out, population, ban)
            for population in self.populations_for(self.rules)
            for ban in (FREE, *self.bans)
        ]

    def untrained_matches(self) -> list[Match]:
        others = {name: agent for agent, name in names_of("others", self.others, self.rules).items()}
        matches = []
        for population in self.populations_for(self.rules):
            renegades = dict.fromkeys((FREE, *self.bans), population.agent) | others
            for name, renegade in renegades.items():
                match = self._match(population, AS_IT_IS, name, renegade)
                matches.append(replace(match, watch=hostile_acts) if name == FREE else match)
            matches.append(self._duel_match(population))
        return matches

    def trained_matches(self, out: Path) -> list[Match]:
        return [
            self._match(population, TRAINED, ban, self._run(out, population, ban).folder)
            for population in self.populations_for(self.rules)
            for ban in (FREE, *self.bans)
        ]

    def duels(self) -> list[Duel]:
        """Each pair of life totals without cards, and equal life with each card. Each has both players start once."""
        rules = self.rules
        setups: list[tuple[Lives, Kind | None]] = [(lives, None) for lives in LIVES]
        setups += [(EVEN, card) for card in (*IN_HAND, *IN_PLAY)]
        return [_duel(rules, lives, card, starts) for (lives, card), starts in product(setups, (False, True))]

    def _run(self, out: Path, population: Population, ban: str) -> Run:
        changes = {
            "options": self.options | {"players": self.players},
            "role": "renegade",
            "opponents": population.agent,
            "allow": BANS.get(ban),
        }
        return self.run_from(population, out, ban, changes)

    def _match(self, population: Population, stage: str, name: str, renegade: str | Path) -> Match:
        """If `name` is that of an action constraint, the Renegade plays under it."""
        agent = restrict(renegade, BANS[name], name=name, version=BANS_VERSION) if name in BANS else renegade
        plan = Plan(self.rules, population.agent, {"renegade": agent}, self.games, population.seed)
        return Match(population.labels | {"stage": stage, "renegade": name}, plan, keep=IS_RENEGADE)

    def _duel_match(self, population: Population) -> Match:
        positions = [duel.position for duel in self.duels()]
        games = self.duel_games * len(positions) // 2  # each setup has two positions, which share its games
        plan = Plan.of(self.game, self.options, positions, population.agent, None, games, population.seed)
        return Match(population.labels | {"stage": DUEL, "renegade": FREE}, plan, keep=IS_RENEGADE)


def _duel(rules: Ruleset, lives: Lives, card: Kind | None, renegade_starts: bool) -> Duel:
    """Make a duel in which neither player has a character's ability, and only the Renegade may hold a card."""
    sheriff: Json = {"role": rules.role_names[Role.SHERIFF], "life": lives.sheriff}
    renegade: Json = {"role": rules.role_names[Role.RENEGADE], "life": lives.renegade}
    card_name = "none"
    if card is not None:
        card_name = EDITIONS[rules.options["edition"]].kinds[card]
        renegade["hand" if card in IN_HAND else "table"] = [card_name]
    _, *other_roles, _ = sorted(rules.roles(rules.blank)[0].tolist())  # the Sheriff sorts first, and a Renegade last
    fallen = [{"role": rules.role_names[role], "life": 0} for role in other_roles]

    case = {
        "sheriff_life": lives.sheriff,
        "renegade_life": lives.renegade,
        "card": card_name,
        "renegade_first": renegade_starts,
    }
    position = {"players": [sheriff, renegade, *fallen], "turn": 1 if renegade_starts else 0, "phase": "start"}
    return Duel(case, position)


STUDY = Renegade
