"""Whom the mover wants to hurt or help, given its goal and its beliefs."""

from agents.heuristics.bang.beliefs import infer_roles
from agents.heuristics.bang.weights import Scratch, Weights
from bang_env.characters import Character, Role
from bang_env.rules.seating import is_living
from bang_env.state import State
from tabletop.jit.kernels import kernel

SELF_INTEREST = -1.3  # the mover's hostility to itself


@kernel
def size_up(state: State, me: int, weights: Weights, scratch: Scratch) -> None:
    """Fill `scratch.of` with the mover's beliefs about each seat, its hostility, and the value of a hit."""
    infer_roles(state, me, weights, scratch)
    lead = law_lead(state, scratch) if state.players[me].role == Role.RENEGADE else 0.0
    for seat in range(state.seats):
        if state.players[seat].in_play:
            scratch.of[seat].hostility = hostility(state, me, seat, lead, weights, scratch)
            scratch.of[seat].hit = hit_value(state, me, seat, weights, scratch)


@kernel
def hostility(state: State, me: int, seat: int, lead: float, weights: Weights, scratch: Scratch) -> float:
    """How much the mover wants to hurt a seat. Below zero, it wants to help. `lead` is from `law_lead`."""
    if seat == me:
        return SELF_INTEREST
    if state.players[me].walker:
        return -1.0 if state.players[seat].walker else 1.0
    if state.players[seat].walker:
        return weights.living_to_walker * (1.5 if walkers_would_win(state, scratch, 1) else 1.0)
    match state.players[me].role:
        case Role.OUTLAW:
            wish = outlaw_hostility(state, seat, weights, scratch)
        case Role.RENEGADE:
            wish = renegade_hostility(state, seat, lead, weights, scratch)
        case _:
            wish = law_hostility(state, seat, weights, scratch)
    if wish > 0 and walkers_would_win(state, scratch, 1):
        return wish * (1.0 - weights.walker_fear)
    return wish


@kernel
def law_hostility(state: State, seat: int, weights: Weights, scratch: Scratch) -> float:
    if seat == state.sheriff:
        return weights.deputy_to_sheriff
    estimate = scratch.of[seat]
    if scratch.outlaws == 0:  # somebody has to be shot, or the game never ends
        renegades_per_deputy = min(scratch.renegades / max(scratch.deputies, 1), 1.0)
        return estimate.renegade - 0.5 * estimate.deputy * renegades_per_deputy**2
    return (
        estimate.outlaw * weights.law_to_outlaw
        + estimate.renegade * weights.law_to_renegade
        + estimate.deputy * weights.law_to_deputy
    )


@kernel
def outlaw_hostility(state: State, seat: int, weights: Weights, scratch: Scratch) -> float:
    if seat == state.sheriff:
        return weights.outlaw_to_sheriff
    estimate = scratch.of[seat]
    return (
        estimate.outlaw * weights.outlaw_to_outlaw
        + estimate.renegade * weights.outlaw_to_renegade
        + estimate.deputy * weights.outlaw_to_deputy
    )


@kernel
def renegade_hostility(state: State, seat: int, lead: float, weights: Weights, scratch: Scratch) -> float:
    """The Renegade wears down the stronger side, and keeps the Sheriff alive until the two of them are left."""
    if living(state) == 2:
        return 1.0
    tilt = 1.0  # from -1, against the Outlaws, to 1, against the law
    if scratch.outlaws:
        raid = weights.renegade_raid if scratch.deputies else -weights.renegade_raid
        tilt = max(-1.0, min(1.0, weights.renegade_balance * lead - weights.renegade_for_law + raid))
    if seat == state.sheriff:  # if he falls before the others, the Outlaws win
        danger = 1.0 - state.players[seat].life / weights.sheriff_safe_life
        wish = -weights.renegade_guard * (0.3 + danger) if danger > 0 else 0.4 * tilt
    else:
        estimate = scratch.of[seat]
        wish = weights.renegade_base + tilt * (estimate.deputy - estimate.outlaw)
    return wish * weights.renegade_aggression if wish > 0 else wish


@kernel
def law_lead(state: State, scratch: Scratch) -> float:
    """How much more life the law seems to have than the Outlaws."""
    lead = float(state.players[state.sheriff].life)
    for seat in range(state.seats):
        if is_living(state.players[seat]):
            lead += state.players[seat].life * (scratch.of[seat].deputy - scratch.of[seat].outlaw)
    return lead


@kernel
def living(state: State) -> int:
    return state.seats - state.eliminated


@kernel
def walkers_would_win(state: State, scratch: Scratch, kills: int) -> bool:
    """Whether the Walkers would outnumber the living after so many more of the living fall."""
    return state.rulings.walkers and scratch.walkers + kills > living(state) - kills


@kernel
def kill_loses_the_game(state: State, me: int, seat: int, scratch: Scratch) -> bool:
    if state.players[me].walker or state.players[seat].walker:
        return False
    if walkers_would_win(state, scratch, 1):
        return True
    if seat != state.sheriff:
        return False
    role = state.players[me].role
    wins_by_it = role == Role.OUTLAW or (role == Role.RENEGADE and living(state) == 2)
    return not wins_by_it


@kernel
def kill_wins_the_game(state: State, me: int, seat: int, scratch: Scratch) -> bool:
    """Whether a kill that does not lose the game is sure to win it."""
    player = state.players[me]
    if state.players[seat].walker or seat == me:
        return False
    if player.walker:
        return walkers_would_win(state, scratch, 1)
    if player.role == Role.OUTLAW or player.role == Role.RENEGADE:
        return seat == state.sheriff
    enemies_left = scratch.outlaws + scratch.renegades
    prob_of_enemy = scratch.of[seat].outlaw + scratch.of[seat].renegade
    return enemies_left == 1 and prob_of_enemy > 0.99


@kernel
def hit_value(state: State, me: int, seat: int, weights: Weights, scratch: Scratch) -> float:
    """The value to the mover of taking one life from a seat."""
    target = state.players[seat]
    estimate = scratch.of[seat]
    value = estimate.hostility * (weights.life + weights.focus * weights.life / max(target.life, 1))
    if target.life > 1:
        gains_a_card = target.character == Character.BART_CASSIDY or target.character == Character.EL_GRINGO
        return value * 0.8 if gains_a_card else value
    if kill_loses_the_game(state, me, seat, scratch):
        return -weights.the_game
    if kill_wins_the_game(state, me, seat, scratch):
        return weights.the_game
    if not target.walker and estimate.hostility > 0:  # an Outlaw has a bounty
        value += estimate.outlaw * state.rulings.bounty * weights.bounty_card
    if not target.walker and me == state.sheriff:  # killing a Deputy costs him all his cards
        cards = state.players[me].hand.size + state.players[me].table.size
        value -= estimate.deputy * cards * weights.killing_deputy * (1.0 if scratch.outlaws else 0.2)
    return value
