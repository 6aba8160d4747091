"""A spectator's board as text. Secrets are in brackets."""

from collections import Counter
from collections.abc import Sequence

from million_env.display.drawing import scene
from million_env.options import Options
from million_env.state import State
from tabletop.core.board import Panel
from tabletop.core.ruleset import Json


def render(options: Options, state: State, events: Sequence[Json]) -> str:
    board = scene(options, state, events)
    _, centre, aside = board.rows
    counts = ", ".join(f"{count} {card.name}" for card, count in Counter(centre.cards).items())
    return board.screen(
        "   ".join(board.facts),
        [_player(panel) for panel in board.panels],
        f"centre: {counts}{''.join(f' (set aside: {card.name})' for card in aside.cards)}" if counts else "",
    )


def _player(panel: Panel) -> str:
    card = panel.role_card
    role = "-" if card is None else f"({card.name})" if card.is_hollow else card.name
    return f"{role:<12} {'  '.join([*panel.facts, ', '.join(panel.history)])}".rstrip()
