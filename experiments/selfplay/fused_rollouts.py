"""The built-in network's games: a kernel plays each to its end, and keeps the learner's decisions in compact form."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from agents.network.fused import draw_index, hidden_layers, policy, read
from agents.network.packing import Packing
from experiments.selfplay.critic import PrivilegedCritic, fused_value, fused_worth_of_secrets
from tabletop.core.engine import Ints
from tabletop.core.rng import uniform
from tabletop.core.state import NO_SEAT
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Float32, Int64, Struct
from tabletop.play.arena import Arena


class Decision(Struct):
    owner: Int64  # the game and the seat, as one number
    action: Int64  # that was taken, or in imitation the teacher's
    old_prob: Float32  # that the network gave to its own action
    value: Float32


class Recorder:
    """The decisions of some games, which one thread plays.

    `room` holds its arrays. Recorders that never work at the same time may share one, at any table sizes.
    """

    def __init__(
        self, arena: Arena, packing: Packing, critic: PrivilegedCritic, keeps_tallies: bool, room: list[Any]
    ) -> None:
        rules, self._arena, self._packing, self._critic, self.count = (
            arena.tables.rules,
            arena.tables,
            packing,
            critic,
            0,
        )
        self._keeps_tallies = keeps_tallies
        self._routes = packing.routes(whole_numbers=True)
        self._arrays = room
        room[:] = room or [
            Decision.array(0),
            np.empty((0, critic.layout.size), np.uint8),
            np.empty((0, len(rules.actions)), np.int8),
            rules.tallies_type.array(0),
        ]

    def arrays(self) -> list[Any]:
        """The decisions, with their observations, masks and tallies."""
        return [array[: self.count] for array in self._arrays]

    def play(self, rows: Ints, weights: Any, has_critic: bool, known_actions: Any) -> None:
        """Play until each game is over or waits for an agent outside the engine. `known_actions` asks for imitation."""
        arena, rules, critic = self._arena, self._arena.rules, self._critic
        heuristics, tables = arena.lineup.heuristics, (arena.game_arrays(), arena.agent_arrays())
        network = (
            weights,
            self._routes,
            self._packing.wiring.logit_index_of,
            critic.layout.whole_spans,
            self._packing.work(),
        )
        secrets = critic.first_secret, critic.routes[: len(critic.routes) * has_critic]
        teacher = heuristics.weights_type.array(), heuristics.scratch_type.array(), known_actions
        play = _player(arena.loop, rules.engine.look, rules.engine.tally, heuristics.choose)
        while len(rows):
            if self.count == len(self._arrays[0]):
                self._grow(2 * self.count + 32 * len(rows))
            seats = (
                arena.states,
                arena.actions,
                arena.seating,
                arena.streams,
                arena.learner,
                arena.has_constraints,
                arena.is_constrained,
            )
            out = *self._arrays, self._keeps_tallies
            played, self.count = play(rows, tables, seats, network, secrets, teacher, out, self.count)
            rows = rows[played:]

    def _grow(self, room: int) -> None:
        for index, array in enumerate(self._arrays):
            self._arrays[index] = np.zeros((room, *array.shape[1:]), array.dtype)
            self._arrays[index][: self.count] = array


@cache
def _player(
    run: Callable[..., None], look: Callable[..., None], tally: Callable[..., None], choose: Callable[..., int]
) -> Callable[..., tuple[int, int]]:
    @kernel
    def play(
        rows: Ints, tables: Any, seats: Any, network: Any, secrets: Any, teacher: Any, out: Any, count: int
    ) -> tuple[int, int]:
        """Give how many games were played before the room ran out, and the new number of decisions."""
        states, actions, seating, streams, learner, has_bans, is_narrowed = seats
        weights, routes, logit_index_of, spans, works = network
        (first_secret, secret_routes), (teacher_weights, scratches, known_actions) = secrets, teacher
        decisions, observations, masks, tallies, keeps_tallies = out
        work = works[0]
        for index in range(len(rows)):
            row = rows[index]
            state = states[row]
            run(rows[index : index + 1], tables[0], tables[1])
            while state.mover != NO_SEAT and seating[row, state.mover] == learner and state.legal_count > 1:
                if has_bans[learner] and not is_narrowed[row]:
                    break
                if count == len(decisions):
                    return index, count
                decision, seen, rng = decisions[count], observations[count], streams[row, state.mover]
                look(states, row, state.mover, spans, seen, masks[count])
                read(seen, routes, work)
                hidden_layers(weights, work)
                policy(weights, masks[count], logit_index_of, work)
                chosen = draw_index(work, uniform(rng))
                actions[row] = decision.action = work.legal[chosen]
                decision.owner, decision.old_prob = row * state.seats + state.mover, work.probs[chosen]
                decision.value = fused_value(weights, work)
                if len(secret_routes):
                    decision.value += fused_worth_of_secrets(weights, seen, first_secret, secret_routes, work)
                if len(known_actions):  # DAgger: it makes its own move, and so learns to recover from its mistakes
                    taught = choose(state, teacher_weights[0], scratches[0], rng)
                    if not (known_actions[taught] and known_actions[actions[row]]):
                        decision.action = taught
                if keeps_tallies:
                    tally(state, state.mover, tallies[count])
                count += 1
                run(rows[index : index + 1], tables[0], tables[1])
        return len(rows), count

    return play
