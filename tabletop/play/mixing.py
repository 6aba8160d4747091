"""Drawing the members of mixtures and of generated populations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabletop.core.engine import Ints
from tabletop.core.rng import Rng, seed_stream, uniform
from tabletop.core.state import MAX_SEATS
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs
from tabletop.play.lineup import Agent, MixedAgent

_FIRST_SEAT_STREAM = 1024  # far from the streams of the deal and of the seats' own moves
_FIRST_TABLE_STREAM = 2**32
_TABLE_STREAMS = 2**48
_POPULATION_STREAM = _FIRST_TABLE_STREAM - 1


class _Mixture(NamedTuple):
    own_index: int
    first_member: int  # the index of its first member; the others follow
    thresholds: NDArray[np.float64]  # the cumulative probabilities, without the last
    is_per_seat: bool
    stream: int  # of the table's draw, or of seat 0's, which the other seats' follow


class Cast:
    """A lineup's agents, followed by the members of its mixtures. An index into these says who really plays a seat.

    No draw depends on the lineup's other agents or on their order, so a change of one agent leaves the rest paired.

    Attributes:
        agents: All of them.
        lineup_index: For each, the index of the lineup's own agent that it plays for.
    """

    def __init__(self, named_agents: Sequence[Agent]) -> None:
        self.agents = list(named_agents)
        lineup_index = list(range(len(named_agents)))
        depths = [0] * len(named_agents)  # how many mixtures each is inside
        self._mixtures: list[_Mixture] = []
        for index, agent in enumerate(self.agents):  # the list grows meanwhile, so nested mixtures are reached too
            if not isinstance(agent, MixedAgent):
                continue
            thresholds = np.cumsum(agent.probabilities)[:-1]
            stream = _stream_of(agent, depths[index])
            self._mixtures.append(_Mixture(index, len(self.agents), thresholds, agent.is_per_seat, stream))
            for member in agent.members:
                self.agents.append(member)
                lineup_index.append(lineup_index[index])
                depths.append(depths[index] + 1)
        self.lineup_index: Ints = np.array(lineup_index, np.int64)

    @property
    def has_mixtures(self) -> bool:
        return bool(self._mixtures)

    def draw_members(self, seating: Ints, seeds: Ints) -> None:
        """In `seating[game, seat]`, replace each mixture by one of its members. The games' seeds decide which."""
        for mixture in self._mixtures:  # each comes before any that is its member
            games, seats = np.nonzero(seating == mixture.own_index)
            streams = np.full(len(games), mixture.stream)
            if mixture.is_per_seat:
                streams += seats
            draws = _first_draws(seeds[games], streams)
            seating[games, seats] = mixture.first_member + np.searchsorted(mixture.thresholds, draws, side="right")


def population_draws(seeds: Ints) -> NDArray[np.float64]:
    """For each game's seed, the number in [0, 1) that picks the member of a `PopulationAgent`."""
    return _first_draws(seeds, np.full(len(seeds), _POPULATION_STREAM))


def _stream_of(mixture: MixedAgent, depth: int) -> int:
    """A seat meets one mixture at each depth, and a table may meet many, whose draws must be independent."""
    if mixture.is_per_seat:
        return _FIRST_SEAT_STREAM + depth * MAX_SEATS
    return _FIRST_TABLE_STREAM + mixture.key % _TABLE_STREAMS


def _first_draws(seeds: Ints, streams: Ints) -> NDArray[np.float64]:
    """For each seed, the first uniform number of its stream."""
    draws = np.empty(len(seeds))
    _fill_first_draws(seeds, streams, Rng.array(), draws)
    return draws


@kernel
def _fill_first_draws(seeds: Ints, streams: Ints, rngs: Structs, draws: NDArray[np.float64]) -> None:
    for index in range(len(seeds)):
        seed_stream(rngs[0], seeds[index], streams[index])
        draws[index] = uniform(rngs[0])
