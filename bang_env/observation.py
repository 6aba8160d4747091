"""What a seat knows, as an array. Rows of `seats` count clockwise from the observer, who is row 0."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated

from bang_env.actions import KIT_SEES
from bang_env.cards import DECK_SIZE, FACTS, NO_CARD, NO_KIND, TABLE_KINDS, Colour, Kind
from bang_env.characters import ROLES, Character, Role
from bang_env.memory import LEVELS, MemorySpans, observe_memory
from bang_env.rules.deck import kind_of, printed
from bang_env.rules.piles import from_top, is_ready, knows
from bang_env.rules.powers import is_red
from bang_env.rules.seating import distance, reach
from bang_env.rules.tasks import top
from bang_env.state import QUESTIONS, Heap, State, Step, Tell
from tabletop.core.layout import (
    Observation,
    Piece,
    Span,
    cell,
    count_one,
    mark,
    mark_if,
    put,
    put_bits,
    put_word,
    put_words,
)
from tabletop.core.state import MAX_SEATS, NO_SEAT, as_index, place_of, seat_at, seats_from
from tabletop.jit.kernels import Code, constant, kernel
from tabletop.jit.words import ONES, WORD, first_of, gather_bit, load_word, permuted

GREY_KINDS = [kind for kind in Kind if FACTS[kind].colour == Colour.GREY]
_GREY_BITS = sum(1 << kind for kind in GREY_KINDS)
# Each kind's column in the piece `ready`.
_GREY_COLUMN = constant([GREY_KINDS.index(kind) if kind in GREY_KINDS else -1 for kind in Kind])
# The kinds that lie on a table are two runs of numbers: the classic ones, and those that the expansion adds.
_FIRST_CLASSIC_TABLE_KIND = int(Kind.BARREL)
_CLASSIC_TABLE_KINDS = Kind.WINCHESTER - Kind.BARREL + 1
_FIRST_ADDED_TABLE_KIND = int(Kind.FENCE)
assert [*range(Kind.BARREL, Kind.WINCHESTER + 1), *range(Kind.FENCE, len(Kind))] == list(TABLE_KINDS)


class Spans(MemorySpans):
    """The pieces of BANG!'s observations."""

    hand: Annotated[Span, Piece("kinds", "the observer's hand", cap=32, unit=2)]
    seated: Annotated[Span, Piece("seats", "a player sits here")]
    in_play: Annotated[Span, Piece("seats", "still in play")]
    walker: Annotated[Span, Piece("walker_seats", "has become a Walker")]
    role: Annotated[Span, Piece("seats x roles", "the role, where the observer knows it")]
    character: Annotated[Span, Piece("seats x characters", "the character")]
    life: Annotated[Span, Piece("seats", "life, if above 0", cap=24, unit=4)]
    wounds: Annotated[Span, Piece("seats", "maximum life minus life, for those in play", cap=28, unit=4)]
    hand_size: Annotated[Span, Piece("seats", "cards in hand", cap=DECK_SIZE, unit=4)]
    table: Annotated[Span, Piece("seats x table_kinds", "cards in play in front of each player")]
    ready: Annotated[Span, Piece("seats x grey_kinds", "grey cards that are ready")]
    known_hand: Annotated[Span, Piece("seats x kinds", "cards known to be in another's hand", cap=32)]
    distance_to: Annotated[Span, Piece("seats", "distance from the observer", cap=8, unit=4)]
    in_reach: Annotated[Span, Piece("seats", "the observer's BANG! would reach them")]
    reaches_me: Annotated[Span, Piece("seats", "their BANG! would reach the observer")]
    harmed: Annotated[Span, Piece("seats x seats", "hostile acts aimed by the row at the column", cap=16, unit=4)]
    helped: Annotated[Span, Piece("seats x seats", "helpful acts aimed by the row at the column", cap=16, unit=2)]
    turn: Annotated[Span, Piece("seats", "whose turn it is")]
    turns_ended: Annotated[Span, Piece("", "turns so far", cap=128, unit=32)]
    turns_left: Annotated[Span, Piece("", "turns until truncation", cap=32, unit=32)]
    bang_played: Annotated[Span, Piece("", "a BANG! has been played in this turn")]
    deck_size: Annotated[Span, Piece("", "cards in the deck", cap=DECK_SIZE, unit=64)]
    deck_rebuilt: Annotated[Span, Piece("", "the deck has been rebuilt in this turn")]
    deck_top: Annotated[Span, Piece("peeks x kinds", "the deck's top cards, where the observer knows them")]
    discard: Annotated[Span, Piece("kinds", "the cards in the discard pile", cap=32, unit=4)]
    discard_top: Annotated[Span, Piece("kinds", "the top card of the discard pile")]
    store: Annotated[Span, Piece("kinds", "an open General Store", cap=8)]
    mover: Annotated[Span, Piece("seats", "who must decide now")]
    question: Annotated[Span, Piece("questions", "the kind of decision")]
    question_card: Annotated[Span, Piece("kinds", "the card that caused the question")]
    question_other: Annotated[Span, Piece("seats", "the attacker, opponent or target in that decision")]
    question_count: Annotated[Span, Piece("", "dodges, or discards for a cost or power, still needed", cap=4, unit=2)]
    lucky_option: Annotated[Span, Piece("checks", "which of Lucky Duke's two cards is the good one")]
    second_card_red: Annotated[Span, Piece("", "the observer is Black Jack and may show a red card")]
    all_roles: Annotated[Span, Piece("seats x roles", "every role", encoder="oracle")]
    all_hands: Annotated[Span, Piece("seats x kinds", "every hand", cap=32, unit=2, encoder="oracle")]
    next_cards: Annotated[Span, Piece("peeks x kinds", "the deck's top cards", encoder="oracle")]


@cache
def axis_names(kinds: int, characters: int) -> dict[str, list[str]]:
    """The classic names along each named axis, in a game with this many kinds of card and characters."""
    axes: dict[str, Sequence[Code]] = {
        "kinds": list(Kind)[:kinds],
        "table_kinds": [kind for kind in TABLE_KINDS if kind < kinds],
        "grey_kinds": [kind for kind in GREY_KINDS if kind < kinds],
        "characters": list(Character)[:characters],
        "roles": list(Role),
        "questions": list(Step)[:QUESTIONS],
        "tells": list(Tell),
    }
    return {axis: [code.label for code in codes] for axis, codes in axes.items()}


def dimensions(kinds: int, characters: int, walkers: bool) -> dict[str, int]:
    """The size of every axis that the pieces use."""
    named = {axis: len(names) for axis, names in axis_names(kinds, characters).items()}
    counted = {"peeks": KIT_SEES, "checks": 2, "levels": LEVELS, "counts": MAX_SEATS}
    return named | counted | {"walker_seats": MAX_SEATS if walkers else 0}


@kernel
def observe(state: State, seat: int, at: Spans, out: Observation) -> None:
    """Write what `seat` knows into the zeroed array `out`. `at` says where each piece lies."""
    seat = as_index(seat)
    observe_players(state, seat, at, out)  # it comes first, as `put_bits` requires
    if at.walker.length or at.ready.length:
        observe_walking_dead(state, seat, at, out)
    hand = state.players[seat].hand
    for index in range(hand.size):
        count_one(out, at.hand, kind_of(state.rulings, hand.cards[index]))
    observe_piles(state, seat, at, out)
    mark(out, at.turn, place_of(state, seat, state.turn))
    put(out, at.turns_ended, 0, state.turns_ended)
    put(out, at.turns_left, 0, state.rulings.max_turns - state.turns_ended)
    mark_if(out, at.bang_played, 0, state.bangs_played > 0)
    if state.mover != NO_SEAT:
        observe_question(state, seat, at, out)
    if at.damage.length:  # only the `memory` encoder has this piece
        observe_memory(state, seat, at, out)
    if at.all_roles.length:  # only the `oracle` encoder has this one
        observe_secrets(state, seat, at, out)


@kernel
def observe_players(state: State, seat: int, at: Spans, out: Observation) -> None:
    """The pieces with a row for each place, counted clockwise from the observer."""
    in_order = seats_from(state, seat)
    put_word(out, at.seated, 0, first_of(ONES, state.seats))
    for place in range(state.seats):
        other = as_index(in_order >> (8 * place))
        player = state.players[other]
        mark_if(out, at.role, place * ROLES + player.role, player.role_shown)
        mark(out, at.character, cell(at.character, place, player.character))
        put_word(out, at.harmed, place * MAX_SEATS, permuted(load_word(player.harmed, 0), in_order))
        put_word(out, at.helped, place * MAX_SEATS, permuted(load_word(player.helped, 0), in_order))
        if not player.in_play:
            continue

        mark(out, at.in_play, place)
        put(out, at.life, place, max(player.life, 0))
        put(out, at.wounds, place, player.max_life - player.life)
        put(out, at.hand_size, place, player.hand.size)
        put_bits(out, at.table, place, table_columns(player.table_kinds))
        if place > 0:
            observe_other(state, seat, other, place, at, out)
    mark(out, at.role, state.players[seat].role)  # the observer's own, in row 0


@kernel
def observe_other(state: State, seat: int, other: int, place: int, at: Spans, out: Observation) -> None:
    """The distance to another player who is in play, and the cards known to be in their hand."""
    me = state.players[seat]
    player = state.players[other]
    if me.in_play:
        steps = distance(state, seat, other)
        is_in_reach = steps <= reach(me)
        reaches_me = distance(state, other, seat) <= reach(player)
        put(out, at.distance_to, place, steps)
        mark_if(out, at.in_reach, place, is_in_reach)
        mark_if(out, at.reaches_me, place, reaches_me)
    if may_know_any(state, seat, player.hand):
        for index in range(player.hand.size):
            card = player.hand.cards[index]
            if knows(state, seat, card):
                count_one(out, at.known_hand, cell(at.known_hand, place, kind_of(state.rulings, card)))


@kernel
def may_know_any(state: State, seat: int, hand: Heap) -> bool:
    """A quick test, without a loop, of whether `seat` knows any card of a hand. It is always true for a large hand."""
    return hand.size > WORD or first_of(gather_bit(state.seen_by, hand.cards, seat), hand.size) != 0


@kernel
def table_columns(kinds: int) -> int:
    """From a bit for each kind on a table, a bit for each column of the piece `table`."""
    classic = (kinds >> _FIRST_CLASSIC_TABLE_KIND) % (1 << _CLASSIC_TABLE_KINDS)
    return classic | (kinds >> _FIRST_ADDED_TABLE_KIND) << _CLASSIC_TABLE_KINDS


@kernel
def observe_walking_dead(state: State, seat: int, at: Spans, out: Observation) -> None:
    """The pieces that come with the Walkers and with the expansion."""
    for place in range(state.seats):
        player = state.players[seat_at(state, seat, place)]
        if player.walker:
            mark(out, at.walker, place)
        if not player.table_kinds & _GREY_BITS:
            continue
        for index in range(player.table.size):
            kind = kind_of(state.rulings, player.table.cards[index])
            if FACTS[kind].colour == Colour.GREY and is_ready(player, kind):
                mark(out, at.ready, cell(at.ready, place, _GREY_COLUMN[kind]))


@kernel
def observe_piles(state: State, seat: int, at: Spans, out: Observation) -> None:
    put(out, at.deck_size, 0, state.deck.size)
    mark_if(out, at.deck_rebuilt, 0, state.deck_rebuilt)
    for depth in range(min(KIT_SEES, state.deck.size)):
        card = from_top(state.deck, depth)
        if knows(state, seat, card):
            mark(out, at.deck_top, cell(at.deck_top, depth, kind_of(state.rulings, card)))
    put_words(out, at.discard, state.discard_counts)
    if state.discard.size:
        mark(out, at.discard_top, kind_of(state.rulings, from_top(state.discard, 0)))
    for index in range(state.store.size):
        count_one(out, at.store, kind_of(state.rulings, state.store.cards[index]))


@kernel
def observe_question(state: State, seat: int, at: Spans, out: Observation) -> None:
    task = top(state)
    needed = still_needed(state)  # before any write, after which the compiler would look up the task again
    mark(out, at.mover, place_of(state, seat, state.mover))
    mark(out, at.question, task.step)
    mark_if(out, at.question_card, max(task.kind, 0), task.kind != NO_KIND)
    mark_if(out, at.question_other, place_of(state, seat, max(task.other, 0)), task.other != NO_SEAT)
    put(out, at.question_count, 0, needed)
    if task.step == Step.LUCKY_DUKE:
        mark(out, at.lucky_option, task.lucky_option)
    if seat == state.mover and state.second_card != NO_CARD and is_red(printed(state.rulings, state.second_card)):
        mark(out, at.second_card_red, 0)


@kernel
def still_needed(state: State) -> int:
    """How many dodges, or discards for a cost or a power, the pending question still needs."""
    task = top(state)
    if task.step == Step.DODGE:
        return state.dodges_needed
    return task.cards if task.step == Step.PAY or task.step == Step.SID_KETCHUM else 0


@kernel
def observe_secrets(state: State, seat: int, at: Spans, out: Observation) -> None:
    """The `oracle` encoder's own pieces."""
    for place in range(state.seats):
        player = state.players[seat_at(state, seat, place)]
        mark(out, at.all_roles, cell(at.all_roles, place, player.role))
        for index in range(player.hand.size):
            kind = kind_of(state.rulings, player.hand.cards[index])
            count_one(out, at.all_hands, cell(at.all_hands, place, kind))
    for depth in range(min(KIT_SEES, state.deck.size)):
        kind = kind_of(state.rulings, from_top(state.deck, depth))
        mark(out, at.next_cards, cell(at.next_cards, depth, kind))
