"""A score: each game's result, the means with their 95% intervals, and the JSON file that holds them."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from experiments.analysis.differences import paired_difference
from experiments.analysis.rates import Estimate, column_names, effective_trials, wilson
from experiments.evaluation.results import PathLike
from tabletop.core.ruleset import Json
from tabletop.inputs.files import read_text
from tabletop.inputs.outputs import Kind, json_object_in, writing
from tabletop.inputs.terminal import printable

FORMAT, FORMAT_VERSION = "renegade-score", 1
_MAX_BYTES = 20_000_000


def _holds_a_score(path: Path) -> bool:
    return path.stat().st_size <= _MAX_BYTES and json_object_in(path.read_bytes()).get("format") == FORMAT


SCORE = Kind("a score", _holds_a_score)
_PLACES = {"players": pl.Int64(), "role": pl.String(), "table": pl.String()}
_FIGURES = {"score": pl.Float64(), "low": pl.Float64(), "high": pl.Float64(), "games": pl.Int64()}


@dataclass(frozen=True, eq=False, repr=False)
class Figures:
    """Means over scenarios, in points."""

    suite: str
    pool: str
    agent: str
    is_rough: bool  # fewer deals were played than the suite has
    places: Sequence[tuple[int, str | None, str]]  # each scenario's players, role and table
    results: NDArray[np.float64]  # by scenario and deal

    def _estimate(self, results: NDArray[np.float64]) -> Estimate:
        raise NotImplementedError

    def _in_points(self, results: NDArray[np.float64]) -> tuple[float, float, float, int]:
        value, low, high, games = self._estimate(results)
        return 100 * value, 100 * low, 100 * high, games

    @cached_property
    def _whole(self) -> tuple[float, float, float, int]:
        return self._in_points(self.results)

    @property
    def score(self) -> float:
        return self._whole[0]

    @property
    def low(self) -> float:
        return self._whole[1]

    @property
    def high(self) -> float:
        return self._whole[2]

    @property
    def games(self) -> int:
        return self.results.size

    def by(self, *columns: str) -> pl.DataFrame:
        """The figures for each level of `players`, `role` or `table`."""
        places = pl.DataFrame(list(self.places), _PLACES, orient="row").with_row_index()
        groups = places.group_by(column_names(places.drop("index"), columns), maintain_order=True).agg("index").rows()
        rows = [(*key, *self._in_points(self.results[indices])) for *key, indices in groups]
        return pl.DataFrame(rows, {name: _PLACES[name] for name in columns} | _FIGURES, orient="row")

    @property
    def scenarios(self) -> pl.DataFrame:
        return self.by(*_PLACES)

    @property
    def worst_table(self) -> Json:
        return self.by("table").sort("score", maintain_order=True).row(0, named=True)

    def figures(self) -> Json:
        whole = {name: getattr(self, name) for name in ("suite", "pool", "agent", "is_rough", *_FIGURES)}
        parts = {"by_role": self.by("role").drop_nulls(), "by_size": self.by("players"), "by_table": self.by("table")}
        return whole | {"worst_table": self.worst_table} | {name: rows.to_dicts() for name, rows in parts.items()}

    def __repr__(self) -> str:
        labels = [self.suite, f"{self.pool} pool", f"{self.games:,} games", *["rough"] * self.is_rough]
        return (
            f"{printable(self.agent)}: {self.score:.2f} points ({self.low:.2f} to {self.high:.2f}; {', '.join(labels)})"
        )


class Difference(Figures):
    """One agent's score minus another's, paired by deal."""

    def _estimate(self, results: NDArray[np.float64]) -> Estimate:
        return paired_difference(results.flatten())


@dataclass(frozen=True, eq=False, repr=False)
class Score(Figures):
    """The agent's mean share of the wins, with every scenario weighed alike."""

    fingerprint: str  # of the rules and the co-players
    is_modified: bool  # whether that differs from the suite's own
    agent_hash: str | None  # none for an object
    version: str  # of this package
    training: Json | None  # what the agent's file says of it
    truncation_rate: float
    bot_calls: int
    fallbacks: int
    best_response: Json | None = None

    @property
    def is_oracle(self) -> bool:
        return self.agent.startswith("oracle:")

    def _estimate(self, results: NDArray[np.float64]) -> Estimate:
        """The scenarios are fixed, so only the spread within each counts. Wilson's interval takes that variance."""
        rate, variance = float(results.mean()), float(results.var(1, ddof=1).mean()) / results.size
        trials = effective_trials(rate, variance, results.size)
        return Estimate(rate, *wilson(rate, trials), results.size)

    def minus(self, other: "Score | PathLike") -> Difference:
        """The paired difference from another score or its file, on the deals that both played."""
        other = other if isinstance(other, Score) else read_score(other)
        check_comparable(self.suite, self.pool, self.fingerprint, other)
        deals = min(self.results.shape[1], other.results.shape[1])
        results, is_rough = self.results[:, :deals] - other.results[:, :deals], self.is_rough or other.is_rough
        return Difference(self.suite, self.pool, f"{self.agent} minus {other.agent}", is_rough, self.places, results)

    def as_json(self) -> Json:
        """A scenario's `wins` has a digit for each deal: how many shared the agent's win, or 0 if it lost."""
        sharers = np.divide(1, self.results, where=self.results > 0, out=np.zeros_like(self.results)).round()
        wins = ["".join(map(str, row)) for row in sharers.astype(int).tolist()]
        own = {each.name: getattr(self, each.name) for each in fields(self) if each.name not in ("places", "results")}
        scenarios = self.scenarios.with_columns(wins=pl.Series(wins)).to_dicts()
        return {"format": FORMAT, "format_version": FORMAT_VERSION} | self.figures() | own | {"scenarios": scenarios}

    def write(self, path: Path) -> None:
        with writing(path, SCORE) as scratch:
            scratch.write_text(json.dumps(self.as_json(), indent=1) + "\n", "utf-8")


def check_comparable(suite: str, pool: str, fingerprint: str, other: Score) -> None:
    if suite != other.suite:
        is_version = suite.rpartition("_v")[0] == other.suite.rpartition("_v")[0]
        cause = f"{suite} and {other.suite} are different {'versions of a suite' if is_version else 'suites'}"
    elif pool != other.pool:
        cause = f"one is on the {pool} pool and the other on the {other.pool} pool"
    elif fingerprint != other.fingerprint:
        cause = f"they played different versions of {suite}, whose rules or co-players were edited in between"
    else:
        return
    raise ValueError(f"The scores cannot be compared: {cause}. Score {other.agent} again.")


def is_score_file(choice: object) -> bool:
    return isinstance(choice, str | os.PathLike) and os.fspath(choice).lower().endswith(".json")


def read_score(path: PathLike) -> Score:
    """A stored score. Its figures are worked out again from its games."""
    try:
        stored = json.loads(read_text(path, "score file", _MAX_BYTES))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise ValueError(f"{path} is not a score from `renegade score`.")
    if stored.get("format_version") != FORMAT_VERSION:
        raise ValueError(f"{path} has format version {stored.get('format_version')!r}: upgrade renegade-rl to read it.")
    try:
        places = [(row["players"], row["role"], row["table"]) for row in stored["scenarios"]]
        sharers = np.array([[*map(int, row["wins"])] for row in stored["scenarios"]], float)
        if sharers.ndim != 2 or sharers.shape[1] < 2:
            raise ValueError("it has no games")
        stored |= {"places": places, "results": np.divide(1, sharers, where=sharers > 0, out=np.zeros_like(sharers))}
        return Score(**{each.name: stored[each.name] for each in fields(Score)})
    except KeyError as error:
        raise ValueError(f"{path} is damaged: it lacks {error}.") from None
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None
