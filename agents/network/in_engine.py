"""Self-play networks that play inside the engine, each game to its end while it is in the CPU's cache."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.network.arithmetic import Floats
from agents.network.fused import draw_index, hidden_layers, likeliest_index, policy, read
from agents.network.packing import Route, Shape, aligned, working_memory
from agents.network.players import SeatsPlayer
from tabletop.core.engine import Ints, Mask
from tabletop.core.rng import Rng, uniform
from tabletop.core.ruleset import Ruleset
from tabletop.jit.kernels import shared_kernel
from tabletop.jit.structs import Struct, Structs, from_bytes
from tabletop.play.lineup import ArrayAgent


class _Entry(Struct):
    """Where one agent's parts lie among those of all the agents, and how it chooses."""

    first_weight: int
    first_route: int
    route_count: int
    inputs: int  # the length of its observation
    is_greedy: bool


class NetworkData(NamedTuple):
    """All that the kernel `InEngine.think` works on."""

    # These are indexed by agent.
    entries: Structs
    shapes: Structs
    spans: Structs  # of its encoder's pieces
    # These hold all the agents' parts, end to end.
    weights: Floats
    routes: Structs
    logit_index_of: Ints  # by action; it is the same for every agent
    # These are one thread's working memory.
    works: Structs  # a single `Work`
    observation: NDArray[np.uint8]
    mask: Mask


class InEngine:
    """A lineup's self-play networks, laid out for compiled code.

    Args:
        rules: The game that they play.
        agents: The agents by their indices in the lineup. The `decide` of each is a `SeatsPlayer`.

    Attributes:
        think: The kernel `think(states, row, agent, rng, data)`, which returns the mover's action in one game.
    """

    def __init__(self, rules: Ruleset, agents: Mapping[int, ArrayAgent]) -> None:
        self.think = _think_kernel(rules.engine.look)
        count = max(agents) + 1
        self._entries = _Entry.array(count)
        self._shapes = Shape.array(count)
        self._spans = rules.pieces_type.array(count)
        weights: list[Floats] = []
        routes: list[Structs] = []
        for index, agent in agents.items():
            player = agent.decide
            assert isinstance(player, SeatsPlayer)
            own_routes = player.packing.routes(whole_numbers=True)
            entry = self._entries[index]
            entry.first_weight = sum(map(len, weights))
            entry.first_route = sum(map(len, routes))
            entry.route_count = len(own_routes)
            entry.inputs = player.wiring.layout.size
            entry.is_greedy = player.greedy
            self._shapes[index] = player.packing.shape[0]
            self._spans[index] = rules.layout(agent.encoder).whole_spans[0]
            self._logit_index_of = player.wiring.logit_index_of
            weights.append(player.packed)
            routes.append(own_routes)
        self._weights = np.concatenate(weights, out=aligned(sum(map(len, weights)), np.float32))
        self._routes = from_bytes(b"".join(each.tobytes() for each in routes), Route.DTYPE)

    def data(self) -> NetworkData:
        """Return the last argument of `think`, with working memory of its own. Each thread needs one."""
        return NetworkData(
            entries=self._entries,
            shapes=self._shapes,
            spans=self._spans,
            weights=self._weights,
            routes=self._routes,
            logit_index_of=self._logit_index_of,
            works=working_memory(self._shapes, 1),
            observation=np.empty(self._entries["inputs"].max(), np.uint8),
            mask=np.empty(len(self._logit_index_of), np.int8),
        )


@cache
def _think_kernel(look: Callable[..., None]) -> Callable[..., int]:
    """Build `think` around one game's kernel for observing."""

    @shared_kernel
    def think(states: Structs, row: int, agent: int, rng: Rng, data: NetworkData) -> int:
        entry = data.entries[agent]
        weights = data.weights[entry.first_weight :]
        routes = data.routes[entry.first_route : entry.first_route + entry.route_count]
        observation = data.observation[: entry.inputs]
        work = data.works[0]
        work.net = data.shapes[agent]

        look(states, row, states[row].mover, data.spans[agent : agent + 1], observation, data.mask)
        read(observation, routes, work)
        hidden_layers(weights, data.works)
        policy(weights, data.mask, data.logit_index_of, work)
        draw = uniform(rng)  # a greedy agent draws too, as it does outside the engine
        chosen = likeliest_index(work) if entry.is_greedy else draw_index(work, draw)
        action: int = work.legal[chosen]
        return action

    return think
