"""A reply's words and clauses: which move one names, and whether what follows leaves that move standing.

No list of words catches every doubt, so all that follows an answer must be the same move again, or one plain reason.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from tabletop.core.moves import Move


def set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


_BREAK = re.compile(r"(\n|(?<!\brev)\.(?!\d)|!(?= (?:i|let|so|my)\b)|[?,;:()|\u2013\u2014\u2026]| - | (?=so ))")
_FILLERS = set_of("the a my on at to against targeting seat player card role m million turn")
COMMITS = set_of(
    "i ll d m s will would am have shall should going want think decide decided choose pick select go with take let me "
    "just now so therefore thus ok okay sure overall it seems is probably be best correct to the my final chosen move "
    "answer action choice decision option number"
)
CONDITIONS = set_of("if unless otherwise normally usually alternatively")
RETRACTIONS = set_of("actually wait hmm oops sorry reconsider scratch ignore correction meant")
_TURNS = CONDITIONS | RETRACTIONS | set_of("but however though although yet instead rather or so then better")
DOUBTS = (_TURNS - {"so", "then", "better"}) | set_of(
    "not no nope never t dont cannot avoid could might may maybe perhaps possible possibly than second alternative "
    "weak bad worse worst poor wrong mistake blunder risky waste wasteful useless pointless illegal unwise tempting "
    "idea candidate consider considered considering reject rejected previous previously earlier example loses"
)
_REASONS = set_of("because since as to for")
_REASONS_APART = set_of("because reason reasoning explanation rationale")  # these may begin a sentence
_INTENTS = set_of("ll will d would choose pick select decide decline refuse take move answer choice")


class Clause(NamedTuple):
    words: list[str]
    starts_sentence: bool
    is_question: bool


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|-?\d+(?:\.\d+)?", text.lower())


def clauses_of(text: str) -> list[Clause]:
    pieces, clauses, starts = _BREAK.split(text.lower()), [], True
    for piece, end in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
        if words := words_of(piece):
            clauses.append(Clause(words, starts, end == "?"))
            starts = False
        elif end == "?" and clauses:
            clauses[-1] = clauses[-1]._replace(is_question=True)
        starts |= end in ("\n", ".", "?", "!")
    return clauses


def opening_move(clause: Clause, moves: Sequence[Move]) -> Move | None:
    """The clause is a move, and perhaps a reason for it."""
    words = clause.words
    for end in [len(words), *(index for index in range(min(len(words), 30) - 1, 0, -1) if words[index] in _REASONS)]:
        if not clause.is_question and (move := named(words[:end], moves)):
            return move if _is_plain_reason(words[end:], move, moves) else None
    return None


def only_confirm(clauses: Sequence[Clause], move: Move, moves: Sequence[Move]) -> bool:
    for index, clause in enumerate(clauses):
        if opening_move(clause, moves) != move:
            rest = clauses[index:]
            is_one_sentence = not any(each.starts_sentence for each in rest[1:]) and not rest[-1].is_question
            words = [word for each in rest for word in each.words]
            is_reason = words[0] in _REASONS_APART or (words[0] in _REASONS and not clause.starts_sentence)
            return is_reason and is_one_sentence and _is_plain_reason(words, move, moves)
    return True


def states_an_intent(words: Sequence[str]) -> bool:
    return any(first in ("i", "my") and second in _INTENTS for first, second in pairwise(words))


def _is_plain_reason(words: list[str], move: Move, moves: Sequence[Move]) -> bool:
    """It does not change course, and holds nothing that could be another move, legal or not."""
    said = f" {_essence(' '.join(words))} "
    has_number = any(word[-1].isdecimal() and last not in ("seat", "player") for last, word in pairwise(words))
    names_another = any(f" {_essence(other)} " in said for other in moves if other != move)
    return not (_TURNS & {*words} or has_number or names_another or states_an_intent(words))


@lru_cache(maxsize=4096)
def _essence(text: str) -> str:
    return " ".join(word for word in words_of(text) if word not in _FILLERS)


def named(words: list[str], moves: Sequence[Move]) -> Move | None:
    """The words are a move or its number, after such as `I choose`. A card or a role needs no verb."""
    for start, word in enumerate(words[:20]):
        said = _essence(" ".join(words[start:]))
        found = [move for move in moves if said == _essence(move)] or [
            move for move in moves if (move.card or move.role) and f"{_essence(move.verb)} {said}" == _essence(move)
        ]
        found = found or [move for number, move in enumerate(moves, 1) if words[start:] == [str(number)]]
        if found or word not in COMMITS:
            return found[0] if len(found) == 1 else None
    return None
