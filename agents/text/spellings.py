"""The ways to write one move. Only these are read, so no sign, unit or word is ever dropped to make a text fit."""

import re
from collections.abc import Sequence
from itertools import product

from tabletop.core.moves import Move

_LONGEST = 200  # characters
_BRACKETS = ("()", "[]", '""', "''", "\u201c\u201d", "**", "__", "``")
_NUMBER = re.compile(r"#?([1-9][0-9]*)")
_NUMBER_AND_TEXT = re.compile(r"([1-9][0-9]*)(?:[.):,]| [-\u2013\u2014])? (.+)")


def named_move(text: str, moves: Sequence[Move]) -> Move | None:
    """Return the move that the whole text names: by its number from 1, by its words, or by both if they agree."""
    if len(text) > _LONGEST:
        return None
    text = _bare(" ".join(text.lower().split()))
    if number := _NUMBER.fullmatch(text):
        return _numbered(int(number[1]), moves)
    if both := _NUMBER_AND_TEXT.fullmatch(text):
        move = _numbered(int(both[1]), moves)
        return move if move == _spelled(_bare(both[2]), moves) else None
    return _spelled(text, moves)


def mentions_another(text: str, move: Move, moves: Sequence[Move]) -> bool:
    """Whether the text holds the words of a legal move other than this one."""
    words = " ".join(re.findall(r"[^\W_]+", text.lower()))
    others = (other for other in moves if other != move)
    return any(f" {spelling} " in f" {words} " for other in others for spelling in _spellings(other))


def _bare(text: str) -> str:
    """The text without brackets, quotation marks or emphasis around it, and without its full stop."""
    text = re.sub(r"(?<!\.)[.!]$", "", text)
    if len(text) > 2 and text[0] + text[-1] in _BRACKETS:
        return _bare(text[1:-1].strip())
    return text


def _numbered(number: int, moves: Sequence[Move]) -> Move | None:
    return moves[number - 1] if number <= len(moves) else None


def _spelled(text: str, moves: Sequence[Move]) -> Move | None:
    text = re.sub(r"(?<=[a-z])[!.](?= )", "", text)  # as in `BANG!` and `Rev. Carabine`
    text = text.replace("_", " ")
    exact = [move for move in moves if move.replace("_", " ") == text]
    found = exact or [move for move in moves if text in _spellings(move)]
    return found[0] if len(found) == 1 else None


def _spellings(move: Move) -> set[str]:
    name = " ".join(part for part in (move.card, move.role) if part)
    parts = [[f"{move.verb} {name}", name] if name else [move.verb]]
    if move.target is not None:
        parts.append([f"{move.target}", f"seat {move.target}", f"on seat {move.target}"])
    if move.amount is not None:
        amounts = [f"{move.amount}"]
        if move.target is not None:  # an amount between two seats is money, which the log writes in this way
            amounts.append(f"${move.amount}m")
        parts.append(amounts)
    if move == "end":
        parts = [["end", "end turn", "end my turn"]]
    return {" ".join(words).replace("_", " ") for words in product(*parts)}
