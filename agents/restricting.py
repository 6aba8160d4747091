"""Action constraints: any agent, with some of its moves forbidden."""

import dataclasses
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from agents.bots import load_function, name_of
from agents.names import agent_spec, check_name_is_free
from agents.specs import AgentRecipe, AgentSpec, Origin
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.files import user_path
from tabletop.play.lineup import ActionConstraint, Agent, SingleAgent, map_single_agents
from tabletop.play.turns import Turns
from tabletop.sim.encoders import EncoderChoice


@dataclass(frozen=True, eq=False)
class Restricted(AgentRecipe):
    """An agent under an action constraint."""

    agent: Any
    constraint: ActionConstraint
    name: str
    version: str | None = None

    def spec(self, rules: Ruleset) -> AgentSpec:
        check_name_is_free(self.name, rules)
        inner = agent_spec(self.agent, rules)

        def constrained(free: SingleAgent) -> SingleAgent:
            is_versioned = free.source.is_versioned and self.version is not None
            source = dataclasses.replace(free.source, runs_users_code=True, is_versioned=is_versioned)
            constraints = (self.constraint, *free.constraints)
            # A record names a mixture's members, and must not pass this one off as the free agent.
            name = _default_name(free.name, self.constraint)
            return dataclasses.replace(free, name=name, constraints=constraints, source=source)

        def build() -> Agent:
            return dataclasses.replace(map_single_agents(inner.build(), constrained), name=self.name)

        versions = list(inner.versions)
        if inner.is_name:  # our own name may not say which agent this is
            versions.append(str(self.agent))
        if self.version is not None:
            versions.append(str(self.version))
        return AgentSpec(
            self.name,
            build,
            Origin.OBJECT,
            files=inner.files,
            versions=tuple(versions),
            is_identifiable=inner.is_identifiable and self.version is not None,
            inner=inner,
        )


def restrict(
    agent: Any,
    allow: Callable[[Turns], ArrayLike],
    *,
    name: str | None = None,
    encoder: EncoderChoice | None = None,
    version: str | None = None,
) -> Restricted:
    """Apply an action constraint: the agent chooses among the allowed moves as if the others were illegal.

    Args:
        agent: Any agent.
        allow: A function that takes `turns`, as a batched agent does, and returns booleans `[row, action]`. Where it
            allows no legal move, the constraint is lifted for that decision, and the column `bans_lifted` counts that.
        name: Its name in results. By default it combines the agent's name and the function's.
        encoder: The encoder of those `turns`. By default it is `allow.encoder`, or `flat`.
        version: Any text that you change whenever you change `allow`. Giving a version allows an interrupted match or
            study to be resumed.

    Example:
        >>> never_shoots = agents.restrict("expert", lambda turns: turns.masks * (turns.actions.card != "bang"))
    """
    if not isinstance(name, str | None):
        raise ValueError(f"name must be text, not {name!r}.")
    constraint = _constraint_from(allow, encoder)
    if not name:
        agent_name = os.fspath(agent) if isinstance(agent, os.PathLike | str) else name_of(agent)
        name = _default_name(agent_name, constraint)
    return Restricted(agent, constraint, name, version)


def _default_name(agent_name: str, constraint: ActionConstraint) -> str:
    allow = constraint.allow
    function_name = getattr(allow, "__name__", type(allow).__name__).replace("<lambda>", "ban")
    return f"{agent_name}+{function_name}"


def constraints_from(allow: Any) -> list[ActionConstraint]:
    """The constraints that an `allow` argument asks for: none if it is None, and otherwise one."""
    return [] if allow is None else [_constraint_from(allow)]


def _constraint_from(allow: Any, encoder: EncoderChoice | None = None) -> ActionConstraint:
    """From a function, or from `file.py:function`."""
    if isinstance(allow, str) and ".py:" in allow.lower():
        file, _, name = allow.rpartition(":")
        allow = load_function(user_path(file), name)
    if not callable(allow):
        raise ValueError(f"allow must be a function from turns to booleans, or file.py:function; not {allow!r}.")
    return ActionConstraint(allow, encoder or getattr(allow, "encoder", "flat"))
