"""Self-play networks that play inside the engine, each game to its end while it is in the processor's cache."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np

from agents.network.arithmetic import Floats
from agents.network.fused import draw_index, hidden_layers, policy, read
from agents.network.packing import Shape, aligned, working_memory
from agents.network.players import SeatsPlayer
from tabletop.core.rng import Rng, uniform
from tabletop.core.ruleset import Ruleset
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Struct, Structs
from tabletop.play.lineup import ArrayAgent


class _Place(Struct):
    """Where one agent's parts lie among all."""

    weights: int
    routes: int
    inputs: int
    is_greedy: bool


class InEngine:
    def __init__(self, rules: Ruleset, agents: Mapping[int, ArrayAgent]) -> None:
        self.think, count = _thinker(rules.engine.look), max(agents) + 1
        places, shapes, spans = _Place.array(count), Shape.array(count), rules.pieces_type.array(count)
        weights, routes = list[Floats](), list[Structs]()
        for index, agent in agents.items():
            player = agent.decide
            assert isinstance(player, SeatsPlayer)
            own, logit_index_of = player.packing.routes(whole_numbers=True), player.wiring.logit_index_of
            places[index] = sum(map(len, weights)), sum(map(len, routes)), len(own), player.greedy
            shapes[index], spans[index] = player.packing.shape[0], rules.layout(agent.encoder).whole_spans[0]
            weights.append(player.packed)
            routes.append(own)
        packed = np.concatenate(weights, out=aligned(sum(map(len, weights)), np.float32))
        all_routes = np.frombuffer(bytearray(b"".join(each.tobytes() for each in routes)), own.dtype)
        self._shared = places, shapes, spans, packed, all_routes, logit_index_of

    def data(self) -> tuple[Any, ...]:
        places, *_, logit_index_of = self._shared
        observation, mask = np.empty(places["inputs"].max(), np.uint8), np.empty(len(logit_index_of), np.int8)
        return *self._shared, working_memory(), observation, mask


@cache
def _thinker(look: Callable[..., None]) -> Callable[..., int]:
    @kernel
    def think(states: Structs, row: int, agent: int, rng: Rng, data: Any) -> int:
        places, shapes, spans, packed, routes, logit_index_of, works, observation, mask = data
        place, work = places[agent], works[0]
        weights, seen = packed[place.weights :], observation[: place.inputs]
        work.net = shapes[agent]
        look(states, row, states[row].mover, spans[agent : agent + 1], seen, mask)
        read(seen, routes[place.routes : place.routes + place.inputs], work)
        hidden_layers(weights, work)
        policy(weights, mask, logit_index_of, work)
        chosen = draw_index(work, uniform(rng))
        if place.is_greedy:
            chosen = 0
            for index in range(work.legal_count):
                chosen = index if work.probs[index] > work.probs[chosen] else chosen
        action: int = work.legal[chosen]
        return action

    return think
