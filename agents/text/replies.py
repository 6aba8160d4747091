"""Reading a move, and any speech, from the last lines of a reply's final answer.

Only the forms that the manual lists are read. Any other gets a retry, since a guess would be scored as play.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from agents.text.reasoning import final_answer, may_hold_a_draft
from agents.text.spellings import mentions_another, named_move
from tabletop.core.moves import Move

_NAMES = "move|answer|action|choice"
_LABEL = rf"(?:(?:my|the) )?(?:final )?(?:{_NAMES}) ?[:\uff1a]"
_ANY_LABEL = re.compile(_LABEL, re.IGNORECASE)
_LABELLED = re.compile(rf"(?:{_LABEL} ?)+(.*)", re.IGNORECASE)
_LABEL_AFTER_SENTENCE = re.compile(rf"(?<=[^\d\s][.!?\"\u201d]) ?(?={_LABEL})|(?<=\d\.) (?={_LABEL})", re.IGNORECASE)
_BEFORE_SAY = re.compile(r" (?=say:)", re.IGNORECASE)
_SAY = re.compile(r"say: ?(.*)", re.IGNORECASE)
_MARKDOWN = re.compile(r"```\w*|^#+ |(?<!\d)(?:\*\*|`)|(?:\*\*|`)(?!\d)")
_TAGGED = re.compile(rf"<((?:final_)?(?:{_NAMES}|say))>([^<]*)</\1>", re.IGNORECASE)
_BOXED = re.compile(
    rf"(?:the (?:final )?(?:{_NAMES}) is:? )?\${{0,2}}\\boxed\{{(?:\\text\{{([^{{}}]*)\}}|([^{{}}]*))\}}\${{0,2}}",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r"(?:so )?(?:i choose(?: option)?|i will|it seems best to) (.+)", re.IGNORECASE)
_WITH_REASON = re.compile(r"(.+?)[,.]? (?:because|since|reason:) ([\w '\u2019]+)\.?", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[.,;:!?](?: |$)| [-(\u2013\u2014]| (?:because|since) ", re.IGNORECASE)
_QUOTATION = re.compile(
    r"[\"\u201c\u201e\u00ab](.*?)[\"\u201c\u201d\u00bb]"
    r"|['\u2018](.*?)['\u2019](?!\w)"  # before a letter it is an apostrophe
)
_OPENING_QUOTES = "\"\u201c\u201e\u00ab'\u2018"
_OPENING_BRACKET = re.compile(r"(?<!\x1b)[(\[{\uff08\u3010]")  # after an escape, it is a part of a control code
_LONGEST_REASON = 1000  # characters
_MOST_BRACES = 20  # how many of the last opening braces are tried as the start of a JSON object

# Faults go into the prompts of retries, so other words would change the play of a match that resumes.
_UNFINISHED = "It ended within its reasoning."
_EMPTY = "It had no answer."
_ILLEGAL = "Your answer {!r} is not one of the legal moves."
_WENT_ON = "It went on after the answer, so that may not have been final."
_UNCLEAR = "It did not end with one of the legal moves as its answer."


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
        return Reading(None, _UNFINISHED)
    lines = _lines(answer, moves)
    speech_after = _SAY.fullmatch(lines.pop()) if lines and _SAY.match(lines[-1]) else None
    if not lines:
        return Reading(None, _EMPTY)
    *earlier, last = lines
    speech = speech_after or (_SAY.fullmatch(earlier[-1]) if earlier else None)  # any other may be a draft
    earlier = [line for line in earlier if not _SAY.match(line)]

    move = _stated_move(last, moves)
    if move is None:
        return Reading(None, _fault([*earlier, last], moves))
    if earlier and not _stands_alone(move, earlier, bool(_LABELLED.match(last)), moves):
        return Reading(None, _UNCLEAR)
    if speech is None or may_hold_a_draft(reply):
        return Reading(move)
    return Reading(move, speech=_words(speech[1]))


def _fault(lines: list[str], moves: Sequence[Move]) -> str:
    """What to tell the model of an answer whose last line states no move."""
    if not re.search(r"[^\W_]", _ANY_LABEL.sub("", " ".join(lines))):
        return _EMPTY
    answers = [labelled[1] for line in lines if (labelled := _LABELLED.fullmatch(line))]
    if not answers or not answers[-1]:
        return _UNCLEAR
    clause = _first_clause(answers[-1])
    if named_move(clause, moves):
        return _WENT_ON
    return _ILLEGAL.format(clause.lower().replace("_", " ").strip("\"'[]()")[:80])


def _first_clause(text: str) -> str:
    return _CLAUSE_END.split(text, maxsplit=1)[0]


def _lines(answer: str, moves: Sequence[Move]) -> list[str]:
    """The answer's lines, with each move and each speech on a labelled line of its own."""
    answer = _with_json_as_lines(answer)
    answer = _TAGGED.sub(_tag_as_label, answer)
    answer = _BOXED.sub(lambda box: f"Move: {box[1] or box[2] or ''}", answer)
    lines: list[str] = []
    for written in answer.splitlines():
        line = " ".join(_MARKDOWN.sub("", written.strip()).split())
        for piece in _LABEL_AFTER_SENTENCE.split(line):
            lines += _move_and_speech(piece, moves)
    return _joined([line for line in lines if line])


def _move_and_speech(line: str, moves: Sequence[Move]) -> list[str]:
    """Split the line at a `Say:` that follows a bare move. After other words it is a part of their sentence."""
    parts = _BEFORE_SAY.split(line, maxsplit=1)
    labelled = _LABELLED.fullmatch(parts[0])
    return parts if labelled and named_move(labelled[1], moves) else [line]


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
        return f" Say: {' '.join(text.split())}\n"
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
    return "\n".join(moves + (speeches or ["Say:"]))  # an empty speech, so that none before the object is heard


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
        return not any(_labels_another(line, move, moves) for line in earlier)
    text = " ".join(earlier)
    if _ANY_LABEL.search(text) or mentions_another(text, move, moves) or _stated_move(above, moves):
        return False
    return above.endswith((".", "!"))


def _labels_another(line: str, move: Move, moves: Sequence[Move]) -> bool:
    """Whether the line gives another answer, or names another move after a label within it, as in `Best move: 2`."""
    if _LABELLED.match(line):
        return _stated_move(line, moves) != move
    labelled_texts = _ANY_LABEL.split(line)[1:]
    return any(named_move(_first_clause(text), moves) not in (None, move) for text in labelled_texts)


def _words(speech: str) -> str | None:
    """What is meant for the table: of a quotation only what is within it, and no words from a bracket on."""
    speech = speech.lstrip(" *_")
    if speech.startswith(tuple(_OPENING_QUOTES)):
        quoted = _QUOTATION.match(speech)
        if quoted is None:  # an aside could start anywhere
            return None
        speech = quoted[1] or quoted[2] or ""
    bracket = _OPENING_BRACKET.search(speech)
    if bracket and any(character.isalpha() for character in speech[bracket.end() :]):
        speech = speech[: bracket.start()]
    return speech.strip(' "*_') or None
