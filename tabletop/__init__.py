"""What no game owns: kernels, structs, random numbers, observation layouts, `Game`, `Batch` and the environments."""

from tabletop.core.moves import Move
from tabletop.sim.batch import Batch
from tabletop.sim.encoders import CustomEncoder
from tabletop.sim.game import Game

__all__ = ["Batch", "CustomEncoder", "Game", "Move"]
