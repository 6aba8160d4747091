"""The units of the last hidden layer that never fire: `python -m experiments.dev.dead_units GAME POLICY...`."""

import sys

import numpy as np
from numpy.typing import NDArray

from agents.games import rules_of
from agents.names import make_agent
from agents.network.layers import forward
from agents.network.players import SeatsPlayer
from experiments.datasets.collecting import collect
from tabletop.play.lineup import ArrayAgent

GAMES = 300


def activity(game: str, policy: str, games: int = GAMES) -> NDArray[np.float64]:
    """For each unit, the share of decisions at the policy's own table in which it is above zero."""
    agent = make_agent(policy, rules_of(game))
    if not isinstance(agent, ArrayAgent) or not isinstance(player := agent.decide, SeatsPlayer):
        raise ValueError(f"{policy} is not a policy with the built-in network.")
    episodes = collect(game, table=policy, games=games, encoder=agent.encoder)
    outputs = forward(player.weights, player.wiring.inputs(episodes.observations, episodes.masks))
    return np.asarray((outputs.table > 0).mean(0))


if __name__ == "__main__":
    for name in sys.argv[2:]:
        shares = activity(sys.argv[1], name)
        print(f"{name}: {(shares == 0).sum()} of {len(shares)} are dead, and {shares.mean():.0%} fire in a decision")
