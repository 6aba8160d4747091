"""Users' own bots: `file.py:Class`, a class, or an object with `act(turn)`."""

import hashlib
import inspect
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from tabletop.inputs.checks import unknown
from tabletop.play.lineup import PythonAgent


def python_agent(bot: Any, name: str | None = None) -> PythonAgent:
    """A class is instantiated for each seat of each game. An object is shared by all its seats."""
    is_class = inspect.isclass(bot)
    name = name or str(getattr(bot, "name", None) or (bot if is_class else type(bot)).__name__)
    if not callable(getattr(bot, "act", None)):
        raise ValueError(f"An agent is a name, a path or something with a method act(turn), and {name} has none.")
    encoder = getattr(_instance(bot, name) if is_class else bot, "encoder", "flat")  # `__init__` may set it
    return PythonAgent(name, encoder, bot if is_class else lambda: bot)


def _instance(bot_class: type, name: str) -> object:
    try:
        inspect.signature(bot_class).bind()
    except TypeError as error:
        raise ValueError(
            f"The class of {name} must take no arguments, but is {error}. Pass an object instead."
        ) from None
    return bot_class()


def load_class(path: Path, class_name: str) -> type:
    module = _load_file(path)
    classes = {name: value for name, value in vars(module).items() if inspect.isclass(value)}
    if class_name not in classes:
        raise unknown(f"class in {path}:", class_name, [name for name in classes if hasattr(classes[name], "act")])
    return classes[class_name]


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
        except Exception as error:
            del sys.modules[name]
            raise ValueError(f"The bot file {path} failed to load: {type(error).__name__}: {error}") from error
    return sys.modules[name]
