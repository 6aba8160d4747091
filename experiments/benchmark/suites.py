"""The suites. Nothing here may change: other options, sizes, deals or co-players are a new version under a new name."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from agents.fingerprints import fingerprint
from agents.games import rules_of
from agents.names import files_of, make_agent
from agents.pools.members import TEST, VALIDATION
from tabletop.core.fingerprints import digest
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import known_keys, look_up, plain, unknown
from tabletop.registry import env_id_of, game_choices

_DEALS = 2**60  # added to the suites' seeds, so that neither training nor an everyday match plays their deals
_VALIDATION_DEALS = 500
USUAL_SIZE = 5


class Scenario(NamedTuple):
    players: int
    role: str | None  # none in a game without lasting roles
    table: str
    seed: int


@dataclass(frozen=True)
class Suite:
    name: str
    env_id: str
    options: Json
    sizes: tuple[int, ...]
    deals: int  # in each scenario
    seed: int
    pools: Mapping[str, tuple[str, ...]]
    fingerprints: Mapping[str, str]  # by pool

    def rules(self, players: int = USUAL_SIZE) -> Ruleset:
        return rules_of(self.env_id, players=players, **self.options)

    def tables(self, pool: str) -> list[str]:
        return [f"{pool}:{name}" for name in self.pools[pool]]

    def scenarios(self, pool: str) -> list[Scenario]:
        """Each has deals of its own, so that their errors are independent."""
        places = [(size, role) for size in self.sizes for role in _roles(self.rules(size))]
        first = _DEALS + self.seed + (_VALIDATION_DEALS if pool == VALIDATION else 0)
        found = [(*place, table) for place in places for table in self.tables(pool)]
        return [Scenario(*each, first + number) for number, each in enumerate(found)]

    def fingerprint(self, pool: str) -> str:
        """Of the rules and the co-players as they are now."""
        rules, tables, sized = self.rules(), self.tables(pool), [self.rules(size) for size in self.sizes]
        hashes = [each.rules_hash for each in sized] + [rules.encoding_hash("flat")]
        hashes += [fingerprint(make_agent(table, each), each) for table in tables for each in sized]
        policies = [file.read_bytes() for table in tables for file in files_of(table, rules)]
        return digest(json.dumps([hashes, self.scenarios(pool)]).encode(), *policies)


def _roles(rules: Ruleset) -> list[str | None]:
    return [rules.role_names[role] for role in sorted(set(rules.roles(rules.blank)[0].tolist()) - {-1})] or [None]


_BANG_POOLS = {
    TEST: ("detective", "mole", "avenger", "learned-1", "learned-2"),
    VALIDATION: ("vulture", "follower", "learned"),
}
_SUITES = [
    Suite(
        name="classic_v1",
        env_id="bang_v1",
        options={},
        sizes=(4, 5, 6, 7),
        deals=1000,
        seed=1000,
        pools=_BANG_POOLS,
        fingerprints={TEST: "c7970baa91c19278", VALIDATION: "8cd424368dbb454f"},
    ),
    Suite(
        name="walking_dead_v1",
        env_id="bang_v1",
        options={"edition": "walking_dead", "expansion": True},
        sizes=(4, 5, 6, 7),
        deals=1000,
        seed=2000,
        pools=_BANG_POOLS,
        fingerprints={TEST: "a2cfa0803072fafa", VALIDATION: "1da44c3c85338acc"},
    ),
    Suite(
        name="millions_v1",
        env_id="million_v0",
        options={},
        sizes=(4, 5, 6, 7, 8),
        deals=2000,
        seed=3000,
        pools={
            TEST: ("settler", "racketeer", "broker", "learned-1", "learned-2"),
            VALIDATION: ("gambler", "spoiler", "learned"),
        },
        fingerprints={TEST: "75926da2bbcfae20", VALIDATION: "da8f22dad899b7c2"},
    ),
]
SUITES = {suite.name: suite for suite in _SUITES}


def find_suite(game: str, name: str | None = None, options: Mapping[str, Any] | None = None) -> Suite:
    """`game` may be a suite's name too. Options can choose among a game's suites, and cannot change one."""
    if not isinstance(game, str) or plain(game) not in game_choices():
        found = _named(game, "game or suite", game_choices())
        if name is not None and _named(name) != found:
            raise ValueError(f"{game} and {name} are two suites: name one.")
        game, name = found.env_id, found.name
    is_bare, rules = plain(game) != env_id_of(game), rules_of(game)
    own = [each for each in _SUITES if each.env_id == rules.env_id or (is_bare and each.rules().name == rules.name)]
    if name is not None:
        if (named := _named(name)) not in own:
            raise ValueError(f"The suite {named.name} plays {named.env_id}, and not {game}.")
        own = [named]
    given = known_keys("option", options or {}, rules.options)
    for suite in own:
        if "players" not in given and rules_of(suite.env_id, **suite.options | given).options == suite.rules().options:
            return suite
    choices = "; ".join(f"{suite.name} ({suite.env_id}{_listed(suite.options)})" for suite in _SUITES)
    raise ValueError(f"No suite plays {game}{_listed(given)}. The suites are frozen, with their sizes: {choices}.")


def _named(name: object, what: str = "suite", others: list[str] | None = None) -> Suite:
    """A name without its version means the latest."""
    names = SUITES | {suite.name.rpartition("_v")[0]: suite for suite in _SUITES}
    if not isinstance(name, str) or plain(name) not in names:
        raise unknown(what, name, [*(others or []), *SUITES])
    return names[plain(name)]


def _listed(options: Mapping[str, Any]) -> str:
    return "".join(f", {name}={value!r}" for name, value in options.items())


def pool_named(name: object) -> str:
    return look_up("pool", name, {TEST: TEST, VALIDATION: VALIDATION})
