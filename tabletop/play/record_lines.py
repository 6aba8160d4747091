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


class Line(NamedTuple):
    """One line, with its number in the file. Equal lines share their `fields`, so these must not be changed."""

    number: int
    fields: Json


class LineReader:
    """Reads an open record file a line at a time.

    Attributes:
        path: The file's name, for messages.
        hint: A sentence to add to every error from here on.
    """

    def __init__(self, path: Path, file: TextIO) -> None:
        self.path = path
        self.hint: str | None = None
        self._file = file
        self._lines_read = 0

    def read(self) -> Line | None:
        """The next line that is not blank, or `None` at the end of the file."""
        while text := self._file.readline(MAX_LINE + 1):
            self._lines_read += 1
            if len(text) > MAX_LINE:
                raise self.error(self._lines_read, f"A record's lines have at most {MAX_LINE:,} characters.")
            if text.isspace():
                continue
            try:
                return Line(self._lines_read, _parse(text))
            except ValueError as error:
                raise self.error(self._lines_read, str(error)) from None
        return None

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
    try:
        fields = json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise ValueError(f"The line is cut short or is not JSON: {error.msg} (column {error.pos + 1}).") from None
    except RecursionError:
        raise ValueError("The line is nested too deeply.") from None
    if not isinstance(fields, dict):
        raise ValueError(f"Each line of a record is a JSON object, not {fields!r}.")
    return without_repeats([(plain(key), value) for key, value in fields.items()])
