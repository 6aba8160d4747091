"""What a seat knows, and the events, as plain data."""

from bang_env.actions import KIT_SEES
from bang_env.cards import CARDS, FACES, FACTS, NO_CARD, NO_KIND, Colour
from bang_env.observation import still_needed
from bang_env.options import Options
from bang_env.position import card_names
from bang_env.rules.seating import distance, reach
from bang_env.state import EventKind, Outcome, Player, State, Step
from tabletop.core.events import NOTHING
from tabletop.core.ruleset import Json
from tabletop.core.state import NO_SEAT


def view(options: Options, state: State, seat: int) -> Json:
    """What `seat` knows. `docs/bang.md` explains each key."""
    me = state.players[seat]
    deck = state.deck
    deck_top = deck.cards[max(deck.size - KIT_SEES, 0) : deck.size]
    return {
        "seat": seat,
        "role": options.names.roles[me.role],
        "hand": card_names(options, me.hand),
        "players": [_player(options, state, seat, other) for other in range(options.players)],
        "turn": state.turn,
        "turns_ended": state.turns_ended,
        "bang_played": state.bangs_played > 0,
        "deck_size": deck.size,
        "deck_rebuilt": state.deck_rebuilt,
        "deck_top": _known(options, state, seat, deck_top)[::-1],
        "discard": card_names(options, state.discard)[::-1],
        "store": card_names(options, state.store),
        "question": question(options, state, seat),
        "outcome": Outcome(state.outcome).label if state.outcome else None,
    }


def _known(options: Options, state: State, seat: int, cards: list[int]) -> list[str]:
    """The names of those cards that `seat` knows."""
    seen_by = state.seen_by
    return [options.card_labels[card] for card in cards if (seen_by[card] >> seat) & 1]


def _player(options: Options, state: State, seat: int, other: int) -> Json:
    """What `seat` knows about `other`."""
    player = state.players[other]
    names = options.names
    hand = player.hand
    is_self = other == seat
    known_hand = card_names(options, hand) if is_self else _known(options, state, seat, hand.cards[: hand.size])
    has_distance = not is_self and player.in_play and state.players[seat].in_play
    return {
        "seat": other,
        "role": names.roles[player.role] if player.role_shown or is_self else None,
        "character": names.characters[player.character],
        "in_play": player.in_play,
        "walker": player.walker,
        "life": player.life,
        "max_life": player.max_life,
        "hand_size": hand.size,
        "known_hand": known_hand,
        "table": card_names(options, player.table),
        "ready": _ready_kinds(options, player) if options.expansion else [],
        "distance": distance(state, seat, other) if has_distance else None,
        "reach": reach(player),
        "harmed": list(player.harmed[: options.players]),
        "helped": list(player.helped[: options.players]),
    }


def _ready_kinds(options: Options, player: Player) -> list[str]:
    """The grey cards that a player has in play and may use. Only the expansion has grey cards."""
    table = player.table
    ready = []
    for card in table.cards[: table.size]:
        kind = CARDS[options.printed[card]].kind
        is_waiting = (player.waiting_kinds >> kind) & 1
        if FACTS[kind].colour == Colour.GREY and not is_waiting:
            ready.append(options.names.kinds[kind])
    return ready


def question(options: Options, state: State, seat: int) -> Json | None:
    """The pending decision as `seat` sees it, or `None` when the game is over."""
    if state.mover == NO_SEAT:
        return None
    task = state.tasks[state.depth - 1]
    names = options.names
    asked: Json = {
        "seat": task.seat,
        "kind": names.name_of(Step(task.step)),
        "card": None if task.kind == NO_KIND else names.kinds[task.kind],
        "other": None if task.other == NO_SEAT else task.other,
        "needed": still_needed(state),
    }
    if task.step == Step.LUCKY_DUKE:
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
