"""The loot deck, the start of a round, and the end of the game."""

from million_env.rules.table import ask, note, note_role
from million_env.state import EventKind, Loot, Outcome, Question, State
from tabletop.core.rng import below
from tabletop.core.state import NO_SEAT, seat_at
from tabletop.jit.kernels import kernel


@kernel
def loot_card(state: State) -> Loot:
    return state.loot[state.played]


@kernel
def swap_cards(one: Loot, other: Loot) -> None:
    one.amount, other.amount = other.amount, one.amount
    one.ante, other.ante = other.ante, one.ante
    one.symbol, other.symbol = other.symbol, one.symbol


@kernel
def shuffle_loot(state: State, first: int, end: int) -> None:
    """Shuffle the cards from index `first` up to but not including `end`."""
    for last in range(end - 1, first, -1):
        swap_cards(state.loot[last], state.loot[first + below(state.rng, last - first + 1)])


@kernel
def start_round(state: State) -> None:
    state.lap = state.proposal_count = 0
    state.roles_asked = state.all_passed = False
    state.players_in = state.seats
    card = loot_card(state)
    note(state, EventKind.ROUND, state.leader, NO_SEAT, state.round)
    note_role(state, EventKind.LOOT, NO_SEAT, card.symbol, card.amount)
    note(state, EventKind.ANTE, NO_SEAT, NO_SEAT, card.ante)
    ask(state, state.leader, Question.CHOOSE)


@kernel
def end_round(state: State) -> None:
    if most_cash(state) >= state.rulings.target:
        end_game(state, Outcome.TARGET)
    elif state.round == state.rulings.rounds:
        end_game(state, Outcome.ROUNDS)
    else:
        state.round += 1
        state.played += 1
        state.leader = seat_at(state, state.leader, 1)
        start_round(state)


@kernel
def most_cash(state: State) -> int:
    most = 0
    for seat in range(state.seats):
        most = max(most, state.players[seat].cash)
    return most


@kernel
def end_game(state: State, outcome: Outcome) -> None:
    """The richest share the win. Rewards sum to zero, so a table that agrees to tie gains nothing."""
    most, winners = most_cash(state), 0
    for seat in range(state.seats):
        winners += int(state.players[seat].cash == most)
    for seat in range(state.seats):
        state.win_shares[seat] = 1 / winners if state.players[seat].cash == most else 0.0
        state.returns[seat] = state.win_shares[seat] - 1 / state.seats
    state.outcome = outcome
    state.mover = NO_SEAT
