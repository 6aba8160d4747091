"""Interventions: any agent, with some of its moves forbidden."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from agents.bots import load_function, name_of
from tabletop.inputs.files import user_path
from tabletop.play.lineup import Ban
from tabletop.play.turns import Turns
from tabletop.sim.encoders import EncoderChoice


@dataclass(frozen=True, eq=False)
class Restricted:
    agent: Any
    ban: Ban
    name: str
    version: str | None = None


def restrict(
    agent: Any,
    allow: Callable[[Turns], ArrayLike],
    *,
    name: str | None = None,
    encoder: EncoderChoice | None = None,
    version: str | None = None,
) -> Restricted:
    """The agent chooses among the moves that are allowed, as it would if the rest were illegal.

    allow: takes `turns`, as a batched agent does, and gives booleans [row, action]. Where it allows no legal move, the
        ban is lifted for that decision, and `bans_lifted` counts that.
    encoder: of those `turns`. By default `allow.encoder`, or `flat`.
    version: any text that you change with `allow`. With one, a stopped match or study goes on.
    """
    if not isinstance(name, str | None):
        raise ValueError(f"name must be text, not {name!r}.")
    ban = ban_of(allow, encoder)
    own = getattr(agent, "name", None) if not isinstance(agent, os.PathLike | str) else os.fspath(agent)
    rule = getattr(ban.allow, "__name__", type(allow).__name__).replace("<lambda>", "ban")
    return Restricted(agent, ban, name or f"{own or name_of(agent)}+{rule}", version)


def ban_of(allow: Any, encoder: EncoderChoice | None = None) -> Ban:
    """From a function, or from `file.py:function`."""
    if isinstance(allow, str) and ".py:" in allow.lower():
        file, _, name = allow.rpartition(":")
        allow = load_function(user_path(file), name)
    if not callable(allow):
        raise ValueError(f"allow must be a function from turns to booleans, or file.py:function; not {allow!r}.")
    return Ban(allow, encoder or getattr(allow, "encoder", "flat"))


def bans_of(allow: Any) -> list[Ban]:
    return [] if allow is None else [ban_of(allow)]
