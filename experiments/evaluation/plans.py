"""A match as a plan: which games are played, and by whom."""

import json
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from agents.caveats import outside_training
from agents.fingerprints import agents_hash, fingerprint
from agents.games import rules_of
from agents.lineups import make_lineup
from agents.names import agent_spec
from agents.network.hashes import file_hash
from agents.specs import AgentSpec
from experiments.luck.corrections import luck_settings
from experiments.luck.values import chance_of
from tabletop.core.engine import Ints, deal_seeds
from tabletop.core.fingerprints import digest
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import flag, valid_seed, whole_number
from tabletop.jit.structs import Structs
from tabletop.play.arena import Arena
from tabletop.play.lineup import Agent, Lineup, PythonAgent, SearchAgent, Source
from tabletop.play.mixing import Cast
from tabletop.sim.starts import Positions

MAX_GAMES = 10**12
_TABLE = ""  # as a place, it stands for the seats that no other names

# The stored parts of a stopped match are found by their ranges, so these sizes are part of the format.
_PARTS_WANTED = 40
_SMALLEST_PART = 2048
_SMALLEST_PART_WITH_BOTS = 250
_LARGEST_PART = 8192
_LONGEST_SERIES = 10_000
_MOST_PARTS = 10**6  # their list is held in memory


@dataclass(frozen=True)
class Plan:
    """Game `k` depends on the seed and on `k` alone, so its rows are the same wherever and whenever it is played.

    Attributes:
        rules: The game and its options.
        table: The agent in every seat that `seats` does not name.
        seats: Maps roles, sides or seat numbers to agents.
        games: How many games there are.
        seed: Decides the deals.
        is_recorded: Whether the rows carry each game's record.
        is_transcribed: Whether the rows carry each game's calls of a model.
        legacy_bot_rng: See `Lineup`.
        positions: Where the games start, if they are not dealt.
        series: The number of games in a series, or None. Unlike None, 1 adds the series' columns to the rows.
        adjusts_luck: Whether the rows have each seat's luck-adjusted win share.
    """

    rules: Ruleset
    table: Any
    seats: Mapping[Any, Any] | None
    games: int
    seed: int
    is_recorded: bool = False
    is_transcribed: bool = False
    legacy_bot_rng: bool = False
    positions: Positions | None = None
    series: int | None = None
    adjusts_luck: bool = False

    # Not a dataclass field. It is True in an unpickled copy, which loads the agents again, and checks their files
    # against the main process's `user_files`.
    _is_in_worker = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "games", whole_number("games", self.games, 1, MAX_GAMES))
        object.__setattr__(self, "seed", valid_seed(self.seed))
        # Load the agents now, so that a misspelt one is an error here and not in a worker.
        _ = self.lineup
        _ = self.user_files
        if self.series is not None:
            object.__setattr__(self, "series", whole_number("series", self.series, 1, _LONGEST_SERIES))
            self._check_series()
        if flag("adjust_luck", self.adjusts_luck):
            chance_of(self.rules)  # refuses a game that has no value network

    @classmethod
    def of(
        cls, game: str, options: Json, positions: Any, table: Any, seats: Any, games: int, seed: int, **more: Any
    ) -> Self:
        """From the arguments of a match. `more` sets the other attributes."""
        if positions is None:
            return cls(rules_of(game, **options), table, seats, games, seed, positions=None, **more)
        starts = Positions(type(rules_of(game)), positions, options)
        return cls(starts.rules, table, seats, games, seed, positions=starts, **more)

    def with_agent(self, place: str | int, agent: Any) -> Self:
        """The same games, with this agent in the place of this name."""
        return replace(self, seats={**(self.seats or {}), place: agent})

    @cached_property
    def lineup(self) -> Lineup:
        if self._is_in_worker:
            with warnings.catch_warnings(action="ignore"):  # the main process has given them
                lineup = make_lineup(self.rules, self.table, self.seats)
            check_unchanged(self.user_files)
        else:
            lineup = make_lineup(self.rules, self.table, self.seats)
        return replace(lineup, legacy_bot_rng=self.legacy_bot_rng)

    @cached_property
    def specs(self) -> list[AgentSpec]:
        return [agent_spec(choice, self.rules) for choice in self._choices()]

    @cached_property
    def user_files(self) -> dict[Path, str]:
        """The user's bot and policy files, with the hashes that they had when the plan was made."""
        files = [file for spec in self.specs for file in spec.user_files]
        files += [file for source in self._sources() for file in source.wrapped_files]
        return {file: file_hash(file) for file in files}

    @property
    def series_length(self) -> int:
        """Without series, each game stands alone."""
        return self.series or 1

    def files(self) -> list[Path]:
        """All the agents' files, shipped ones included."""
        return sorted({file for spec in self.specs for file in spec.files})

    def has_bots(self) -> bool:
        """Whether any agent is asked about one game at a time in Python, which is slow."""
        return any(isinstance(agent, PythonAgent) for agent in self.lineup.single_agents())

    def is_slow(self) -> bool:
        """Whether a bot or a search plays, or luck is adjusted, so that the work needs small parts."""
        agents = self.lineup.single_agents()
        return self.adjusts_luck or any(isinstance(agent, PythonAgent | SearchAgent) for agent in agents)

    def calls_llm(self) -> bool:
        return any(source.calls_llm for source in self._sources())

    def has_unidentified_llm(self) -> bool:
        return any(source.calls_llm and not source.is_identified_llm for source in self._sources())

    def runs_users_code(self) -> bool:
        return any(source.runs_users_code for source in self._sources())

    def has_versions(self) -> bool:
        """Whether all of the user's code that plays has a version."""
        return all(source.is_versioned for source in self._sources())

    def is_identifiable(self) -> bool:
        """Whether each agent has a name, a file or a version for the header to hold.

        A bot's file is identifiable without a version too, but `rechecking` must then confirm it.
        """
        return all(spec.is_identifiable for spec in self.specs)

    def settings(self) -> Json:
        """All that decides the rows, as far as it can be written down."""
        names = [agent.name for agent in self.lineup.agents]
        seats = {str(place.name): names[agent] for place, agent in self.lineup.by_place.items()}
        versions = [version for spec in self.specs for version in spec.versions]
        settings = {
            "env_id": self.rules.env_id,
            "rules_hash": self.rules.rules_hash,
            "options": self.rules.stored_options,
            "games": self.games,
            "seed": self.seed,
            "table": names[0],
            "seats": seats,
            "agents_hash": agents_hash(self.lineup, self.files(), versions),
        }
        if self.series is not None:
            settings["series"] = self.series
        if self.adjusts_luck:
            settings["adjust_luck"] = luck_settings(self.rules)
        if self.positions is not None:
            settings["positions"] = self.positions.data
        return settings

    def agents_by_place(self) -> dict[str, Agent]:
        """The agent of the table and of each place, in an order that does not depend on that of `seats`."""
        lineup = self.lineup
        seated = {str(place.name): lineup.agents[index] for place, index in lineup.by_place.items()}
        return {_TABLE: lineup.agents[0]} | dict(sorted(seated.items()))

    def agents_hash_by_place(self) -> str:
        """A hash of all that `agents_hash` covers, which does not depend on the order of `seats`."""
        places = [_TABLE, *(str(place.name) for place in self.lineup.by_place)]
        versions = {place: spec.versions for place, spec in zip(places, self.specs, strict=True)}
        play = [[place, fingerprint(agent, self.rules)] for place, agent in self.agents_by_place().items()]
        files = [file_hash(file) for file in self.files()]
        return digest(json.dumps([play, versions, files], sort_keys=True).encode())

    def part_ranges(self, games: range | None = None) -> list[range]:
        """Split the games, or some of them, into the units of work and of resuming."""
        smallest = _SMALLEST_PART_WITH_BOTS if self.is_slow() else _SMALLEST_PART
        size = min(max(self.games // _PARTS_WANTED, smallest), _LARGEST_PART)
        return self.split(range(self.games) if games is None else games, size)

    def split(self, games: range, size: int) -> list[range]:
        """Consecutive ranges of about `size` games, which cut no series apart."""
        series_in_each = max(size // self.series_length, 1)
        return split(games, series_in_each * self.series_length)

    def only_for(self, games: range) -> Self:
        """A plan that can play these games alone. A worker is then not sent all of many positions with every part."""
        if self.positions is None or len(self.positions.data) <= len(games):
            return self
        # `replace` would load the agents again, and `copy.copy` would drop them through `__getstate__`.
        subset = object.__new__(type(self))
        subset.__dict__.update(self.__dict__, positions=self.positions.only_for(games))
        return subset

    def deal(self, arena: Arena, numbers: Ints) -> None:
        """Start these games of the plan at the arena's first tables."""
        seeds = deal_seeds(self.seed, numbers)
        positions = None if self.positions is None else self.positions.states(numbers, seeds)
        arena.deal(np.arange(len(numbers)), seeds, positions)

    def outside_training(self) -> list[str]:
        """A message for each way in which a policy plays outside what it was trained for."""
        return outside_training(self.lineup, self.table, self.seats, self.deal)

    def openings(self, numbers: Ints) -> Structs:
        """The states of these games at their first decisions."""
        arena = Arena(make_lineup(self.rules, "random"), len(numbers))
        Plan.deal(self, arena, numbers)  # a subclass would seat its own agents, which this arena lacks
        return arena.tables.states

    def _check_series(self) -> None:
        if self.games % self.series_length:
            raise ValueError(f"{self.games:,} games cannot be divided into whole series of {self.series_length:,}.")
        if self.series_length > 1 and any(place.roles for place in self.lineup.by_place):
            raise ValueError(
                "In a series the agents keep their seats, while the roles are dealt anew for each game. "
                "So name a seat's number, and not a role."
            )

    def _sources(self) -> list[Source]:
        return [agent.source for agent in Cast(self.lineup.agents).agents]

    def _choices(self) -> list[Any]:
        return [self.table, *(self.seats or {}).values()]

    def __getstate__(self) -> dict[str, Any]:
        """A worker loads the agents again, which is quicker than sending them."""
        sent = {name: value for name, value in self.__dict__.items() if name not in ("lineup", "specs")}
        return sent | {"_is_in_worker": True}


def loaded_agent_hashes(plans: Iterable[Plan]) -> dict[str, str]:
    """Hashes of the policies that users' files wrap, and of the language models that they call."""
    wrapped = []
    models = []
    for plan_number, plan in enumerate(plans):
        for place, named_agent in plan.agents_by_place().items():
            for member_number, agent in enumerate(Cast([named_agent]).agents):
                where = [plan_number, place, member_number]  # agents of one name may have changed places
                known = [*(plan.user_files[file] for file in agent.source.wrapped_files), *agent.source.found_versions]
                if known:
                    wrapped.append([where, known])
                if agent.source.llm_hash is not None:
                    models.append([where, agent.source.llm_hash])
    return {"wrapped_agents": digest(json.dumps(wrapped).encode()), "models": digest(json.dumps(models).encode())}


def split(games: range, size: int) -> list[range]:
    """Consecutive ranges of `size` games. The last may be shorter."""
    if len(games) > size * _MOST_PARTS:
        raise ValueError(
            f"{len(games):,} games are too many for one run, which can play {size * _MOST_PARTS:,}. "
            "Play fewer, or play a match in shards."
        )
    return [games[start : start + size] for start in range(0, len(games), size)]


def check_unchanged(hashes: Mapping[Path, str]) -> None:
    """Call this after loading agents again, or one name could stand for two different agents."""
    for file, earlier_hash in hashes.items():
        if file_hash(file) != earlier_hash:
            raise ValueError(f"{file} has changed while its games were being played. Name a copy of it instead.")
