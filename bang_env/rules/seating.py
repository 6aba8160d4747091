"""Who sits where: distance and reach."""

from bang_env.cards import ANY_DISTANCE, FACTS, WEAPON_REACH, Kind
from bang_env.rules.piles import has_on_table
from bang_env.rules.powers import TRAITS
from bang_env.state import Player, State
from tabletop.core.state import as_index, seat_at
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
    first = as_index(state.players[seat].order)
    second = as_index(state.players[target].order)
    steps = max(first, second) - min(first, second)  # in this form the compiler sees that both directions share it
    return min(steps, state.in_play - steps)


@kernel
def distance(state: State, seat: int, target: int) -> int:
    looker, seen = state.players[seat], state.players[target]
    lookers_traits = TRAITS[as_index(looker.character)]
    steps = steps_between(state, seat, target)
    steps += int(TRAITS[as_index(seen.character)].farther) - int(lookers_traits.nearer) - looker.scopes
    if not lookers_traits.ignores_tables:  # a player aims only in their own turn
        steps += seen.mustangs
    return max(steps, 1)


@kernel
def reach(player: Player) -> int:
    return player.weapon_reach


@kernel
def in_range(state: State, seat: int, target: int, kind: int) -> bool:
    if FACTS[kind].range == ANY_DISTANCE:
        return True
    farthest = reach(state.players[seat]) if FACTS[kind].range == WEAPON_REACH else int(FACTS[kind].range)
    return seat == target or distance(state, seat, target) <= farthest


@kernel
def has_no_bang_limit(player: Player) -> bool:
    return bool(TRAITS[player.character].has_no_bang_limit) or has_on_table(player, Kind.VOLCANIC)
