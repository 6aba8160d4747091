"""Shapes and text on a Pillow image, with smooth edges and Pillow's own font."""

import math
from functools import cache, lru_cache
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

Point = tuple[float, float]

_SCALE = 2  # Pillow does not smooth shapes, so they are drawn larger and reduced
_SMALLEST_TEXT = 8


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @classmethod
    def around(cls, centre: Point, width: float, height: float) -> "Box":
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
        return Box.around(self.centre, self.width + 2 * margin, self.height + 2 * margin)

    def edge_towards(self, point: Point) -> Point:
        """Where the line from the centre to a point outside leaves the box."""
        x, y = self.centre
        across, down = point[0] - x, point[1] - y
        share = 0.5 / max(abs(across) / self.width, abs(down) / self.height)
        return x + across * share, y + down * share


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size * _SCALE)


@lru_cache(maxsize=4096)
def text_width(text: str, size: int) -> float:
    return _font(size).getlength(text) / _SCALE


def wrap(text: str, size: int, width: float) -> list[str]:
    lines: list[str] = []
    for word in text.split():
        if lines and text_width(f"{lines[-1]} {word}", size) <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


class Canvas:
    def __init__(self, width: int, height: int, colour: str) -> None:
        self._image = Image.new("RGB", (width * _SCALE, height * _SCALE), colour)
        self._pen = ImageDraw.Draw(self._image)

    def box(self, box: Box, fill: str, radius: float = 0, outline: str | None = None, thickness: int = 1) -> None:
        left, top, right, bottom = (round(edge) * _SCALE for edge in (box.left, box.top, box.right, box.bottom))
        self._pen.rounded_rectangle(
            (left, top, right - 1, bottom - 1), radius * _SCALE, fill, outline, thickness * _SCALE
        )

    def text(self, box: Box, text: str, size: int, colour: str, centred: bool = False) -> None:
        """Write one line, smaller than `size` if the box is too narrow."""
        while size > _SMALLEST_TEXT and text_width(text, size) > box.width:
            size -= 1
        x, y = box.centre
        start = ((x if centred else box.left) * _SCALE, y * _SCALE)
        self._pen.text(start, text, colour, _font(size), "mm" if centred else "lm")

    def line(self, start: Point, end: Point, colour: str, thickness: int) -> None:
        self._pen.line([(x * _SCALE, y * _SCALE) for x, y in (start, end)], colour, thickness * _SCALE)

    def arrow(self, start: Point, tip: Point, colour: str, thickness: int) -> None:
        angle, head = math.atan2(start[1] - tip[1], start[0] - tip[0]), 5 * thickness

        def behind_tip(distance: float, turn: float = 0) -> Point:
            return tip[0] + distance * math.cos(angle + turn), tip[1] + distance * math.sin(angle + turn)

        self.line(start, behind_tip(head / 2), colour, thickness)
        corners = (tip, behind_tip(head, 0.45), behind_tip(head, -0.45))
        self._pen.polygon([(x * _SCALE, y * _SCALE) for x, y in corners], colour)

    def image(self) -> Image.Image:
        return self._image.reduce(_SCALE)
