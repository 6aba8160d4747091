"""Where a model's reasoning ends and its final answer starts, for servers that send both as one text."""

import re
from typing import NamedTuple


class _Marks(NamedTuple):
    """Patterns for the marks around one family's reasoning."""

    start: str
    end: str


_TAG = r"(?:\w+:)?(?:think|thinking|thought|reasoning|analysis|scratchpad)"
_TAGS = _Marks(rf"[<\[◁]{_TAG}[>\]▷]", rf"[<\[◁]/{_TAG}[>\]▷]")  # DeepSeek, Qwen, GLM, Mistral, Kimi, Seed, MiniMax
_GPT_OSS = (
    _Marks(r"<\|channel\|>(?!\s*final)", r"<\|channel\|>\s*final\s*(?:<\|constrain\|>\s*\w+\s*)?<\|message\|>"),
    _Marks(  # without its special tokens
        r"(?-i:\Aanalysis(?!:)|assistant ?(?:analysis|commentary))", r"(?-i:assistant ?final|\Afinal(?=[A-Z\d{*]))"
    ),
)
_GRANITE = _Marks(r"here(?: is|'s) my thought process:", r"(?m:^)[*# ]*here(?: is|'s) my response:")
_FAMILIES = (
    _TAGS,
    *_GPT_OSS,
    _GRANITE,
    _Marks(r"<\|channel>", r"<channel\|>"),  # Gemma
    _Marks(r"<\|start_thinking\|>", r"<\|end_thinking\|>"),  # Cohere
    _Marks(r"<\|open\|>think<\|sep\|>", r"<\|close\|>think<\|sep\|>"),  # Kimi K3
    _Marks(r"to=self<\|message\|>", r"to=user<\|message\|>"),  # Muse
)
_WRAPPERS = (
    r"</?(?:response|final|output)>",
    r"<\|(?:start|end)_(?:response|text)\|>",
    r"<\|(?:open|close)\|>(?:response|message)<\|sep\|>",
    r"<\|(?:begin|end)_of_box\|>",
)
_STARTS = "|".join(family.start for family in _FAMILIES)
# Granite's end is a plain phrase, which means nothing without its start.
_ENDS = "|".join(family.end for family in _FAMILIES if family != _GRANITE)
_MARK = re.compile(f"(?P<start>{_STARTS})|{_ENDS}", re.IGNORECASE)
_SPEECH = re.compile(r"\bsay[*_\"]*[:>]", re.IGNORECASE)
_WRAPPER = re.compile("|".join(_WRAPPERS), re.IGNORECASE)
_SPECIAL_TOKEN = re.compile(r"<[|\uff5c][^<>\s]{1,40}>|</s>|<eos>|<end_of_turn>|<turn\|>|<seed:eos>")


def final_answer(reply: str) -> str | None:
    """Return what follows the reply's reasoning, or `None` if that has no clear end."""
    reply = reply.strip()
    text = _after_reasoning(reply)
    if text is None:
        return None
    if may_hold_a_draft(reply):
        text = text.rpartition("\n")[2]
    answer, *after_tokens = _SPECIAL_TOKEN.split(_WRAPPER.sub("", text))
    if "".join(after_tokens).strip():  # a channel that is unknown here, or a further turn
        return None
    return answer


def may_hold_a_draft(reply: str) -> bool:
    """Whether the reply is Gemma's without its special tokens, where nothing parts the reasoning from the answer."""
    return reply.lstrip().startswith("thought\n") and "<channel|>" not in reply


def _after_reasoning(reply: str) -> str | None:
    position = 0
    while mark := _MARK.search(reply, position):
        line_before = reply[position : mark.start()].rpartition("\n")[2]
        if _SPEECH.search(line_before):  # the mark may be a part of the speech
            return None
        if position and not mark["start"]:  # only the first end can lack its start, which may be in the prompt
            return None
        end = _own_end(reply, mark) if mark["start"] else mark
        if end is None:
            return None
        position = end.end()
    return reply[position:]


def _own_end(reply: str, start: re.Match[str]) -> re.Match[str] | None:
    """The mark that closes this start. Other families' marks within the reasoning are only its text."""
    family = next(each for each in _FAMILIES if re.compile(each.start, re.IGNORECASE).match(reply, start.start()))
    opening = start[0]
    closing = re.escape(f"{opening[0]}/{opening[1:]}") if family == _TAGS else family.end
    end = re.compile(closing, re.IGNORECASE).search(reply, start.end())
    if end is None or family in _GPT_OSS:  # gpt-oss may open several channels before its final one
        return end
    is_opened_again = opening in reply[start.end() : end.start()]
    return None if is_opened_again else end
