"""Printing users' text, such as a name or a path, so that it stays text."""

import re
import sys

# Control codes, marks that reorder or break a line, and the bytes of a file's name that are not UTF-8.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """The text on one line, with an escape for each character that a terminal would act on."""
    return _UNSAFE.sub(_escaped, str(text))


def _escaped(found: re.Match[str]) -> str:
    return found[0].encode("unicode_escape").decode()


def printable_lines(text: object) -> str:
    """`printable`, except that line breaks are kept."""
    return "\n".join(map(printable, str(text).split("\n")))


def say(text: str) -> None:
    """Print one line safely."""
    print(printable(text))


def notice(text: str) -> None:
    """Print one line safely on standard error, so that it never mixes with results."""
    print(printable(text), file=sys.stderr)
