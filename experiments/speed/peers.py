"""The peers' loops. They are other card games, since no peer has ours. Importing this needs the `bench` extra."""

import random
from collections.abc import Callable

import numpy as np
import pettingzoo
import pyspiel

from experiments.speed.loops import Burst, aec_loop


def holdem_aec() -> Burst:
    """PettingZoo's Texas hold'em, in the same loop as our AEC environments."""
    return aec_loop(pettingzoo.make("aec", "classic/texas_holdem_v4", num_players=4))


def crazy_eights_python(arrays: bool) -> Burst:
    """OpenSpiel from Python: each decision gets an observation and the legal actions, and picks one at random.

    Chance nodes are played but not counted.

    Args:
        arrays: Whether to put the observation and a mask into NumPy buffers, as a batch delivers them to a network.
            Otherwise the observation stays the list that OpenSpiel returns, and there is no mask.
    """
    game = pyspiel.load_game("crazy_eights")
    rng = random.Random(0)
    observation = np.zeros(game.observation_tensor_size(), np.float32)
    mask = np.zeros(game.num_distinct_actions(), np.int8)

    def burst() -> int:
        decisions = 0
        for _ in range(20):
            state = game.new_initial_state()
            while not state.is_terminal():
                legal = state.legal_actions()  # at a chance node, outcomes that are equally likely
                if not state.is_chance_node():
                    tensor = state.observation_tensor()
                    if arrays:
                        observation[:] = tensor
                        mask.fill(0)
                        mask[legal] = 1
                    decisions += 1
                state.apply_action(legal[int(rng.random() * len(legal))])
        return decisions

    return burst


def crazy_eights_cpp() -> Burst:
    """OpenSpiel's own C++ loop, with a random bot in every seat."""
    game = pyspiel.load_game("crazy_eights")
    rng = random.Random(0)
    bots = [pyspiel.make_uniform_random_bot(player, player) for player in range(game.num_players())]

    def burst() -> Callable[[], int]:
        states = [game.new_initial_state() for _ in range(500)]
        for state in states:
            pyspiel.evaluate_bots(state, bots, rng.getrandbits(31))

        def count_decisions() -> int:
            players = [step.player for state in states for step in state.full_history()]
            return sum(player >= 0 for player in players)  # chance has a negative number

        return count_decisions

    return burst
