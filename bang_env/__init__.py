"""BANG! and its Walking Dead edition. `docs/bang.md` has the rules, options, actions and observations."""

from bang_env import bang_v0, bang_v1
from bang_env.bang_v1 import batch, env, from_position, new_game, raw_env

__all__ = ["bang_v0", "bang_v1", "batch", "env", "from_position", "new_game", "raw_env"]
