"""Losing and gaining life, eliminations and victory."""

from bang_env.cards import NO_KIND
from bang_env.characters import Character, Role
from bang_env.rules.piles import draw, give_up_everything, has_cards, steal_from_hand
from bang_env.rules.seating import close_ranks, is_living
from bang_env.rules.tasks import note, push, top
from bang_env.state import Happening, Outcome, Player, State, Step
from tabletop.events import NOTHING, log_public
from tabletop.kernels import kernel
from tabletop.state import NO_SEAT

MOST_COUNTED = 30_000  # the counters have 16 bits


@kernel
def plus(count: int, more: int) -> int:
    return min(count + more, MOST_COUNTED)


@kernel
def heal(state: State, seat: int, points: int) -> None:
    player = state.players[seat]
    gain = min(points, player.max_life - player.life)
    if gain > 0:
        player.life += gain
        note(state, Happening.GAIN_LIFE, seat, NO_SEAT, gain)


@kernel
def hit(state: State, seat: int, source: int, points: int) -> None:
    """Take life. The rescue, if one is needed, comes before anything that the loss sets off."""
    player = state.players[seat]
    player.life -= points
    player.damage_taken = plus(player.damage_taken, points)
    if source != NO_SEAT:
        attacker = state.players[source]
        if player.walker:
            attacker.damage_to_walkers = plus(attacker.damage_to_walkers, points)
        else:
            attacker.damage_to[seat] = plus(attacker.damage_to[seat], points)
    note(state, Happening.LOSE_LIFE, seat, source, points)
    push(state, Step.AFTER_HIT, seat, source, NO_KIND, points)
    if player.life <= 0:
        push(state, Step.RESCUE, seat, source, NO_KIND, 0)


@kernel
def after_hit(state: State, seat: int, source: int, points: int) -> None:
    player = state.players[seat]
    if player.life <= 0:
        state.fallen[state.fallen_count] = seat
        state.fallen_to[state.fallen_count] = source
        state.fallen_count += 1
    elif player.character == Character.BART_CASSIDY:
        draw(state, seat, points)
    elif player.character == Character.EL_GRINGO and source != NO_SEAT:
        for _ in range(min(points, state.players[source].hand.size)):
            steal_from_hand(state, seat, source)


@kernel
def standing(state: State, character: Character) -> int:
    """The character's seat if they are at the table with life above 0, else NO_SEAT."""
    seat = state.seat_of[character]
    return seat if seat != NO_SEAT and state.players[seat].life > 0 else NO_SEAT


@kernel
def suzy_must_wait(state: State, suzy: int) -> bool:
    task = top(state)
    gaining = task.step == Step.PICK or (task.step == Step.TAKE and task.amount == 1)
    if gaining and task.seat == suzy and suzy == state.turn:
        return True  # her own General Store or Panic! is about to give her a card
    if state.rulings.suzy_waits_for_duels:
        for index in range(state.depth):
            task = state.tasks[index]
            if task.step == Step.DUEL and (task.seat == suzy or task.other == suzy):
                return True
    return False


@kernel
def suzy_lafayette(state: State) -> None:
    suzy = standing(state, Character.SUZY_LAFAYETTE)
    if suzy != NO_SEAT and state.players[suzy].hand.size == 0 and not suzy_must_wait(state, suzy):
        draw(state, suzy, 1)


@kernel
def eliminate(state: State, seat: int, source: int) -> None:
    victim = state.players[seat]
    victim.in_play = False
    victim.role_shown = True
    victim.life = 0
    if victim.walker:
        victim.destroyed_turn = state.turns_ended + 1
        note(state, Happening.DESTROYED, seat, source, NOTHING)
    else:
        state.eliminated += 1
        victim.elimination_order = state.eliminated
        victim.eliminated_turn = state.turns_ended + 1
        victim.killer = source
        log_public(state.log, Happening.ELIMINATED, seat, source, victim.role, NOTHING)

    heir = standing(state, Character.VULTURE_SAM)
    if heir != NO_SEAT and has_cards(victim):
        note(state, Happening.COLLECT, heir, seat, victim.hand.size + victim.table.size)
    give_up_everything(state, seat, heir)
    rosita = standing(state, Character.ROSITA)
    if rosita != NO_SEAT:
        draw(state, rosita, 2)
    if source != NO_SEAT:
        state.players[source].kills += 1
        if not victim.walker:
            reward_or_punish(state, source, victim.role)
    suzy_lafayette(state)


@kernel
def reward_or_punish(state: State, killer: int, victim_role: Role) -> None:
    if victim_role == Role.OUTLAW:
        draw(state, killer, state.rulings.bounty)
    elif victim_role == Role.DEPUTY and killer == state.sheriff:
        note(state, Happening.PENALTY, killer, NO_SEAT, NOTHING)
        give_up_everything(state, killer, NO_SEAT)


@kernel
def turn_walker(state: State, seat: int) -> None:
    player = state.players[seat]
    player.walker = True
    player.in_play = True
    player.life = player.max_life
    note(state, Happening.TURNED, seat, NO_SEAT, NOTHING)
    suzy_lafayette(state)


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
    living = outlaws = renegades = 0
    for seat in range(state.seats):
        player = state.players[seat]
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
    return Outcome.NOBODY if state.rulings.walkers and outlaws == 0 else Outcome.OUTLAWS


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
        state.returns[seat] = 1.0 if won else -1.0
