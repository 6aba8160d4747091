"""Any OpenAI-compatible server as a model, and the agent `openai:MODEL[@URL][,OPTION=VALUE...]`."""

import difflib
import hashlib
import inspect
import json
import math
import os
import re
import threading
from typing import Any
from urllib.parse import urlsplit

from agents.extras import require
from agents.text.completions import check_whole_prompt, reply_of
from agents.text.llm import MAX_RETRIES, Reply, TextAgent
from tabletop.core.ruleset import Json
from tabletop.inputs.checks import flag, known_keys, number_in, whole_number

PREFIX = "openai:"
_AGENT_OPTIONS = ("retries", "events", "talk", "shuffle", "earlier_games")
_CONNECTION_OPTIONS = ("timeout", "max_retries", "check_prompt")
_OPENAI_FIELDS = ("temperature", "top_p", "seed", "max_tokens", "max_completion_tokens")
_PENALTIES = ("presence_penalty", "frequency_penalty", "repetition_penalty", "repeat_penalty")
_SERVERS_FIELDS = ("top_k", "min_p", "typical_p", "min_tokens")
_NUMERIC_OPTIONS = ("timeout", "max_retries", *_OPENAI_FIELDS, *_PENALTIES, *_SERVERS_FIELDS)
_OPTIONS = (*_AGENT_OPTIONS, *_NUMERIC_OPTIONS, "check_prompt", "reasoning_effort", "stop")
_EXTRA = "extra_body."
_WORDS = {"true": True, "false": False, "none": None}
_USUAL_TIMEOUT = 600  # seconds, as in the `openai` package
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
        timeout: Seconds to wait for a reply, or `None` to wait without a limit.
        max_retries: How often the `openai` package repeats a request that has failed.
        check_prompt: Whether to raise an error when the server's count of tokens shows that it has truncated the
            prompt.
        **request: Further fields of each request, such as `temperature`, or a server's own, such as `top_k`.

    Example:
        >>> model = agents.OpenAIModel("small", "http://127.0.0.1:8080/v1", temperature=0)
        >>> agent = agents.TextAgent(model, name="small")
    """

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        *,
        timeout: float | None = _USUAL_TIMEOUT,
        max_retries: int | None = None,
        check_prompt: bool = True,
        **request: Any,
    ) -> None:
        require("openai", "A model on an OpenAI-compatible server")
        if "api_key" in request | (request.get("extra_body") or {}) or (base_url and _may_hold_key(base_url)):
            raise ValueError(
                "Give the key in the variable OPENAI_API_KEY instead, because an agent's name and address are stored "
                "with its results."
            )
        if not (base_url or os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_KEY")):
            raise ValueError(f"Set OPENAI_API_KEY, or name a server, as in {PREFIX}{model}@http://127.0.0.1:8080/v1.")
        if max_retries is not None:
            max_retries = whole_number("max_retries", max_retries, 0, MAX_RETRIES)
        if isinstance(timeout, int | float) and not 0 < timeout < math.inf:
            raise ValueError(f"timeout must be a positive number of seconds, or none, not {timeout}.")
        _check_fields(request)
        given = {"base_url": base_url, "max_retries": max_retries}
        self._connection: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        if timeout != _USUAL_TIMEOUT:  # the package's own default also gives up soon on a host that does not answer
            self._connection["timeout"] = timeout
        self._checks_prompt = flag("check_prompt", check_prompt)
        self._request = {"model": model, **request}
        self._client: Any = None
        self._client_variables = ""  # a digest of the environment variables with which the client was made
        self.version = json.dumps(self._request, sort_keys=True, default=str)

    @property
    def identity(self) -> Json:
        """The server, the model and the request's fields, under the current environment variables.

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
        """Send a prompt as a chat of one message, and return the reply.

        Raises:
            ValueError: If the server has failed, or has truncated the prompt.
        """
        create = self._connected().chat.completions.create
        known = inspect.signature(create).parameters
        arguments = {name: value for name, value in self._request.items() if name in known}
        servers_own = {name: value for name, value in self._request.items() if name not in known}
        if servers_own:
            arguments["extra_body"] = servers_own | (arguments.get("extra_body") or {})
        reply = reply_of(create(messages=[{"role": "user", "content": prompt}], **arguments))
        if self._checks_prompt:
            check_whole_prompt(prompt, reply.prompt_tokens)
        return reply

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


def _check_fields(request: dict[str, Any]) -> None:
    """Most servers ignore a field that they do not know, so a mistake would go unnoticed."""
    for name in request:
        if name in _AGENT_OPTIONS:
            raise ValueError(f"{name} is an argument of TextAgent, not a field of a request.")
        if name == "messages" or (name == "stream" and request[name]):
            raise ValueError(f"{name} cannot be set: each call sends one prompt and waits for the whole reply.")
        near = difflib.get_close_matches(name.lower(), _OPTIONS, n=1, cutoff=0.85)
        if near and name not in _OPTIONS:
            raise ValueError(f"Unknown field {name!r}. Did you mean {near[0]!r}? If not, put it into extra_body.")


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
    options: dict[str, Any] = {}
    named = [PREFIX + model_and_url]
    for entry, (option, value) in zip(entries, given.items(), strict=True):
        if option.startswith(_EXTRA):
            _set_nested(options, option, _WORDS.get(value.lower(), number_in(value)))
        else:
            (option,) = known_keys("option of a model", {option: value}, (*_OPTIONS, f"{_EXTRA}FIELD"))
            _set_nested(options, option, _value(option, value))
        # The connection's options change no reply. They stay out of the name, so a match may be resumed with others.
        if option not in _CONNECTION_OPTIONS:
            named.append(entry)

    name = ",".join(named)
    agent_options = {option: value for option, value in options.items() if option in _AGENT_OPTIONS}
    model_options = {option: value for option, value in options.items() if option not in _AGENT_OPTIONS}
    return TextAgent(OpenAIModel(model.strip(), *url, **model_options), name=name, **agent_options)


def _set_nested(options: dict[str, Any], path: str, value: object) -> None:
    """Set `options["a"]["b"]` for the path `a.b`."""
    *parents, key = path.split(".")
    for parent in parents:
        options = options.setdefault(parent, {})
        if not isinstance(options, dict):
            raise ValueError(f"The option {path} is nested inside another option that already has a value.")
    if key in options:
        raise ValueError(f"The model's name gives an option twice: {path}.")
    options[key] = value


def _value(name: str, text: str) -> Any:
    if name == "stop":
        return text.replace(r"\n", "\n")
    if name == "reasoning_effort":
        return text.lower()
    value = _WORDS.get(text.lower(), number_in(text))
    if name in _NUMERIC_OPTIONS and isinstance(value, str | bool):
        raise ValueError(f"{name} must be a number, not {text!r}.")
    return value
