"""What the rest of the code knows about an agent, however a user named it. `agents.names` reads names into these."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from tabletop.core.ruleset import Ruleset
from tabletop.play.lineup import Agent


class Origin(Enum):
    """How an agent was given."""

    DATA = auto()
    """A built-in name or a policy's path. Building it runs none of a user's code, so a stored file may name it."""
    CODE = auto()
    """A name that runs a user's file, or calls a model's server."""
    SETTINGS = auto()
    """An object that its settings describe fully: a heuristic with changed weights, or a mixture of names."""
    OBJECT = auto()
    """A class or an object in memory, whose code no file holds."""


@dataclass(frozen=True)
class AgentSpec:
    """One agent under one set of rules. Making a spec loads no weights and runs no code; `build` does.

    Attributes:
        name: What it is called.
        build: Makes the agent that an arena seats.
        origin: How it was given.
        files: The bot file and the policy file that decide its play.
        is_shipped: Whether those files come with the package.
        versions: Any text that tells it apart from another agent of the same name and files.
        is_identifiable: Whether name, files and versions tell it from every other agent. Only then can work resume.
        policy: The weights of a learned agent, which a trainer can start from.
        is_test_script: Whether it is a scripted player of the benchmark's test pool.
        inner: The agent that it constrains, or that it searches with.
        members: The agents of a mixture.
        beliefs: The agent or the model whose beliefs a search was given.
    """

    name: str
    build: Callable[[], Agent]
    origin: Origin
    files: tuple[Path, ...] = ()
    is_shipped: bool = False
    versions: tuple[str, ...] = ()
    is_identifiable: bool = True
    policy: Path | None = None
    is_test_script: bool = False
    inner: "AgentSpec | None" = None
    members: tuple["AgentSpec", ...] = ()
    beliefs: "AgentSpec | None" = None

    @property
    def is_name(self) -> bool:
        """A name or a path always means the same agent, so results never show it under another name."""
        return self.origin in (Origin.DATA, Origin.CODE)

    @property
    def is_object(self) -> bool:
        return self.origin is Origin.OBJECT

    @property
    def user_files(self) -> tuple[Path, ...]:
        if self.inner is not None:
            beliefs_files = () if self.beliefs is None else self.beliefs.user_files
            return (*self.inner.user_files, *beliefs_files)
        if self.members:
            return tuple(file for member in self.members for file in member.user_files)
        return () if self.is_shipped else self.files

    @property
    def innermost(self) -> "AgentSpec":
        """The agent behind all constraints and searches."""
        return self if self.inner is None else self.inner.innermost


class AgentRecipe(ABC):
    """An agent that is not yet tied to any rules, as `agents.heuristic`, `restrict` or `mixture` gives."""

    name: str

    @abstractmethod
    def spec(self, rules: Ruleset) -> AgentSpec: ...
