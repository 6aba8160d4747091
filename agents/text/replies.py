"""Reading a reply's final answer. Nothing earlier counts, and an answer that the reply goes on to doubt is unclear.

No list of words catches every doubt, so all that follows an answer must be the same move again, or a plain reason.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from tabletop.core.moves import Move


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


_LONGEST = 4000  # of a longer reply only the end is read, which is where the answer is
_NAMES = "move|answer|action|choice"
_THOUGHTS = re.compile(r"^.*</think(?:ing)?>|<think(?:ing)?>.*", re.DOTALL | re.IGNORECASE)
_TAGGED = re.compile(rf"<({_NAMES})>(.*?)</\1>|\\(boxed)\{{(.*?)\}}", re.DOTALL | re.IGNORECASE)
_SPEECH = re.compile(r"(?:^|(?<=[\w.!,;)] ))[ *_>-]*(?-i:Say|SAY|^say)[*_]*:[*_ ]*(\"[^\"]*\"\s*$|.*)", re.MULTILINE)
_LABEL = re.compile(rf"\b(?:{_NAMES})[\"'*`_ ]{{0,4}}[:=]", re.IGNORECASE)
_BREAK = re.compile(r"(\n|(?<!\brev)\.(?!\d)|[?,;:()\u2014\u2026]| - )")
_LIST_ITEM = re.compile(r"\s*(?:[-*\u2022]|\d+[.)])\s")
_FILLERS = {"the", "a", "my", "on", "at", "to", "seat", "player", "card", "role", "m", "million", "turn"}
_COMMITS = _set_of(
    "i ll d m s will would am shall should going want think decide decided choose pick select go with take let me "
    "just now so then therefore thus ok okay finally overall it seems is be best to the my final chosen next move "
    "answer action choice decision option number"
)
_REASONS = _set_of("because since as to for which reason reasoning explanation rationale")
_DOUBTS = _set_of(
    "not no nope never t dont cannot avoid instead rather if unless could might may maybe perhaps possible possibly "
    "or than but however though although yet actually wait hmm second reconsider scratch ignore alternatively "
    "alternative otherwise weak bad worse worst poor wrong mistake blunder risky waste wasteful useless pointless "
    "illegal unwise tempting idea candidate consider considered considering reject rejected previous earlier "
    "example loses"
)


class Reading(NamedTuple):
    move: Move | None
    fault: str = ""  # why there is none, for the model
    speech: str | None = None


class _Clause(NamedTuple):
    words: list[str]
    starts_sentence: bool
    is_question: bool


def read_move(reply: str, moves: Sequence[Move]) -> Move | None:
    """The reply's final answer, which names a move by its text or by its number from 1."""
    return read_reply(reply, moves).move


def read_typed(line: str, moves: Sequence[Move]) -> Move | None:
    """A person's line must be a move or its number and no more, so that `help play beer` plays nothing."""
    return _named(_words(line.lower()), moves)


def read_reply(reply: str, moves: Sequence[Move]) -> Reading:
    text, speech = _without_speech(_THOUGHTS.sub("", reply).replace("\r", "\n").strip()[-_LONGEST:])
    text = _TAGGED.sub(lambda found: f"\nMove: {found[2] or found[4] or ''}\n", text)
    labels = list(_LABEL.finditer(text))
    if labels and not _words(text[labels[-1].end() :]):  # an empty one, at the very end
        text = text[: labels.pop().start()]
    if not _words(text):
        return Reading(None, "It had no answer.")
    if labels and _is_final(text[: labels[-1].start()], labels[-1][0]):
        clauses = _clauses(text[labels[-1].end() :])
        if (move := _opening_move(clauses[0], moves)) is None:
            return Reading(None, f"Your answer {' '.join(clauses[0].words)[:80]!r} is not one of the legal moves.")
        if not _only_confirm(clauses[1:], move, moves):
            return Reading(None, "It went on after the answer, so that may not have been final.")
        return Reading(move, speech=speech)
    move = None if labels and "\n" not in text[labels[-1].end() :].strip() else _in_last_line(text, moves)
    return Reading(move, "" if move else "It did not end with one of the legal moves as its answer.", speech)


def _without_speech(text: str) -> tuple[str, str | None]:
    """A reply that ends in a JSON object is read as its keys."""
    bare = text.removesuffix("```").rstrip()
    for start in [index for index, mark in enumerate(bare) if mark == "{"][:20] if bare.endswith("}") else ():
        with suppress(ValueError, RecursionError):
            fields = {key.lower().removeprefix("final_"): value for key, value in json.loads(bare[start:]).items()}
            if len(answers := {str(value) for key, value in fields.items() if re.fullmatch(_NAMES, key)}) == 1:
                lead = re.sub(r"```\w*\s*$", "", bare[:start]).rstrip()
                speech = fields.get("say")
                return f"{lead} Move: {answers.pop()}", speech if isinstance(speech, str) else None
            return "?", None
    if not (found := _SPEECH.search(text)):
        return text, None
    before, after = text[: found.start()], _SPEECH.sub("", text[found.end() :])
    is_more_speech = _LABEL.search(before) and not _LABEL.search(after) and not _DOUBTS & {*_words(after.lower())}
    is_more_speech = is_more_speech and not {"i", "my", "so", "let"} & {*_words(after.lower())[:1]}
    return before + ("" if is_more_speech else after), found[1].strip().strip('"') or None


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|-?\d+(?:\.\d+)?", text)


def _clauses(text: str) -> list[_Clause]:
    pieces, clauses, starts = _BREAK.split(text.lower()), [], True
    for piece, end in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
        if words := _words(piece):
            clauses.append(_Clause(words, starts, end == "?"))
            starts = False
        elif end == "?" and clauses:
            clauses[-1] = clauses[-1]._replace(is_question=True)
        starts |= end in ("\n", ".", "?")
    return clauses


def _is_final(before: str, label: str) -> bool:
    """Whether a label gives an answer, unlike that of `A tempting move:`."""
    words = _words(re.split(r"[\n.!?]", before)[-1].lower())
    return not _DOUBTS & {*words} and (
        not words or words[-1] in _COMMITS or label[0].isupper() or before.rstrip()[-1] in ",;"
    )


def _in_last_line(text: str, moves: Sequence[Move]) -> Move | None:
    *earlier, line = [each for each in text.splitlines() if _words(each)]
    above = earlier[-1].strip() if earlier else ""
    if (_LIST_ITEM.match(above) and _LIST_ITEM.match(line)) or (
        above.endswith(":") and _DOUBTS & {*_words(above.lower())}
    ):
        return None
    clauses, lead = _clauses(line), list[str]()
    for index, clause in enumerate(clauses):
        lead = [] if clause.starts_sentence else lead
        # In `I hold bang, missed` the last clause is no answer, though it is a move.
        stands_alone = _COMMITS.issuperset(lead) or clause.words[0] in ("i", "so", "let")
        if stands_alone and not _DOUBTS & {*lead} and (move := _opening_move(clause, moves)):
            if _only_confirm(clauses[index + 1 :], move, moves):
                return None if read_typed(above, moves) not in (None, move) else move
            if clause.words[0].isdecimal():  # a number and a move that disagree
                return None
        elif index == 0 and len(clause.words) == 1 and clause.words[0].lstrip("-").isdecimal():
            return None
        lead += clause.words
    return None


def _opening_move(clause: _Clause, moves: Sequence[Move]) -> Move | None:
    """The clause is a move, and perhaps a reason for it."""
    words = clause.words
    for end in [len(words), *(index for index in range(min(len(words), 30) - 1, 0, -1) if words[index] in _REASONS)]:
        if not clause.is_question and (move := _named(words[:end], moves)):
            return move if _is_plain_reason(words[end:], move, moves) else None
    return None


def _only_confirm(clauses: Sequence[_Clause], move: Move, moves: Sequence[Move]) -> bool:
    for index, clause in enumerate(clauses):
        if _opening_move(clause, moves) != move:
            rest = clauses[index:]
            is_one_sentence = not any(each.starts_sentence for each in rest[1:]) and not rest[-1].is_question
            words = [word for each in rest for word in each.words]
            return words[0] in _REASONS and is_one_sentence and _is_plain_reason(words, move, moves)
    return True


def _is_plain_reason(words: list[str], move: Move, moves: Sequence[Move]) -> bool:
    said = f" {_essence(' '.join(words))} "
    return not _DOUBTS & {*words} and not any(f" {_essence(other)} " in said for other in moves if other != move)


@lru_cache(maxsize=4096)
def _essence(text: str) -> str:
    return " ".join(word for word in _words(text) if word not in _FILLERS)


def _named(words: list[str], moves: Sequence[Move]) -> Move | None:
    """The words are a move or its number, after such as `I choose`. A card or a role needs no verb."""
    for start, word in enumerate(words[:20]):
        said = _essence(" ".join(words[start:]))
        found = [move for move in moves if said == _essence(move)] or [
            move for move in moves if (move.card or move.role) and f"{_essence(move.verb)} {said}" == _essence(move)
        ]
        found = found or [move for number, move in enumerate(moves, 1) if words[start:] == [str(number)]]
        if found or word not in _COMMITS:
            return found[0] if len(found) == 1 else None
    return None
