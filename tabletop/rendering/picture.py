"""A picture of any game's table: the seats in a ring, and beside them what is shared and what has happened."""

from collections import Counter
from collections.abc import Mapping, Sequence

from PIL import Image, ImageColor

from tabletop.core.board import Act, Board, Card, Gauge, Panel, Row
from tabletop.jit.structs import mirror
from tabletop.rendering.canvas import Box, Canvas, text_width, wrap
from tabletop.sim.game import Game

WIDTH, HEIGHT = 1120, 620

_PAPER, _WHITE, _FADED, _FELT = "#F4F1EA", "#FFFFFF", "#E6E3DC", "#35524A"
_INK, _SOFT_INK, _NEUTRAL, _GOLD = "#1F2326", "#6A6E70", "#DDDAD2", "#F0E442"
_COLOURS = {"": _NEUTRAL, "brown": "#E8CFAE", "blue": "#B5D8F2", "grey": "#C4C7CA", "green": "#CFE5C3", "black": _INK}

_TABLE = Box(12, 12, 828, 596)
_SIDE = Box(858, 12, 250, 596)
_SEAT_WIDTH, _SEAT_HEIGHT = 266, 188
_SHARED_HEIGHT = 130
_CARD_SIZES = range(16, 8, -1)
_CARD_GAP = 3
_LABEL_WIDTH = 46
_LOG_SIZE, _LOG_LINE, _LOG_INDENT = 14, 18, 10

Placed = list[tuple[Box, Card | str]]


def picture(game: Game) -> Image.Image:
    """The game as a spectator sees it, with every hand and role."""
    return draw(scene_of(game))


def scene_of(game: Game) -> Board:
    return game.rules.scene(mirror(game.states), game.events())


def draw(board: Board) -> Image.Image:
    canvas = Canvas(WIDTH, HEIGHT, _PAPER)
    canvas.box(_TABLE.grown(-56), _FELT, radius=200)
    boxes = seat_boxes(len(board.panels))
    if board.act is not None:
        _draw_act(canvas, board.act, boxes)
    for number, (seat, box) in enumerate(zip(board.panels, boxes, strict=True)):
        _draw_seat(canvas, number, seat, box)
    _draw_side(canvas, board)
    return canvas.image()


def seat_boxes(players: int) -> list[Box]:
    """Clockwise from the top left: a row above, a seat on the right, a row below and a seat on the left."""
    sides = 1 if players >= 4 else 0
    below = players // 2 - sides
    above = players - below - 2 * sides
    places = [
        *((column - (above - 1) / 2, -1) for column in range(above)),
        *[(1, 0)] * sides,
        *(((below - 1) / 2 - column, 1) for column in range(below)),
        *[(-1, 0)] * sides,
    ]
    x, y = _TABLE.centre
    across, down = (_TABLE.width - _SEAT_WIDTH) / 2, (_TABLE.height - _SEAT_HEIGHT) / 2
    return [Box.around((x + column * across, y + row * down), _SEAT_WIDTH, _SEAT_HEIGHT) for column, row in places]


def _draw_act(canvas: Canvas, act: Act, boxes: Sequence[Box]) -> None:
    box = Box.around(_TABLE.centre, 150, 48)
    if act.seat is not None:
        canvas.line(boxes[act.seat].centre, box.centre, _WHITE, 4)
    if act.target is not None:
        canvas.arrow(box.centre, boxes[act.target].grown(6).edge_towards(box.centre), _WHITE, 4)
    _draw_card(canvas, box, act.card, 20)


def _draw_seat(canvas: Canvas, number: int, seat: Panel, box: Box) -> None:
    if seat.is_mover or seat.has_won:
        canvas.box(box.grown(5), _GOLD if seat.has_won else _INK, radius=15)
    canvas.box(box, _WHITE if seat.is_in else _FADED, radius=10, outline=_SOFT_INK)
    ink, inside = _INK if seat.is_in else _SOFT_INK, box.grown(-10)
    badge = Box(inside.left, inside.top, 24, 24)
    canvas.box(badge, ink, radius=12)
    canvas.text(badge, str(number), 15, _WHITE, centred=True)
    role = Box(inside.right - 88, inside.top, 88, 24)
    if seat.role_card is not None:
        _draw_card(canvas, role, seat.role_card, 15)
    canvas.text(Box(badge.right + 7, inside.top, role.left - badge.right - 12, 24), seat.title, 17, ink)
    if seat.gauge is not None:
        _draw_gauge(canvas, Box(inside.left, inside.top + 32, inside.width, 12), seat.gauge, ink)
    _draw_rows(canvas, Box(inside.left, inside.top + 54, inside.width, inside.height - 54), seat.rows)


def _draw_gauge(canvas: Canvas, box: Box, gauge: Gauge, ink: str) -> None:
    label = Box(box.right - 88, box.top, 88, box.height)
    step = min(24, (label.left - box.left - 4) // max(gauge.full, 1))
    for unit in range(gauge.full):
        segment = Box(box.left + unit * step, box.top, step - 2, box.height)
        canvas.box(segment, ink if unit < gauge.value else "#CFCCC4", radius=2)
    canvas.text(label, gauge.caption, 14, ink, centred=True)


def _draw_rows(canvas: Canvas, box: Box, rows: Sequence[Row]) -> None:
    size, placed = fit_rows(box, rows)
    for place, item in placed:
        if isinstance(item, str):
            canvas.text(place, item, min(size, 12), _SOFT_INK)
        else:
            _draw_card(canvas, place, item, size)


def fit_rows(box: Box, rows: Sequence[Row]) -> tuple[int, Placed]:
    """The largest size of text at which the rows fit, and their places. Failing that, the longest row is cut short."""
    counted = {row.label: list(Counter(row.cards).items()) for row in rows if row.cards}
    shown = {label: len(counts) for label, counts in counted.items()}
    sizes = iter(_CARD_SIZES)
    size = next(sizes)
    while True:
        placed = _flow(box, {label: _stacked(counts, shown[label]) for label, counts in counted.items()}, size)
        if not placed or placed[-1][0].bottom <= box.bottom or not any(shown.values()):
            return size, placed
        if size == _CARD_SIZES[-1]:
            shown[max(shown, key=shown.__getitem__)] -= 1
        size = next(sizes, size)


def _stacked(counts: Sequence[tuple[Card, int]], shown: int) -> list[Card]:
    """A card for each of the first kinds, and one for all the rest."""
    cards = [card if count == 1 else card._replace(name=f"{card.name} x{count}") for card, count in counts[:shown]]
    rest = sum(count for _, count in counts[shown:])
    return [*cards, Card(f"{rest} more", is_hollow=True)] if rest else cards


def _flow(box: Box, rows: Mapping[str, Sequence[Card]], size: int) -> Placed:
    placed: Placed = []
    start, top, height = box.left + _LABEL_WIDTH, box.top, size + 6
    for label, cards in rows.items():
        placed.append((Box(box.left, top, _LABEL_WIDTH - _CARD_GAP, height), label))
        left = start
        for card in cards:
            width = min(text_width(_spaced(card.name), size) + 10, box.right - start)
            if left + width > box.right:
                left, top = start, top + height + _CARD_GAP
            placed.append((Box(left, top, width, height), card))
            left += width + _CARD_GAP
        top += height + 2 * _CARD_GAP
    return placed


def _draw_card(canvas: Canvas, box: Box, card: Card, size: int) -> None:
    colour = _COLOURS.get(card.colour, card.colour)
    fill = _WHITE if card.is_hollow else colour
    canvas.box(box, fill, radius=size / 3, outline=colour, thickness=2)
    is_light = ImageColor.getcolor(fill, "L") > 140  # type: ignore[operator]
    canvas.text(box.grown(-4), _spaced(card.name), size, _INK if is_light else _WHITE, centred=True)


def _draw_side(canvas: Canvas, board: Board) -> None:
    left, top, width, _ = _SIDE
    canvas.text(Box(left, top, width, 28), board.facts[0], 22, _INK)
    shared = Box(left, top + 38, width, _SHARED_HEIGHT)
    _draw_rows(canvas, shared, board.rows)
    canvas.box(Box(left, shared.bottom + 4, width, 1), _NEUTRAL)

    status = Box(left, _SIDE.bottom - 56, width, 56)
    canvas.box(status, _INK, radius=10)
    lines = wrap(_spaced(board.question), 15, width - 20)
    height = min(20, 50 / len(lines))
    for index, line in enumerate(lines):
        line_top = status.centre[1] + (index - len(lines) / 2) * height
        canvas.text(Box(left + 10, line_top, width - 20, height), line, 15, _WHITE)
    _draw_log(canvas, Box(left, shared.bottom + 12, width, status.top - shared.bottom - 18), board.history)


def _draw_log(canvas: Canvas, box: Box, log: Sequence[str]) -> None:
    """From the bottom up, so that the latest event is always in the same place."""
    bottom = box.bottom
    for age, sentence in enumerate(reversed(log)):
        lines = wrap(_spaced(sentence), _LOG_SIZE, box.width - _LOG_INDENT)
        bottom -= len(lines) * _LOG_LINE
        if bottom < box.top:
            return
        for index, line in enumerate(lines):
            indent = _LOG_INDENT if index else 0
            place = Box(box.left + indent, bottom + index * _LOG_LINE, box.width - indent, _LOG_LINE)
            canvas.text(place, line, _LOG_SIZE, _SOFT_INK if age else _INK)


def _spaced(text: str) -> str:
    return text.replace("_", " ")
