"""The objective "robust": an equilibrium among the policy's own copies, and its own return among other opponents.

An equilibrium only has to withstand a single *deviant*, so the two aims need not conflict. The `guarded` encoder keeps
them apart. Behind its guard the policy sees no history that a deviant could steer it by, and there self-play with a
pull towards a silent `action_prior` settles near an equilibrium. Two opponents who talk lift the guard.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.network.arithmetic import Floats
from tabletop.core.engine import Ints

SHARE_OF_DEVIANTS = 0.05
"""The fraction of the games against an opponent in which it takes only one seat, and the learner all the others."""


class DecisionWeights(NamedTuple):
    """How much each decision counts in the two terms of the policy's loss."""

    advantage: Floats
    entropy: Floats


def equal_weights(decisions: int) -> DecisionWeights:
    """Those of the usual objective."""
    ones = np.ones(decisions, np.float32)
    return DecisionWeights(advantage=ones, entropy=ones)


def robust_weights(opponents: Ints, is_unguarded: NDArray[np.bool_]) -> DecisionWeights:
    """Those of the objective "robust".

    Args:
        opponents: For each decision, how many seats of its game were not the learner's.
        is_unguarded: For each decision, whether the guard had been lifted.
    """
    is_self_play = opponents == 0
    has_deviant = opponents == 1
    is_among_opponents = opponents > 1
    # Behind the guard, only self-play may teach what wins. Any other game would bend the equilibrium to its opponents.
    learns_to_win = is_self_play | (is_among_opponents & is_unguarded)
    # Self-play falls silent, so only a deviant can teach the policy to follow the prior when it is spoken to.
    follows_prior = is_self_play | has_deviant
    return DecisionWeights(advantage=learns_to_win.astype(np.float32), entropy=follows_prior.astype(np.float32))
