"""Players for the games, and the single-seat environments in which a learner meets them."""

import tabletop.compat  # noqa: F401  (first, so that it sees every other import)
from agents.envs import single_seat_env, vec_env
from agents.names import choose, heuristic
from agents.sb3.export import save_sb3
from agents.text.llm import TextAgent
from tabletop.play.lineup import Fallback
from tabletop.play.turn import Turn

__all__ = ["Fallback", "TextAgent", "Turn", "choose", "heuristic", "save_sb3", "single_seat_env", "vec_env"]
