"""Who sits where: distance and reach."""

from bang_env.cards import FACTS, NO_KIND, WEAPON_REACH, Kind
from bang_env.characters import Character
from bang_env.rules.piles import has_on_table
from bang_env.state import Player, State
from tabletop.kernels import kernel
from tabletop.state import seat_at


@kernel
def close_ranks(state: State) -> None:
    """Count the players in play, and number them round the table."""
    state.in_play = 0
    for seat in range(state.seats):
        if state.players[seat].in_play:
            state.players[seat].order = state.in_play
            state.in_play += 1


@kernel
def next_in_play(state: State, seat: int) -> int:
    seat = seat_at(state, seat, 1)
    while not state.players[seat].in_play:
        seat = seat_at(state, seat, 1)
    return seat


@kernel
def is_living(player: Player) -> bool:
    return player.in_play and not player.walker


@kernel
def table_works(state: State, seat: int) -> bool:
    return state.turn != state.seat_of[Character.GABRIEL] or seat == state.turn


@kernel
def steps_between(state: State, seat: int, target: int) -> int:
    steps = abs(state.players[seat].order - state.players[target].order)
    return min(steps, state.in_play - steps)


@kernel
def distance(state: State, seat: int, target: int) -> int:
    looker, seen = state.players[seat], state.players[target]
    steps = steps_between(state, seat, target)
    steps += (seen.character == Character.PAUL_REGRET) - (looker.character == Character.ROSE_DOOLAN) - looker.scopes
    if looker.character != Character.GABRIEL:  # a player aims only in their own turn
        steps += seen.mustangs
    return max(steps, 1)


@kernel
def reach(player: Player) -> int:
    return 1 if player.weapon == NO_KIND else int(FACTS[player.weapon].amount)


@kernel
def in_range(state: State, seat: int, target: int, kind: int) -> bool:
    farthest = reach(state.players[seat]) if FACTS[kind].range == WEAPON_REACH else int(FACTS[kind].range)
    return seat == target or distance(state, seat, target) <= farthest


@kernel
def has_no_bang_limit(player: Player) -> bool:
    return player.character == Character.WILLY_THE_KID or has_on_table(player, Kind.VOLCANIC)
