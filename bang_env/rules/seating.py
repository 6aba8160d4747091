"""Who sits where: distance and reach."""

from bang_env.cards import FACTS, NO_KIND, WEAPON_REACH, Kind
from bang_env.rules.piles import has_on_table
from bang_env.rules.powers import TRAITS
from bang_env.state import Player, State
from tabletop.core.state import seat_at
from tabletop.jit.kernels import kernel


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
def beer_works(state: State) -> bool:
    return state.in_play > 2 or state.rulings.beer_in_duel


@kernel
def table_works(state: State, seat: int) -> bool:
    return seat == state.turn or not TRAITS[state.players[state.turn].character].ignores_tables


@kernel
def steps_between(state: State, seat: int, target: int) -> int:
    steps = abs(state.players[seat].order - state.players[target].order)
    return min(steps, state.in_play - steps)


@kernel
def distance(state: State, seat: int, target: int) -> int:
    looker, seen = state.players[seat], state.players[target]
    steps = steps_between(state, seat, target)
    steps += int(TRAITS[seen.character].farther) - int(TRAITS[looker.character].nearer) - looker.scopes
    if not TRAITS[looker.character].ignores_tables:  # a player aims only in their own turn
        steps += seen.mustangs
    return max(steps, 1)


@kernel
def reach(player: Player) -> int:
    return 1 if player.weapon == NO_KIND else player.weapon_reach


@kernel
def in_range(state: State, seat: int, target: int, kind: int) -> bool:
    farthest = reach(state.players[seat]) if FACTS[kind].range == WEAPON_REACH else int(FACTS[kind].range)
    return seat == target or distance(state, seat, target) <= farthest


@kernel
def has_no_bang_limit(player: Player) -> bool:
    return bool(TRAITS[player.character].has_no_bang_limit) or has_on_table(player, Kind.VOLCANIC)
