"""The board of a spectator, who sees everything. Secret roles and waiting grey cards are hollow."""

from collections.abc import Sequence

from bang_env.cards import CARDS, FACTS, Colour
from bang_env.characters import Character
from bang_env.display.text import sentence
from bang_env.options import Options
from bang_env.state import Outcome, Pile, State
from bang_env.view import question
from tabletop.core.board import ROLE_COLOURS, Act, Board, Card, Gauge, Panel, Row
from tabletop.core.ruleset import Json


def scene(options: Options, state: State, events: Sequence[Json]) -> Board:
    """The spectator's board, with these events as its history."""
    discards = _cards(options, state.discard)
    return Board(
        facts=[f"Turn {min(state.turns_ended + 1, options.max_turns)}"],
        rows=[
            Row("deck", [Card(str(state.deck.size))]),
            Row("discard", [Card(str(len(discards))), *discards[-1:]]),
            Row("store", _cards(options, state.store)),
        ],
        history=[sentence(event) for event in events],
        panels=[_panel(options, state, seat) for seat in range(options.players)],
        question=status(options, state),
        act=_act(options, events),
    )


def _panel(options: Options, state: State, seat: int) -> Panel:
    player = state.players[seat]
    role = options.names.roles[player.role]
    character = options.names.characters[player.character]
    title = character.replace("_", " ").title().replace(" The ", " the ")
    life = f"life {player.life}/{player.max_life}" if player.in_play else "out"
    return Panel(
        role=role,
        character=character,
        is_in=player.in_play,
        gauge=Gauge("life", player.life, player.max_life, life),
        facts=["Walker"] if player.walker else [],
        rows=[
            Row("status", [Card("Walker", colour="black")] if player.walker and player.in_play else []),
            Row("table", _cards(options, player.table, player.waiting_kinds)),
            Row("hand", _cards(options, player.hand)),
        ],
        history=[],
        title=f"Seat {seat}" if player.character == Character.NONE else title,
        role_card=Card(role, colour=ROLE_COLOURS[player.role], is_hollow=not player.role_shown),
        is_mover=seat == state.mover,
        has_won=state.win_shares[seat] > 0,
    )


def _act(options: Options, events: Sequence[Json]) -> Act | None:
    """The last card played in this turn."""
    for event in reversed(events):
        if event["event"] == "turn":
            break
        if event["event"] in ("play", "use"):
            kind = options.names.kinds.index(event["card"])
            return Act(_card(options, kind), event["seat"], event["target"])
    return None


def _cards(options: Options, pile: Pile, waiting_kinds: int = 0) -> list[Card]:
    kinds = [int(CARDS[options.printed[card]].kind) for card in pile.cards[: pile.size]]
    return [_card(options, kind, waiting=bool((waiting_kinds >> kind) & 1)) for kind in kinds]


def _card(options: Options, kind: int, waiting: bool = False) -> Card:
    return Card(options.names.kinds[kind], colour=Colour(FACTS[kind].colour).label, is_hollow=waiting)


def status(options: Options, state: State) -> str:
    """One line on who is to decide what, or else the result."""
    asked = question(options, state)
    if asked is None:
        winners = [str(seat) for seat in range(options.players) if state.win_shares[seat]]
        return f"Game over: {Outcome(state.outcome).label}. Winners: {', '.join(winners) or 'none'}."
    details = []
    if asked["card"] is not None:
        details.append(asked["card"])
    if asked["other"] is not None:
        details.append(f"seat {asked['other']}")
    line = f"Seat {asked['seat']} to decide: {asked['kind']}"
    return f"{line} ({', '.join(details)})" if details else line
