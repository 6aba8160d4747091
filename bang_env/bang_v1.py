"""Version 1 of the BANG! environment. The version rises when a seed's game or an encoding changes."""

from bang_env.ruleset import Bang
from tabletop.aec import TableEnv
from tabletop.doors import Doors


class raw_env(TableEnv, ruleset=Bang):
    """The PettingZoo AEC environment of BANG!."""


_doors = Doors(raw_env)
env, new_game, from_position, batch = _doors.env, _doors.new_game, _doors.from_position, _doors.batch
