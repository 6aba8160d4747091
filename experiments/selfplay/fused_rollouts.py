"""The built-in network's rollouts: a kernel plays a block of games side by side, and stores the learner's decisions."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.network.fused import draw_index, hidden_layers, policy, read
from agents.network.packing import Packing, Work
from experiments.selfplay.fused_forward import CompactObservations, FusedNetwork, own_value, value_of_secrets
from experiments.selfplay.rollout_buffer import BufferArrays, RolloutBuffer
from tabletop.core.engine import Ints
from tabletop.core.rng import Rng, uniform
from tabletop.core.state import NO_SEAT, seat_at
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs
from tabletop.play.engine_loop import AgentArrays, EngineLoop, GameArrays
from tabletop.play.tables import Tables

_DECISIONS_PER_GAME = 32  # a first guess, for the size of a buffer


class Actor(NamedTuple):
    """The learner as it plays one batch: its network, and what is stored about its decisions."""

    agent: int  # the index that marks its seats in `GameArrays.seating`
    network: FusedNetwork
    observation_spans: Structs  # where each piece of an observation lies
    first_opponent_mark: int  # where the pieces end; if the buffer's rows are longer, the critic's marks follow
    stores_tallies: bool  # reward shaping needs them
    is_imitating: bool  # if so, the teacher's actions are stored in place of its own
    known_actions: NDArray[np.bool_]  # by action; the teacher does not correct a choice between two of these


class _WorkingMemory(NamedTuple):
    """What each thread needs for itself."""

    waiting: Ints  # the block: games in which the learner is to choose
    works: Structs  # the network's `Work` for each of them
    teacher_weights: Structs  # a single struct; the teacher is the game's heuristic, with its default weights
    teacher_scratch: Structs


def play_and_store(tables: Tables, rows: Ints, actor: Actor, packing: Packing, buffer: RolloutBuffer) -> None:
    """Play games until each is over or waits for Python, and add the learner's decisions to a buffer.

    The games' decisions are interleaved there. Several threads may call this at once, each with its own games and its
    own buffer.

    Args:
        tables: The games, dealt and seated.
        rows: Which of them to play.
        actor: The learner.
        packing: The layout of its network.
        buffer: It grows as needed.
    """
    engine = tables.rules.engine
    heuristics = tables.lineup.heuristics
    play_games = _play_games_kernel(tables.loop, engine.look, engine.tally, heuristics.choose)
    games = tables.game_arrays()
    agents = tables.agent_arrays()
    works = packing.borrow_works()
    waiting = np.empty(len(works), np.int64)
    memory = _WorkingMemory(waiting, works, heuristics.weights_type.array(), heuristics.scratch_type.array())
    while True:
        is_done, buffer.count = play_games(rows, games, agents, actor, memory, buffer.arrays, buffer.count)
        if is_done:
            return
        buffer.grow(2 * buffer.count + _DECISIONS_PER_GAME * len(rows))  # a kernel cannot allocate


@kernel
def _learner_can_choose(row: int, games: GameArrays, agents: AgentArrays, learner: int) -> bool:
    """Whether the learner is to move, has a choice, and need not first wait for Python."""
    state = games.states[row]
    if state.mover == NO_SEAT or games.seating[row, state.mover] != learner:
        return False
    if state.log.count >= games.pause_at_event[row]:  # a Python bot needs the events before they are overwritten
        return False
    if agents.has_constraints[learner] and not games.constraints_applied[row]:
        return False
    return bool(state.legal_count > 1)


@kernel
def _mark_opponents(row: int, games: GameArrays, actor: Actor, observation: CompactObservations) -> None:
    """Tell the critic which places the learner does not play. The policy never reads these bytes."""
    state = games.states[row]
    for place in range(state.seats):
        seat = seat_at(state, state.mover, place)
        observation[actor.first_opponent_mark + place] = games.seating[row, seat] != actor.agent


@cache
def _play_games_kernel(
    run_engine: EngineLoop,
    observe: Callable[..., None],
    tally: Callable[[Any, int, Any], None],
    teacher: Callable[[Any, Any, Any, Rng], int],
) -> Callable[..., tuple[bool, int]]:
    """Compile the rollout loop around a game's own kernels."""

    @kernel
    def decide(
        row: int, games: GameArrays, actor: Actor, work: Work, memory: _WorkingMemory, buffer: BufferArrays, slot: int
    ) -> int:
        """Sample the learner's action in one game, after the hidden layers, and store the decision in `slot`."""
        state = games.states[row]
        seat = state.mover
        rng = games.streams[row, seat]
        observation = buffer.observations[slot]

        policy(actor.network.weights, buffer.masks[slot], actor.network.logit_index_of, work)
        chosen = draw_index(work, uniform(rng))
        action: int = work.legal[chosen]

        decision = buffer.decisions[slot]
        decision.episode = row * state.seats + seat
        decision.action = action
        decision.old_prob = work.probs[chosen]
        decision.value = own_value(actor.network, work)
        if actor.network.has_privileged_critic:
            decision.value += value_of_secrets(actor.network, observation, work)
        if actor.is_imitating:
            # As in DAgger, the learner still makes its own move, and so learns to recover from its mistakes.
            teachers_action = teacher(state, memory.teacher_weights[0], memory.teacher_scratch[0], rng)
            knows_both = actor.known_actions[teachers_action] and actor.known_actions[action]
            if not knows_both:
                decision.action = teachers_action
        if actor.stores_tallies:
            tally(state, seat, buffer.tallies[slot])
        return action

    @kernel
    def decide_all(
        rows: Ints, games: GameArrays, actor: Actor, memory: _WorkingMemory, buffer: BufferArrays, first_slot: int
    ) -> None:
        """Set the learner's action in each of these games, and store the decisions from `first_slot` on."""
        works = memory.works[: len(rows)]
        for index in range(len(rows)):
            row = rows[index]
            observation = buffer.observations[first_slot + index]
            mask = buffer.masks[first_slot + index]
            observe(games.states, row, games.states[row].mover, actor.observation_spans, observation, mask)
            if len(observation) > actor.first_opponent_mark:
                _mark_opponents(row, games, actor, observation)
            read(observation, actor.network.routes, works[index])
        hidden_layers(actor.network.weights, works)
        for index in range(len(rows)):
            row = rows[index]
            games.actions[row] = decide(row, games, actor, works[index], memory, buffer, first_slot + index)

    @kernel
    def play_games(
        rows: Ints,
        games: GameArrays,
        agents: AgentArrays,
        actor: Actor,
        memory: _WorkingMemory,
        buffer: BufferArrays,
        count: int,
    ) -> tuple[bool, int]:
        """Play the games, and store decisions after the `count` that the buffer holds.

        Returns:
            Whether they were all played before the buffer was full, and the new count.
        """
        waiting = memory.waiting
        waiting_count = 0
        started = 0
        while True:
            # Fill the block with new games, in which the opponents move up to the learner's first choice.
            while waiting_count < len(waiting) and started < len(rows):
                run_engine(rows[started : started + 1], games, agents)
                if _learner_can_choose(rows[started], games, agents, actor.agent):
                    waiting[waiting_count] = rows[started]
                    waiting_count += 1
                started += 1
            if waiting_count == 0 or count + waiting_count > len(buffer.decisions):
                return waiting_count == 0, count

            block = waiting[:waiting_count]
            decide_all(block, games, actor, memory, buffer, count)
            count += len(block)
            run_engine(block, games, agents)  # those actions, and the moves up to the learner's next choices

            waiting_count = 0
            for row in block:
                if _learner_can_choose(row, games, agents, actor.agent):
                    waiting[waiting_count] = row
                    waiting_count += 1

    return play_games
