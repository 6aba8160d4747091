"""What a seat knows, and the events, as plain data."""

from collections.abc import Callable
from functools import cache
from typing import Annotated

from bang_env.actions import KIT_SEES
from bang_env.cards import CARDS, FACES, FACTS, NO_CARD, NO_KIND, Colour
from bang_env.observation import still_needed
from bang_env.options import Options
from bang_env.position import card_names
from bang_env.rules.seating import distance, reach
from bang_env.state import EventKind, Heap, Outcome, Player, State, Step
from tabletop.core.events import NOTHING
from tabletop.core.ruleset import Json
from tabletop.core.state import MAX_SEATS, NO_SEAT
from tabletop.jit.kernels import direct, kernel
from tabletop.jit.structs import Int8, Struct, blank_mirror

_STEPS = list(Step)  # calling an enum is slow, and a bot reads a view at every decision
_OUTCOME_NAMES = [None if outcome == Outcome.UNDECIDED else outcome.label for outcome in Outcome]
_KIND_OF_CARD: list[int] = CARDS["kind"].tolist()
_GREY_KINDS = sum(1 << kind for kind, facts in enumerate(FACTS) if facts.colour == Colour.GREY)  # a bit for each
_NO_DISTANCE = 0


class _Sight(Struct):
    """The parts of a view that a kernel works out. One call gets them all, because a call costs more than its work."""

    needed: int
    distances: Annotated[list[int], MAX_SEATS]
    reaches: Annotated[list[int], MAX_SEATS]
    known_hands: Annotated[list[Heap], MAX_SEATS]
    has_known_cards: Annotated[list[Int8], MAX_SEATS]
    deck_top: Heap  # the known ones among its top cards


@kernel
def _look(state: State, seat: int, sight: _Sight) -> None:
    for other in range(state.seats):
        player = state.players[other]
        has_distance = other != seat and player.in_play and state.players[seat].in_play
        sight.distances[other] = distance(state, seat, other) if has_distance else _NO_DISTANCE
        sight.reaches[other] = reach(player)
        for index in range(player.hand.size):
            card = player.hand.cards[index]
            if other == seat or (state.seen_by[card] >> seat) & 1:
                _append(sight.known_hands[other], card)
                sight.has_known_cards[other] = 1
    for depth in range(min(KIT_SEES, state.deck.size)):
        card = state.deck.cards[state.deck.size - 1 - depth]
        if (state.seen_by[card] >> seat) & 1:
            _append(sight.deck_top, card)
    sight.needed = 0 if state.mover == NO_SEAT else still_needed(state)


@kernel
def _append(heap: Heap, card: int) -> None:
    heap.cards[heap.size] = card
    heap.size += 1


def _sight(state: State, seat: int) -> _Sight:
    sight: _Sight = blank_mirror(_Sight)
    _direct_look()(state, seat, sight)
    return sight


@cache
def _direct_look() -> Callable[[State, int, _Sight], None]:
    return direct(_look, State.array()[0], 0, _Sight.array()[0])


def view(options: Options, state: State, seat: int) -> Json:
    """What `seat` knows. `docs/bang.md` explains each key."""
    sight = _sight(state, seat)
    players = _players(options, state, seat, sight)
    return {
        "seat": seat,
        "role": players[seat]["role"],
        "hand": players[seat]["known_hand"].copy(),
        "players": players,
        "turn": state.turn,
        "turns_ended": state.turns_ended,
        "bang_played": state.bangs_played > 0,
        "deck_size": state.deck.size,
        "deck_rebuilt": state.deck_rebuilt,
        "deck_top": card_names(options, sight.deck_top),
        "discard": card_names(options, state.discard)[::-1],
        "store": card_names(options, state.store),
        "question": _question(options, state, seat, sight),
        "outcome": _OUTCOME_NAMES[state.outcome],
    }


def _players(options: Options, state: State, seat: int, sight: _Sight) -> list[Json]:
    """What `seat` knows about each player."""
    seats = options.players
    names = options.names
    known_hands = sight.known_hands
    has_known_cards = sight.has_known_cards[:seats]  # reading a pile is slow, and most of these are empty
    distances = sight.distances[:seats]
    reaches = sight.reaches[:seats]
    players = []
    for other, player in enumerate(state.players[:seats]):
        players.append(
            {
                "seat": other,
                "role": names.roles[player.role] if player.role_shown or other == seat else None,
                "character": names.characters[player.character],
                "in_play": player.in_play,
                "walker": player.walker,
                "life": player.life,
                "max_life": player.max_life,
                "hand_size": player.hand.size,
                "known_hand": card_names(options, known_hands[other]) if has_known_cards[other] else [],
                "table": card_names(options, player.table),
                "ready": _ready_kinds(options, player) if options.expansion else [],
                "distance": None if distances[other] == _NO_DISTANCE else distances[other],
                "reach": reaches[other],
                "harmed": player.harmed[:seats],
                "helped": player.helped[:seats],
            }
        )
    return players


def _ready_kinds(options: Options, player: Player) -> list[str]:
    """The grey cards that a player has in play and may use. Only the expansion has grey cards."""
    ready_kinds = player.table_kinds & _GREY_KINDS & ~player.waiting_kinds
    if not ready_kinds:
        return []
    table = player.table
    kinds = [_KIND_OF_CARD[options.printed[card]] for card in table.cards[: table.size]]
    return [options.names.kinds[kind] for kind in kinds if (ready_kinds >> kind) & 1]


def question(options: Options, state: State) -> Json | None:
    """The pending decision as an onlooker sees it, or `None` when the game is over."""
    if state.mover == NO_SEAT:
        return None
    return _question(options, state, NO_SEAT, _sight(state, state.mover))


def _question(options: Options, state: State, seat: int, sight: _Sight) -> Json | None:
    if state.mover == NO_SEAT:
        return None
    task = state.tasks[state.depth - 1]
    step = _STEPS[task.step]
    names = options.names
    asked: Json = {
        "seat": task.seat,
        "kind": names.name_of(step),
        "card": None if task.kind == NO_KIND else names.kinds[task.kind],
        "other": None if task.other == NO_SEAT else task.other,
        "needed": sight.needed,
    }
    if step is Step.LUCKY_DUKE:
        asked["checks"] = card_names(options, state.discard)[-2:]
    if state.second_card != NO_CARD and seat == state.mover:
        asked["second_card"] = options.card_labels[state.second_card]
    return asked


def describe(options: Options, kind: int, seat: int, target: int, subject: int, amount: int) -> Json:
    """An event as a dict. `subject` is a role in an elimination; otherwise it is a card, and `amount` its face."""
    event: Json = {
        "event": EventKind(kind).label,
        "seat": None if seat == NO_SEAT else seat,
        "target": None if target == NO_SEAT else target,
    }
    if kind == EventKind.ELIMINATED:
        event["role"] = options.names.roles[subject]
    elif subject != NOTHING:
        event["card"] = options.names.kinds[subject]
        event["face"] = FACES[amount]
    elif amount != NOTHING:
        event["amount"] = amount
    return event
