"""Users' own bots: `file.py:Class`, a class, or an object, with `act(turn)` or `act_batch(turns)`."""

import hashlib
import inspect
import sys
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from tabletop.inputs.checks import unknown
from tabletop.inputs.users_code import users_code
from tabletop.play.lineup import BatchAgent, PythonAgent


class Named(str):
    """An agent's name that carries the agent, so that an object can stand in settings that are stored as text."""

    agent: Any

    def __new__(cls, agent: Any) -> Self:
        named = super().__new__(cls, name_of(agent))
        named.agent = agent
        return named

    def __reduce__(self) -> tuple[Any, ...]:
        return Named, (self.agent,)

    def __deepcopy__(self, memo: object) -> Self:
        return self


def is_bot(choice: Any) -> bool:
    methods = (getattr(choice, name, None) for name in ("act_batch", "act"))
    return any(callable(each) and not _is_module(each) for each in methods)  # a layer is often called `act`


def _is_module(value: Any) -> bool:
    """Of torch, which this does not import."""
    return hasattr(value, "parameters")


def version_of(bot: Any) -> str | None:
    """What tells an object from an earlier one of its name, if its maker has said."""
    version = getattr(bot, "version", None)
    return None if version is None or callable(version) or isinstance(version, property) else str(version)


def name_of(bot: Any) -> str:
    return str(getattr(bot, "name", None) or (bot if inspect.isclass(bot) else type(bot)).__name__)


def python_agent(bot: Any, name: str | None = None, file: Path | None = None) -> PythonAgent | BatchAgent:
    """A class with `act` is instantiated for each seat of each game. Anything else is shared by all its seats."""
    name = name or name_of(bot)
    if not is_bot(bot):
        hint = " A network that self-play trained is named with its run: file.py:Class@RUN." if _is_module(bot) else ""
        raise ValueError(
            f"An agent is a name, a path or something with a method act(turn), and {name} has none. "
            f"Give it that or act_batch(turns), or wrap a function of observations and masks in agents.batched.{hint}"
        )
    instance = _instance(bot, name) if inspect.isclass(bot) else bot
    encoder = users_code(f"The agent {name}", lambda: getattr(instance, "encoder", "flat"))  # `__init__` may set it
    if _is_module(encoder):  # a network's own layer of that name
        encoder = "flat"
    if callable(getattr(instance, "act_batch", None)):
        return BatchAgent(name, encoder, Maker(bot, file), instance)
    return PythonAgent(name, encoder, Maker(bot, file))


class Maker:
    """Gives a bot. When it is unpickled, it first runs the bot's file, or the bot's class could not be found."""

    def __init__(self, bot: Any, file: Path | None) -> None:
        self._file, self._bot = file and _File(file), bot

    def __call__(self) -> Any:
        return self._bot() if inspect.isclass(self._bot) else self._bot


class _File:
    def __init__(self, path: Path) -> None:
        self._path = path.resolve()

    def __reduce__(self) -> tuple[Any, ...]:
        return _reloaded, (self._path,)


def _reloaded(path: Path) -> _File:
    _load_file(path)
    return _File(path)


def _instance(bot_class: type, name: str) -> Any:
    try:
        inspect.signature(bot_class).bind()
    except TypeError as error:
        raise ValueError(
            f"The class of {name} must take no arguments, but is {error}. Pass an object instead."
        ) from None
    return users_code(f"The agent {name}, as it was made,", bot_class)


def load_class(path: Path, class_name: str) -> Any:
    """A class that a file defines, or an agent that it makes."""
    members = vars(_load_file(path))
    found = members.get(class_name)
    if not (inspect.isclass(found) or _is_agent(found)):
        own = [name for name, value in members.items() if getattr(value, "__module__", None) == members["__name__"]]
        known = [
            name for name, value in members.items() if _is_agent(value) or (name in own and inspect.isclass(value))
        ]
        raise unknown(f"class in {path}:", class_name, known)
    return members[class_name]


def _is_agent(value: object) -> bool:
    return not inspect.ismodule(value) and (is_bot(value) or type(value).__module__.startswith("agents."))


def load_function(path: Path, name: str) -> Any:
    members = vars(_load_file(path))
    if not callable(members.get(name)):
        raise unknown(f"function in {path}:", name, [each for each in members if inspect.isfunction(members[each])])
    return members[name]


def _load_file(path: Path) -> ModuleType:
    """Run a file once for each text that it has had, so that a running notebook picks up an edit."""
    if not path.is_file():
        raise ValueError(f"There is no bot file {path}.")
    source = path.read_bytes()
    name = f"renegade_bot_{hashlib.sha256(bytes(path.resolve()) + source).hexdigest()[:16]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path.resolve())
        sys.path.append(str(path.resolve().parent))  # for the bot's own helper modules
        try:
            exec(compile(source, path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            del sys.modules[name]
            raise ValueError(f"The bot file {path} failed to load: {type(error).__name__}: {error}") from error
    return sys.modules[name]
