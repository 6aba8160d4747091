"""Any OpenAI-compatible server as a model, and the agent `openai:MODEL[@URL][,OPTION=VALUE...]`."""

import hashlib
import json
import os
import re
import threading
from typing import Any
from urllib.parse import urlsplit

from agents.extras import require
from agents.text.llm import MAX_RETRIES, Reply, TextAgent
from tabletop.core.ruleset import Json
from tabletop.inputs.checks import known_keys, number_in, whole_number

PREFIX = "openai:"
_AGENT_OPTIONS = ("retries", "events", "talk", "shuffle")
_CONNECTION_OPTIONS = ("timeout", "max_retries")
_NUMERIC_OPTIONS = (*_CONNECTION_OPTIONS, "temperature", "top_p", "seed", "max_tokens", "max_completion_tokens")
_OPTIONS = (*_AGENT_OPTIONS, *_NUMERIC_OPTIONS, "reasoning_effort", "stop")
_WORDS = {"true": True, "false": False, "none": None}
# The values of `finish_reason` with which servers mark a reply that was not cut off.
_COMPLETE = (None, "", "stop", "eos", "eos_token", "end_turn", "stop_sequence", "tool_calls")
_OPENAI_URL = "https://api.openai.com/v1"
# The `openai` package sends these variables as headers. A project has its own models, and a gateway routes by header.
_HEADER_VARIABLES = ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_CUSTOM_HEADERS")
_VARIABLES = ("OPENAI_API_KEY", "OPENAI_BASE_URL", *_HEADER_VARIABLES)
_connecting = threading.Lock()


class OpenAIModel:
    """A model on an OpenAI-compatible server, as a function from a prompt to a `Reply`.

    The key is read from `OPENAI_API_KEY`, and goes into no file.

    Args:
        model: The server's name for the model.
        base_url: The server's address. By default it is `OPENAI_BASE_URL`, or else OpenAI's own.
        timeout: Seconds to wait for a reply, passed to the `openai` package.
        max_retries: How often that package repeats a request that has failed.
        **request: Further fields of each request, such as `temperature` and `max_tokens`.

    Example:
        >>> model = agents.OpenAIModel("small", "http://127.0.0.1:8080/v1", temperature=0)
        >>> agent = agents.TextAgent(model, name="small")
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
        if "api_key" in request or (base_url and _may_hold_key(base_url)):
            raise ValueError("Give the key in the variable OPENAI_API_KEY: an agent's name and address are stored.")
        if not (base_url or os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_KEY")):
            raise ValueError(f"Set OPENAI_API_KEY, or name a server, as in {PREFIX}{model}@http://127.0.0.1:8080/v1.")
        if max_retries is not None:
            max_retries = whole_number("max_retries", max_retries, 0, MAX_RETRIES)
        given = {"base_url": base_url, "timeout": timeout, "max_retries": max_retries}
        self._connection: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        self._request = {"model": model, **request}
        self._client: Any = None
        self._client_variables = ""  # a digest of the environment variables with which the client was made
        self.version = json.dumps(self._request, sort_keys=True, default=str)

    @property
    def identity(self) -> Json:
        """All that decides who answers, as the environment stands: the server, the model and the request's fields.

        It does not depend on `OPENAI_API_KEY`. Headers and queries, which may hold other secrets, are only hashed.
        """
        url = urlsplit(self._connection.get("base_url") or os.environ.get("OPENAI_BASE_URL") or _OPENAI_URL)
        host = url.netloc.rpartition("@")[2]
        request = dict(self._request)
        routing = [url.query, request.pop("extra_query", None), request.pop("extra_headers", None)]
        routing += [os.environ.get(name) for name in _HEADER_VARIABLES]
        return {
            "server": f"{url.scheme}://{host}{url.path.rstrip('/')}",
            "request": json.loads(json.dumps(request, default=str)),
            "routing": _digest(routing),
        }

    def __getstate__(self) -> dict[str, Any]:
        """Pickle it without its client, which holds the key."""
        return self.__dict__ | {"_client": None, "_client_variables": ""}

    def __call__(self, prompt: str) -> Reply:
        """Send a prompt as a chat of one message, and return the reply."""
        messages = [{"role": "user", "content": prompt}]
        completion = self._connected().chat.completions.create(messages=messages, **self._request)
        if _is_error(completion):  # an outage must not be scored as play
            raise ValueError(f"The server's answer is not a chat completion: {str(completion)[:500]}")
        prompt_tokens = getattr(completion.usage, "prompt_tokens", None)
        reply_tokens = getattr(completion.usage, "completion_tokens", None)
        if not completion.choices:
            return Reply(None, prompt_tokens, reply_tokens)
        choice = completion.choices[0]
        is_cut_off = choice.finish_reason not in _COMPLETE
        return Reply(_text_of(choice.message), prompt_tokens, reply_tokens, is_cut_off)

    def _connected(self) -> Any:
        """The client. It is made again if the environment has changed, so that `identity` names who answers."""
        import openai

        variables = _digest([os.environ.get(name) for name in _VARIABLES])
        with _connecting:
            if variables != self._client_variables:
                key = os.environ.get("OPENAI_API_KEY") or "none"  # a local server needs no key, but the package does
                self._client = openai.OpenAI(api_key=key, **self._connection)
                self._client_variables = variables
            return self._client


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


def _may_hold_key(url: str) -> bool:
    parts = urlsplit(url)
    return "@" in parts.netloc or bool(parts.query)


def _is_error(completion: Any) -> bool:
    """Some servers report an error inside an answer whose HTTP status is 200."""
    choices = getattr(completion, "choices", None)
    if choices is None or any(getattr(part, "error", None) for part in [completion, *choices]):
        return True
    return bool(choices) and choices[0].finish_reason == "error"


def _text_of(message: Any) -> str | None:
    content: str | list[dict[str, str]] | None = message.content if message else None
    if isinstance(content, list):  # of parts, of which some may be the model's reasoning
        return "".join(part.get("text", "") for part in content if part.get("type") == "text")
    return content


def openai_agent(text: str) -> TextAgent:
    """Make the agent that a name such as `openai:small@http://127.0.0.1:8080/v1,temperature=0` stands for.

    Raises:
        ValueError: If the name is malformed, or has an option that is unknown, repeated or of the wrong type.
    """
    model_and_url, *entries = text.strip()[len(PREFIX) :].split(",")
    model, *url = re.split(r"@(?=https?://)", model_and_url, maxsplit=1)
    url_lacks_scheme = re.search(r"@[\w.]+:\d", model)
    if not model.strip() or url_lacks_scheme or not all("=" in entry for entry in entries):
        raise ValueError(f"Name the model as in {PREFIX}MODEL, or {PREFIX}MODEL@http://HOST:PORT/v1,temperature=0.")

    given = {}
    for entry in entries:
        option, value = map(str.strip, entry.split("=", 1))
        if option in given:
            raise ValueError(f"{text} gives an option twice.")
        given[option] = value
    texts = known_keys("option of a model", given, _OPTIONS)  # this also mends their letter case
    options = {option: _value(option, value) for option, value in texts.items()}

    # The connection's options change no reply. They stay out of the name, so a match may be resumed with others.
    named = [entry for entry, option in zip(entries, options, strict=True) if option not in _CONNECTION_OPTIONS]
    name = ",".join([PREFIX + model_and_url, *named])
    agent_options = {option: value for option, value in options.items() if option in _AGENT_OPTIONS}
    model_options = {option: value for option, value in options.items() if option not in _AGENT_OPTIONS}
    return TextAgent(OpenAIModel(model.strip(), *url, **model_options), name=name, **agent_options)


def _value(name: str, text: str) -> Any:
    if name == "stop":
        return text.replace(r"\n", "\n")
    if name == "reasoning_effort":
        return text.lower()
    value = _WORDS.get(text.lower(), number_in(text))
    if name in _NUMERIC_OPTIONS and isinstance(value, str | bool):
        raise ValueError(f"{name} must be a number, not {text!r}.")
    return value
