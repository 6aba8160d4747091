"""Version 0 of the Millions of Dollars environment. The version rises when a seed's game or an encoding changes."""

from million_env.ruleset import Million
from tabletop.aec import TableEnv
from tabletop.doors import Doors


class raw_env(TableEnv, ruleset=Million):
    """The PettingZoo AEC environment of Millions of Dollars."""


_doors = Doors(raw_env)
env, new_game, from_position, batch = _doors.env, _doors.new_game, _doors.from_position, _doors.batch
