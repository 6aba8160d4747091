"""Rollouts with a user's own torch module. All games advance side by side, and the module is asked in batches."""

import copy
from collections.abc import Mapping

import numpy as np
import torch

from agents.batching import checked_logits
from agents.bots import python_agent
from agents.network import modules
from agents.network.arithmetic import masked_softmax, sample
from agents.network.layers import Weights
from agents.own_networks import ModulePlayer
from experiments.selfplay.rollouts import RolloutCollector, Steps
from experiments.selfplay.settings import Settings
from experiments.training.imitation import Teacher
from tabletop.core.engine import Ints
from tabletop.play.asking import draw_uniforms
from tabletop.play.lineup import Agent
from tabletop.sim.encoders import Encoder, make_encoder


class ModuleCollector(RolloutCollector):
    """Plays the games of one table size with its own copy of a module."""

    needs_python = True

    def __init__(self, settings: Settings, players: int, module: torch.nn.Module) -> None:
        self._stepper = modules.Stepper(copy.deepcopy(module))
        super().__init__(settings, players)

    def _set_up_network(self) -> None:
        self._teacher = Teacher(self.rules, self.settings.games_at_once)
        self._encoder = compact_encoder(self.settings, self.rules.players)

    def _frozen_agent(self, name: str) -> Agent:
        module = copy.deepcopy(self._stepper.module)
        self._frozen[name] = ModulePlayer(module, self.settings.encoder, type(module).__name__)
        return python_agent(self._frozen[name])

    def _play(self, rows: Ints, weights: Weights, frozen: Mapping[str, Weights], imitating: bool) -> Steps | None:
        modules.set_weights(self._stepper.module, weights)
        for name, player in self._frozen.items():
            # An MLP's snapshot has no critic, so the current weights fill that in.
            modules.set_weights(player.stepper.module, {**weights, **frozen[name]})
        self._stepper.states[:] = 0

        tables = self._arena.tables
        steps = []
        while len(rows):
            self._arena.advance(rows)
            rows = tables.unfinished(rows)
            movers = tables.states["mover"][rows].astype(np.int64)
            is_learners_turn = tables.seating[rows, movers] == tables.caller
            has_a_choice = tables.states["legal_count"][rows] > 1
            must_decide = is_learners_turn & has_a_choice
            if must_decide.any():
                steps.append(self._decide(rows[must_decide], movers[must_decide], imitating))
        if not steps:
            return None
        return Steps._make(np.concatenate(column) for column in zip(*steps, strict=True))

    def _decide(self, rows: Ints, seats: Ints, imitating: bool) -> Steps:
        """Sample the learner's action in each of these games, and return what the update needs to know of it."""
        tables = self._arena.tables
        network_name = type(self._stepper.module).__name__

        # Run the network.
        observations, masks = self._encoder.many(tables.states, rows, seats)
        episodes = rows * self.rules.players + seats
        recurrent_states = self._stepper.states_of(episodes, np.zeros(len(rows), np.bool_))
        scale = self._encoder.scale
        inputs = observations.copy() if scale is None else observations * scale
        logits, values = self._stepper.step(inputs, episodes, recurrent_states, masks.shape[1])
        if not np.isfinite(values).all():
            raise ValueError(f"The network {network_name} gave NaN or inf among its values.")

        # Sample the actions, and hand them to the games.
        probs = masked_softmax(checked_logits(logits, masks, network_name), masks)
        actions = sample(probs, draw_uniforms(tables.streams, rows, seats))
        tables.actions[rows] = actions
        old_probs = probs[np.arange(len(rows)), actions]

        if imitating:
            # After a warm start, the teacher overrules the network only where a new action is involved.
            teachers_actions = self._teacher.actions(self._arena, rows)
            are_both_known = self.known_actions[teachers_actions] & self.known_actions[actions]
            actions = np.where(are_both_known, actions, teachers_actions)
        tallies = self.rules.tallies(tables.states)[rows, seats] if self._shaping else np.zeros(0)
        return Steps(
            observations=observations,
            masks=masks,
            rnn_states=recurrent_states,
            episode=episodes,
            action=actions,
            old_prob=old_probs,
            value=values.copy(),
            tallies=tallies,
        )


def compact_encoder(settings: Settings, players: int | None = None) -> Encoder:
    """The run's encoder. A built-in one gives bytes, which its `scale` turns into the network's inputs."""
    dtype = np.uint8 if isinstance(settings.encoder, str) else None
    return make_encoder(settings.rules(players), settings.encoder, dtype)
