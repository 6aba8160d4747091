"""Users' own bots: `file.py:Class`, a class, or an object, with `act(turn)` or `act_batch(turns)`."""

import hashlib
import inspect
import json
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from agents.specs import AgentRecipe
from agents.text.llm import TextAgent
from tabletop.core.fingerprints import digest
from tabletop.inputs.checks import unknown
from tabletop.inputs.users_code import users_code
from tabletop.play.lineup import BatchAgent, PythonAgent, Source, has_method


def is_bot(choice: object) -> bool:
    for name in ("act_batch", "act"):
        method = getattr(choice, name, None)
        if callable(method) and not is_torch_module(method):  # a network's activation layer is often called `act`
            return True
    return False


def is_belief_model(choice: object) -> bool:
    """Whether it is an object, or the class of one, with a method `beliefs`."""
    return callable(getattr(choice, "beliefs", None)) and not inspect.ismodule(choice)


def version_of(bot: object) -> str | None:
    """Its `version` attribute, which tells it from an earlier object of the same name."""
    version = getattr(bot, "version", None)
    if version is None or callable(version) or isinstance(version, property):
        return None
    return str(version)


def name_of(bot: object) -> str:
    """Its `name` attribute, or else the name of its class."""
    bot_class = bot if inspect.isclass(bot) else type(bot)
    return str(getattr(bot, "name", None) or bot_class.__name__)


def python_agent(bot: Any, name: str | None = None, file: Path | None = None) -> PythonAgent | BatchAgent:
    """A class with `act` is instantiated for each seat of each game. Anything else is shared by all its seats."""
    name = name or name_of(bot)
    if not is_bot(bot):
        raise _not_a_bot(bot, name)
    instance = instance_of(bot, name) if inspect.isclass(bot) else bot
    encoder = encoder_of(instance, name)
    if has_method(instance, "act_batch"):
        check_hook(instance, name, "act_batch")
        return BatchAgent(name, encoder, Maker(bot, file), instance, source=source_of(instance))
    check_hook(instance, name, "act")
    hears_endings = has_method(instance, "on_game_end")
    return PythonAgent(name, encoder, Maker(bot, file), hears_endings=hears_endings, source=source_of(instance))


def check_hook(bot: object, name: str, asked_through: str) -> None:
    """Refuse an object that has only the other kind's hook for a game's end, which would never be called."""
    hooks = ("on_game_end", "on_games_end")
    right, wrong = hooks if asked_through == "act" else reversed(hooks)
    if has_method(bot, wrong) and not has_method(bot, right):
        raise ValueError(
            f"{name} has {wrong}, which would never be called: when a game ends, an object with {asked_through} is "
            f"notified through {right}. on_game_end(end) gets the result of one seat, and on_games_end(ends) gets "
            "arrays for many seats."
        )


def encoder_of(bot: object, name: str) -> Any:
    """Its `encoder` attribute, or else "flat"."""
    encoder = users_code(f"The agent {name}", lambda: getattr(bot, "encoder", "flat"))
    return "flat" if is_torch_module(encoder) else encoder  # a network may have a layer of that name


class Maker:
    """Gives a bot when it is called: a new one if it holds a class, and otherwise always the same object."""

    def __init__(self, bot: Any, file: Path | None) -> None:
        # The file comes first, so that unpickling runs it before it looks for the bot's class.
        self._file = None if file is None else _RunWhenUnpickled(file)
        self._bot = bot

    def __call__(self) -> Any:
        return self._bot() if inspect.isclass(self._bot) else self._bot


def load_class(path: Path, class_name: str) -> Any:
    """A class that a file defines, or an agent or a belief model that it makes."""
    module = _load_file(path)
    found = getattr(module, class_name, None)
    if inspect.isclass(found) or _is_agent(found) or is_belief_model(found):
        return found

    def is_candidate(value: object) -> bool:
        return _is_agent(value) or (inspect.isclass(value) and value.__module__ == module.__name__)

    candidates = [name for name, value in vars(module).items() if is_candidate(value)]
    raise unknown(f"class in {path}:", class_name, candidates)


def load_function(path: Path, name: str) -> Callable[..., Any]:
    members = vars(_load_file(path))
    if not callable(members.get(name)):
        raise unknown(f"function in {path}:", name, [each for each in members if inspect.isfunction(members[each])])
    function: Callable[..., Any] = members[name]
    return function


def source_of(bot: object) -> Source:
    version = version_of(bot)
    versions = () if version is None else (version,)
    if not isinstance(bot, TextAgent):
        return Source(runs_users_code=True, is_versioned=version is not None, found_versions=versions)
    if not bot.is_identified:  # only its answers can show whether it is the same
        return Source(runs_users_code=True, is_versioned=False, calls_llm=True)
    identity = json.dumps([bot.identity, version], sort_keys=True)
    return Source(calls_llm=True, llm_hash=digest(identity.encode()))


def _is_agent(value: object) -> bool:
    return isinstance(value, AgentRecipe) or (is_bot(value) and not inspect.ismodule(value))


def is_torch_module(value: object) -> bool:
    """This does not import torch, which play must not need."""
    return hasattr(value, "parameters")


def _not_a_bot(choice: object, name: str) -> ValueError:
    message = (
        f"An agent is a name, a path or something with a method act(turn), and {name} has none. Give it the method "
        "act(turn) or act_batch(turns), or wrap a function of observations and masks in agents.batched."
    )
    if is_torch_module(choice):
        message += " To use a network that was trained by self-play, name its run too, as in file.py:Class@RUN."
    return ValueError(message)


def instance_of(bot_class: type, name: str) -> Any:
    try:
        inspect.signature(bot_class).bind()
    except TypeError as error:
        raise ValueError(
            f"The class of {name} must take no arguments, but is {error}. Pass an object instead."
        ) from None
    return users_code(f"The agent {name}, in its constructor,", bot_class)


def _load_file(path: Path) -> ModuleType:
    """Run a file once for each text that it has had, so that a running notebook picks up an edit."""
    if not path.is_file():
        raise ValueError(f"There is no bot file {path}.")
    source = path.read_bytes()
    full_path = path.resolve()
    name = f"renegade_bot_{hashlib.sha256(bytes(full_path) + source).hexdigest()[:16]}"
    if name in sys.modules:
        return sys.modules[name]

    module = ModuleType(name)
    module.__file__ = str(full_path)
    sys.modules[name] = module
    sys.path.append(str(full_path.parent))  # for the bot's own helper modules
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        raise ValueError(f"The bot file {path} failed to load: {type(error).__name__}: {error}") from error
    return module


class _RunWhenUnpickled:
    def __init__(self, path: Path) -> None:
        self._path = path.resolve()

    def __setstate__(self, attributes: dict[str, Path]) -> None:
        self._path = attributes["_path"]
        _load_file(self._path)
