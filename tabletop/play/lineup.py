"""The kinds of agent, and who sits where.

CompiledAgent   our heuristics and `random`, which play inside the engine
ArrayAgent      our networks and scripts: a function of many observations. One with `fuse` plays inside the engine.
PopulationAgent our generated scripts: a function of many observations, and of which member each game has drawn
BatchAgent      a user's object with `act_batch`, which is asked about many games at once
PythonAgent     anything with `act`, which is asked about one game at a time; also called a bot
SearchAgent     a network with search, which is asked about many games at once
MixedAgent      a mixture, for which one of its members plays each game
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tabletop.core.engine import Ints, Mask
from tabletop.core.rng import Rng
from tabletop.core.ruleset import Ruleset
from tabletop.jit.structs import Struct, Structs
from tabletop.play.places import Place, Roles, assign_seats
from tabletop.play.turn import Turn
from tabletop.play.turns import Turns
from tabletop.sim.encoders import EncoderChoice

if TYPE_CHECKING:
    from tabletop.play.asking import VectorisedAgent


@dataclass(frozen=True)
class Heuristics:
    """A game's compiled players: one kernel, and the weights that make each style of it.

    `choose(state, weights, scratch, rng)` gives the mover's action. It must read only what the mover knows, and keep
    nothing in `scratch`, which all games and seats share.
    """

    choose: Callable[[Any, Any, Any, Rng], int]
    weights_type: type[Struct]
    scratch_type: type[Struct]
    styles: Mapping[str, Mapping[str, Any]]  # name -> the weights that differ from the defaults
    random_style: Callable[[Random], Mapping[str, float]] | None = None  # draws such weights, from a wide range


class Bot(Protocol):
    """A user's agent. It may also have an `encoder` attribute, which chooses `turn.observation`,
    and a method `on_game_end(end)`, which is given a `GameEnd`.
    """

    def act(self, turn: Turn) -> int | str: ...


class BatchBot(Protocol):
    """A user's agent that decides for all its waiting seats at once. It may have an `encoder` attribute too,
    and a method `on_games_end(ends)`, which is given `GameEnds`.
    """

    def act_batch(self, turns: Turns) -> ArrayLike: ...


def has_method(bot: object, name: str) -> bool:
    return callable(getattr(bot, name, None))


class Fallback(str):
    """A move that a bot makes because its own way of choosing failed. A match counts these."""


class ActionConstraint(NamedTuple):
    """`allow(turns)` gives booleans by row and action. The moves that it does not allow count as illegal."""

    allow: Callable[[Turns], ArrayLike]
    encoder: EncoderChoice = "flat"


@dataclass(frozen=True)
class Source:
    """What identifies an agent's code, so that a resumed job can check that the agent is unchanged.

    The defaults describe our own agents, whose names and policy files identify them fully.

    Attributes:
        runs_users_code: Whether a user's code decides its moves. Such code may load or call anything.
        is_versioned: False if some of that code has no `version` attribute, with which its author vouches for it.
        calls_llm: Whether it asks a language model.
        llm_hash: A hash of all that decides who answers, or None if the model is a function that does not say.
        wrapped_files: The files of the agent inside it, as when a user's file puts a constraint on a policy.
        found_versions: The `version` attributes that were found on loading it.
    """

    runs_users_code: bool = False
    is_versioned: bool = True
    calls_llm: bool = False
    llm_hash: str | None = None
    wrapped_files: tuple[Path, ...] = ()
    found_versions: tuple[str, ...] = ()

    @property
    def is_identified_llm(self) -> bool:
        return self.llm_hash is not None


@dataclass(frozen=True)
class _AnyAgent:
    constraints: Sequence[ActionConstraint] = field(default=(), kw_only=True)
    source: Source = field(default=Source(), kw_only=True)


@dataclass(frozen=True)
class CompiledAgent(_AnyAgent):
    """Plays inside the engine: a heuristic with these weights, or at random if there are none."""

    name: str
    weights: Structs | None = None


class Networks(Protocol):
    """Networks that play inside the engine. `think(states, row, agent, rng, data)` is a kernel that gives an action."""

    think: Callable[..., int]

    def data(self) -> Any:
        """What `think` takes as `data`. It includes working memory, so each thread needs its own."""


@dataclass(frozen=True)
class ArrayAgent(_AnyAgent):
    """Decides for many games at once, from observations, masks and a uniform random number for each.

    One that has `fuse` makes the same moves inside the engine. `fuse(rules, agents)` packs all such agents of a
    lineup, keyed by their indices, into one `Networks`.
    """

    name: str
    encoder: str
    decide: Callable[[NDArray[np.float32], Mask, NDArray[np.float64]], Ints]
    fuse: Callable[[Ruleset, Mapping[int, "ArrayAgent"]], Networks] | None = None


class PopulationDraws(NamedTuple):
    """For each waiting decision: its seat, and two uniform random numbers."""

    seats: Ints
    of_game: NDArray[np.float64]  # the same for all seats and decisions of a game, or of a series
    of_decision: NDArray[np.float64]


@dataclass(frozen=True)
class PopulationAgent(_AnyAgent):
    """Many players behind one function, which picks one of them by `draws.of_game`. Its observations are `uint8`.

    A mixture of `ArrayAgent`s would need a Python call for each member.
    """

    name: str
    encoder: str
    decide: Callable[[NDArray[np.uint8], Mask, PopulationDraws], Ints]


@dataclass(frozen=True)
class PythonAgent(_AnyAgent):
    """Decides one turn at a time.

    `make` is called for each seat of each game. A class gives a new bot each time, and an object is shared by all.
    """

    name: str
    encoder: EncoderChoice
    make: Callable[[], Bot]
    is_built_in: bool = False
    hears_endings: bool = False  # whether its bots have `on_game_end`


@dataclass(frozen=True)
class BatchAgent(_AnyAgent):
    """One object, `bot`, decides for all its seats. `make` gives such an object."""

    name: str
    encoder: EncoderChoice
    make: Callable[[], BatchBot]
    bot: BatchBot


class SearchMethod(Protocol):
    """One of our own searches. It is handed the true games, so it must read them only as their movers could."""

    @property
    def believer(self) -> "SingleAgent | None":
        """Whose beliefs about roles it searches with."""

    def seated(self, rules: Ruleset, size: int, series_length: int = 1) -> "VectorisedAgent":
        """The search at `size` tables. `Tables` explains `series_length`."""


@dataclass(frozen=True)
class SearchAgent(_AnyAgent):
    """Searches in resampled copies of the games that wait for it."""

    name: str
    encoder: EncoderChoice
    search: SearchMethod


@dataclass(frozen=True)
class MixedAgent(_AnyAgent):
    """Draws one of its members for each game: for each of its seats, or for all of them together.

    `key` is a hash of the mixture as a user made it. A new name, an action constraint or a search keeps it. Per-table
    mixtures with one key share their draw.
    """

    name: str
    members: Sequence["Agent"]
    probabilities: Sequence[float]
    is_per_seat: bool
    key: int


SingleAgent: TypeAlias = CompiledAgent | ArrayAgent | PopulationAgent | BatchAgent | PythonAgent | SearchAgent
Agent: TypeAlias = SingleAgent | MixedAgent


def single_agents_of(agent: Agent) -> list[SingleAgent]:
    """Those that may make an agent's moves: itself, or the members of a mixture."""
    if isinstance(agent, MixedAgent):
        return [player for member in agent.members for player in single_agents_of(member)]
    return [agent]


def map_single_agents(agent: Agent, change: Callable[[SingleAgent], SingleAgent]) -> Agent:
    """Apply `change` to the agent, or to each member of a mixture."""
    if isinstance(agent, MixedAgent):
        return replace(agent, members=[map_single_agents(member, change) for member in agent.members])
    return change(agent)


@dataclass(frozen=True)
class Lineup:
    """Who sits where. A narrower place overrides a wider one, and any seat that is left gets `agents[0]`."""

    rules: Ruleset
    heuristics: Heuristics
    agents: Sequence[Agent]
    by_place: Mapping[Place, int] = field(default_factory=dict)  # indices into `agents`
    legacy_bot_rng: bool = False
    """Seed `turn.rng` as the first release did, which let a bot work out the deal. It is only for its stored games."""

    def single_agents(self) -> list[SingleAgent]:
        """All that may make a move, with the members of mixtures."""
        return [player for agent in self.agents for player in single_agents_of(agent)]

    def with_single_agents(self, change: Callable[[SingleAgent], SingleAgent]) -> "Lineup":
        """The same lineup with `change` applied to each of its `single_agents`."""
        return replace(self, agents=[map_single_agents(agent, change) for agent in self.agents])

    def seating(self, roles: Roles, seeds: Ints) -> Ints:
        """The index of each seat's agent, in games with these roles and seeds."""
        if not self.by_place:
            return np.zeros(roles.shape, np.int64)
        agent_of_place = np.array([*self.by_place.values(), 0], np.int64)  # NO_PLACE picks the last
        return agent_of_place[assign_seats(list(self.by_place), roles, seeds)]
