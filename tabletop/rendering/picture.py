"""A picture of any game's table: the seats in a ring, and beside them what is shared and what has happened."""

from collections import Counter
from collections.abc import Mapping, Sequence

from PIL import Image, ImageColor

from tabletop.core.board import Act, Board, Card, Gauge, Panel, Row
from tabletop.jit.structs import mirror
from tabletop.rendering.canvas import Box, Canvas, text_width, wrap
from tabletop.sim.game import Game

WIDTH = 1120
HEIGHT = 620

_PAPER = "#F4F1EA"
_WHITE = "#FFFFFF"
_FADED = "#E6E3DC"
_FELT = "#35524A"
_INK = "#1F2326"
_SOFT_INK = "#6A6E70"
_NEUTRAL = "#DDDAD2"
_GOLD = "#F0E442"
_EMPTY_SEGMENT = "#CFCCC4"
_COLOURS = {"": _NEUTRAL, "brown": "#E8CFAE", "blue": "#B5D8F2", "grey": "#C4C7CA", "green": "#CFE5C3", "black": _INK}

_TABLE = Box(12, 12, 828, 596)
_SIDE = Box(858, 12, 250, 596)
_SEAT_WIDTH = 266
_SEAT_HEIGHT = 188
_SHARED_HEIGHT = 130
_CARD_SIZES = range(16, 8, -1)  # of their text, in the order in which they are tried
_CARD_GAP = 3
_LABEL_WIDTH = 46
_LOG_SIZE = 14
_LOG_LINE = 18
_LOG_INDENT = 10

Placed = list[tuple[Box, Card | str]]
"""Cards and the labels of their rows, each with its place."""


def picture(game: Game) -> Image.Image:
    """Draw a game as a spectator sees it, with every hand and role.

    Returns:
        A Pillow image of `WIDTH` by `HEIGHT` pixels.

    Example:
        >>> picture(bang_env.new_game(seed=0)).size
        (1120, 620)
    """
    return draw(scene_of(game))


def scene_of(game: Game) -> Board:
    """A spectator's board of a game, with the public events as its history."""
    return game.rules.scene(mirror(game.states), game.events())


def draw(board: Board) -> Image.Image:
    """Draw a spectator's board."""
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
    """Each seat's box, clockwise from the top left: a row above, a seat on the right, a row below, one on the left."""
    on_each_side = 1 if players >= 4 else 0
    below = players // 2 - on_each_side
    above = players - below - 2 * on_each_side

    # Each place is (column, row), where the centre of the table is (0, 0) and its edges are at -1 and 1.
    places = [(index - (above - 1) / 2, -1) for index in range(above)]
    if on_each_side:
        places.append((1, 0))
    places += [((below - 1) / 2 - index, 1) for index in range(below)]
    if on_each_side:
        places.append((-1, 0))

    x, y = _TABLE.centre
    across = (_TABLE.width - _SEAT_WIDTH) / 2
    down = (_TABLE.height - _SEAT_HEIGHT) / 2
    return [Box.around((x + column * across, y + row * down), _SEAT_WIDTH, _SEAT_HEIGHT) for column, row in places]


def _draw_act(canvas: Canvas, act: Act, boxes: Sequence[Box]) -> None:
    box = Box.around(_TABLE.centre, 150, 48)
    if act.seat is not None:
        canvas.line(boxes[act.seat].centre, box.centre, _WHITE, 4)
    if act.target is not None:
        tip = boxes[act.target].grown(6).edge_towards(box.centre)
        canvas.arrow(box.centre, tip, _WHITE, 4)
    _draw_card(canvas, box, act.card, 20)


def _draw_seat(canvas: Canvas, number: int, seat: Panel, box: Box) -> None:
    if seat.is_mover or seat.has_won:
        canvas.box(box.grown(5), _GOLD if seat.has_won else _INK, radius=15)
    canvas.box(box, _WHITE if seat.is_in else _FADED, radius=10, outline=_SOFT_INK)
    ink = _INK if seat.is_in else _SOFT_INK
    inside = box.grown(-10)
    badge = Box(inside.left, inside.top, 24, 24)
    canvas.box(badge, ink, radius=12)
    canvas.text(badge, str(number), 15, _WHITE, centred=True)
    role = Box(inside.right - 88, inside.top, 88, 24)
    if seat.role_card is not None:
        _draw_card(canvas, role, seat.role_card, 15)
    title = Box(badge.right + 7, inside.top, role.left - badge.right - 12, 24)
    canvas.text(title, seat.title, 17, ink)
    if seat.gauge is not None:
        _draw_gauge(canvas, Box(inside.left, inside.top + 32, inside.width, 12), seat.gauge, ink)
    _draw_rows(canvas, Box(inside.left, inside.top + 54, inside.width, inside.height - 54), seat.rows)


def _draw_gauge(canvas: Canvas, box: Box, gauge: Gauge, ink: str) -> None:
    label = Box(box.right - 88, box.top, 88, box.height)
    step = min(24, (label.left - box.left - 4) // max(gauge.full, 1))
    for unit in range(gauge.full):
        segment = Box(box.left + unit * step, box.top, step - 2, box.height)
        canvas.box(segment, ink if unit < gauge.value else _EMPTY_SEGMENT, radius=2)
    canvas.text(label, gauge.caption, 14, ink, centred=True)


def _draw_rows(canvas: Canvas, box: Box, rows: Sequence[Row]) -> None:
    size, placed = fit_rows(box, rows)
    for place, item in placed:
        if isinstance(item, str):
            canvas.text(place, item, min(size, 12), _SOFT_INK)
        else:
            _draw_card(canvas, place, item, size)


def fit_rows(box: Box, rows: Sequence[Row]) -> tuple[int, Placed]:
    """Lay rows of cards out in a box.

    If they do not fit even at the smallest size, the longest row is cut short until they do.

    Returns:
        The largest size of text at which the rows fit, and the place of each card and label.
    """
    counts = {row.label: Counter(row.cards) for row in rows if row.cards}
    kinds_shown = {label: len(kinds) for label, kinds in counts.items()}
    size = _CARD_SIZES[0]
    while True:
        stacks = {label: _stacked(kinds, kinds_shown[label]) for label, kinds in counts.items()}
        placed = _flow(box, stacks, size)
        fits = all(place.bottom <= box.bottom for place, _ in placed)
        if fits or not any(kinds_shown.values()):
            return size, placed
        if size > _CARD_SIZES[-1]:
            size -= 1
        else:
            longest = max(kinds_shown, key=lambda label: kinds_shown[label])
            kinds_shown[longest] -= 1


def _stacked(counts: Counter[Card], kinds_shown: int) -> list[Card]:
    """One card for each of the first kinds, as in "beer x2", and one for all the rest."""
    cards = []
    left_out = 0
    for index, (card, count) in enumerate(counts.items()):
        if index >= kinds_shown:
            left_out += count
        elif count == 1:
            cards.append(card)
        else:
            cards.append(card._replace(name=f"{card.name} x{count}"))
    if left_out:
        cards.append(Card(f"{left_out} more", is_hollow=True))
    return cards


def _flow(box: Box, rows: Mapping[str, Sequence[Card]], size: int) -> Placed:
    """Place cards as words are placed in a paragraph. They may run past the bottom of the box."""
    placed: Placed = []
    margin = box.left + _LABEL_WIDTH
    top = box.top
    height = size + 6
    for label, cards in rows.items():
        placed.append((Box(box.left, top, _LABEL_WIDTH - _CARD_GAP, height), label))
        left = margin
        for card in cards:
            width = min(text_width(_spaced(card.name), size) + 10, box.right - margin)
            if left + width > box.right:
                left = margin
                top += height + _CARD_GAP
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
    """From the top down: the heading, the shared cards, the log and the question."""
    left, top, width, _ = _SIDE
    canvas.text(Box(left, top, width, 28), board.facts[0], 22, _INK)
    shared = Box(left, top + 38, width, _SHARED_HEIGHT)
    _draw_rows(canvas, shared, board.rows)
    divider = Box(left, shared.bottom + 4, width, 1)
    canvas.box(divider, _NEUTRAL)
    question = Box(left, _SIDE.bottom - 56, width, 56)
    _draw_question(canvas, question, board.question)
    log = Box(left, shared.bottom + 12, width, question.top - shared.bottom - 18)
    _draw_log(canvas, log, board.history)


def _draw_question(canvas: Canvas, box: Box, question: str) -> None:
    canvas.box(box, _INK, radius=10)
    width = box.width - 20
    lines = wrap(_spaced(question), 15, width)
    height = min(20, 50 / len(lines))
    _, middle = box.centre
    for index, line in enumerate(lines):
        top = middle + (index - len(lines) / 2) * height
        canvas.text(Box(box.left + 10, top, width, height), line, 15, _WHITE)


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
