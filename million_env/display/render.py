"""A spectator's board as text. Secrets are in brackets."""

from collections import Counter
from collections.abc import Sequence

from million_env.display.drawing import scene
from million_env.options import Options
from million_env.state import State
from tabletop.core.board import Card, Panel, Row
from tabletop.core.ruleset import Json


def render(options: Options, state: State, events: Sequence[Json]) -> str:
    """The whole table, secrets included, and these events."""
    board = scene(options, state, events)
    _loot, centre, aside = board.rows
    return board.screen(
        heading="   ".join(board.facts),
        players=[_player(panel) for panel in board.panels],
        middle=_centre(centre, aside) if centre.cards else "",
    )


def _centre(centre: Row, aside: Row) -> str:
    counts = ", ".join(f"{count} {card.name}" for card, count in Counter(centre.cards).items())
    set_aside = "".join(f" (set aside: {card.name})" for card in aside.cards)
    return f"centre: {counts}{set_aside}"


def _player(panel: Panel) -> str:
    details = "  ".join([*panel.facts, ", ".join(panel.history)])
    return f"{_role(panel.role_card):<12} {details}".rstrip()


def _role(card: Card | None) -> str:
    if card is None:
        return "-"
    return f"({card.name})" if card.is_hollow else card.name
