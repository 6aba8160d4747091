"""Reading a move, and any speech, from the last lines of a reply's final answer.

Only the forms that the manual lists are read. Any other gets a retry, since a guess would be scored as play.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from agents.text.reasoning import final_answer
from agents.text.spellings import mentions_another, named_move
from tabletop.core.moves import Move

_NAMES = "move|answer|action|choice"
_LABEL = rf"(?:(?:my|the) )?(?:final )?(?:{_NAMES}) ?[:\uff1a]"
_ANY_LABEL = re.compile(_LABEL, re.IGNORECASE)
_LABELLED = re.compile(rf"(?:{_LABEL} ?)+(.*)", re.IGNORECASE)
_LABEL_AFTER_SENTENCE = re.compile(rf"(?<=[^\d\s][.!?\"\u201d]) ?(?={_LABEL})|(?<=\d\.) (?={_LABEL})", re.IGNORECASE)
_SAY_AFTER_MOVE = re.compile(r" (?=say:)", re.IGNORECASE)
_SAY = re.compile(r"say: ?(.*)", re.IGNORECASE)
_MARKDOWN = re.compile(r"```\w*|^#+ |(?<!\d)(?:\*\*|`)|(?:\*\*|`)(?!\d)")
_TAGGED = re.compile(rf"<((?:final_)?(?:{_NAMES}|say))>([^<]*)</\1>", re.IGNORECASE)
_BOXED = re.compile(
    rf"(?:the (?:final )?(?:{_NAMES}) is:? )?\${{0,2}}\\boxed\{{(?:\\text\{{([^{{}}]*)\}}|([^{{}}]*))\}}\${{0,2}}",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r"(?:so )?(?:i choose(?: option)?|i will|it seems best to) (.+)", re.IGNORECASE)
_WITH_REASON = re.compile(r"(.+?)[,.]? (?:because|since|reason:) ([\w '\u2019]+)\.?", re.IGNORECASE)
_LONGEST_REASON = 1000  # characters
_MOST_BRACES = 20  # how many of the last opening braces are tried as the start of a JSON object
_NO_ANSWER = 'It did not end with "Move:" and one of the legal moves.'


class Reading(NamedTuple):
    """What a reply was read as."""

    move: Move | None
    fault: str = ""  # why there is none, for the model
    speech: str | None = None


def read_move(reply: str, moves: Sequence[Move]) -> Move | None:
    """Return the move of the reply's final answer, which names it by its text or by its number from 1."""
    return read_reply(reply, moves).move


def read_typed(line: str, moves: Sequence[Move]) -> Move | None:
    """Return a person's move. The line must be a move and no more, so that `help play beer` plays nothing."""
    return named_move(line, moves)


def read_reply(reply: str, moves: Sequence[Move]) -> Reading:
    """Return the move and the speech of the reply's final answer, or the reason why it has no clear move."""
    answer = final_answer(reply)
    if answer is None:
        return Reading(None, "Its reasoning had no clear end.")
    lines = _lines(answer)
    speech_after = _SAY.fullmatch(lines.pop()) if lines and _SAY.match(lines[-1]) else None
    if not lines:
        return Reading(None, "It had no answer.")
    *earlier, last = lines
    speech = speech_after or (_SAY.fullmatch(earlier[-1]) if earlier else None)  # any other may be a draft
    earlier = [line for line in earlier if not _SAY.match(line)]

    labelled = _LABELLED.fullmatch(last)
    move = _stated_move(last, moves)
    if move is None:
        fault = f"Your answer {labelled[1][:80]!r} is not one of the legal moves." if labelled else _NO_ANSWER
        return Reading(None, fault)
    if earlier and not _stands_alone(move, earlier, bool(labelled), moves):
        return Reading(None, "It was unclear whether its last line was the final answer.")
    return Reading(move, speech=_words(speech[1]) if speech else None)


def _lines(answer: str) -> list[str]:
    """The answer's lines, with each move and each speech on a labelled line of its own."""
    answer = _with_json_as_lines(answer)
    answer = _TAGGED.sub(_tag_as_label, answer)
    answer = _BOXED.sub(lambda box: f"Move: {box[1] or box[2] or ''}", answer)
    lines: list[str] = []
    for written in answer.splitlines():
        line = " ".join(_MARKDOWN.sub("", written.strip()).split())
        for piece in _LABEL_AFTER_SENTENCE.split(line):
            lines += _SAY_AFTER_MOVE.split(piece, maxsplit=1) if _LABELLED.match(piece) else [piece]
    return _joined([line for line in lines if line])


def _joined(lines: list[str]) -> list[str]:
    """Join a label that stands alone to the next line, and a `Reason:` to the move above it."""
    joined: list[str] = []
    for line in lines:
        above = joined[-1].lower() if joined else ""
        is_bare_label = above == "say:" or _ANY_LABEL.fullmatch(above)
        is_reason = line.lower().startswith("reason:") and _LABELLED.match(above)
        if is_bare_label or is_reason:
            joined[-1] += f" {line}"
        else:
            joined.append(line)
    return joined


def _tag_as_label(tag: re.Match[str]) -> str:
    text = tag[2].strip()
    if tag[1].lower() == "say":
        return f"\nSay: {text}\n"
    if "\n" in text or _ANY_LABEL.search(text):  # some models put their whole answer into `<answer>`
        return text
    return f"Move: {text}"


def _with_json_as_lines(answer: str) -> str:
    """If the answer ends with a JSON object that holds a move, write that object as labelled lines."""
    text = answer.rstrip().removesuffix("```").rstrip()
    if not text.endswith("}"):
        return answer
    for brace in list(re.finditer("{", text))[-_MOST_BRACES:]:
        with suppress(ValueError, RecursionError):
            fields = json.loads(text[brace.start() :], object_pairs_hook=list)  # a dict would hide a repeated key
            return text[: brace.start()] + _fields_as_lines(fields)
    return answer


def _fields_as_lines(fields: list[tuple[str, object]]) -> str:
    moves = []
    speeches = []
    for key, value in fields:
        if re.fullmatch(rf"(?:final_)?(?:{_NAMES})", key, re.IGNORECASE):
            moves.append(f"Move: {json.dumps(value)}")
        elif key.lower() == "say":
            if isinstance(value, str):
                speeches.append(f"Say: {' '.join(value.split())}")
        elif not key.lower().startswith("reason"):
            raise ValueError(f"The key {key!r} could change the move's meaning.")
    if not 1 <= len(moves) <= 2:  # its number and its text, which must agree
        raise ValueError("It does not hold one move.")
    return "\n".join(moves + speeches)


def _stated_move(line: str, moves: Sequence[Move]) -> Move | None:
    """The move that this line states, with or without a label, and with at most one plain reason."""
    if labelled := _LABELLED.fullmatch(line):
        line = labelled[1]
    if sentence := _SENTENCE.fullmatch(line):
        line = sentence[1]
    with_reason = _WITH_REASON.fullmatch(line) if len(line) <= _LONGEST_REASON else None
    if not with_reason:
        return named_move(line, moves)
    move = named_move(with_reason[1], moves)
    reason = with_reason[2]
    if move is None or mentions_another(reason, move, moves):
        return None
    has_other_number = re.search(r"\d", reason.lower().replace(f"seat {move.target}", ""))
    return None if has_other_number else move


def _stands_alone(move: Move, earlier: list[str], is_labelled: bool, moves: Sequence[Move]) -> bool:
    """Whether the last line is the answer, and not an item of a list, a step of a plan or the end of a sentence."""
    above = earlier[-1]
    if above.endswith(":"):
        return False
    if is_labelled:
        return not _ANY_LABEL.search(above) or _stated_move(above, moves) == move
    text = " ".join(earlier)
    if _ANY_LABEL.search(text) or mentions_another(text, move, moves) or _stated_move(above, moves):
        return False
    return above.endswith((".", "!"))


def _words(speech: str) -> str | None:
    """What is meant for the table: of a quotation only what is within it, and no aside at the end."""
    if quoted := re.match(r"[\"\u201c]([^\"\u201d]*)[\"\u201d]", speech):
        return quoted[1] or None
    return re.sub(r"\([^()]*\)\.?$", "", speech).strip(' "*_') or None
