"""The suites. Nothing here may change: other options, sizes, deals or opponents are a new version under a new name."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from agents.fingerprints import fingerprint
from agents.games import rules_of
from agents.names import agent_spec, make_agent
from agents.pools.members import TEST, VALIDATION
from tabletop.core.fingerprints import digest
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import known_keys, look_up, plain, unknown
from tabletop.play.places import NO_ROLE, PlaceChoice, read_place
from tabletop.registry import env_id_of, game_choices

_SEED_OFFSET = 2**60  # added to the suites' seeds, so that neither training nor an everyday match plays their deals
_VALIDATION_SEED_OFFSET = 500
USUAL_SIZE = 5

ScenarioKey = tuple[int, str | None, str]


class Scenario(NamedTuple):
    """One setting in which the agent is scored."""

    players: int
    role: str | None  # the agent's, or None in a game without lasting roles
    table: str  # the opponent in all the other seats
    seed: int

    @property
    def key(self) -> ScenarioKey:
        """What a score's file says about it."""
        return self.players, self.role, self.table


@dataclass(frozen=True)
class Suite:
    """A frozen set of scenarios: every role at every table size, against every player of a pool.

    Attributes:
        name: Its name, which ends in a version.
        env_id: The game.
        options: The game's options, apart from the number of players.
        sizes: The numbers of players.
        deals: The number of games in each scenario.
        seed: Where the scenarios' seeds begin.
        pools: The names of each pool's players.
        fingerprints: What `fingerprint` gave for each pool when the suite was frozen.
    """

    name: str
    env_id: str
    options: Json
    sizes: tuple[int, ...]
    deals: int
    seed: int
    pools: Mapping[str, tuple[str, ...]]
    fingerprints: Mapping[str, str]

    def rules(self, players: int = USUAL_SIZE) -> Ruleset:
        return rules_of(self.env_id, players=players, **self.options)

    def tables(self, pool: str) -> list[str]:
        """The pool's players as agent names, such as "test:mole"."""
        return [f"{pool}:{name}" for name in self.pools[pool]]

    def role_named(self, role: PlaceChoice | None) -> str | None:
        """The usual spelling of the role, the side or the roles to which a partial score keeps."""
        if role is None:
            return None
        if not self.rules().role_names:
            raise ValueError(
                f"Nobody keeps a role for a whole game in {self.name}, so its score cannot be split by role."
            )
        place = read_place(self.rules(), role)
        if not place.roles:
            raise ValueError(f"A suite's scenarios are chosen by role, not by seat, and {role!r} names no role.")
        return str(place.name).removesuffix(":one")  # a scored agent has one seat anyway

    def scenarios(self, pool: str, role: str | None = None) -> list[Scenario]:
        """The pool's scenarios, or those of them in which the agent has this role or is on this side."""
        scenarios = self._all_scenarios(pool)
        if role is None:
            return scenarios
        rules = self.rules()
        wanted = [rules.role_names[number] for number in read_place(rules, role).roles]
        return [scenario for scenario in scenarios if scenario.role in wanted]

    def _all_scenarios(self, pool: str) -> list[Scenario]:
        """Each has a seed of its own, so that their sampling errors are independent."""
        seed = _SEED_OFFSET + self.seed
        if pool == VALIDATION:
            seed += _VALIDATION_SEED_OFFSET
        scenarios = []
        for players in self.sizes:
            for role in _dealt_roles(self.rules(players)):
                for table in self.tables(pool):
                    scenarios.append(Scenario(players, role, table, seed))
                    seed += 1
        return scenarios

    def fingerprint(self, pool: str) -> str:
        """A hash of the rules, the scenarios and the pool's players, as they are in the running code."""
        usual_rules = self.rules()
        rules_by_size = [self.rules(players) for players in self.sizes]
        hashes = [rules.rules_hash for rules in rules_by_size]
        hashes.append(usual_rules.encoding_hash("flat"))
        policies = []
        for table in self.tables(pool):
            hashes += [fingerprint(make_agent(table, rules), rules) for rules in rules_by_size]
            policies += [file.read_bytes() for file in agent_spec(table, usual_rules).files]
        return digest(json.dumps([hashes, self.scenarios(pool)]).encode(), *policies)


def _dealt_roles(rules: Ruleset) -> list[str | None]:
    """The roles that are dealt at the start, or `[None]` in a game that deals none."""
    numbers = set(rules.roles(rules.blank)[0].tolist()) - {NO_ROLE}
    if not numbers:
        return [None]
    return [rules.role_names[number] for number in sorted(numbers)]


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


def find_suite(game: str, name: str | None = None, options: Mapping[str, object] | None = None) -> Suite:
    """The suite that a user means.

    Args:
        game: A game, an env id or a suite's name.
        name: A suite's name. By default, the game's first suite that fits the options.
        options: Game options. They can choose among a game's suites, but cannot change one.

    Raises:
        ValueError: If a name is unknown, or no suite fits.
    """
    if not isinstance(game, str) or plain(game) not in game_choices():
        named = _suite_named(game, "game or suite", game_choices())
        if name is not None and _suite_named(name) != named:
            raise ValueError(f"{game} and {name} are two suites: name one.")
        game = named.env_id
        name = named.name

    candidates = _suites_of(game)
    if name is not None:
        named = _suite_named(name)
        if named not in candidates:
            raise ValueError(f"The suite {named.name} plays {named.env_id}, and not {game}.")
        candidates = [named]

    given = known_keys("option", options or {}, rules_of(game).options)
    for suite in candidates:
        if _fits(suite, given):
            return suite
    choices = "; ".join(f"{suite.name} ({suite.env_id}{_listed(suite.options)})" for suite in _SUITES)
    raise ValueError(f"No suite plays {game}{_listed(given)}. The suites are frozen, with their sizes: {choices}.")


def pool_named(name: object) -> str:
    """Check the name of a pool, and return its usual spelling."""
    return look_up("pool", name, {TEST: TEST, VALIDATION: VALIDATION})


def without_version(suite_name: str) -> str:
    """A suite's name without its version: "classic" for "classic_v1"."""
    return suite_name.rpartition("_v")[0]


def _suites_of(game: str) -> list[Suite]:
    """An env id has its own suites, and a game's bare name has those of all its versions."""
    rules = rules_of(game)
    if plain(game) == env_id_of(game):
        return [suite for suite in _SUITES if suite.env_id == rules.env_id]
    return [suite for suite in _SUITES if suite.rules().name == rules.name]


def _fits(suite: Suite, options: Json) -> bool:
    """Whether these options leave the suite's rules as they are."""
    if "players" in options:  # a suite has several sizes
        return False
    return rules_of(suite.env_id, **suite.options | options).options == suite.rules().options


def _suite_named(name: object, what: str = "suite", other_choices: Sequence[str] = ()) -> Suite:
    """A name without its version means the latest. `what` and `other_choices` are for the error message."""
    by_name = SUITES | {without_version(suite.name): suite for suite in _SUITES}
    if not isinstance(name, str) or plain(name) not in by_name:
        raise unknown(what, name, [*other_choices, *SUITES])
    return by_name[plain(name)]


def _listed(options: Json) -> str:
    return "".join(f", {name}={value!r}" for name, value in options.items())
