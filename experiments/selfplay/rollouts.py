"""Rollouts: a batch of whole games under the present network, with each decision's advantage and value target.

No game is left unfinished, so a run's whole state is its weights, its optimiser and the number of the batch.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from agents.games import heuristics_of
from agents.names import make_agent
from agents.network.arithmetic import Floats
from agents.network.in_engine import InEngine
from agents.network.layers import Weights, fresh_weights, layer_shapes
from agents.network.packing import Packing
from agents.network.players import SeatsPlayer
from agents.network.wiring import Wiring
from agents.restricting import constraints_from
from experiments.selfplay.advantages import estimate_advantages
from experiments.selfplay.critic import critic_of
from experiments.selfplay.fused_forward import fused_network
from experiments.selfplay.fused_rollouts import Actor, play_and_store
from experiments.selfplay.opponents import EXPLOITER, PAST, SELF
from experiments.selfplay.robust import DecisionWeights, equal_weights, robust_weights
from experiments.selfplay.rollout_buffer import BufferArrays, RolloutBuffer, concatenate_buffers
from experiments.selfplay.seating import draw_seating
from experiments.selfplay.settings import ROBUST, Settings
from experiments.training.runs import TRAINING_DEALS
from tabletop.core.engine import Ints, Mask, deal_seeds
from tabletop.jit.structs import Structs
from tabletop.jit.threads import on_threads
from tabletop.play.arena import Arena
from tabletop.play.lineup import ActionConstraint, Agent, ArrayAgent, Lineup
from tabletop.sim.rewards import Shaping

_JOBS_PER_THREAD = 2  # with more, a slow thread holds up the others less, but more blocks are partly empty
_EXPLOITER_BATCH_OFFSET = 2**40  # added to the numbers of the exploiter's batches, so that it gets other deals

ArrayOrTensor: TypeAlias = Any  # a NumPy array as collected, and a torch tensor once it is on the learner's device


class Rollout(NamedTuple):
    """The learner's decisions in one batch of games. Each array has a row for each decision.

    Attributes:
        observations: Unscaled bytes, unless the encoder is a user's own. For the built-in network they include the
            oracle's secrets, which only the losses read.
        masks: Which actions were legal.
        rnn_states: A recurrent network's state before the decision. It has no columns for other networks.
        episode: The episode's id, which is `game * players + seat`. Each episode's decisions are in order.
        action: The action that was taken, or in imitation the teacher's.
        old_prob: The probability that the network gave to the action that it took.
        advantage: From GAE.
        value_target: The lambda-return.
        entropy_weight: It multiplies the entropy coefficient. It is 1, except in some games of the objective "robust".
        players: The table size, which all the games share.
    """

    observations: ArrayOrTensor
    masks: ArrayOrTensor
    rnn_states: ArrayOrTensor
    episode: ArrayOrTensor
    action: ArrayOrTensor
    old_prob: ArrayOrTensor
    advantage: ArrayOrTensor
    value_target: ArrayOrTensor
    entropy_weight: ArrayOrTensor
    players: int


class Steps(NamedTuple):
    """The same decisions as they were played, before their advantages are known."""

    observations: NDArray[np.uint8] | Floats
    masks: Mask
    rnn_states: Floats
    episode: Ints
    action: Ints
    old_prob: Floats
    value: Floats  # the baseline for GAE: the privileged value if there is one, and otherwise the plain one
    tallies: Structs  # the mover's, before the decision, for reward shaping


class Rival(NamedTuple):
    """The frozen network that plays as the opponent named "exploiter" in one batch.

    Attributes:
        weights: Those of the frozen network there.
        trains_exploiter: Usually false: the main network learns, and the exploiter is frozen in these seats. In a
            batch that trains the exploiter they change places. The exploiter then takes the learner's seats, and the
            frozen main network is loaded into the opponent named "exploiter", which takes all the others.
    """

    weights: Weights
    trains_exploiter: bool = False


class _BufferKey(NamedTuple):
    job: int
    observation_size: int
    action_count: int


class RolloutCollector:
    """Plays batches of games at one table size, and turns them into rollouts.

    This class plays the built-in network. One for another kind of network overrides `_set_up_network`, `_frozen_agent`
    and `_play`.

    Args:
        settings: The run's.
        players: The table size.

    Attributes:
        threads: How many threads play. The rollouts do not depend on it.
        known_actions: By action, whether the policy that the run started from has learned it. Imitation does not
            correct a choice between two such actions.
        opponents: An agent for each of the settings' co-players.
        buffers: The rollout buffers. They are large, so collectors that take turns may share this dict.
        shapes: The shapes of the network's layers, with the privileged critic's if there is one.

    Example:
        collector = RolloutCollector(Settings("bang"), players=5)
        rng = np.random.default_rng(0)
        weights = fresh_weights(collector.shapes, rng)
        rollout = collector.collect(0, weights, past=weights, imitating=False, rng=rng)
    """

    def __init__(self, settings: Settings, players: int) -> None:
        self.settings = settings
        self.rules = settings.rules(players)
        self.threads = 1
        self.known_actions = np.zeros(len(self.rules.actions), np.bool_)
        self.buffers: dict[_BufferKey, RolloutBuffer] = {}
        self._shaping = Shaping(self.rules, settings.reward)
        self._frozen: dict[str, Any] = {}  # by name, the players that `_frozen_agent` made, of whatever kind
        self._set_up_network()

        constraints = constraints_from(settings.allow)
        self.opponents = self._make_opponents(constraints)
        lineup = Lineup(self.rules, heuristics_of(self.rules), self.opponents)
        self._arena = Arena(lineup, settings.games_at_once, callers_constraints=constraints)

    @property
    def needs_python(self) -> bool:
        """Whether the games return to Python as they are played, so that threads would not speed them up."""
        return self._arena.needs_python

    def collect(
        self,
        iteration: int,
        weights: Weights,
        past: Weights,
        imitating: bool,
        rng: np.random.Generator,
        games: slice = slice(None),
        rival: Rival | None = None,
    ) -> Rollout | None:
        """Play one batch of games to their ends.

        Args:
            iteration: The batch's number, which decides its deals.
            weights: The learner's.
            past: Those of the opponent "past". If this is empty, it has the learner's.
            imitating: Whether to store the teacher's actions in place of the learner's.
            rng: Draws who sits where.
            games: The part of the batch to play.
            rival: The opponent "exploiter". By default it has the learner's weights.

        Returns:
            The rollout, or None if the learner never had a choice, as can happen in a tiny batch.
        """
        if rival is None:
            rival = Rival(weights)
        if rival.trains_exploiter:
            iteration += _EXPLOITER_BATCH_OFFSET
        rows = np.arange(self.settings.games_at_once)[games]
        game_numbers = iteration * self.settings.games_at_once + rows
        self._arena.deal(rows, deal_seeds(TRAINING_DEALS + self.settings.seed, game_numbers))
        self._seat_agents(rows, rng, rival.trains_exploiter)

        frozen_weights = {PAST: past or weights, EXPLOITER: rival.weights}
        steps = self._play(rows, weights, frozen_weights, imitating)
        if steps is None or len(steps.episode) == 0:
            return None
        return self._with_advantages(steps, self._decision_weights(steps, rival.trains_exploiter))

    def _make_opponents(self, constraints: Sequence[ActionConstraint]) -> list[Agent]:
        """An agent for each of the settings' co-players. Frozen copies of the learner have its action constraints."""
        opponents = []
        for name in self.settings.co_players:
            if name == SELF:  # the learner takes these seats, so this agent only holds a place in the list
                opponents.append(make_agent("random", self.rules))
            elif name in (PAST, EXPLOITER):
                opponents.append(replace(self._frozen_agent(name), constraints=constraints))
            else:
                opponents.append(make_agent(name, self.rules))
        return opponents

    def _seat_agents(self, rows: Ints, rng: np.random.Generator, trains_exploiter: bool) -> None:
        tables = self._arena.tables
        tables.seat(rows, draw_seating(self.settings, tables, rows, rng, trains_exploiter))

    def _decision_weights(self, steps: Steps, trains_exploiter: bool) -> DecisionWeights:
        if self.settings.objective != ROBUST or trains_exploiter:
            return equal_weights(len(steps.episode))
        opponents = steps.observations[:, self.critic.opponent_marks].sum(axis=1)
        is_unguarded = steps.observations[:, self.critic.layout.slices["unguarded"].start] == 1
        return robust_weights(opponents, is_unguarded)

    def _with_advantages(self, steps: Steps, weights: DecisionWeights) -> Rollout:
        tables = self._arena.tables
        estimates = estimate_advantages(steps.episode, steps.value, steps.tallies, tables, self._shaping, self.settings)
        return Rollout(
            observations=steps.observations,
            masks=steps.masks,
            rnn_states=steps.rnn_states,
            episode=steps.episode,
            action=steps.action,
            old_prob=steps.old_prob,
            advantage=estimates.advantages * weights.advantage,
            value_target=estimates.value_targets,
            entropy_weight=weights.entropy,
            players=self.rules.players,
        )

    # The methods below are for the built-in network.

    def _set_up_network(self) -> None:
        settings = self.settings
        self.wiring = Wiring(self.rules, settings.encoder_name)
        self.critic = critic_of(settings, self.rules)
        self.shapes = layer_shapes(self.wiring, settings.seat_width, settings.width)
        if settings.hidden_critic:
            self.shapes |= self.critic.layer_shapes(settings.seat_width)
        any_weights = fresh_weights(self.shapes, np.random.default_rng(0))  # only their shapes are read
        self._packing = Packing(self.wiring, any_weights)

    def _frozen_agent(self, name: str) -> Agent:
        """A network like the learner's that only plays. Each batch sets its weights."""
        shapes = layer_shapes(self.wiring, self.settings.seat_width, self.settings.width)
        player = SeatsPlayer(fresh_weights(shapes, np.random.default_rng(0)), self.wiring)
        self._frozen[name] = player
        return ArrayAgent(name, self.settings.encoder_name, player, fuse=InEngine)

    def _play(self, rows: Ints, weights: Weights, frozen: Mapping[str, Weights], imitating: bool) -> Steps | None:
        """Play these games to their ends, and return the learner's decisions."""
        tables = self._arena.tables
        for name, player in self._frozen.items():
            player.set_weights(frozen[name])
        tables.load_networks()
        actor = self._actor(weights, imitating)
        rows_by_job = np.array_split(rows, _JOBS_PER_THREAD * self.threads)
        # Games with like opponents are played together, while those opponents' weights and code are in the cache.
        rows_by_job = [own[tables.seating[own].sum(1).argsort()] for own in rows_by_job]
        buffers = [self._empty_buffer(job) for job in range(len(rows_by_job))]

        # `play_and_store` is the actor's loop: observe, forward, sample, store, step. `module_rollouts.py` has the
        # same in plain torch.
        def play_job(job: int) -> None:
            play_and_store(tables, rows_by_job[job], actor, self._packing, buffers[job])

        # The kernel plays every game to its end, unless it must wait for Python: for an action constraint, or for an
        # opponent that is not compiled. The arena then steps in, and the kernel revisits all games that are not over.
        unfinished = rows
        while len(unfinished):
            on_threads(play_job, len(rows_by_job), self.threads)
            self._arena.advance(unfinished)  # it never moves for the learner
            unfinished = tables.unfinished(unfinished)

        return _steps_from(concatenate_buffers(buffers, self.rules.players, self.threads))

    def _actor(self, weights: Weights, imitating: bool) -> Actor:
        (packed_weights,) = self._packing.pack(weights)
        return Actor(
            agent=self._arena.tables.caller,
            network=fused_network(packed_weights, self._packing, self.critic, self.settings.hidden_critic),
            observation_spans=self.critic.layout.whole_spans,
            first_opponent_mark=self.critic.layout.size,
            stores_tallies=bool(self._shaping),
            is_imitating=imitating,
            known_actions=self.known_actions,
        )

    def _empty_buffer(self, job: int) -> RolloutBuffer:
        key = _BufferKey(job, len(self.critic.scale), len(self.rules.actions))
        if key not in self.buffers:
            self.buffers[key] = RolloutBuffer(self.rules, key.observation_size)
        buffer = self.buffers[key]
        buffer.clear()
        return buffer


def _steps_from(stored: BufferArrays) -> Steps:
    decisions = stored.decisions  # its fields are copied to make them contiguous
    return Steps(
        observations=stored.observations,
        masks=stored.masks,
        rnn_states=np.zeros((len(decisions), 0), np.float32),  # the built-in network is not recurrent
        episode=decisions["episode"].copy(),
        action=decisions["action"].copy(),
        old_prob=decisions["old_prob"].copy(),
        value=decisions["value"].copy(),
        tallies=stored.tallies,
    )


def concatenate_rollouts(parts: Sequence[Rollout]) -> Rollout:
    """Join the rollouts of a batch's parts, in order."""
    if len(parts) == 1:
        return parts[0]
    arrays = {}
    for field in Rollout._fields:
        if field != "players":
            arrays[field] = np.concatenate([getattr(part, field) for part in parts])
    return Rollout(**arrays, players=parts[0].players)
