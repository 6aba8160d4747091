"""Millions of Dollars. `docs/million.md` has the rules, options, actions and observations."""

from million_env import million_v0
from million_env.million_v0 import batch, env, from_position, new_game, raw_env

__all__ = ["batch", "env", "from_position", "million_v0", "new_game", "raw_env"]
