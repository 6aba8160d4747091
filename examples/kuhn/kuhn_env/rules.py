"""The state of a hand, and the kernels that change it."""

from enum import auto
from typing import Annotated

from tabletop.core.events import NOTHING, Audience, log_public, log_secret
from tabletop.core.rng import shuffle
from tabletop.core.state import NO_SEAT, GameState, allow, seat_at
from tabletop.jit.kernels import Code, kernel
from tabletop.jit.structs import Int8, Struct

PLAYERS = 3
CARDS = PLAYERS + 1
ANTE = 1
STACK = 2  # each player's chips: enough for the ante and one bet

PASS = 0  # a check, or a fold after a bet
BET = 1  # a bet, or a call after one


class Card(Code):
    JACK = auto()
    QUEEN = auto()
    KING = auto()
    ACE = auto()


class Kind(Code):
    """The kinds of event."""

    DEAL = auto()
    CHECK = auto()
    BET = auto()
    CALL = auto()
    FOLD = auto()
    SHOW = auto()


class Outcome(Code):
    UNDECIDED = auto()
    SHOWDOWN = auto()
    UNCALLED = auto()


class Player(Struct):
    checked: bool
    bet: bool  # or called
    folded: bool


class State(GameState):
    cards: Annotated[list[Int8], CARDS]  # by seat; the last is not dealt
    players: Annotated[list[Player], PLAYERS]
    bettor: Int8  # the first to bet, or NO_SEAT


class Tallies(Struct):
    """A seat's own columns in the rows of a match."""

    card: int
    stake: int


@kernel
def deal(state: State) -> None:
    shuffle_deck(state)
    for seat in range(PLAYERS):
        log_secret(state.log, Audience.SEAT, Kind.DEAL, seat, NOTHING, state.cards[seat], NOTHING)
    state.bettor = NO_SEAT
    state.mover = 0
    allow(state, PASS)  # both actions stay legal until the end
    allow(state, BET)


@kernel
def shuffle_deck(state: State) -> None:
    for card in range(CARDS):
        state.cards[card] = card
    shuffle(state.rng, state.cards, CARDS)


@kernel
def apply(state: State, action: int) -> None:
    seat = state.mover
    if state.bettor == NO_SEAT:
        check_or_bet(state, seat, action)
    else:
        fold_or_call(state, seat, action)

    state.mover = seat_at(state, seat, 1)
    all_checked = state.bettor == NO_SEAT and state.mover == 0
    all_answered = state.mover == state.bettor
    if all_checked or all_answered:
        finish(state)


@kernel
def check_or_bet(state: State, seat: int, action: int) -> None:
    if action == BET:
        state.bettor = seat
        state.players[seat].bet = True
        announce(state, Kind.BET, seat)
    else:
        state.players[seat].checked = True
        announce(state, Kind.CHECK, seat)


@kernel
def fold_or_call(state: State, seat: int, action: int) -> None:
    if action == BET:
        state.players[seat].bet = True
        announce(state, Kind.CALL, seat)
    else:
        state.players[seat].folded = True
        announce(state, Kind.FOLD, seat)


@kernel
def announce(state: State, kind: int, seat: int) -> None:
    log_public(state.log, kind, seat, NOTHING, NOTHING, NOTHING)


@kernel
def stake(state: State, seat: int) -> int:
    """The chips that a seat has put in the pot."""
    return STACK if state.players[seat].bet else ANTE


@kernel
def finish(state: State) -> None:
    """Turn up the cards, and pay the pot to the highest that has not folded."""
    pot = 0
    contenders = 0
    best_card = NOTHING
    for seat in range(PLAYERS):
        log_public(state.log, Kind.SHOW, seat, NOTHING, state.cards[seat], NOTHING)
        pot += stake(state, seat)
        if not state.players[seat].folded:
            contenders += 1
            best_card = max(best_card, state.cards[seat])

    for seat in range(PLAYERS):
        prize = pot if state.cards[seat] == best_card else 0
        state.returns[seat] = prize - stake(state, seat)
        # Matches measure win shares. As a share of the table's chips, it ranks agents exactly as chips do.
        state.win_shares[seat] = (STACK + state.returns[seat]) / (STACK * PLAYERS)
    state.outcome = Outcome.SHOWDOWN if contenders > 1 else Outcome.UNCALLED
    state.mover = NO_SEAT
    state.legal_count = 0


@kernel
def redeal(state: State, seat: int) -> None:
    """Shuffle the three cards that `seat` has not seen."""
    if state.mover == NO_SEAT:  # the cards are face up
        return
    own_card = state.cards[seat]
    shuffle_deck(state)  # from a sorted deck, so that no trace of the true deal is left
    for other in range(CARDS):
        if state.cards[other] == own_card:
            state.cards[other] = state.cards[seat]
    state.cards[seat] = own_card


@kernel
def tally(state: State, seat: int, row: Tallies) -> None:
    row.card = state.cards[seat]
    row.stake = stake(state, seat)
