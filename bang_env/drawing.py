"""The table as a picture, for a spectator who sees everything. Secret roles and waiting grey cards are hollow."""

from collections.abc import Sequence

from bang_env.cards import CARDS, FACTS, Colour
from bang_env.characters import Character
from bang_env.options import Options
from bang_env.render import sentence, status
from bang_env.state import Pile, State
from tabletop.ruleset import Json
from tabletop.scene import INK, LOG_EVENTS, ROLE_COLOURS, Act, Chip, Gauge, Scene, Seat

_CARD_COLOURS = {Colour.BROWN: "#E8CFAE", Colour.BLUE: "#B5D8F2", Colour.GREY: "#C4C7CA"}


def scene(options: Options, state: State, events: Sequence[Json]) -> Scene:
    discards = _cards(options, state.discard)
    return Scene(
        title=f"Turn {min(state.turns_ended + 1, options.max_turns)}",
        seats=[_seat(options, state, seat) for seat in range(options.players)],
        rows={
            "deck": [Chip(str(state.deck.size))],
            "discard": [Chip(str(len(discards))), *discards[-1:]],
            "store": _cards(options, state.store),
        },
        act=_act(options, events),
        log=[sentence(event).replace("_", " ") for event in events[-LOG_EVENTS:]],
        status=status(options, state).replace("_", " "),
    )


def _seat(options: Options, state: State, seat: int) -> Seat:
    player, names = state.players[seat], options.names
    character = names.characters[player.character].replace("_", " ").title().replace(" The ", " the ")
    life = f"life {player.life}/{player.max_life}" if player.in_play else "out"
    return Seat(
        name=f"Seat {seat}" if player.character == Character.NONE else character,
        role=Chip(names.roles[player.role], ROLE_COLOURS[player.role], hollow=not player.role_shown),
        gauge=Gauge(player.life, player.max_life, life),
        rows={
            "status": [Chip("Walker", INK)] if player.walker and player.in_play else [],
            "table": _cards(options, player.table, player.waiting_kinds),
            "hand": _cards(options, player.hand),
        },
        in_play=player.in_play,
        to_move=seat == state.mover,
        won=state.win_shares[seat] > 0,
    )


def _act(options: Options, events: Sequence[Json]) -> Act | None:
    """The last card played in this turn."""
    for event in reversed(events):
        if event["event"] == "turn":
            break
        if event["event"] in ("play", "use"):
            return Act(_card(options, options.names.kinds.index(event["card"])), event["seat"], event["target"])
    return None


def _cards(options: Options, pile: Pile, waiting_kinds: int = 0) -> list[Chip]:
    kinds = [int(CARDS[card].kind) for card in pile.cards[: pile.size]]
    return [_card(options, kind, waiting=bool((waiting_kinds >> kind) & 1)) for kind in kinds]


def _card(options: Options, kind: int, waiting: bool = False) -> Chip:
    return Chip(options.names.kinds[kind].replace("_", " "), _CARD_COLOURS[FACTS[kind].colour], waiting)
