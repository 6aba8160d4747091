"""What a seat knows, as an array. Rows of `seats` count clockwise from the observer, who is row 0."""

from typing import Annotated

from kuhn_env.rules import PLAYERS, State
from tabletop.core.layout import Observation, Piece, Pieces, Span, cell, mark, put
from tabletop.core.state import place_of
from tabletop.jit.kernels import kernel


class Spans(Pieces):
    """The pieces of an observation. Together they tell the whole history of the betting."""

    card: Annotated[Span, Piece("cards", "the observer's card")]
    first: Annotated[Span, Piece("seats", "is seat 0, who moves first")]
    checked: Annotated[Span, Piece("seats", "has checked")]
    bet: Annotated[Span, Piece("seats", "has bet or called")]
    folded: Annotated[Span, Piece("seats", "has folded")]
    all_cards: Annotated[Span, Piece("seats x cards", "every player's card", encoder="oracle")]


@kernel
def observe(state: State, seat: int, at: Spans, out: Observation) -> None:
    """Write what `seat` knows into the zeroed array `out`. `at` says where each piece lies."""
    mark(out, at.card, state.cards[seat])
    mark(out, at.first, place_of(state, seat, 0))
    for other in range(PLAYERS):
        place = place_of(state, seat, other)
        player = state.players[other]
        put(out, at.checked, place, int(player.checked))
        put(out, at.bet, place, int(player.bet))
        put(out, at.folded, place, int(player.folded))
        if at.all_cards.length:  # only the `oracle` encoder has this piece
            mark(out, at.all_cards, cell(at.all_cards, place, state.cards[other]))
