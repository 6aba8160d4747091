"""What a study is: checked settings, and the labelled matches that follow from them."""

import dataclasses
import os
import typing
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import polars as pl

from agents.games import env_id_of, rules_of
from agents.names import make_agent
from experiments.plans import Plan
from experiments.studies.replays import Replay
from experiments.workers import Workers
from tabletop.checks import known_keys, listed, whole_number
from tabletop.ruleset import Json, Ruleset, game_of
from tabletop.state import MAX_SEATS

Check = Callable[[str, Any], Any]
"""Takes a setting's name and value, and gives the value in its plain form or raises a `ValueError`."""
Tables = dict[str, pl.DataFrame]

MOST_GAMES = 10**7  # in one match: a study holds its rows in memory


def whole(low: int, high: int) -> Check:
    return lambda what, value: whole_number(what, value, low, high)


def text(what: str, value: object) -> str:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value).strip():
        raise ValueError(f"{what} must be a name or a path in quotes, not {value!r}.")
    return str(os.fspath(value))


def several(check: Check, least: int = 1) -> Check:
    def checked(what: str, value: object) -> list[Any]:
        entries = [check(f"Each of {what}", entry) for entry in listed(what, value)]
        if len(entries) < least:
            raise ValueError(f"{what} needs at least {least}, and has {len(entries)}.")
        return distinct(what, entries)

    return checked


def distinct(what: str, entries: list[Any]) -> list[Any]:
    for entry in entries:
        if entries.count(entry) > 1:
            raise ValueError(f"{entry!r} is listed twice in {what}.")
    return entries


def table(what: str, value: object) -> Json:
    if not isinstance(value, Mapping):
        raise ValueError(f"{what} must be a table of names and values, not {value!r}.")
    return dict(value)


def named_tables(what: str, value: object) -> dict[str, Json]:
    return {name: table(f"{name!r} in {what}", entry) for name, entry in table(what, value).items()}


def version_of(game: str) -> Check:
    def checked(what: str, value: object) -> str:
        if game_of(env_id_of(text(what, value))) != game:
            raise ValueError(f"This study is about {game}, so {what} must be that or one of its ids, not {value!r}.")
        return text(what, value)

    return checked


Games = Annotated[int, whole(2, MOST_GAMES)]
Size = Annotated[int, whole(1, MAX_SEATS)]
Sizes = Annotated[list[int], several(whole(1, MAX_SEATS))]
Name = Annotated[str, text]
Names = Annotated[list[str], several(text)]
MoreNames = Annotated[list[str], several(text, least=0)]
Options = Annotated[Json, table]
NamedOptions = Annotated[dict[str, Json], named_tables]


@dataclass(frozen=True)
class Match:
    labels: Mapping[str, str]  # columns to add to its rows
    plan: Plan
    keep: pl.Expr | None = None  # which seats' rows; by default all
    without: Sequence[str] = ()  # columns to leave out, to save memory
    watch: Callable[[Replay], Tables] | None = None  # gives more tables, from a replay of its games


@dataclass(frozen=True)
class Study(ABC):
    """Each field is a setting, annotated with its check."""

    seed: Annotated[int, whole(0, 2**48)]
    game: Annotated[str, version_of("bang")] = dataclasses.field(default="bang", kw_only=True)

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Self:
        hints = typing.get_type_hints(cls, include_extras=True)
        values = known_keys("setting", given, [each.name for each in dataclasses.fields(cls)])
        return cls(**{name: hints[name].__metadata__[0](name, value) for name, value in values.items()})

    def check(self, out: Path) -> None:
        """Raise now whatever error the settings would cause later."""
        self.matches(out)

    def prepare(self, out: Path, workers: Workers, progress: bool) -> None:  # noqa: B027  (few studies need it)
        """Make whatever the matches need."""

    @abstractmethod
    def matches(self, out: Path) -> list[Match]: ...


def rules_for(game: str, options: Mapping[str, Any], players: int) -> Ruleset:
    checked = known_keys("option", options, rules_of(game).options)
    if "players" in checked:
        raise ValueError("players is a setting of the study, so it cannot be among a game's options.")
    return rules_of(game, **checked, players=players)


def names_of(what: str, choices: Sequence[str], rules: Ruleset) -> dict[str, str]:
    """Each agent's name in results, which says if it is an oracle."""
    return dict(zip(choices, distinct(what, [make_agent(choice, rules).name for choice in choices]), strict=True))
