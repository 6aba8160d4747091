"""The parts that all games share: kernels, structs, random numbers, observations, `Game`, `Batch` and the envs."""

from tabletop.core.moves import Move
from tabletop.sim.batch import Batch
from tabletop.sim.encoders import CustomEncoder
from tabletop.sim.game import Game

__all__ = ["Batch", "CustomEncoder", "Game", "Move"]
