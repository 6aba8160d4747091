"""The kinds of agent, and who sits where."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tabletop.core.engine import Ints, Mask
from tabletop.core.rng import Rng
from tabletop.core.ruleset import Ruleset
from tabletop.jit.structs import Struct, Structs
from tabletop.play.turn import Turn
from tabletop.play.turns import Turns
from tabletop.sim.encoders import EncoderChoice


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


class Bot(Protocol):
    """A user's agent. It may also have an `encoder` attribute, which chooses `turn.observation`."""

    def act(self, turn: Turn) -> int | str: ...


class BatchBot(Protocol):
    """A user's agent that decides for all its waiting seats at once. It may have an `encoder` attribute too."""

    def act_batch(self, turns: Turns) -> ArrayLike: ...


class Fallback(str):
    """A move that a bot makes because its own way of choosing failed. A match counts these."""


class ActionConstraint(NamedTuple):
    """`allow(turns)` gives booleans by row and action. The moves that it does not allow count as illegal."""

    allow: Callable[[Turns], ArrayLike]
    encoder: EncoderChoice = "flat"


@dataclass(frozen=True)
class _AnyAgent:
    constraints: Sequence[ActionConstraint] = field(default=(), kw_only=True)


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


@dataclass(frozen=True)
class PythonAgent(_AnyAgent):
    """Decides one turn at a time. `make` gives its bot, and is called for each seat of each game."""

    name: str
    encoder: EncoderChoice
    make: Callable[[], Bot]
    is_built_in: bool = False


@dataclass(frozen=True)
class BatchAgent(_AnyAgent):
    """One object, `bot`, decides for all its seats. `make` gives such an object."""

    name: str
    encoder: EncoderChoice
    make: Callable[[], BatchBot]
    bot: BatchBot


Agent: TypeAlias = CompiledAgent | ArrayAgent | BatchAgent | PythonAgent


@dataclass(frozen=True)
class Lineup:
    """Who sits where. A seat's number decides its agent first, and then its role. `agents[0]` takes the other seats."""

    rules: Ruleset
    heuristics: Heuristics
    agents: Sequence[Agent]
    by_role: Mapping[int, int] = field(default_factory=dict)  # role -> index into `agents`
    by_seat: Mapping[int, int] = field(default_factory=dict)  # seat -> index into `agents`
    released_streams: bool = False
    """Give users' bots the first release's `turn.rng`, which tells the deal. This is for its stored games alone."""

    def seating(self, states: Structs) -> Ints:
        """The index of each seat's agent in each game."""
        roles = self.rules.roles(states)
        seating = np.zeros(roles.shape, np.int64)
        for role, agent in self.by_role.items():
            seating[roles == role] = agent
        for seat, agent in self.by_seat.items():
            seating[:, seat] = agent
        return seating
