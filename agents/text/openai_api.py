"""Any OpenAI-compatible server as a model, and the agent `openai:MODEL[@URL][,OPTION=VALUE...]`."""

import json
import os
import re
import threading
from typing import Any
from urllib.parse import urlsplit

from agents.extras import require
from agents.text.llm import MAX_RETRIES, Reply, TextAgent
from tabletop.inputs.checks import known_keys, number_in, whole_number

PREFIX = "openai:"
_OF_THE_AGENT = ("retries", "events", "talk", "shuffle")
_OF_THE_CONNECTION = ("timeout", "max_retries")
_NUMBERS = (*_OF_THE_CONNECTION, "temperature", "top_p", "seed", "max_tokens", "max_completion_tokens")
_WORDS = {"true": True, "false": False, "none": None}
_ENDINGS = (None, "", "stop", "eos", "eos_token", "end_turn", "stop_sequence", "tool_calls")  # of a whole reply
_connecting = threading.Lock()


class OpenAIModel:
    """The `openai` package retries and times out. The key is read from `OPENAI_API_KEY`, and goes into no file.

    base_url: by default `OPENAI_BASE_URL`, or else OpenAI's own.
    timeout, max_retries: for that package.
    request: further fields of each request, such as `temperature` and `max_tokens`.
    """

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        *,
        timeout: float | None = None,
        max_retries: int | None = None,
        **request: Any,
    ) -> None:
        require("openai", "A model on an OpenAI-compatible server")
        if "api_key" in request or (base_url and ("@" in urlsplit(base_url).netloc or urlsplit(base_url).query)):
            raise ValueError("Give the key in the variable OPENAI_API_KEY: an agent's name and address are stored.")
        if not (base_url or os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_KEY")):
            raise ValueError(f"Set OPENAI_API_KEY, or name a server, as in {PREFIX}{model}@http://127.0.0.1:8080/v1.")
        if max_retries is not None:
            max_retries = whole_number("max_retries", max_retries, 0, MAX_RETRIES)
        given = {"base_url": base_url, "timeout": timeout, "max_retries": max_retries}
        self._connection: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        self._request = {"model": model, **request}
        self._client: Any = None
        self.version = json.dumps(self._request, sort_keys=True, default=str)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_client": None}  # which holds the key

    def __call__(self, prompt: str) -> Reply:
        found = self._connected().chat.completions.create(
            messages=[{"role": "user", "content": prompt}], **self._request
        )
        choices = getattr(found, "choices", None)
        has_error = any(getattr(part, "error", None) for part in [found, *(choices or ())])
        if choices is None or has_error or (choices and choices[0].finish_reason == "error"):
            # An outage must not be scored as play.
            raise ValueError(f"The server's answer is not a chat completion: {str(found)[:500]}")
        asked, given = (getattr(found.usage, name, None) for name in ("prompt_tokens", "completion_tokens"))
        if not choices:
            return Reply(None, asked, given)
        content = choices[0].message and choices[0].message.content
        if isinstance(content, list):
            content = "".join(part.get("text", "") for part in content if part.get("type") == "text")
        return Reply(content, asked, given, choices[0].finish_reason not in _ENDINGS)

    def _connected(self) -> Any:
        import openai

        with _connecting:
            if self._client is None:  # a local server needs no key, but the package does
                self._client = openai.OpenAI(api_key=os.environ.get("OPENAI_API_KEY") or "none", **self._connection)
            return self._client


def openai_agent(text: str) -> TextAgent:
    named, *entries = text.strip()[len(PREFIX) :].split(",")
    model, *address = re.split(r"@(?=https?://)", named, maxsplit=1)
    if not model.strip() or not all("=" in entry for entry in entries) or re.search(r"@[\w.]+:\d", model):
        raise ValueError(f"Name the model as in {PREFIX}MODEL, or {PREFIX}MODEL@http://HOST:PORT/v1,temperature=0.")
    if len({entry.partition("=")[0].strip() for entry in entries}) < len(entries):
        raise ValueError(f"{text} gives an option twice.")
    given = {name.strip(): value.strip() for name, _, value in (entry.partition("=") for entry in entries)}
    texts = known_keys("option of a model", given, (*_OF_THE_AGENT, *_NUMBERS, "reasoning_effort", "stop"))
    options = {name: _value(name, value) for name, value in texts.items()}
    own = {name: options.pop(name) for name in _OF_THE_AGENT if name in options}
    # These change no reply, so a stopped match may go on with others.
    kept = [entry for entry, name in zip(entries, texts, strict=True) if name not in _OF_THE_CONNECTION]
    return TextAgent(OpenAIModel(model.strip(), *address, **options), name=",".join([PREFIX + named, *kept]), **own)


def _value(name: str, text: str) -> Any:
    if name == "stop":
        return text.replace(r"\n", "\n")
    if name == "reasoning_effort":
        return text.lower()
    value = _WORDS.get(text.lower(), number_in(text))
    if name in _NUMBERS and isinstance(value, str | bool):
        raise ValueError(f"{name} must be a number, not {text!r}.")
    return value
