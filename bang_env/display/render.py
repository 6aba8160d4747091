"""A spectator's board as text."""

from collections.abc import Sequence

from bang_env.display.drawing import scene
from bang_env.options import Options
from bang_env.position import card_names
from bang_env.state import State
from tabletop.core.board import Panel, Row
from tabletop.core.ruleset import Json


def render(options: Options, state: State, events: Sequence[Json]) -> str:
    """The whole table, secrets included, and these events."""
    board = scene(options, state, events)
    discards = card_names(options, state.discard)
    heading = f"{board.facts[0]}   deck {state.deck.size}   discard {len(discards)}"
    if discards:
        heading += f" (top {discards[-1]})"
    _deck, _discard, store = board.rows
    return board.screen(
        heading,
        players=[_player(options, panel) for panel in board.panels],
        middle=_cards(store) if store.cards else "",
    )


def _cards(row: Row) -> str:
    names = " ".join(card.name for card in row.cards)
    return f"{row.label}: {names or '-'}"


def _player(options: Options, panel: Panel) -> str:
    assert panel.gauge is not None
    role = str(panel.role) + "".join(f" ({fact})" for fact in panel.facts)
    role_width = 17 if options.walkers else 9
    line = f"{role:<{role_width}} {panel.character:<16} {panel.gauge.caption}"
    if not panel.is_in:
        return line
    _status, table, hand = panel.rows
    line += f"  {_cards(table)}"
    waiting = sorted((card.name for card in table.cards if card.is_hollow), key=options.names.kinds.index)
    if waiting:
        line += f" (not ready: {' '.join(waiting)})"
    return f"{line}  {_cards(hand)}"
