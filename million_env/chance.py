"""Drawing again what chance has yet to decide, or has decided in the deal. Luck adjustment averages over these."""

from million_env.rules.rounds import shuffle_loot
from million_env.state import State
from tabletop.jit.kernels import kernel

DECK_PIECES = ("next_loot", "next_antes", "next_symbols")


@kernel
def reshuffle(state: State) -> None:
    """Shuffle the undrawn loot cards, but for those that a position has listed."""
    shuffle_loot(state, max(state.played + 1, state.loot_listed), state.loot_size)


@kernel
def keep_seating(opening: State, blank: State) -> None:
    """Make a blank state deal the first Leader of a game that has just begun."""
    blank.leader = opening.leader
