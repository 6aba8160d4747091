"""Where a model's reasoning ends and its final answer starts, for servers that send both as one text."""

import re

_TAG = r"(?:\w+:)?(?:think|thinking|thought|reasoning|analysis|scratchpad)"
_STARTS = (
    rf"[<\[◁]{_TAG}[>\]▷]",  # DeepSeek, Qwen, GLM, Mistral, Kimi, Seed, MiniMax
    r"<\|channel\|>(?!\s*final)",  # gpt-oss
    r"(?-i:\Aanalysis(?!:)|assistant ?(?:analysis|commentary))",  # the same, without its special tokens
    r"<\|channel>",  # Gemma
    r"<\|start_thinking\|>",  # Cohere
    r"<\|open\|>think<\|sep\|>",  # Kimi K3
    r"to=self<\|message\|>",  # Muse
    r"here(?: is|'s) my thought process:",  # Granite
)
_ENDS = (
    rf"[<\[◁]/{_TAG}[>\]▷]",
    r"<\|channel\|>\s*final\s*(?:<\|constrain\|>\s*\w+\s*)?<\|message\|>",
    r"(?-i:assistant ?final|\Afinal(?=[A-Z\d{*]))",
    r"<channel\|>",
    r"<\|end_thinking\|>",
    r"<\|close\|>think<\|sep\|>",
    r"to=user<\|message\|>",
    r"here(?: is|'s) my response:",
)
_WRAPPERS = (
    r"</?(?:response|final|output)>",
    r"<\|(?:start|end)_(?:response|text)\|>",
    r"<\|(?:open|close)\|>(?:response|message)<\|sep\|>",
    r"<\|(?:begin|end)_of_box\|>",
)
_START = re.compile("|".join(_STARTS), re.IGNORECASE)
_END = re.compile("|".join(_ENDS), re.IGNORECASE)
_WRAPPER = re.compile("|".join(_WRAPPERS), re.IGNORECASE)
_SPECIAL_TOKEN = re.compile(r"<[|\uff5c][^<>\s]{1,40}>|</s>|<eos>|<end_of_turn>|<turn\|>|<seed:eos>")


def final_answer(reply: str) -> str | None:
    """Return what follows the reply's reasoning, or `None` if that has no clear end.

    Reasoning needs no opening mark, since many chat templates put that into the prompt.
    """
    reply = reply.strip()
    *earlier, text = _START.split(reply)
    ends = _END.findall(text)
    if earlier and not ends:
        return None
    if len(set(ends)) < len(ends):  # one of them may be quoted from another player
        return None
    if not ends and reply.startswith("thought\n"):  # Gemma without its special tokens, where nothing marks the end
        text = text.rpartition("\n")[2]
    answer = _WRAPPER.sub("", _END.split(text)[-1])
    answer, *after_tokens = _SPECIAL_TOKEN.split(answer)
    if "".join(after_tokens).strip():  # a channel that is unknown here, or a further turn
        return None
    return answer
