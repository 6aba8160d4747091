"""Version 1 of the BANG! environment. The version rises when a seed's game or an encoding changes."""

from bang_env.ruleset import Bang
from tabletop.envs.aec import TableEnv
from tabletop.envs.factories import Factories


class raw_env(TableEnv, ruleset=Bang):
    """The PettingZoo AEC environment of BANG!."""


_factories = Factories(raw_env)
env = _factories.env
new_game = _factories.new_game
from_position = _factories.from_position
batch = _factories.batch
