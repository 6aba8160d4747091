"""A spectator's board as text."""

from collections.abc import Sequence

from bang_env.display.drawing import scene
from bang_env.options import Options
from bang_env.position import card_names
from bang_env.state import State
from tabletop.core.board import Panel, Row
from tabletop.core.ruleset import Json


def render(options: Options, state: State, events: Sequence[Json]) -> str:
    board, discards = scene(options, state, events), card_names(options, state.discard)
    top, store = f" (top {discards[-1]})" if discards else "", board.rows[-1]
    return board.screen(
        f"{board.facts[0]}   deck {state.deck.size}   discard {len(discards)}{top}",
        [_player(options, panel) for panel in board.panels],
        _cards(store) if store.cards else "",
    )


def _cards(row: Row) -> str:
    return f"{row.label}: {' '.join(card.name for card in row.cards) or '-'}"


def _player(options: Options, panel: Panel) -> str:
    role = f"{panel.role}{''.join(f' ({fact})' for fact in panel.facts)}"
    who = f"{role:<{17 if options.walkers else 9}} {panel.character:<16} {panel.gauge and panel.gauge.caption}"
    if not panel.is_in:
        return who
    _, table, hand = panel.rows
    waiting = " ".join(sorted((card.name for card in table.cards if card.is_hollow), key=options.names.kinds.index))
    return f"{who}  {_cards(table)}{f' (not ready: {waiting})' if waiting else ''}  {_cards(hand)}"
