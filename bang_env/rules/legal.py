"""Who is asked, and what they may do."""

from bang_env import actions
from bang_env.cards import FACTS, NO_KIND, USED_IN_PLAY, Aim, Colour, Effect, Kind
from bang_env.rules import powers
from bang_env.rules.deck import kind_of
from bang_env.rules.piles import find_kind, has_cards, has_on_table, is_ready
from bang_env.rules.powers import TRAITS
from bang_env.rules.seating import beer_works, has_no_bang_limit, in_range, table_works
from bang_env.state import Pile, Player, State, Step, Task
from tabletop.core.engine import Ints
from tabletop.core.state import allow, allow_if, as_index, seat_at
from tabletop.jit.kernels import kernel


@kernel
def is_asked(state: State, task: Task) -> bool:
    """Whether a question is put, or passed unasked. This reads public facts alone: a skip must reveal nothing."""
    player = state.players[as_index(task.seat)]
    match task.step:
        case Step.DODGE:
            return state.dodges_needed > 0 and (player.hand.size > 0 or grey_dodges(state, task.seat) > 0)
        case Step.INDIANS | Step.DUEL:
            return player.hand.size > 0
        case Step.RESCUE:
            return player.life <= 0 and ((player.hand.size > 0 and beer_works(state)) or powers.can_answer(player))
        case Step.DISCARD:
            return player.hand.size > player.life
    return powers.is_asked(state, task)


@kernel
def list_legal(state: State, task: Task) -> None:
    seat = as_index(task.seat)
    player = state.players[seat]
    match task.step:
        case Step.PLAY:
            allow_plays(state, seat)
        case Step.DISCARD | Step.PAY | Step.SID_KETCHUM:
            allow_each_kind(state, player.hand, actions.DISCARD)
        case Step.DODGE | Step.INDIANS | Step.DUEL | Step.RESCUE:
            allow_answers(state, task)
        case Step.PICK:
            allow_each_kind(state, state.store, actions.PICK)
        case Step.TAKE:
            victim = state.players[task.other]
            if victim.hand.size and task.other != seat and task.kind != NO_KIND:  # Axel takes table cards only
                allow(state, actions.TAKE_HAND)
            allow_each_kind(state, victim.table, actions.TAKE)
        case _:
            powers.allow_choices(state, task)


@kernel
def allow_each_kind(state: State, pile: Pile, action_by_kind: Ints) -> None:
    listed = 0
    for index in range(pile.size):
        kind = kind_of(state.rulings, pile.cards[index])
        allow_if(state, action_by_kind[kind], not (listed >> kind) & 1)
        listed |= 1 << kind


@kernel
def allow_plays(state: State, seat: int) -> None:
    player = state.players[seat]
    allow(state, actions.END)
    if powers.can_use(state, seat):
        allow(state, actions.POWER)
    listed = 0
    for index in range(player.hand.size):
        kind = kind_of(state.rulings, player.hand.cards[index])
        if not (listed >> kind) & 1:
            listed |= 1 << kind
            allow_play(state, seat, kind)
    if not player.table_kinds & USED_IN_PLAY:
        return
    for index in range(player.table.size):
        kind = kind_of(state.rulings, player.table.cards[index])
        if (USED_IN_PLAY >> kind) & 1 and is_ready(player, kind):
            if FACTS[kind].aim == Aim.NOBODY:
                allow(state, actions.USE[kind])
            else:
                allow_targets(state, seat, kind, actions.AIM[kind])


@kernel
def allow_play(state: State, seat: int, kind: int) -> None:
    player, facts = state.players[seat], FACTS[kind]
    if counts_as_bang(player, kind):
        if state.bangs_played == 0 or has_no_bang_limit(player):
            allow_targets(state, seat, Kind.BANG, actions.AIM[kind])
    elif player.hand.size <= facts.cost or (facts.colour == Colour.BROWN and facts.effect == Effect.DODGE):
        return
    elif facts.aim != Aim.NOBODY and facts.colour != Colour.GREY:
        allow_targets(state, seat, kind, actions.AIM[kind])
    elif not has_on_table(player, kind):
        allow(state, actions.PLAY[kind])


@kernel
def allow_targets(state: State, seat: int, kind: int, first_action: int) -> None:
    seat = as_index(seat)
    kind = as_index(kind)
    for place in range(0 if FACTS[kind].aim == Aim.ANYONE else 1, state.seats):
        allow_if(state, first_action + place, can_aim(state, seat, seat_at(state, seat, place), kind))


@kernel
def can_aim(state: State, seat: int, target: int, kind: int) -> bool:
    # `&` in place of `and` avoids branches, which the CPU could not predict here.
    is_there = state.players[target].in_play & in_range(state, seat, target, kind)
    return is_there & suits_card(state, seat, target, kind)


@kernel
def suits_card(state: State, seat: int, target: int, kind: int) -> bool:
    other = state.players[target]
    match FACTS[kind].effect:
        case Effect.SHOOT | Effect.DUEL:
            return not (other.walker and state.players[seat].walker)
        case Effect.STEAL | Effect.STRIP:
            return other.table.size > 0 if target == seat else has_cards(other)
        case Effect.JAIL:
            return target != state.sheriff and not has_on_table(other, kind)
    return True


@kernel
def allow_answers(state: State, task: Task) -> None:
    player = state.players[task.seat]
    allow(state, actions.PASS)
    if powers.can_answer(player):
        allow(state, actions.POWER)
    if task.step == Step.RESCUE:
        if beer_works(state) and find_kind(state.rulings, player.hand, Kind.BEER) >= 0:
            allow(state, actions.PLAY[Kind.BEER])
        return
    listed = 0
    for index in range(player.hand.size):
        kind = kind_of(state.rulings, player.hand.cards[index])
        fits = counts_as_dodge(player, kind) if task.step == Step.DODGE else counts_as_bang(player, kind)
        is_new = not (listed >> kind) & 1
        allow_if(state, actions.PLAY[kind], fits & is_new)
        listed |= 1 << kind
    if task.step == Step.DODGE and table_works(state, task.seat):
        for index in range(player.table.size):
            kind = kind_of(state.rulings, player.table.cards[index])
            if FACTS[kind].effect == Effect.DODGE:
                allow(state, actions.USE[kind])


@kernel
def counts_as_bang(player: Player, kind: int) -> bool:
    return kind == Kind.BANG or (kind == Kind.MISSED and bool(TRAITS[player.character].swaps_cards))


@kernel
def counts_as_dodge(player: Player, kind: int) -> bool:
    """Whether a hand card dodges. A grey dodge does so only from the table."""
    if FACTS[kind].effect == Effect.DODGE:
        return bool(FACTS[kind].colour == Colour.BROWN)
    return kind == Kind.BANG and bool(TRAITS[player.character].swaps_cards)


@kernel
def grey_dodges(state: State, seat: int) -> int:
    table, count = state.players[seat].table, 0
    if table_works(state, seat):
        for index in range(table.size):
            count += FACTS[kind_of(state.rulings, table.cards[index])].effect == Effect.DODGE
    return count
