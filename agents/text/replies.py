"""Finding a move in free text. Any form of a clear answer is read, and an unclear one is never guessed at."""

import re
from collections.abc import Sequence
from functools import lru_cache

from tabletop.core.moves import Move

_LONGEST = 4000  # of a longer reply only the end is read, which is where the answer is
_THOUGHTS = re.compile(r"^.*</think>|<think>.*", re.DOTALL)
_MARKED = re.compile(r"\b(?:move|answer|action|choice)[\"'*` ]{0,4}[:=][^\w-]*([\w-].*)")
_CLAUSE_END = re.compile(r"[,;:()]|\.(?!\d)| - ")
_LEAD_IN = re.compile(r"^(?:(?:i|ll|d|will|would|my|final|move|answer|choice|is|option|number|choose|pick|select) )+")
_DOUBT = re.compile(r"\b(?:not|never|t|dont|cannot|avoid|instead|rather|if|unless|could|might|or|than)\b")
_FILLERS = {"the", "a", "my", "on", "at", "to", "seat", "player", "card", "role", "m", "million", "turn"}


def read_move(reply: str, moves: Sequence[Move]) -> Move | None:
    """The one move that a reply names, by its text or by its number from 1. What follows `Move:` comes first."""
    text = _THOUGHTS.sub("", reply.lower()).strip()[-_LONGEST:]
    marked = _MARKED.findall(text)[-1:]
    lines = marked or text.splitlines()
    found = {move for line in lines for move in _in_line(line, moves, bool(marked))} or _in_prose(lines, moves)
    return found.pop() if len(found) == 1 else None


def read_typed(line: str, moves: Sequence[Move]) -> Move | None:
    """A person's line must be a move or its number and no more, so that `help play beer` plays nothing."""
    found = _by_text(line.lower(), moves) or _by_number(line.lower(), moves)
    return found.pop() if len(found) == 1 else None


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+|-?\d+(?:\.\d+)?", text))


@lru_cache(maxsize=4096)
def _essence(text: str) -> str:
    return " ".join(word for word in _words(text).split() if word not in _FILLERS)


def _in_line(line: str, moves: Sequence[Move], is_marked: bool) -> set[Move]:
    if whole := _by_text(line, moves) or _by_number(line, moves):
        return whole
    clauses = [clause for clause in _CLAUSE_END.split(line) if _words(clause)]
    named = {move for clause in clauses for move in _by_text(clause, moves)}
    # Unmarked, a number before other words may be a step of an argument, so it can only contradict a named move.
    return named | _by_number(clauses[0], moves) if named or (is_marked and clauses) else set()


def _by_number(text: str, moves: Sequence[Move]) -> set[Move]:
    number = _LEAD_IN.sub("", _words(text))
    return {move for index, move in enumerate(moves, 1) if str(index) == number}


def _by_text(text: str, moves: Sequence[Move]) -> set[Move]:
    """The text is a move, after words such as `I choose`. The verb may be left out before a card or a role."""
    said = f" {_essence(text)}"
    lead_in = _LEAD_IN.match(f"{said[1:]} ")
    found = set()
    for move in moves:
        full = f" {_essence(move)}"
        forms = [full, full.removeprefix(f" {_essence(move.verb)}")] if move.card or move.role else [full]
        if any(said.endswith(form) and len(said) - len(form) <= (lead_in.end() if lead_in else 0) for form in forms):
            found.add(move)
    return found


def _in_prose(lines: Sequence[str], moves: Sequence[Move]) -> set[Move]:
    """Moves within sentences. A move of one word, such as `end`, is too common a word to count there."""
    found = set()
    for sentence in re.split(r"[.?](?!\d)|\n", "\n".join(lines)):
        said = f" {_essence(sentence)} "
        named = {move for move in moves if " " in move and re.search(rf" {_essence(move)} (?!-?\d)", said)}
        if named and _DOUBT.search(said):
            return set()
        found |= named
    return found
