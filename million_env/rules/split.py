"""Sharing the loot, and paying promises."""

from million_env.cards import CROOK_THEFT, DRIVER_FEE, LONE_SNITCH_FINE, MASTERMIND_BONUS, SYMBOL_BONUS, Role
from million_env.rules.rounds import end_round, loot_card
from million_env.rules.table import ask, charge, is_unsettled_promise, note, part_of, pay_for_deal
from million_env.state import EventKind, Proposal, Question, State, Status
from tabletop.core.state import NO_SEAT, seat_at
from tabletop.jit.kernels import kernel

NO_PROMISE = -1


@kernel
def split(state: State) -> None:
    if is_fined(state):
        fine_lone_snitch(state)
    elif count_survivors(state):
        share_equally(state, loot_card(state).amount + mastermind_bonus(state))
        driver_collects(state)
        crook_steals(state)
        symbol_pays(state)
    settle_promises(state)


@kernel
def count_survivors(state: State) -> int:
    count = 0
    for seat in range(state.seats):
        count += int(part_of(state, seat).survived)
    return count


@kernel
def survivor(state: State, role: int) -> int:
    """The seat of the survivor with this role, or NO_SEAT."""
    for seat in range(state.seats):
        if part_of(state, seat).survived and part_of(state, seat).role == role:
            return seat
    return NO_SEAT


@kernel
def gain(state: State, seat: int, amount: int) -> None:
    state.players[seat].cash += amount
    part_of(state, seat).take += amount


@kernel
def lose(state: State, seat: int, amount: int) -> int:
    paid = charge(state, seat, amount)
    part_of(state, seat).loss += paid
    return paid


@kernel
def is_fined(state: State) -> bool:
    return state.rulings.official and count_survivors(state) == 1 and survivor(state, Role.SNITCH) != NO_SEAT


@kernel
def fine_lone_snitch(state: State) -> None:
    snitch = survivor(state, Role.SNITCH)
    note(state, EventKind.FINE, snitch, NO_SEAT, lose(state, snitch, LONE_SNITCH_FINE))


@kernel
def mastermind_bonus(state: State) -> int:
    mastermind = survivor(state, Role.MASTERMIND)
    if mastermind == NO_SEAT:
        return 0
    note(state, EventKind.MASTERMIND, mastermind, NO_SEAT, MASTERMIND_BONUS)
    return MASTERMIND_BONUS


@kernel
def share_equally(state: State, loot: int) -> None:
    share = loot // count_survivors(state)
    for place in range(state.seats):
        seat = seat_at(state, state.leader, place)
        if part_of(state, seat).survived:
            gain(state, seat, share)
            note(state, EventKind.SHARE, seat, NO_SEAT, share)


@kernel
def driver_collects(state: State) -> None:
    driver = survivor(state, Role.DRIVER)
    if driver == NO_SEAT:
        return
    for place in range(state.seats):
        seat = seat_at(state, state.leader, place)
        if seat != driver and part_of(state, seat).survived:
            fee = lose(state, seat, DRIVER_FEE)
            gain(state, driver, fee)
            note(state, EventKind.FEE, seat, driver, fee)


@kernel
def crook_steals(state: State) -> None:
    crook, brute = survivor(state, Role.CROOK), survivor(state, Role.BRUTE)
    if crook != NO_SEAT and brute != NO_SEAT:
        stolen = lose(state, brute, CROOK_THEFT)
        gain(state, crook, stolen)
        note(state, EventKind.THEFT, crook, brute, stolen)


@kernel
def symbol_pays(state: State) -> None:
    seat = survivor(state, loot_card(state).symbol)
    if seat != NO_SEAT:
        gain(state, seat, SYMBOL_BONUS)
        note(state, EventKind.SYMBOL, seat, NO_SEAT, SYMBOL_BONUS)


@kernel
def next_promise(state: State) -> int:
    """The index in `proposals` of the oldest promise that is not settled, or NO_PROMISE."""
    for index in range(state.proposal_count):
        if is_unsettled_promise(state.proposals[index]):
            return index
    return NO_PROMISE


@kernel
def settle_promises(state: State) -> None:
    """Go through the promises until one needs a decision, or none is left and the round ends."""
    while next_promise(state) != NO_PROMISE:
        promise = state.proposals[next_promise(state)]
        if not part_of(state, promise.seat).survived or is_fined(state):
            promise.status = Status.LAPSED
            note(state, EventKind.LAPSE, promise.seat, promise.target, promise.amount)
        elif state.rulings.binding:
            keep_promise(state, promise)
        else:
            ask(state, promise.seat, Question.PROMISE)
            return
    end_round(state)


@kernel
def decide_promise(state: State, keeps: bool) -> None:
    promise = state.proposals[next_promise(state)]
    if keeps:
        keep_promise(state, promise)
    else:
        promise.status = Status.BROKEN
        state.players[promise.seat].promises_broken += 1
        note(state, EventKind.BREAK, promise.seat, promise.target, promise.amount)
    settle_promises(state)


@kernel
def keep_promise(state: State, promise: Proposal) -> None:
    promise.status = Status.KEPT
    state.players[promise.seat].promises_kept += 1
    paid = pay_for_deal(state, promise.seat, promise.target, promise.amount)
    note(state, EventKind.KEEP, promise.seat, promise.target, paid)
