"""Printing users' text, such as a name or a path, so that it stays text."""

import re
import sys

# Control codes, marks that reorder or break a line, and the bytes of a file's name that are not UTF-8.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """One line, with escapes for whatever a terminal would act on."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def printable_lines(text: object) -> str:
    return "\n".join(map(printable, str(text).split("\n")))


def say(text: str) -> None:
    print(printable(text))


def notice(text: str) -> None:
    """On standard error, so that it never mixes with results."""
    print(printable(text), file=sys.stderr)
