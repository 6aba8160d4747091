"""The `memory` encoder's own pieces: what a good player remembers, counts and works out from what it sees."""

from functools import partial
from typing import Annotated

from bang_env.cards import Kind
from bang_env.characters import ROLES
from bang_env.rules.deck import kind_of
from bang_env.rules.ledger import LATEST_ACT, MOST_LATELY
from bang_env.rules.piles import knows
from bang_env.rules.seating import distance, reach, steps_between
from bang_env.rules.tells import FRESH, MOST_NOTED
from bang_env.state import TELLS, State, Tell
from tabletop.core.layout import Observation, Piece, Pieces, Span, cell, count, mark, put
from tabletop.core.state import MAX_SEATS, seat_at
from tabletop.jit.kernels import kernel

LEVELS = 4
_ODDS = 24  # a role's probability is a whole number out of this
_CARD_ODDS = 64  # and so is a card's
_piece = partial(Piece, encoder="memory")


class MemorySpans(Pieces):
    """The pieces that the `memory` encoder adds to the flat ones."""

    harmed_lately: Annotated[
        Span,
        _piece(
            "seats x seats",
            f"{LATEST_ACT} for each hostile act, halved at each of the row's turns",
            cap=MOST_LATELY,
            unit=16,
        ),
    ]
    damage: Annotated[Span, _piece("seats x seats", "life that the row has taken from the column", cap=16, unit=4)]
    lacks: Annotated[
        Span,
        _piece(
            "seats x tells",
            f"{FRESH} when they are seen to lack a dodge, a BANG! or a Beer, or to have no cards; "
            "it falls by 1 for each card that they gain unseen",
            cap=FRESH,
            unit=FRESH,
        ),
    ]
    still_lacks: Annotated[Span, _piece("seats x tells", "they have gained no card unseen since then")]
    dodged: Annotated[Span, _piece("seats", "dodges spent since their turn began", cap=MOST_NOTED, unit=2)]
    threw_away: Annotated[Span, _piece("seats", "cards over the limit in their last turn", cap=MOST_NOTED, unit=2)]
    held_fire: Annotated[Span, _piece("seats", "turns ended with cards and no BANG! played", cap=MOST_NOTED, unit=4)]
    spared_sheriff: Annotated[
        Span,
        _piece(
            "seats", "turns ended with the Sheriff in reach and not recently attacked by them", cap=MOST_NOTED, unit=2
        ),
    ]
    role_odds: Annotated[
        Span, _piece("seats x roles", f"a hidden role's odds by counting alone, out of {_ODDS}", cap=_ODDS, unit=_ODDS)
    ]
    low_life: Annotated[Span, _piece("seats x levels", "life is at most 1, 2, 3, 4")]
    small_hand: Annotated[Span, _piece("seats x levels", "the hand has at most 0, 1, 2, 3 cards")]
    steps_away: Annotated[Span, _piece("seats x levels", "sits 1, 2, 3, 4 places away, among those in play")]
    moves_before_me: Annotated[Span, _piece("seats", "their next turn comes before the observer's")]
    reaches_sheriff: Annotated[Span, _piece("seats", "their BANG! would reach the Sheriff")]
    own_role: Annotated[Span, _piece("roles", "the observer's role")]
    roles_alive: Annotated[Span, _piece("roles", "how many players of each role are alive", cap=MAX_SEATS, unit=2)]
    players_left: Annotated[Span, _piece("counts", "the number of players in play, one-hot")]
    sheriff_low_life: Annotated[Span, _piece("levels", "the Sheriff's life is at most 1, 2, 3, 4")]
    over_limit: Annotated[Span, _piece("levels", "the observer's hand is at least 0, 1, 2, 3 cards over its limit")]
    card_odds: Annotated[
        Span,
        _piece(
            "tells",
            f"the share of Missed!, BANG! and Beer among unseen cards, out of {_CARD_ODDS}",
            cap=_CARD_ODDS,
            unit=16,
        ),
    ]


@kernel
def observe_memory(state: State, seat: int, at: MemorySpans, out: Observation) -> None:
    """Write the `memory` encoder's own pieces for one seat."""
    me = state.players[seat]
    for place in range(state.seats):
        remember_player(state, seat, place, at, out)
    count_roles(state, seat, at, out)
    count_cards(state, seat, at, out)
    mark(out, at.own_role, me.role)
    if state.in_play:
        mark(out, at.players_left, state.in_play - 1)
    for level in range(LEVELS):
        put(out, at.sheriff_low_life, level, int(state.players[state.sheriff].life <= level + 1))
        put(out, at.over_limit, level, int(me.hand.size - me.life >= level))


@kernel
def remember_player(state: State, seat: int, place: int, at: MemorySpans, out: Observation) -> None:
    """The pieces about the player at one place."""
    other = seat_at(state, seat, place)
    player = state.players[other]
    for column in range(state.seats):
        target = seat_at(state, seat, column)
        harmed_lately = player.harmed_lately[target] * player.in_play  # zero for the eliminated, without a branch
        put(out, at.harmed_lately, cell(at.harmed_lately, place, column), harmed_lately)
        put(out, at.damage, cell(at.damage, place, column), player.damage_to[target])
    if not player.in_play:
        return

    for tell in range(TELLS):
        freshness = state.tells[other * TELLS + tell] if player.hand.size else FRESH
        put(out, at.lacks, cell(at.lacks, place, tell), freshness)
        put(out, at.still_lacks, cell(at.still_lacks, place, tell), int(freshness == FRESH))
    put(out, at.dodged, place, player.dodged)
    put(out, at.threw_away, place, player.threw_away)
    put(out, at.held_fire, place, player.held_fire)
    put(out, at.spared_sheriff, place, player.spared_sheriff)
    for level in range(LEVELS):
        put(out, at.low_life, cell(at.low_life, place, level), int(player.life <= level + 1))
        put(out, at.small_hand, cell(at.small_hand, place, level), int(player.hand.size <= level))
    if other != state.sheriff and state.players[state.sheriff].in_play:
        reaches_sheriff = distance(state, other, state.sheriff) <= reach(player)
        put(out, at.reaches_sheriff, place, int(reaches_sheriff))
    if other != seat and state.players[seat].in_play:
        mark(out, at.steps_away, cell(at.steps_away, place, steps_between(state, seat, other) - 1))
        place_of_turn = (state.turn - seat) % state.seats
        put(out, at.moves_before_me, place, int(place > place_of_turn))


@kernel
def count_roles(state: State, seat: int, at: MemorySpans, out: Observation) -> None:
    """These sums are the roles dealt minus those shown, so they do not depend on who holds which."""
    hidden = 0
    hidden_by_role = 0  # one byte for each role, since a kernel cannot allocate an array
    for other in range(state.seats):
        player = state.players[other]
        count(out, at.roles_alive, player.role, int(player.in_play and not player.walker))
        if other != seat and not player.role_shown:
            hidden += 1
            hidden_by_role += 1 << (8 * int(player.role))
    for place in range(1, state.seats):
        if not state.players[seat_at(state, seat, place)].role_shown:
            for role in range(ROLES):
                holders = (hidden_by_role >> (8 * role)) & 0xFF
                put(out, at.role_odds, cell(at.role_odds, place, role), holders * _ODDS // hidden)


@kernel
def count_cards(state: State, seat: int, at: MemorySpans, out: Observation) -> None:
    """The unseen cards are all the cards minus those that the seat can place, so these sums reveal no secret either."""
    unseen = dodges = bangs = beers = 0
    for holder in range(state.seats + 1):  # each hand, and then the deck
        if holder == seat:
            continue
        heap = state.deck if holder == state.seats else state.players[holder].hand
        for index in range(heap.size):
            card = heap.cards[index]
            kind = kind_of(state.rulings, card)
            is_unseen = not knows(state, seat, card)
            # `&` avoids branches, which the CPU could not predict here.
            unseen += is_unseen
            dodges += is_unseen & (kind == Kind.MISSED)
            bangs += is_unseen & (kind == Kind.BANG)
            beers += is_unseen & (kind == Kind.BEER)
    if unseen:
        put(out, at.card_odds, Tell.DODGE, _CARD_ODDS * dodges // unseen)
        put(out, at.card_odds, Tell.BANG, _CARD_ODDS * bangs // unseen)
        put(out, at.card_odds, Tell.BEER, _CARD_ODDS * beers // unseen)
