"""What a study is: checked settings, and the labelled matches that follow from them."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import polars as pl

from agents.games import rules_of
from agents.lineups import policy_hashes
from agents.names import as_text, make_agent
from experiments.evaluation.parts import ROWS, Frames
from experiments.evaluation.plans import Plan
from experiments.evaluation.playing import PlayContext, play_and_record, play_rows
from experiments.settings_files import Check, checked_fields, distinct, several, table, text, whole
from experiments.studies.replays import Replay
from experiments.workers import Workers
from tabletop.core.ruleset import Json, Ruleset, game_of
from tabletop.core.state import MAX_SEATS
from tabletop.inputs.checks import known_keys
from tabletop.registry import env_id_of

MOST_GAMES = 10**7  # in one match: a study holds its rows in memory
_PART, _SMALLEST_PART = 2048, 20  # games; a bot may take seconds for one


def named_tables(what: str, value: object) -> dict[str, Json]:
    return {name: table(f"{name!r} in {what}", entry) for name, entry in table(what, value).items()}


def agent_name(what: str, value: object) -> str:
    return text(what, as_text(value))


def version_of(game: str) -> Check:
    def checked(what: str, value: object) -> str:
        if game_of(env_id_of(text(what, value))) != game:
            raise ValueError(f"This study is about {game}, so {what} must be that or one of its ids, not {value!r}.")
        return text(what, value)

    return checked


Games = Annotated[int, whole(2, MOST_GAMES)]
Size = Annotated[int, whole(1, MAX_SEATS)]
Sizes = Annotated[list[int], several(whole(1, MAX_SEATS))]
Name = Annotated[str, agent_name]
Names = Annotated[list[str], several(agent_name)]
MoreNames = Annotated[list[str], several(agent_name, least=0)]
Options = Annotated[Json, table]
NamedOptions = Annotated[dict[str, Json], named_tables]


@dataclass(frozen=True)
class Match:
    labels: Mapping[str, str]  # columns to add to its rows
    plan: Plan
    keep: pl.Expr | None = None  # which seats' rows; by default all
    without: Sequence[str] = ()  # columns to leave out, to save memory
    watch: Callable[[Replay], Frames] | None = None  # gives more tables, from a replay of its games

    def describe(self) -> Json:
        """All that decides its rows, as far as it can be written down."""
        return {"labels": dict(self.labels), **self.plan.settings(), "policies": policy_hashes(self.plan.lineup)}

    def parts(self) -> list[range]:
        games = range(self.plan.games)
        size = min(max(len(games) // 20, _SMALLEST_PART), _PART) if self.plan.has_bots() else _PART
        return [games[start : start + size] for start in games[::size]]

    def play(self, games: range, context: PlayContext) -> Frames:
        if self.watch is None:
            rows, more = play_rows(self.plan, games, context), {}
        else:
            rows, records = play_and_record(self.plan, games, context)
            more = self.watch(Replay(records))
        return {ROWS: (rows if self.keep is None else rows.filter(self.keep)).drop(self.without)} | more


@dataclass(frozen=True)
class Study(ABC):
    """Each field is a setting, annotated with its check."""

    seed: Annotated[int, whole(0, 2**48)]
    game: Annotated[str, version_of("bang")] = dataclasses.field(default="bang", kw_only=True)

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Self:
        return cls(**checked_fields(cls, known_keys("setting", given, [each.name for each in dataclasses.fields(cls)])))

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
