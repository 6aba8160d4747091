"""Players for the games, and the single-seat environments in which a learner meets them."""

from agents.envs import single_seat_env, vec_env
from agents.names import choose, heuristic
from agents.sb3_export import save_sb3
from agents.text_agent import TextAgent
from tabletop.lineup import Fallback
from tabletop.turn import Turn

__all__ = ["Fallback", "TextAgent", "Turn", "choose", "heuristic", "save_sb3", "single_seat_env", "vec_env"]
