"""What a player gives away by going without a card. It is public, and only the `memory` encoder reads it."""

from bang_env.state import TELLS, Player, State, Tell
from tabletop.core.state import MAX_SEATS, as_index
from tabletop.jit.kernels import kernel

FRESH = 8  # a tell loses 1 for each card that the player gains unseen
MOST_NOTED = 8


@kernel
def went_without(state: State, seat: int, tell: Tell) -> None:
    state.tells[seat * TELLS + tell] = FRESH


@kernel
def gained_unseen(state: State, seat: int, cards: int) -> None:
    """Call this before they join the hand. An empty hand lacks everything."""
    has_hand = state.players[seat].hand.size > 0
    if has_hand and cards == 0:  # the usual case, since playing most cards draws none
        return
    first = as_index(seat) * TELLS
    for tell in range(first, first + TELLS):
        state.tells[tell] = max((state.tells[tell] if has_hand else FRESH) - cards, 0)


@kernel
def noted(count: int) -> int:
    return min(count, MOST_NOTED)


@kernel
def fade(player: Player) -> None:
    """At the start of the player's turn."""
    player.dodged = player.threw_away = 0
    for seat in range(MAX_SEATS):
        player.harmed_lately[seat] >>= 1
