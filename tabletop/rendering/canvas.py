"""Shapes and text on a Pillow image, with smooth edges and Pillow's own font."""

import math
from functools import cache, lru_cache
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

Point = tuple[float, float]

_SCALE = 2  # Pillow does not smooth shapes, so they are drawn larger and reduced
_SMALLEST_TEXT = 8
_ARROW_HALF_ANGLE = 0.45  # radians


class Box(NamedTuple):
    """A rectangle, in pixels from the top left corner of the picture."""

    left: float
    top: float
    width: float
    height: float

    @classmethod
    def around(cls, centre: Point, width: float, height: float) -> "Box":
        """The box of this size with this centre."""
        return cls(centre[0] - width / 2, centre[1] - height / 2, width, height)

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    @property
    def centre(self) -> Point:
        return self.left + self.width / 2, self.top + self.height / 2

    def grown(self, margin: float) -> "Box":
        """The box with a margin added on every side. A negative margin shrinks it."""
        return Box.around(self.centre, self.width + 2 * margin, self.height + 2 * margin)

    def edge_towards(self, point: Point) -> Point:
        """Where the line from the centre to a point outside leaves the box."""
        x, y = self.centre
        across = point[0] - x
        down = point[1] - y
        share = 0.5 / max(abs(across) / self.width, abs(down) / self.height)
        return x + across * share, y + down * share


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size * _SCALE)


@lru_cache(maxsize=4096)
def text_width(text: str, size: int) -> float:
    """The width of a line of text, in pixels."""
    return _font(size).getlength(text) / _SCALE


def wrap(text: str, size: int, width: float) -> list[str]:
    """Break text at spaces, into lines that fit this width."""
    lines: list[str] = []
    for word in text.split():
        if lines and text_width(f"{lines[-1]} {word}", size) <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


class Canvas:
    """An image to draw on. Its methods take the finished picture's pixels."""

    def __init__(self, width: int, height: int, colour: str) -> None:
        self._image = Image.new("RGB", (width * _SCALE, height * _SCALE), colour)
        self._pen = ImageDraw.Draw(self._image)

    def box(self, box: Box, fill: str, radius: float = 0, outline: str | None = None, thickness: int = 1) -> None:
        """Draw a rectangle, with corners of this radius."""
        left, top, right, bottom = (round(edge) * _SCALE for edge in (box.left, box.top, box.right, box.bottom))
        corners = (left, top, right - 1, bottom - 1)
        self._pen.rounded_rectangle(corners, radius * _SCALE, fill, outline, thickness * _SCALE)

    def text(self, box: Box, text: str, size: int, colour: str, centred: bool = False) -> None:
        """Write one line, smaller than `size` if the box is too narrow."""
        while size > _SMALLEST_TEXT and text_width(text, size) > box.width:
            size -= 1
        if centred:
            self._pen.text(_scaled(box.centre), text, colour, _font(size), anchor="mm")
        else:
            _, middle = box.centre
            self._pen.text(_scaled((box.left, middle)), text, colour, _font(size), anchor="lm")

    def line(self, start: Point, end: Point, colour: str, thickness: int) -> None:
        """Draw a straight line."""
        self._pen.line([_scaled(start), _scaled(end)], colour, thickness * _SCALE)

    def arrow(self, start: Point, tip: Point, colour: str, thickness: int) -> None:
        """Draw a straight line with an arrowhead at `tip`."""
        backwards = math.atan2(start[1] - tip[1], start[0] - tip[0])
        head_length = 5 * thickness

        def behind_tip(distance: float, turn: float = 0) -> Point:
            return tip[0] + distance * math.cos(backwards + turn), tip[1] + distance * math.sin(backwards + turn)

        self.line(start, behind_tip(head_length / 2), colour, thickness)
        corners = (tip, behind_tip(head_length, _ARROW_HALF_ANGLE), behind_tip(head_length, -_ARROW_HALF_ANGLE))
        self._pen.polygon([_scaled(corner) for corner in corners], colour)

    def image(self) -> Image.Image:
        """The finished picture."""
        return self._image.reduce(_SCALE)


def _scaled(point: Point) -> Point:
    x, y = point
    return x * _SCALE, y * _SCALE
