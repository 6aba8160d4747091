"""Rewards, and generalised advantage estimation (GAE).

An episode is one seat's decisions in one game. There is no discounting, and nothing is bootstrapped past a game's end,
even where the game was truncated. A game that nobody wins counts as a loss, -1, for every seat.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.network.arithmetic import Floats
from experiments.selfplay.settings import Settings
from tabletop.core.engine import Ints
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs
from tabletop.play.tables import Tables
from tabletop.sim.rewards import Shaping

_RETURN_OF_A_LOSS = -1.0


class Estimates(NamedTuple):
    """What the policy and the value learn from, for each decision."""

    advantages: Floats
    value_targets: Floats


def estimate_advantages(
    episodes: Ints,
    values: Floats,
    tallies: Structs,
    tables: Tables,
    shaping: Shaping,
    settings: Settings,
) -> Estimates:
    """Work out the rewards of finished games, and from them each decision's advantage and value target.

    Args:
        episodes: Each decision's, as `game * players + seat`. They may be interleaved, but each is in order.
        values: The baseline at each decision: the privileged value, if there is one.
        tallies: The mover's tallies before each decision. Only reward shaping reads them.
        tables: The finished games.
        shaping: The bonus that is added to the games' own rewards, if any.
        settings: The advantages use its `gae_lambda`, and the value targets its `value_lambda`.

    Returns:
        The estimates, in the order of the decisions given.
    """
    by_episode = np.argsort(episodes, kind="stable")
    episodes = episodes[by_episode]
    values = values[by_episode]
    is_last = np.append(episodes[1:] != episodes[:-1], True)

    rewards = np.where(is_last, _final_returns(tables).flatten()[episodes], 0.0)
    if shaping:
        before = tallies[by_episode]
        after = np.roll(before, -1)  # the tallies at the seat's next decision, or else at the game's end
        final_tallies = tables.rules.tallies(tables.states).flatten()
        after[is_last] = final_tallies[episodes[is_last]]
        rewards += shaping.bonus(before, after)

    advantages = np.empty(len(episodes), np.float32)
    value_targets = np.empty(len(episodes), np.float32)
    # Assigning through `by_episode` undoes the sorting.
    advantages[by_episode] = compute_advantages(rewards, values, is_last, settings.gae_lambda)
    value_targets[by_episode] = values + compute_advantages(rewards, values, is_last, settings.value_lambda)
    return Estimates(advantages, value_targets)


def _final_returns(tables: Tables) -> NDArray[np.float64]:
    """By game and seat. A game that nobody wins counts as lost, or whoever is behind would learn to stall."""
    has_winner = tables.states["win_shares"].any(axis=1, keepdims=True)
    returns = np.where(has_winner, tables.states["returns"], _RETURN_OF_A_LOSS)
    return returns[:, : tables.rules.players]


def compute_advantages(
    rewards: NDArray[np.float64], values: Floats, is_last: NDArray[np.bool_], gae_lambda: float
) -> Floats:
    """Compute GAE, without discounting, for episodes that lie end to end.

    Args:
        rewards: The reward that follows each step.
        values: The value before each step.
        is_last: Whether each step ends its episode.
        gae_lambda: At 0 an advantage is the one-step TD error, and at 1 it is the return minus the value.
    """
    advantages = np.empty(len(values), np.float32)
    _fill_advantages(rewards, values, is_last, gae_lambda, advantages)
    return advantages


@kernel
def _fill_advantages(
    rewards: NDArray[np.float64], values: Floats, is_last: NDArray[np.bool_], gae_lambda: float, advantages: Floats
) -> None:
    for step in range(len(values) - 1, -1, -1):
        # CleanRL's GAE with gamma 1, regrouped: (reward + next_value - value) + gae_lambda * next_advantage.
        future_return = 0.0 if is_last[step] else values[step + 1] + gae_lambda * advantages[step + 1]
        advantages[step] = rewards[step] + future_return - values[step]
