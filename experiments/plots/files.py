"""Showing a figure in a notebook, and saving it to a file."""

import io
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from PIL import Image

from tabletop.inputs.outputs import Kind, writing

_FILE_DPI = 150
_NOTEBOOK_DPI = 90
_TRUETYPE_FONTS = 42  # journals refuse the Type 3 fonts that a PDF has by default
_VECTOR_STARTS = (b"%", b"<?xml")  # PDF and PostScript, and SVG
_HEAD_BYTES = 2**12
_TAIL_BYTES = 2**18


class Plot(Figure):
    """A Matplotlib figure that a notebook displays without pyplot."""

    def png(self, dpi: int = _FILE_DPI) -> bytes:
        """The bytes of this figure as a PNG file."""
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=dpi)
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        return self.png(dpi=_NOTEBOOK_DPI)


def save_figure(figure: Figure, path: str | Path) -> None:
    """Write a figure to a file.

    Args:
        figure: Any Matplotlib figure.
        path: The file to write. Its suffix, such as `.pdf`, chooses the format. Without a suffix the format is PNG.

    Raises:
        ValueError: If the file exists, and holds something other than a figure.
    """
    file = Path(path)
    file_format = file.suffix.removeprefix(".") or "png"
    with writing(file, FIGURE) as scratch, matplotlib.rc_context({"pdf.fonttype": _TRUETYPE_FONTS}):
        figure.savefig(scratch, format=file_format, dpi=_FILE_DPI)


def _is_figure(path: Path) -> bool:
    """Whether Matplotlib made this file. PNG is the only bitmap format that records this, so any other one counts."""
    try:
        with Image.open(path) as image:
            return path.suffix.lower() != ".png" or "Matplotlib" in image.info.get("Software", "")
    except OSError:
        return _is_vector_figure(path)


def _is_vector_figure(path: Path) -> bool:
    """An SVG file names its maker near its start, and a PDF near its end."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        tail = file.read()
    return head.startswith(_VECTOR_STARTS) and b"Matplotlib v" in head + tail


FIGURE = Kind("a figure", _is_figure)
