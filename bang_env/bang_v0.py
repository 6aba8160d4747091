"""Version 0 of the BANG! environment. It is kept for stored games: a played card's face leaks the hand."""

from bang_env.ruleset import BangV0
from tabletop.envs.aec import TableEnv
from tabletop.envs.factories import Factories


class raw_env(TableEnv, ruleset=BangV0):
    """The PettingZoo AEC environment of BANG!."""

    flaw = (
        "bang_v0 leaks hidden information: the face of a played card tells the table about the rest of that hand. "
        "It is kept for stored games. Use bang_v1 for new work."
    )


_factories = Factories(raw_env)
env = _factories.env
new_game = _factories.new_game
from_position = _factories.from_position
batch = _factories.batch
