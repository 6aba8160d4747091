"""What a server's chat completion means: a reply, or an outage that must never be scored as play."""

from typing import Any

from agents.text.llm import Reply

# Values of `finish_reason`. Any other, such as `abort` or `insufficient_system_resource`, is an outage.
_COMPLETE = ("", "stop", "eos", "eos_token", "end_turn", "stop_sequence", "tool_calls", "function_call")
_TOO_LONG = ("length", "max_tokens", "model_length", "repetition")
_FILTERED = ("content_filter", "refusal", "safety", "sensitive", "recitation")
_SMALLEST_CONTEXT = 64  # tokens; a smaller count is a placeholder, or leaves out what the server had cached


def reply_of(completion: Any) -> Reply:
    """Return the reply in a completion of the `openai` package.

    Raises:
        ValueError: If the server has failed. Some report that inside an answer whose HTTP status is 200.
    """
    choice = (getattr(completion, "choices", None) or [None])[0]
    message = getattr(choice, "message", None)
    ending = str(getattr(choice, "finish_reason", None) or "").lower()
    has_error = any(getattr(part, "error", None) for part in (completion, choice))
    if has_error or ending == "error" or (message is None and ending not in _FILTERED):
        raise ValueError(f"The server's answer is not a chat completion: {str(completion)[:500]}")
    if ending not in (*_COMPLETE, *_TOO_LONG, *_FILTERED):
        raise ValueError(f"The server did not finish its reply: its finish_reason is {ending[:80]!r}.")
    content = getattr(message, "content", None)
    reasoning = getattr(message, "reasoning_content", None) or getattr(message, "reasoning", None)
    refusal = getattr(message, "refusal", None)
    reply = Reply(
        content if isinstance(content, str) else _parts(content, "text"),
        prompt_tokens=getattr(completion.usage, "prompt_tokens", None),
        reply_tokens=getattr(completion.usage, "completion_tokens", None),
        is_cut_off=ending not in _COMPLETE,
        reasoning=str(reasoning) if reasoning else _parts(content, "thinking"),
        refusal=str(refusal) if refusal else _parts(content, "refusal"),
    )
    if not (ending or reply.strip() or reply.refusal):
        raise ValueError("The server did not finish its reply: it has no finish_reason and no content.")
    return reply


def check_whole_prompt(prompt: str, tokens: int | None) -> None:
    """Raise an error if the server has counted too few tokens to have read the whole prompt."""
    words = len(prompt.split())
    if tokens is not None and _SMALLEST_CONTEXT <= tokens < words:  # a word takes at least one token
        raise ValueError(
            f"The server has truncated the prompt: it read only {tokens:,} tokens of a prompt with {words:,} words. "
            "Give it a longer context (in Ollama, with OLLAMA_CONTEXT_LENGTH), or list fewer `events`. If the "
            "server's count of tokens is simply wrong, set check_prompt=false."
        )


def _parts(content: list[dict[str, Any]] | None, kind: str) -> str | None:
    """The text of one kind in a content that is a list of parts. Mistral's `thinking` is such a list again."""
    values = [part.get(kind) for part in content if part.get("type") == kind] if isinstance(content, list) else []
    texts = [value if isinstance(value, str) else _parts(value, "text") for value in values]
    return "".join(text for text in texts if text) or None
