"""Three-player Kuhn poker. The entry point in `pyproject.toml` leads to `KUHN`."""

from kuhn_env.heuristic import HEURISTICS
from kuhn_env.ruleset import Kuhn
from tabletop.envs.aec import TableEnv
from tabletop.envs.factories import Factories
from tabletop.registry import GameSpec


class raw_env(TableEnv, ruleset=Kuhn):
    """The PettingZoo AEC environment of Kuhn poker."""


# The usual recipe becomes sure of a move within a few batches, such as a bet with the ace, and never tries the other
# again. So this one starts from random weights and keeps exploring, and then plays its likeliest move.
EXPLOIT_SETTINGS = {
    "start_from": None,
    "imitation_steps": 0,
    "entropy": 0.8,
    "final_entropy": 0.15,
    "greedy": True,
    "learning_rate": 0.01,
    "gae_lambda": 0.3,
    "games_at_once": 1024,
    "steps": 6_000_000,
}

KUHN = GameSpec(env=raw_env, heuristics=HEURISTICS, exploit_settings=EXPLOIT_SETTINGS)

_factories = Factories(raw_env)
env = _factories.env
new_game = _factories.new_game
batch = _factories.batch
