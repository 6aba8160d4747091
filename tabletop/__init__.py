"""What no game owns: kernels, records, chance, observation layouts, `Game`, `Batch` and the environments."""

from tabletop.batch import Batch
from tabletop.encoders import CustomEncoder
from tabletop.game import Game
from tabletop.moves import Move

__all__ = ["Batch", "CustomEncoder", "Game", "Move"]
