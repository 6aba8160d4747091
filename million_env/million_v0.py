"""Version 0 of the Millions of Dollars environment. The version rises when a seed's game or an encoding changes."""

from million_env.ruleset import Million
from tabletop.envs.aec import TableEnv
from tabletop.envs.factories import Factories


class raw_env(TableEnv, ruleset=Million):
    """The PettingZoo AEC environment of Millions of Dollars."""


_factories = Factories(raw_env)
env = _factories.env
new_game = _factories.new_game
from_position = _factories.from_position
batch = _factories.batch
