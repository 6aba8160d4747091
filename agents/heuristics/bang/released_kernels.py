"""The heuristic's part of `bang_env.released_kernels`."""

from agents.heuristics.bang.worth import bangs_held, copies_held
from bang_env.released_kernels import USUAL
from bang_env.state import Player
from tabletop.jit.kernels import kernel


@kernel
def copies(player: Player, kind: int) -> int:
    return copies_held(USUAL[0], player, kind)


@kernel
def bangs_in_hand(player: Player) -> int:
    return bangs_held(USUAL[0], player)
