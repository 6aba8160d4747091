"""Version 0 of the BANG! environment. It is kept for stored games: a played card's face leaks the hand."""

from bang_env.ruleset import BangV0
from tabletop.aec import TableEnv
from tabletop.doors import Doors


class raw_env(TableEnv, ruleset=BangV0):
    """The PettingZoo AEC environment of BANG!."""


_doors = Doors(raw_env)
env, new_game, from_position, batch = _doors.env, _doors.new_game, _doors.from_position, _doors.batch
