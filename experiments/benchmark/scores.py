"""A score: each game's result, the means with their 95% intervals, and the JSON file that holds them."""

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from experiments.analysis.adjusted import Sampling
from experiments.analysis.differences import paired_difference
from experiments.analysis.frames import column_names
from experiments.analysis.rates import Estimate, effective_trials, wilson
from experiments.benchmark.suites import ScenarioKey, without_version
from experiments.evaluation.results import PathLike
from tabletop.core.ruleset import Json
from tabletop.inputs.files import read_text
from tabletop.inputs.json_numbers import without_nan
from tabletop.inputs.outputs import Kind, json_object_in, writing
from tabletop.inputs.terminal import printable

FORMAT = "renegade-score"
FORMAT_VERSION = 1
ADJUSTED_DECIMALS = 4
_MAX_BYTES = 20_000_000


def _holds_a_score(path: Path) -> bool:
    return path.stat().st_size <= _MAX_BYTES and json_object_in(path.read_bytes()).get("format") == FORMAT


def _hold_same_games(old_file: Path, new_file: Path) -> bool:
    old = read_score(old_file)
    new = read_score(new_file)
    same_fields = ("suite", "pool", "role", "agent", "agent_hash", "fingerprint", "fallbacks")
    if any(getattr(old, name) != getattr(new, name) for name in same_fields):
        return False
    loses_best_response = old.best_response not in (None, new.best_response)
    loses_exploitability = old.exploitability not in (None, new.exploitability)
    loses_adjusted = old.adjusted_results is not None and new.adjusted_results is None
    loses_anything = loses_best_response or loses_exploitability or loses_adjusted
    return np.array_equal(old.results, new.results) and not loses_anything


SCORE = Kind("a score", _holds_a_score, _hold_same_games)
_SCENARIO_COLUMNS = {"players": pl.Int64(), "role": pl.String(), "table": pl.String()}
_FIGURE_COLUMNS = {"score": pl.Float64(), "low": pl.Float64(), "high": pl.Float64(), "games": pl.Int64()}


@dataclass(frozen=True, eq=False, repr=False)
class Figures(ABC):
    """Means over a suite's scenarios, in percentage points: what a `Score` and a `Difference` have in common.

    Attributes:
        suite: The suite's name.
        pool: The opponents' pool, "test" or "validation".
        role: The role, side or roles whose scenarios a partial score covers. A whole one has None.
        agent: The agent's name.
        is_rough: Whether fewer deals were played than the suite has.
        places: Each scenario's number of players, the agent's role and the opponent.
        results: The result of each game, indexed `[scenario, deal]`.
        bot_calls: How many decisions Python bots were asked for. A difference counts those of both agents.
        fallbacks: How many of those were replaced by a fallback move.
        adjusted_results: The same results minus their luck, if `adjust_luck` was set.
    """

    suite: str
    pool: str
    role: str | None
    agent: str
    is_rough: bool
    places: Sequence[ScenarioKey]
    results: NDArray[np.float64]
    bot_calls: int
    fallbacks: int
    adjusted_results: NDArray[np.float64] | None = field(default=None, kw_only=True)

    @abstractmethod
    def _estimate(self, results: NDArray[np.float64]) -> Estimate:
        """The mean of some scenarios' results, with its 95% interval."""

    def _in_points(self, results: NDArray[np.float64]) -> Estimate:
        share = self._estimate(results)
        return Estimate(100 * share.value, 100 * share.low, 100 * share.high, share.games)

    @cached_property
    def _overall(self) -> Estimate:
        return self._in_points(self.results)

    @property
    def score(self) -> float:
        """The mean over all scenarios."""
        return self._overall.value

    @property
    def low(self) -> float:
        """The lower end of its 95% interval."""
        return self._overall.low

    @property
    def high(self) -> float:
        """The upper end of its 95% interval."""
        return self._overall.high

    @property
    def is_partial(self) -> bool:
        """Whether only some roles' scenarios were played."""
        return self.role is not None

    @property
    def games(self) -> int:
        return self.results.size

    @property
    def adjusted(self) -> "Adjusted | None":
        """The same figures for the luck-adjusted results, or None without `adjust_luck`."""
        if self.adjusted_results is None:
            return None
        shared = {each.name: getattr(self, each.name) for each in fields(Figures)}
        shared.update(results=self.adjusted_results, adjusted_results=None)
        ratio = _sampling(self.adjusted_results, self.results).variance_ratio
        return Adjusted(**shared, variance_ratio=ratio)

    def by(self, *columns: str) -> pl.DataFrame:
        """The figures for groups of scenarios.

        Args:
            *columns: What to group by: any of "players", "role" and "table".

        Returns:
            A row for each group, with those columns and `score`, `low`, `high` and `games`.
        """
        scenarios = pl.DataFrame(list(self.places), _SCENARIO_COLUMNS, orient="row")
        keys = column_names(scenarios, columns)
        groups = scenarios.with_row_index().group_by(keys, maintain_order=True).agg("index")
        rows = [(*key, *self._in_points(self.results[indices])) for *key, indices in groups.rows()]
        schema = {name: _SCENARIO_COLUMNS[name] for name in columns} | _FIGURE_COLUMNS
        return pl.DataFrame(rows, schema, orient="row")

    @property
    def scenarios(self) -> pl.DataFrame:
        """The figures of each scenario."""
        return self.by(*_SCENARIO_COLUMNS)

    @property
    def worst_table(self) -> Json:
        """The figures against the opponent with which the mean is lowest."""
        return self.by("table").sort("score", maintain_order=True).row(0, named=True)

    def figures(self) -> Json:
        """The overall figures and their breakdowns, as plain data."""
        return {
            "suite": self.suite,
            "pool": self.pool,
            "agent": self.agent,
            "is_rough": self.is_rough,
            **({"is_partial": True, "role": self.role} if self.is_partial else {}),
            "score": self.score,
            "low": self.low,
            "high": self.high,
            "games": self.games,
            "bot_calls": self.bot_calls,
            "fallbacks": self.fallbacks,
            "worst_table": self.worst_table,
            "by_role": self.by("role").drop_nulls().to_dicts(),
            "by_size": self.by("players").to_dicts(),
            "by_table": self.by("table").to_dicts(),
            **({} if self.adjusted is None else {"adjusted": self.adjusted.figures()}),
        }

    def __repr__(self) -> str:
        interval = f"{self.low:.2f} to {self.high:.2f}"
        details = f"{self.suite}, {self.pool} pool, {self.games:,} games"
        if self.is_rough:
            details += ", rough"
        if self.role is not None:
            details += f", partial: only as {printable(self.role)}"
        if self.fallbacks:
            details += f", fallbacks in {self.fallbacks:,} of {self.bot_calls:,} decisions"
        return f"{printable(self.agent)}: {self.score:.2f} points ({interval}; {details})"


@dataclass(frozen=True, eq=False, repr=False)
class Adjusted(Figures):
    """A score or a difference, adjusted for luck. It estimates the same thing, but it is not the benchmark's score.

    Attributes:
        variance_ratio: The plain figure's variance over this one's. It is above 1 if the adjustment has helped.
    """

    variance_ratio: float

    def _estimate(self, results: NDArray[np.float64]) -> Estimate:
        mean = float(results.mean())
        low, high = _sampling(results, results).interval(mean)
        return Estimate(mean, low, high, results.size)

    def figures(self) -> Json:
        figures: Json = without_nan(super().figures() | {"variance_ratio": self.variance_ratio})
        return figures


def _sampling(adjusted: NDArray[np.float64], plain: NDArray[np.float64]) -> Sampling:
    return Sampling(adjusted.size, adjusted.size, _variance_of_mean(adjusted), _variance_of_mean(plain))


def _variance_of_mean(results: NDArray[np.float64]) -> float:
    """Every scenario has a fixed share of the games, so only the variation within scenarios counts."""
    return float(results.var(axis=1, ddof=1).mean() / results.size)


class Difference(Figures):
    """One agent's score minus another's, paired by deal."""

    def _estimate(self, results: NDArray[np.float64]) -> Estimate:
        return paired_difference(results.flatten())


@dataclass(frozen=True, eq=False, repr=False)
class Score(Figures):
    """An agent's mean share of the wins, with the same weight for every scenario.

    Attributes:
        fingerprint: A hash of the rules and the opponents that were played.
        is_modified: Whether that differs from the suite's frozen fingerprint.
        agent_hash: A hash of the agent's play or its files, or None if the agent cannot be identified.
        version: The version of this package.
        training: What a learned agent's file says about its training.
        truncation_rate: The share of games that were cut off.
        best_response: The gain of a best response to the agent, if one was trained.
        exploitability: The gain of the best of the thorough attack's attackers, if that was run.
    """

    fingerprint: str
    is_modified: bool
    agent_hash: str | None
    version: str
    training: Json | None
    truncation_rate: float
    best_response: Json | None = None
    exploitability: Json | None = None

    @property
    def is_oracle(self) -> bool:
        """Whether the agent saw every hidden card and role."""
        return self.agent.startswith("oracle:")

    def _estimate(self, results: NDArray[np.float64]) -> Estimate:
        return mean_over_scenarios(results)

    def minus(self, other: "Score | PathLike") -> Difference:
        """The paired difference from another score, on the scenarios and deals that both played.

        Args:
            other: A score, or the path of its file.

        Raises:
            ValueError: If the two were not played on the same suite and pool, or share no role.
        """
        if not isinstance(other, Score):
            other = read_score(other)
        check_comparable(self.suite, self.pool, self.fingerprint, other)
        deals = min(self.results.shape[1], other.results.shape[1])
        shared = [place for place in self.places if place in other.places]
        if not shared:
            raise ValueError(
                f"The scores cannot be compared: one was played only as {self.role}, the other as {other.role}."
            )
        own_rows = [self.places.index(place) for place in shared]
        other_rows = [other.places.index(place) for place in shared]
        adjusted = None
        if self.adjusted_results is not None and other.adjusted_results is not None:
            adjusted = self.adjusted_results[own_rows, :deals] - other.adjusted_results[other_rows, :deals]
        return Difference(
            suite=self.suite,
            pool=self.pool,
            role=_role_of(shared, self, other),
            agent=f"{self.agent} minus {other.agent}",
            is_rough=self.is_rough or other.is_rough,
            places=shared,
            results=self.results[own_rows, :deals] - other.results[other_rows, :deals],
            adjusted_results=adjusted,
            bot_calls=self.bot_calls + other.bot_calls,
            fallbacks=self.fallbacks + other.fallbacks,
        )

    def as_json(self) -> Json:
        """The contents of the score's file."""
        scenarios = self.scenarios.with_columns(wins=pl.Series(_encode_wins(self.results)))
        if self.adjusted_results is not None:
            texts = [" ".join(map(str, shares)) for shares in self.adjusted_results.tolist()]
            scenarios = scenarios.with_columns(adjusted_shares=pl.Series(texts))
        return {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            **self.figures(),
            **{name: getattr(self, name) for name in _PLAIN_FIELDS},
            **({} if self.exploitability is None else {"exploitability": self.exploitability}),
            "scenarios": scenarios.to_dicts(),
        }

    def write(self, path: Path) -> None:
        """Store the score as a JSON file, which `read_score` opens."""
        with writing(path, SCORE) as scratch:
            scratch.write_text(json.dumps(self.as_json(), indent=1) + "\n", "utf-8")


# The fields that every file holds under their own names. Three others are in its list of scenarios.
_OPTIONAL_FIELDS = ("role", "exploitability")
_SCENARIO_FIELDS = ("places", "results", "adjusted_results")
_PLAIN_FIELDS = [each.name for each in fields(Score) if each.name not in (*_SCENARIO_FIELDS, *_OPTIONAL_FIELDS)]


def _role_of(shared: Sequence[ScenarioKey], *scores: Score) -> str | None:
    """The label of the scenarios that two scores share."""
    for score in scores:
        if len(score.places) == len(shared):
            return score.role
    return "+".join(dict.fromkeys(str(role) for _, role, _ in shared))


def mean_over_scenarios(results: NDArray[np.float64]) -> Estimate:
    """The mean of the win shares `results[scenario, deal]`, with Wilson's 95% interval.

    The scenarios are fixed and not sampled, so only the variance within each of them counts.
    """
    games = results.size
    rate = float(results.mean())
    variance = float(results.var(axis=1, ddof=1).mean()) / games
    low, high = wilson(rate, effective_trials(rate, variance, games))
    return Estimate(rate, low, high, games)


def check_comparable(suite: str, pool: str, fingerprint: str, other: Score) -> None:
    """Raise a ValueError unless `other` was played on this suite and pool, with this fingerprint."""
    if suite != other.suite:
        is_same_family = without_version(suite) == without_version(other.suite)
        kinds = "versions of a suite" if is_same_family else "suites"
        cause = f"{suite} and {other.suite} are different {kinds}"
    elif pool != other.pool:
        cause = f"one is on the {pool} pool and the other on the {other.pool} pool"
    elif fingerprint != other.fingerprint:
        cause = f"they played different versions of {suite}, whose rules or opponents were edited in between"
    else:
        return
    raise ValueError(f"The scores cannot be compared: {cause}. Score {other.agent} again.")


def is_score_file(choice: object) -> bool:
    """Whether what was given in place of an agent names a stored score."""
    if not isinstance(choice, str | os.PathLike):
        return False
    return re.search(r"\.json(\.\d+)?$", os.fspath(choice), re.IGNORECASE) is not None  # a kept one has a number


def read_score(path: PathLike) -> Score:
    """Open a stored score. Its figures are computed again from its games.

    Args:
        path: A .json file from `renegade score` or `Score.write`.

    Raises:
        ValueError: If the file is not a score, is damaged, or has a newer format.

    Example:
        >>> expert = experiments.read_score("docs/scores/classic_v1/expert.json")
        >>> print(expert.minus("docs/scores/classic_v1/heuristic.json"))
    """
    stored = _read_json(path)
    try:
        scenarios = stored["scenarios"]
        places = [(row["players"], row["role"], row["table"]) for row in scenarios]
        results = _decode_wins([row["wins"] for row in scenarios])
        plain_fields = {name: stored[name] for name in _PLAIN_FIELDS}
        optional_fields: Json = {name: stored.get(name) for name in _OPTIONAL_FIELDS}
        adjusted = None
        if "adjusted" in stored:
            adjusted = np.array([row["adjusted_shares"].split() for row in scenarios], float).reshape(results.shape)
        return Score(places=places, results=results, adjusted_results=adjusted, **plain_fields, **optional_fields)
    except KeyError as error:
        raise ValueError(f"{path} is damaged: it lacks {error}.") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def _read_json(path: PathLike) -> Json:
    try:
        stored = json.loads(read_text(path, "score file", _MAX_BYTES))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise ValueError(f"{path} is not a score from `renegade score`.")
    if stored.get("format_version") != FORMAT_VERSION:
        raise ValueError(f"{path} has format version {stored.get('format_version')!r}: upgrade renegade-rl to read it.")
    return stored


def _encode_wins(results: NDArray[np.float64]) -> list[str]:
    """A string for each scenario, with a digit for each deal: how many shared the agent's win, or 0 if it lost."""
    winners = _reciprocal_or_zero(results).round().astype(int)
    return ["".join(map(str, digits)) for digits in winners.tolist()]


def _decode_wins(wins: list[str]) -> NDArray[np.float64]:
    winners = np.array([list(map(int, digits)) for digits in wins], float)
    if winners.ndim != 2 or winners.shape[1] < 2:
        raise ValueError("it has no games")
    return _reciprocal_or_zero(winners)


def _reciprocal_or_zero(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.divide(1, values, where=values > 0, out=np.zeros_like(values))
