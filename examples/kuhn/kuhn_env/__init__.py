"""Three-player Kuhn poker. The entry point in `pyproject.toml` leads to `KUHN`."""

from kuhn_env.heuristic import HEURISTICS
from kuhn_env.ruleset import Kuhn
from tabletop.envs.aec import TableEnv
from tabletop.envs.factories import Factories
from tabletop.registry import GameSpec


class raw_env(TableEnv, ruleset=Kuhn):
    """The PettingZoo AEC environment of Kuhn poker."""


KUHN = GameSpec(env=raw_env, heuristics=HEURISTICS)

_factories = Factories(raw_env)
env = _factories.env
new_game = _factories.new_game
batch = _factories.batch
