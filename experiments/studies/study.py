"""The base class of studies, which turns checked settings into labelled matches."""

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
from experiments.datasets.frames import TraceFrames
from experiments.evaluation.parts import ROWS, Frames
from experiments.evaluation.plans import Plan, split
from experiments.evaluation.playing import PlayContext, play_chunks, play_rows, rows_from
from experiments.evaluation.rows import with_others_fallbacks
from experiments.settings_files import Check, checked_fields, distinct, several, table, text, whole
from experiments.workers import Workers
from tabletop.core.ruleset import Json, Ruleset, game_of
from tabletop.core.state import MAX_SEATS
from tabletop.inputs.checks import known_keys, look_up, plain
from tabletop.registry import env_id_of

MOST_GAMES = 10**7  # in one match, because a study holds its rows in memory
ONE_ROW_A_GAME = pl.col("seat") == 0  # as `Match.keep`, for a study that needs only each game's outcome

# The stored parts of a stopped study are found by their first games, so these sizes are part of the format.
_PART = 2048
_PARTS_WANTED_WITH_BOTS = 20
_SMALLEST_PART_WITH_BOTS = 20  # a bot may take seconds for one game


def named_tables(what: str, value: object) -> dict[str, Json]:
    """Check a setting that maps names to sets of options."""
    return {name: table(f"{name!r} in {what}", entry) for name, entry in table(what, value).items()}


def agent_name(what: str, value: object) -> str:
    """Check a setting that names an agent."""
    return text(what, as_text(value))


def version_of(game: str) -> Check:
    """The check of a setting that must name this game, or one of its env ids."""

    def check(what: str, value: object) -> str:
        name = text(what, value)
        if game_of(env_id_of(name)) != game:
            raise ValueError(
                f"This study is about {game}, so {what} must be {game!r} or one of its env ids, not {value!r}."
            )
        return name

    return check


def one_of(kind: str, names: Sequence[str]) -> Check:
    """The check of a setting that must be one of these names, in any spelling."""

    def check(what: str, value: object) -> str:
        return look_up(kind, value, {plain(name): name for name in names})

    return check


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
    """One match of a study.

    Attributes:
        labels: Columns to add to each of its tables.
        plan: Its games and agents.
        keep: A filter for the seats whose rows are stored. By default every seat's row is stored.
        without: Columns to leave out of the rows, to save memory.
        watch: A function that makes more tables from the trace of some games. Each table needs a column `game`.
    """

    labels: Mapping[str, str]
    plan: Plan
    keep: pl.Expr | None = None
    without: Sequence[str] = ()
    watch: Callable[[TraceFrames], Frames] | None = None

    def describe(self) -> Json:
        """Everything that determines the match's rows, as far as it can be stored."""
        return {"labels": dict(self.labels), **self.plan.settings(), "policies": policy_hashes(self.plan.lineup)}

    def parts(self) -> list[range]:
        """Split the games into parts. A worker plays one part at a time, and finished parts are kept for resuming."""
        size = _PART
        if self.plan.is_slow():
            size = max(self.plan.games // _PARTS_WANTED_WITH_BOTS, _SMALLEST_PART_WITH_BOTS)
            size = min(size, _PART)
        return split(range(self.plan.games), size)

    def play(self, games: range, context: PlayContext) -> Frames:
        """Play some of the match's games, and return their tables."""
        if self.watch is None:
            return {ROWS: self._kept(play_rows(self.plan, games, context))}

        pieces = []
        for chunk in play_chunks(self.plan, games, context, keeps_moves=True):
            rows = rows_from(self.plan, [chunk])
            trace = TraceFrames(chunk.finished_games(self.plan), rows)
            watched = {name: _with_deals(frame, rows) for name, frame in self.watch(trace).items()}
            pieces.append({ROWS: self._kept(rows)} | watched)
        return {name: pl.concat(piece[name] for piece in pieces) for name in pieces[0]}

    def _kept(self, rows: pl.DataFrame) -> pl.DataFrame:
        if self.keep is not None:
            rows = with_others_fallbacks(rows.filter(self.keep), rows)
        return rows.drop(self.without)


def _with_deals(frame: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Add `seed` and `players`, by which the statistics tell one deal from another."""
    deals = rows.filter(seat=0).select("game", "seed", "players")
    return deals.join(frame, on="game", maintain_order="right")


@dataclass(frozen=True)
class Study(ABC):
    """A study's settings. Each field is one setting, and is annotated with its check."""

    seed: Annotated[int, whole(0, 2**48)]
    game: Annotated[str, version_of("bang")] = dataclasses.field(default="bang", kw_only=True)

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Self:
        """Check a value for each setting.

        Raises:
            ValueError: If a setting is unknown, or its value is wrong.
        """
        names = [field.name for field in dataclasses.fields(cls)]
        return cls(**checked_fields(cls, known_keys("setting", given, names)))

    def check(self, out: Path) -> None:
        """Raise any error in the settings now, before anything is played or written."""
        self.matches(out)

    def prepare(self, out: Path, workers: Workers, progress: bool) -> None:  # noqa: B027  (few studies need it)
        """Make whatever the matches need, such as trained agents."""

    @abstractmethod
    def matches(self, out: Path) -> list[Match]:
        """The matches to play, for a study in the folder `out`. All of them must have the same label names."""


def rules_for(game: str, options: Mapping[str, Any], players: int) -> Ruleset:
    """The rules under a study's options, for this number of players."""
    checked = known_keys("option", options, rules_of(game).options)
    if "players" in checked:
        raise ValueError("players is a setting of the study itself. Move it out of the game's options.")
    return rules_of(game, **checked, players=players)


def check_focus(focus_players: int, players: list[int]) -> None:
    """Raise unless the study plays the number of players that its report focuses on."""
    if focus_players not in players:
        raise ValueError(f"focus_players is {focus_players}, but it must be one of the values of players, {players}.")


def names_of(what: str, choices: Sequence[str], rules: Ruleset) -> dict[str, str]:
    """Map each agent of the setting `what` to its name in results, which shows whether it sees hidden information."""
    names = [make_agent(choice, rules).name for choice in choices]
    return dict(zip(choices, distinct(what, names), strict=True))
