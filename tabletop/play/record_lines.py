"""The lines of a record file as JSON objects, with errors that name the line at fault."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TextIO

from tabletop.core.positions import without_repeats
from tabletop.core.ruleset import Json
from tabletop.inputs.checks import known_keys, plain
from tabletop.play.game_records import MAX_LINE

_LONGEST_MESSAGE = 1000  # an error may quote a whole line
_BLOCK = 2**16  # characters that are read at once
_MOST_REMEMBERED = 2**13  # lines
_LONGEST_REMEMBERED = 100  # characters
_DECODER = json.JSONDecoder(object_pairs_hook=without_repeats)


class Line(NamedTuple):
    """One line, with its number in the file. Equal lines share their `fields`, so these must not be changed."""

    number: int
    text: str
    fields: Json


class Run(NamedTuple):
    """Consecutive lines, as text."""

    first_number: int
    texts: list[str]


class LineReader:
    """Reads an open record file a line at a time.

    The same few moves make up nearly all of a file. So lines can be remembered, and their repeats are then passed over
    many at a time, without being parsed.

    Attributes:
        path: The file's name, for messages.
        hint: A sentence to add to every error from here on.
    """

    def __init__(self, path: Path, file: TextIO) -> None:
        self.path = path
        self.hint: str | None = None
        self._file = file
        self._lines_read = 0
        self._remembered: set[str] = set()
        self._block: list[str] = []
        self._is_repeat = b""  # a flag for each line of the block
        self._next = 0  # an index into the block

    def read(self) -> Line | None:
        """The next line that is not blank, or `None` at the end of the file."""
        while self._has_more():
            text = self._block[self._next]
            self._next += 1
            self._lines_read += 1
            if len(text) > MAX_LINE:
                raise self.error(self._lines_read, f"A record's lines have at most {MAX_LINE:,} characters.")
            if text.strip():
                return self.parse(self._lines_read, text)
        return None

    def parse(self, number: int, text: str) -> Line:
        """The line with this number and this text."""
        try:
            return Line(number, text, _parse(text))
        except ValueError as error:
            raise self.error(number, str(error)) from None

    def remember(self, line: Line) -> None:
        """Let `read_repeats` take any later line that has the same text."""
        if len(self._remembered) < _MOST_REMEMBERED and len(line.text) <= _LONGEST_REMEMBERED:
            self._remembered.add(line.text)

    def read_repeats(self) -> Run:
        """Some of the next lines, all of which repeat a remembered one. There may be none."""
        end = self._is_repeat.find(0, self._next)  # the first line that is no repeat
        if end < 0:
            end = len(self._block)
        run = Run(self._lines_read + 1, self._block[self._next : end])
        self._lines_read += len(run.texts)
        self._next = end
        return run

    def _has_more(self) -> bool:
        """Whether a line is left. It reads the next block if need be."""
        if self._next < len(self._block):
            return True
        text = self._file.read(_BLOCK) + self._file.readline(MAX_LINE + 1)  # on to the end of a line
        self._block = text.removesuffix("\n").split("\n") if text else []
        self._is_repeat = bytes(map(self._remembered.__contains__, self._block))
        self._next = 0
        return bool(self._block)

    def expect(self, what: str) -> Line:
        """The next line, which must exist. `what` says what it should hold, for the error."""
        line = self.read()
        if line is None:
            raise self.error(max(self._lines_read, 1), f"The file is cut short: it ends before {what}.")
        return line

    @contextmanager
    def checking(self, line: Line) -> Iterator[None]:
        """Add the file's name and this line's number to any `ValueError` in the block."""
        try:
            yield
        except ValueError as error:
            raise self.error(line.number, str(error)) from None

    def error(self, line_number: int, cause: str) -> ValueError:
        """The error for a fault in this line."""
        if len(cause) > _LONGEST_MESSAGE:
            cause = f"{cause[:_LONGEST_MESSAGE]}..."
        if self.hint is not None:
            cause = f"{cause} {self.hint}"
        return ValueError(f"{self.path}, line {line_number}: {cause}")


def check_keys(fields: Json, what: str, required: tuple[str, ...], optional: tuple[str, ...] = ()) -> None:
    """Raise a `ValueError` if a key is missing or unknown. `what` names the kind of line."""
    if set(required) <= fields.keys() <= {*required, *optional}:  # the usual case, without the slower full check
        return
    known_keys(f"key in {what}:", fields, required + optional)
    for key in required:
        if key not in fields:
            raise ValueError(f"The key {key!r} is missing from {what}.")


def checked_text(what: str, value: object) -> str:
    """The value, which must be a string. `what` names it in the error."""
    if not isinstance(value, str):
        raise ValueError(f"{what} must be text, not {value!r}.")
    return value


@lru_cache(maxsize=2048)  # the same few moves make up nearly all of a file
def _parse(text: str) -> Json:
    if text.startswith("\ufeff"):  # it is invisible, so JSON's own error would point at a line that looks sound
        raise ValueError("The line starts with a byte-order mark, as happens when two files are joined.")
    try:
        fields = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"The line is cut short or is not JSON: {error.msg} (column {error.pos + 1}).") from None
    except RecursionError:
        raise ValueError("The line is nested too deeply.") from None
    if not isinstance(fields, dict):
        raise ValueError(f"Each line of a record is a JSON object, not {fields!r}.")
    return without_repeats([(plain(key), value) for key, value in fields.items()])
