"""Version 0 of the Millions of Dollars environment. The version rises when a seed's game or an encoding changes."""

from million_env.ruleset import Million
from tabletop.envs.aec import TableEnv
from tabletop.envs.factories import Factories


class raw_env(TableEnv, ruleset=Million):
    """The PettingZoo AEC environment of Millions of Dollars."""


_factories = Factories(raw_env)
env, new_game, from_position, batch = _factories.env, _factories.new_game, _factories.from_position, _factories.batch
