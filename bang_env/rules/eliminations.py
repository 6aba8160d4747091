"""Eliminations and victory."""

from bang_env.characters import Role
from bang_env.rules import powers
from bang_env.rules.piles import draw, give_up_everything, has_cards
from bang_env.rules.seating import close_ranks, is_living
from bang_env.rules.tasks import note, top
from bang_env.state import EventKind, Outcome, Player, State, Step
from tabletop.core.events import NOTHING, log_public
from tabletop.core.state import NO_SEAT
from tabletop.jit.kernels import kernel


@kernel
def after_hit(state: State, seat: int, source: int, points: int) -> None:
    if state.players[seat].life <= 0:
        state.fallen[state.fallen_count] = seat
        state.fallen_to[state.fallen_count] = source
        state.fallen_count += 1
    else:
        powers.after_losing_life(state, seat, source, points)


@kernel
def eliminate(state: State, seat: int, source: int) -> None:
    victim = state.players[seat]
    victim.in_play = False
    victim.role_shown = True
    victim.life = 0
    if victim.walker:
        victim.destroyed_turn = state.turns_ended + 1
        note(state, EventKind.DESTROYED, seat, source, NOTHING)
    else:
        state.eliminated += 1
        victim.elimination_order = state.eliminated
        victim.eliminated_turn = state.turns_ended + 1
        victim.killer = source
        log_public(state.log, EventKind.ELIMINATED, seat, source, victim.role, NOTHING)

    heir = powers.heir(state)
    if heir != NO_SEAT and has_cards(victim):
        note(state, EventKind.COLLECT, heir, seat, victim.hand.size + victim.table.size)
    give_up_everything(state, seat, heir)
    powers.after_elimination(state)
    if source != NO_SEAT:
        state.players[source].kills += 1
        if not victim.walker:
            reward_or_punish(state, source, victim.role)
    powers.at_every_step(state)


@kernel
def reward_or_punish(state: State, killer: int, victim_role: Role) -> None:
    if victim_role == Role.OUTLAW:
        draw(state, killer, state.rulings.bounty)
    elif victim_role == Role.DEPUTY and killer == state.sheriff:
        note(state, EventKind.PENALTY, killer, NO_SEAT, NOTHING)
        give_up_everything(state, killer, NO_SEAT)


@kernel
def turn_walker(state: State, seat: int) -> None:
    player = state.players[seat]
    player.walker = True
    player.in_play = True
    player.life = player.max_life
    note(state, EventKind.TURNED, seat, NO_SEAT, NOTHING)
    powers.at_every_step(state)


@kernel
def settle_eliminations(state: State) -> None:
    """Runs when a card has reached all its targets, so that the turn's phase is the only task."""
    for index in range(state.fallen_count):
        eliminate(state, state.fallen[index], state.fallen_to[index])
    for index in range(state.fallen_count):
        seat = state.fallen[index]
        if state.rulings.walkers and not state.players[seat].walker:
            turn_walker(state, seat)
        if seat == state.turn:
            top(state).step = Step.END_TURN
    state.fallen_count = 0
    close_ranks(state)
    outcome = victory(state)
    mark_last_two(state, outcome)
    if outcome != Outcome.UNDECIDED:
        finish(state, outcome)


@kernel
def mark_last_two(state: State, outcome: Outcome) -> None:
    """Two who are left when the game ends never face each other, so they do not count. A lone survivor does."""
    living = state.seats - state.eliminated
    if living == 1 or (living == 2 and outcome == Outcome.UNDECIDED):
        for seat in range(state.seats):
            if is_living(state.players[seat]):
                state.players[seat].last_two = True


@kernel
def victory(state: State) -> Outcome:
    living = outlaws = renegades = outlaws_dealt = 0
    for seat in range(state.seats):
        player = state.players[seat]
        outlaws_dealt += player.role == Role.OUTLAW
        if is_living(player):
            living += 1
            outlaws += player.role == Role.OUTLAW
            renegades += player.role == Role.RENEGADE
    if state.in_play - living > living:
        return Outcome.WALKERS
    if is_living(state.players[state.sheriff]):
        return Outcome.LAW if outlaws + renegades == 0 else Outcome.UNDECIDED
    if living == 1 and renegades == 1:
        return Outcome.RENEGADE
    return Outcome.OUTLAWS if (outlaws if state.rulings.walkers else outlaws_dealt) else Outcome.NOBODY


@kernel
def wins(player: Player, outcome: Outcome) -> bool:
    if player.walker:
        return outcome == Outcome.WALKERS
    if player.role == Role.OUTLAW:
        return outcome == Outcome.OUTLAWS
    if player.role == Role.RENEGADE:
        return outcome == Outcome.RENEGADE and player.in_play
    return outcome == Outcome.LAW


@kernel
def finish(state: State, outcome: Outcome) -> None:
    state.outcome = outcome
    for seat in range(state.seats):
        player = state.players[seat]
        player.role_shown = True
        won = wins(player, outcome)
        state.win_shares[seat] = 1.0 if won else 0.0
        prize = state.rulings.walker_reward if player.walker else 1.0
        state.returns[seat] = prize if won else -1.0
