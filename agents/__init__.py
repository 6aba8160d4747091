"""Agents for the games, and single-seat environments in which one learner plays against them."""

from agents.acting import act, choose
from agents.batching import batched
from agents.envs import single_seat_env, vec_env, vector_env
from agents.mixtures import mixture
from agents.own_networks import own_network
from agents.restricting import restrict
from agents.sb3.export import save_sb3
from agents.searching import with_search
from agents.text.llm import Reply, TextAgent
from agents.text.openai_api import OpenAIModel
from agents.torch_policies import torch_policy
from agents.tuning import heuristic
from tabletop.play.endings import GameEnd, GameEnds
from tabletop.play.lineup import Fallback
from tabletop.play.turn import Turn
from tabletop.play.turns import Turns

__all__ = [
    "Fallback",
    "GameEnd",
    "GameEnds",
    "OpenAIModel",
    "Reply",
    "TextAgent",
    "Turn",
    "Turns",
    "act",
    "batched",
    "choose",
    "heuristic",
    "mixture",
    "own_network",
    "restrict",
    "save_sb3",
    "single_seat_env",
    "torch_policy",
    "vec_env",
    "vector_env",
    "with_search",
]
