"""What the engine counts for each seat. These are the columns of a match's results; `docs/bang.md` explains each."""

from bang_env.characters import Role
from bang_env.rules.seating import is_living
from bang_env.state import NEVER, State
from tabletop.core.state import NO_SEAT, place_of
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Int8, Int16, Struct


class Tallies(Struct):
    """One seat's counts. A negative one has no value yet."""

    role: Int8
    classic_role: Int8
    character: Int8
    seats_after_sheriff: Int8
    turns: int
    eliminated_turn: int
    elimination_order: Int8
    killer: Int8
    killer_role: Int8
    outlived: Int8
    last_two: bool
    kills: Int8
    damage_to_sheriff: int
    damage_to_deputy: int
    damage_to_outlaw: int
    damage_to_renegade: int
    damage_to_walkers: Int16
    damage_taken: Int16
    first_attack_on_sheriff: int
    walker: bool
    destroyed_turn: int


SHAPINGS = {"survival": {"outlived": 0.2}}


@kernel
def tally(state: State, seat: int, row: Tallies) -> None:
    """Fill one seat's tallies."""
    player = state.players[seat]
    row.role = row.classic_role = player.role
    row.character = player.character
    row.seats_after_sheriff = place_of(state, state.sheriff, seat)
    row.turns = min(state.turns_ended + 1, state.rulings.max_turns)
    row.eliminated_turn = player.eliminated_turn
    row.elimination_order = player.elimination_order
    row.killer = player.killer
    row.killer_role = NEVER if player.killer == NO_SEAT else state.players[player.killer].role
    row.outlived = state.eliminated if is_living(player) else player.elimination_order - 1
    row.last_two = player.last_two
    row.kills = player.kills
    row.damage_to_sheriff = damage_to(state, seat, Role.SHERIFF)
    row.damage_to_deputy = damage_to(state, seat, Role.DEPUTY)
    row.damage_to_outlaw = damage_to(state, seat, Role.OUTLAW)
    row.damage_to_renegade = damage_to(state, seat, Role.RENEGADE)
    row.damage_to_walkers = player.damage_to_walkers
    row.damage_taken = player.damage_taken
    row.first_attack_on_sheriff = player.first_attack_on_sheriff
    row.walker = player.walker
    row.destroyed_turn = player.destroyed_turn


@kernel
def damage_to(state: State, seat: int, role: Role) -> int:
    """The life that `seat` has taken from the players with this role."""
    total = 0
    for other in range(state.seats):
        if state.players[other].role == role:
            total += state.players[seat].damage_to[other]
    return total
