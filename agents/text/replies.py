"""Reading a reply's final answer. Nothing earlier counts, and an answer that the reply goes on to doubt is unclear."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from agents.text.clauses import (
    COMMITS,
    CONDITIONS,
    DOUBTS,
    RETRACTIONS,
    clauses_of,
    named,
    only_confirm,
    opening_move,
    set_of,
    states_an_intent,
    words_of,
)
from tabletop.core.moves import Move
from tabletop.play.remarks import LONGEST_SPEECH

_LONGEST = 8000  # of a longer reply only the end is read, which is where the answer is
_NAMES = "move|answer|action|choice"
_THINKING = "think|thinking|reasoning|analysis"
_THOUGHTS = re.compile(rf"^.*[<\[]/(?:{_THINKING})[>\]]", re.DOTALL | re.IGNORECASE)
_UNFINISHED_THOUGHT = re.compile(rf"[<\[](?:{_THINKING})[>\]]", re.IGNORECASE)
_MARKUP = re.compile(r"</?(?:response|final|output)>|<\|\w+\|>|</s>|<end_of_turn>|\\text(?=\{)", re.IGNORECASE)
_TAGGED = re.compile(rf"<((?:final_)?(?:{_NAMES}))>(.*?)</\1>|\\boxed\{{(.*?)\}}", re.DOTALL | re.IGNORECASE)
_LABEL = re.compile(rf"\b(?:{_NAMES})[\"'*`_ ]{{0,4}}[:=\uff1a]", re.IGNORECASE)
_SAY = re.compile(r"<say>|\bsay[*_]{0,2}:[*_ ]*", re.IGNORECASE)
_LONG_SPEECH = re.compile(rf"((?:{_SAY.pattern}).{{{2 * LONGEST_SPEECH}}}).+", re.IGNORECASE)
_QUOTED = re.compile(r"[\"\u201c]([^\"\u201d]*)[\"\u201d](?=[^\"\u201d\n]*$)", re.MULTILINE)
_STRUCK_OUT = re.compile(r"~~|[\u274c\u2717\u2718]")
_LIST_ITEM = re.compile(r"\s*(?:[-*\u2022]|\d+[.)])\s")
_OF_AN_ANSWER = COMMITS | set_of("here your recommended selected optimal revised corrected legal obvious only")


class Reading(NamedTuple):
    move: Move | None
    fault: str = ""  # why there is none, for the model
    speech: str | None = None


def read_move(reply: str, moves: Sequence[Move]) -> Move | None:
    """The reply's final answer, which names a move by its text or by its number from 1."""
    return read_reply(reply, moves).move


def read_typed(line: str, moves: Sequence[Move]) -> Move | None:
    """A person's line must be a move or its number and no more, so that `help play beer` plays nothing."""
    return named(words_of(line), moves)


def read_reply(reply: str, moves: Sequence[Move]) -> Reading:
    text = _MARKUP.sub("", _THOUGHTS.sub("", reply)).replace("\r\n", "\n").replace("\r", "\n").strip()
    if _UNFINISHED_THOUGHT.search(text):
        return Reading(None, "It ended within its reasoning.")
    text = (text if text.endswith(("}", "```")) else _LONG_SPEECH.sub(r"\1", text))[-_LONGEST:]
    text, speech = _from_json(text) or _without_speech(text, moves)
    text = _STRUCK_OUT.sub(" not ", _TAGGED.sub(lambda found: f"Move: {found[2] or found[3] or ''}\n", text))
    labels = list(_LABEL.finditer(text))
    if labels and not words_of(text[labels[-1].end() :]):  # an empty one, at the very end
        text = text[: labels.pop().start()]
    if not words_of(text):
        return Reading(None, "It had no answer.")
    if labels and _is_final(text, labels, moves):
        clauses = clauses_of(re.sub(r"^(\W*\d+) +(?=[^\W\d])", r"\1,", text[labels[-1].end() :]))
        if (move := opening_move(clauses[0], moves)) is None:
            return Reading(None, f"Your answer {' '.join(clauses[0].words)[:80]!r} is not one of the legal moves.")
        if not only_confirm(clauses[1:], move, moves):
            return Reading(None, "It went on after the answer, so that may not have been final.")
        return Reading(move, speech=speech)
    move = None if labels and "\n" not in text[labels[-1].end() :].strip() else _in_last_line(text, moves)
    return Reading(move, "" if move else "It did not end with one of the legal moves as its answer.", speech)


def _from_json(text: str) -> tuple[str, str | None] | None:
    """A reply that ends in a JSON object, with that as a labelled answer, and its speech."""
    bare = text.removesuffix("```").rstrip()
    for start in [index for index, mark in enumerate(bare) if mark == "{"][:20] if bare.endswith("}") else ():
        with suppress(ValueError, RecursionError):
            fields = {key.lower(): value for key, value in json.loads(bare[start:]).items()}
            speech = fields.pop("say", None)
            keys = [key for key in fields if re.fullmatch(rf"(?:(?:final|revised)_)?(?:{_NAMES}|decision)", key)]
            later = list(fields.values())[list(fields).index(keys[0]) :] if keys else []
            if not keys or RETRACTIONS & {*words_of(str(later))}:
                return "?", None
            lead, said = _without_speech(re.sub(r"```\w*\s*$", "", bare[:start]), ())
            answer = ", ".join(str(fields[key]) for key in keys)
            return f"{lead}Move: {answer}", speech if isinstance(speech, str) else said
    return None


def _without_speech(text: str, moves: Sequence[Move]) -> tuple[str, str | None]:
    """Only the last speech is heard, and only if it is next to the answer: any other may be a draft."""
    kept, speech, rest, start = "", None, text, 0
    while found := _SAY.search(rest, start):
        line = rest[: found.start()].rpartition("\n")[2]
        is_own_line = not re.search(r"[^\W\d_]", line)
        if not (is_own_line or _LABEL.search(line) or line.rstrip().endswith((".", "!", ">"))):
            start = found.end()
            continue
        kept += rest[: found.start() - len(line) * is_own_line]
        rest, start = rest[found.end() :], 0
        if not _LABEL.search(rest.lstrip().partition("\n")[0]):
            rest = rest.lstrip()
        speech = rest.partition("\n")[0]
        if quoted := _QUOTED.match(rest):
            speech, rest = quoted[1], re.sub(r"^ *\([^\n]*", "", rest[quoted.end() :])  # an aside is not for the table
            continue
        if (label := _LABEL.search(speech)) and not (is_own_line and _LABEL.search(kept + rest[len(speech) :])):
            speech = speech[: label.start()]
            kept += "" if is_own_line else " or "  # unclear: it could be the answer, or more of the speech
        rest = rest[len(speech) :]
    if speech is None:
        return text, None
    if _LABEL.search(kept) and _is_more_speech(rest, moves):
        rest = ""
    is_draft = len([line for line in rest.splitlines() if words_of(line)]) > 1 and not _LABEL.search(kept)
    return kept + rest, None if is_draft else speech.removesuffix("</say>").strip(' "*_`') or None


def _is_more_speech(text: str, moves: Sequence[Move]) -> bool:
    words = words_of(text)
    if _LABEL.search(text) or _TAGGED.search(text) or DOUBTS & {*words} or states_an_intent(words):
        return False
    return not any(named(clause.words, moves) for clause in clauses_of(text))


def _is_final(text: str, labels: Sequence[re.Match[str]], moves: Sequence[Move]) -> bool:
    """Whether the last label gives the answer, unlike that of `A tempting move:` or `Backup move:`."""
    *earlier, line = text[: labels[-1].start()].split("\n")
    above = next((each for each in reversed(earlier) if words_of(each)), "")
    sentence = re.split(r"[.!?]", line)[-1]
    lead = [] if sentence.rstrip(" *_`\"'").endswith(tuple(",;:\u2013\u2014")) else _last_clause(sentence)
    if CONDITIONS & {*words_of(sentence)}:
        return False
    if not words_of(line):
        listed = _LABEL.search(above)
        if listed and not words_of(above[: listed.start()]) and read_typed(above[listed.end() :], moves):
            return read_typed(above[listed.end() :], moves) == read_move(text[labels[-1].start() :], moves)
        return not (above.rstrip(" *").endswith(":") and DOUBTS & {*_last_clause(above)})
    if _OF_AN_ANSWER.issuperset(lead):
        return True
    is_run_on = len(lead) > 2 and labels[-1][0][0].isupper()  # a sentence that lacks its full stop
    return len(labels) == 1 and not DOUBTS & {*lead} and (is_run_on or lead[-1] in COMMITS | {"next"})


def _last_clause(text: str) -> list[str]:
    return next((clause.words for clause in reversed(clauses_of(text))), [])


def _in_last_line(text: str, moves: Sequence[Move]) -> Move | None:
    *earlier, line = [each for each in text.splitlines() if words_of(each)]
    above = earlier[-1].strip(" *") if earlier else ""
    lead_in = _last_clause(above)
    is_about_another = above.endswith(":") and (DOUBTS & {*lead_in} or lead_in[-1] not in COMMITS)
    if (_LIST_ITEM.match(above) and _LIST_ITEM.match(line)) or is_about_another or above.endswith(" seat"):
        return None
    clauses, lead = clauses_of(line), list[str]()
    for index, clause in enumerate(clauses):
        lead = [] if clause.starts_sentence else lead
        if _concludes(lead, clause.words) and (move := opening_move(clause, moves)):
            if only_confirm(clauses[index + 1 :], move, moves):
                # An earlier choice makes this a later step of a plan.
                before = [*clauses_of("\n".join(earlier)), *clauses[:index]]
                chosen = {opening_move(each, moves) for each in before if each.words[0] == "i" and each.starts_sentence}
                return move if {read_typed(above, moves), *chosen} <= {None, move} else None
            if clause.words[0].isdecimal():  # a number and a move that disagree
                return None
        elif index == 0 and len(clause.words) == 1 and clause.words[0].lstrip("-").isdecimal():
            return None
        lead += clause.words
    return None


def _concludes(lead: Sequence[str], words: Sequence[str]) -> bool:
    """Whether a clause may be the answer after this start of its sentence. In `I hold bang, missed` it is not."""
    if COMMITS.issuperset(lead):
        return True
    if CONDITIONS & {*lead} or "would" in words or "d" in words:
        return False
    gives_a_reason = lead[0] in ("since", "because", "as", "given", "based")
    return words[0] in ("so", "therefore") or (gives_a_reason and words[0] in ("i", "my", "the", "let"))
