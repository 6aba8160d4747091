"""What must hold after every decision of Millions. It is worked out from the state, with no function of `rules/`."""

from enum import auto
from typing import Annotated

from million_env.actions import MEANINGS, NO_PLACE, Verb
from million_env.cards import LONE_SNITCH_FINE, MASTERMIND_BONUS, NO_ROLE, SYMBOL_BONUS, Role
from million_env.state import MAX_PILE, NO_ANSWER, Loot, Outcome, Question, Round, State
from tabletop.core.invariants import ALL_HOLD, Invariants, mark
from tabletop.core.state import MAX_SEATS, seat_at
from tabletop.jit.kernels import Code, kernel
from tabletop.jit.structs import Int64, Struct


class Invariant(Code):
    """The invariants, in the order in which they are checked."""

    LISTS_KEEP_WITHIN_THEIR_SIZES = auto()
    NOBODY_HOLDS_LESS_THAN_NOTHING = auto()
    ONLY_PLAYERS_WHO_ARE_IN_HAVE_ANTES = auto()
    ALL_MONEY_IS_ACCOUNTED_FOR = auto()
    THE_ROLES_FIT_THE_TABLE = auto()
    ONLY_PUBLIC_ROLES_ARE_SHOWN = auto()
    THE_CENTRE_COUNTS_THE_ROLES = auto()
    THE_PLAYERS_ARE_COUNTED = auto()
    EACH_CARD_IS_IN_ONE_PLACE = auto()
    SOLE_UNNAMED_STAYERS_SURVIVE = auto()
    SURVIVORS_SHARE_THE_LOOT = auto()
    THE_OUTCOME_FOLLOWS_FROM_THE_CASH = auto()
    THE_RICHEST_ARE_PAID = auto()
    THE_QUESTION_FITS_THE_MOVER = auto()
    MOVES_NAME_HELD_CASH_AND_PLAYERS_WHO_ARE_IN = auto()
    THE_GAME_ENDS = auto()


class Books(Struct):
    """What there was at the start of a game."""

    cards: Int64  # the sum of their marks
    threats: int  # of all players
    cash: Annotated[list[int], MAX_SEATS]


@kernel
def open_books(start: State, books: Books) -> None:
    """Note the totals of a blank state or a position."""
    books.cards = all_marks(start)
    books.threats = 0
    for seat in range(start.seats):
        books.cash[seat] = start.players[seat].cash
        books.threats += start.players[seat].threats


@kernel
def first_broken(state: State, books: Books, decisions: int) -> int:
    """The first `Invariant` that the state breaks, or ALL_HOLD. Each check may rely on those before it."""
    if not sizes_fit(state):
        return Invariant.LISTS_KEEP_WITHIN_THEIR_SIZES
    for seat in range(state.seats):
        broken = first_broken_at(state, books, seat)
        if broken != ALL_HOLD:
            return broken
    if not deals_balance(state):
        return Invariant.ALL_MONEY_IS_ACCOUNTED_FOR
    if not centre_fits(state, state.rounds[state.played]):
        return Invariant.THE_CENTRE_COUNTS_THE_ROLES
    if not players_are_counted(state):
        return Invariant.THE_PLAYERS_ARE_COUNTED
    is_over = state.outcome != Outcome.UNDECIDED
    round_starts = state.question == Question.CHOOSE and state.mover == state.leader
    if is_over or round_starts:
        finished = state.played if is_over else state.played - 1
        broken = first_broken_between_rounds(state, books, finished)
        if broken != ALL_HOLD or is_over:
            return broken
    if not question_fits_the_mover(state):
        return Invariant.THE_QUESTION_FITS_THE_MOVER
    if not moves_are_possible(state):
        return Invariant.MOVES_NAME_HELD_CASH_AND_PLAYERS_WHO_ARE_IN
    if decisions >= most_decisions(state) + books.threats:
        return Invariant.THE_GAME_ENDS
    return ALL_HOLD


@kernel
def first_broken_at(state: State, books: Books, seat: int) -> int:
    """The first `Invariant` that one seat breaks, or ALL_HOLD."""
    player = state.players[seat]
    part = state.rounds[state.played].parts[seat]
    if player.cash < 0 or player.ante < 0 or player.threats < 0:
        return Invariant.NOBODY_HOLDS_LESS_THAN_NOTHING
    most_ante = state.loot[state.played].ante if part.is_in and not heist_is_over(state) else 0
    if player.ante > most_ante:
        return Invariant.ONLY_PLAYERS_WHO_ARE_IN_HAVE_ANTES
    if player.cash + player.ante != due_money(state, books, seat):
        return Invariant.ALL_MONEY_IS_ACCOUNTED_FOR
    lowest_role = NO_ROLE if state.question == Question.CHOOSE else 0
    if not lowest_role <= part.role < state.rulings.roles:
        return Invariant.THE_ROLES_FIT_THE_TABLE
    is_naming_snitch = state.question == Question.NAME and seat == state.mover
    role_is_public = part.is_in if heist_is_over(state) else is_naming_snitch
    if part.shown != role_is_public:
        return Invariant.ONLY_PUBLIC_ROLES_ARE_SHOWN
    return ALL_HOLD


@kernel
def heist_is_over(state: State) -> bool:
    return state.outcome != Outcome.UNDECIDED or state.question == Question.PROMISE


@kernel
def has_bit(bits: int, index: int) -> bool:
    return (bits >> index) & 1 == 1


@kernel
def first_broken_between_rounds(state: State, books: Books, finished: int) -> int:
    """`finished` is the index of the round that has just ended, or -1 before the first."""
    if all_marks(state) != books.cards:
        return Invariant.EACH_CARD_IS_IN_ONE_PLACE
    if finished < 0:
        return ALL_HOLD
    round_ = state.rounds[finished]
    if not survivors_are_right(state, round_):
        return Invariant.SOLE_UNNAMED_STAYERS_SURVIVE
    if not loot_was_shared(state, round_, state.loot[finished]):
        return Invariant.SURVIVORS_SHARE_THE_LOOT
    first_round = state.round - state.played  # a position may start after round 1
    if state.outcome != due_outcome(state, first_round + finished):
        return Invariant.THE_OUTCOME_FOLLOWS_FROM_THE_CASH
    if state.outcome != Outcome.UNDECIDED and not winners_are_paid(state):
        return Invariant.THE_RICHEST_ARE_PAID
    return ALL_HOLD


# Cards and money


@kernel
def sizes_fit(state: State) -> bool:
    fit = 0 <= state.played < state.round <= state.rulings.rounds
    fit &= state.played < state.loot_size <= MAX_PILE
    fit &= 0 <= state.lap <= state.rulings.laps
    fit &= 0 <= state.proposal_count <= state.lap * state.seats
    fit &= 0 <= state.leader < state.seats
    return fit


@kernel
def all_marks(state: State) -> int:
    total = 0
    for index in range(state.loot_size):
        card = state.loot[index]
        total += mark(card.amount) ^ (mark(card.ante) << 1) ^ (mark(card.symbol) << 2)
    return total


@kernel
def due_money(state: State, books: Books, seat: int) -> int:
    """A seat's starting cash, with its deals and the results of its heists."""
    player = state.players[seat]
    due = books.cash[seat] + player.received - player.paid
    for index in range(state.played + 1):
        part = state.rounds[index].parts[seat]
        due += part.take - part.loss
    return due


@kernel
def deals_balance(state: State) -> bool:
    balance = 0
    for seat in range(state.seats):
        balance += state.players[seat].received - state.players[seat].paid
    return balance == 0


@kernel
def loot_was_shared(state: State, round_: Round, card: Loot) -> bool:
    """Fees and thefts stay among the survivors, so together they gain just what the bank paid."""
    survivors = gained = 0
    surviving_roles = 0  # a bit for each
    for seat in range(state.seats):
        part = round_.parts[seat]
        most_loss = card.ante if part.is_in else 0
        if part.survived:
            survivors += 1
            gained += part.take - part.loss
            surviving_roles |= 1 << int(part.role)
        elif part.take != 0 or not 0 <= part.loss <= most_loss:
            return False
    if survivors == 0:
        return True
    if state.rulings.official and surviving_roles == 1 << Role.SNITCH:
        return -LONE_SNITCH_FINE <= gained <= 0
    loot = int(card.amount)
    if has_bit(surviving_roles, Role.MASTERMIND):
        loot += MASTERMIND_BONUS
    paid = loot - loot % survivors
    if card.symbol != NO_ROLE and has_bit(surviving_roles, card.symbol):
        paid += SYMBOL_BONUS
    return gained == paid


# Players


@kernel
def centre_fits(state: State, round_: Round) -> bool:
    is_shown_early = state.rulings.official and state.question != Question.CHOOSE
    if round_.centre_shown != (is_shown_early or heist_is_over(state)):
        return False
    if (round_.set_aside != NO_ROLE) != is_shown_early:
        return False
    # Each of these counts the roles, with one hexadecimal digit for each.
    in_centre = chosen = 0
    for role in range(state.rulings.roles):
        cards = round_.centre[role] + int(role == round_.set_aside)
        in_centre += cards << (4 * role)
    if round_.centre_shown:
        for seat in range(state.seats):
            chosen += 1 << (4 * round_.parts[seat].role)
    return in_centre == chosen


@kernel
def players_are_counted(state: State) -> bool:
    players_in = 0
    for seat in range(state.seats):
        players_in += state.rounds[state.played].parts[seat].is_in
    return state.players_in == players_in


@kernel
def survivors_are_right(state: State, round_: Round) -> bool:
    held = 0  # a bit for each role that a stayer has
    shared = 0  # a bit for each role that several stayers have
    for seat in range(state.seats):
        part = round_.parts[seat]
        if part.is_in:
            role_bit = 1 << int(part.role)
            shared |= held & role_bit
            held |= role_bit
    for seat in range(state.seats):
        part = round_.parts[seat]
        should_survive = part.is_in and not has_bit(shared, part.role) and part.role != round_.named
        if part.survived != should_survive or part.shown != part.is_in:
            return False
    return True


# The end


@kernel
def most_cash(state: State) -> int:
    most = 0
    for seat in range(state.seats):
        most = max(most, state.players[seat].cash)
    return most


@kernel
def due_outcome(state: State, finished_round: int) -> Outcome:
    if most_cash(state) >= state.rulings.target:
        return Outcome.TARGET
    return Outcome.ROUNDS if finished_round == state.rulings.rounds else Outcome.UNDECIDED


@kernel
def winners_are_paid(state: State) -> bool:
    most = most_cash(state)
    total = largest = 0.0
    for seat in range(state.seats):
        total += state.win_shares[seat]
        largest = max(largest, state.win_shares[seat])
    for seat in range(state.seats):
        share = largest if state.players[seat].cash == most else 0.0
        reward = share - 1 / state.seats
        if state.win_shares[seat] != share or abs(state.returns[seat] - reward) > 1e-9:
            return False
    return abs(total - 1) < 1e-9


@kernel
def most_decisions(state: State) -> int:
    """The bound of `docs/million.md` up to the end of this round, and an answer for each promise that can be made."""
    seats = state.seats
    rounds = state.played + 1
    promise_answers = 0 if state.rulings.binding else seats - 1
    per_round = 3 * seats + 1 + state.rulings.laps * (2 * seats + 1) + promise_answers
    return rounds * per_round + rounds - 1


# The pending question


@kernel
def question_fits_the_mover(state: State) -> bool:
    part = state.rounds[state.played].parts[state.mover]
    if not part.is_in or state.players[state.mover].answer != NO_ANSWER:
        return False
    match state.question:
        case Question.CHOOSE:
            return part.role == NO_ROLE
        case Question.LAST_CALL:
            return True
        case Question.NAME:
            return part.role == Role.SNITCH
        case Question.PROMISE:
            return part.survived and not state.rulings.binding
        case Question.CHAIR if state.mover != state.leader:
            return False
    return state.players_in >= 2 and state.lap >= 1  # the talk


@kernel
def moves_are_possible(state: State) -> bool:
    player = state.players[state.mover]
    for index in range(state.legal_count):
        move = MEANINGS[state.legal[index]]
        if move.role >= state.rulings.roles or move.place >= state.seats:
            return False
        if move.place != NO_PLACE:
            target = seat_at(state, state.mover, move.place)
            if not state.rounds[state.played].parts[target].is_in:
                return False
            if move.verb == Verb.PEEK and player.threats == 0:
                return False
            payer = target if move.verb == Verb.DEMAND else state.mover
            if move.verb != Verb.PROMISE and move.amount > state.players[payer].cash:
                return False
    return True


INVARIANTS = Invariants(Invariant, Books, open_books, first_broken)
