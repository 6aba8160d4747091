"""What the learner is paid under the objective "robust".

In a symmetric, constant-sum game, a policy is an equilibrium exactly when no single *deviant* wins more than its share
at a table of that policy. So wherever the learner holds every seat but one, it plays a two-sided zero-sum game against
the deviant in that seat.

At a table of its own copies, each seat plays for its own return, and so tries the smallest deviations itself.

Being an equilibrium says nothing about play among several opponents. There the learner plays for its own return.
"""

from typing import NamedTuple

import numpy as np

from agents.network.arithmetic import Floats
from experiments.selfplay.advantages import Returns, earlier_decisions
from tabletop.core.engine import Ints
from tabletop.play.places import SeatFlags

# A seat's first decisions cannot tell a table of strangers from a table of its own copies, so whatever they learn among
# strangers opens them to a deviant. Their weight there rises to the full one over this many decisions.
_DECISIONS_TO_TELL_TABLES_APART = 7


class Payment(NamedTuple):
    """What the learner is paid in some finished games, and how much each of its decisions counts."""

    returns: Returns
    advantage_weights: Floats
    entropy_weights: Floats


def own_payment(returns: Returns, episodes: Ints) -> Payment:
    """The usual objective: each seat is paid its own return, and all decisions count alike."""
    ones = np.ones(len(episodes), np.float32)
    return Payment(returns, ones, ones)


def robust_payment(returns: Returns, episodes: Ints, is_opponent: SeatFlags, own_return_weight: float) -> Payment:
    """The objective "robust".

    Args:
        returns: Each seat's own.
        episodes: Each decision's, as `game * players + seat`.
        is_opponent: By game and seat, whether an opponent and not the learner played there.
        own_return_weight: The weight of the games against several opponents.
    """
    players = is_opponent.shape[1]
    opponents = is_opponent.sum(axis=1)
    has_deviant = opponents == 1
    is_defence = has_deviant[episodes // players]
    is_among_strangers = opponents[episodes // players] > 1

    # The defenders share their total, which is minus the deviant's return. A mean keeps the value's usual scale, and
    # the weight turns its advantages back into those of the total.
    shared_returns = np.mean(returns, axis=1, where=~is_opponent, keepdims=True)
    defence_weight = players - 1
    familiarity = np.minimum((earlier_decisions(episodes) + 0.5) / _DECISIONS_TO_TELL_TABLES_APART, 1)
    weights = np.select([is_defence, is_among_strangers], [defence_weight, own_return_weight * familiarity], default=1)
    return Payment(
        returns=np.where(has_deviant[:, None], shared_returns, returns),
        advantage_weights=weights.astype(np.float32),
        # Only the equilibrium needs the strong pull towards the prior. Among strangers it would just cost wins.
        entropy_weights=(~is_among_strangers).astype(np.float32),
    )
