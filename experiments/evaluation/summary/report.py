"""Summing a match's rows part by part, and making a report of the sums."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from experiments.analysis.frames import ADJUSTED_SHARE
from experiments.analysis.rates import AdjustedRate, Estimate, GroupSums, Sums, sum_by, wilson
from experiments.analysis.student import Mean
from tabletop.core.ruleset import Json, Ratio, Ruleset
from tabletop.inputs.json_numbers import without_nan


@dataclass
class Summary:
    """The running sums of a match, so that its rows never have to be in memory all at once.

    Attributes:
        measures: The sums of each of the game's own ratios, by agent.
        outcomes: The number of games with each outcome.
        outcomes_of_series: In a match of series, the sums for the share of each outcome.
        wins: The sums of win shares, for each set of columns that the rows are grouped by.
        adjusted_wins: The same for the luck-adjusted win shares, if the rows have them.
        fallbacks: The sums of fallback moves over calls of a bot, by agent.
        bans_lifted: The sums of decisions in which an action constraint left no move, by agent.
    """

    measures: dict[Ratio, GroupSums]
    outcomes: Counter[str] = field(default_factory=Counter)
    outcomes_of_series: dict[str, Sums] = field(default_factory=dict)
    wins: dict[tuple[str, ...], GroupSums] = field(default_factory=dict)
    adjusted_wins: dict[tuple[str, ...], GroupSums] = field(default_factory=dict)
    fallbacks: GroupSums = field(default_factory=dict)
    bans_lifted: GroupSums = field(default_factory=dict)

    @property
    def games(self) -> int:
        """The number of games that have been added."""
        return self.outcomes.total()

    def add(self, rows: pl.DataFrame) -> None:
        """Add the rows of some whole games."""
        one_row_a_game = rows.filter(pl.col("seat") == 0)
        for outcome, count in one_row_a_game["outcome"].value_counts().rows():
            self.outcomes[outcome] += count
        if "series" in rows.columns:
            self._add_outcomes_of_series(one_row_a_game)
        for by in _groupings(rows):
            (wins,) = sum_by(rows, by, [(pl.col("win_share"), pl.lit(1))])
            _accumulate(self.wins.setdefault(by, {}), wins)
            if ADJUSTED_SHARE in rows.columns:
                (adjusted,) = sum_by(rows, by, [(pl.col(ADJUSTED_SHARE), pl.lit(1))])
                _accumulate(self.adjusted_wins.setdefault(by, {}), adjusted)

        tallies = [(ratio.numerator, ratio.denominator, totals) for ratio, totals in self.measures.items()]
        tallies.append(("fallbacks", "bot_calls", self.fallbacks))
        if "bans_lifted" in rows.columns:  # only a match with an action constraint has this column
            tallies.append(("bans_lifted", "players", self.bans_lifted))
        parts = sum_by(rows, ["agent"], [(pl.col(x), pl.col(n)) for x, n, _ in tallies])
        for (_, _, totals), part in zip(tallies, parts, strict=True):
            _accumulate(totals, part)

    def _add_outcomes_of_series(self, games: pl.DataFrame) -> None:
        shares = [(pl.col("outcome") == outcome, pl.lit(1)) for outcome in self.outcomes_of_series]
        for outcome, groups in zip(list(self.outcomes_of_series), sum_by(games, [], shares), strict=True):
            self.outcomes_of_series[outcome] = self.outcomes_of_series[outcome].plus(groups[()])

    def outcome_rate(self, outcome: str) -> Estimate:
        """The share of games with this outcome."""
        by_series = self.outcomes_of_series.get(outcome, Sums())
        if by_series.games:
            return by_series.rate()
        rate = self.outcomes[outcome] / self.games
        low, high = wilson(rate, self.games)
        return Estimate(rate, low, high, self.games)


def empty_summary(rules: Ruleset) -> Summary:
    """The summary of a match under these rules, before any game."""
    return Summary(
        measures={ratio: {} for ratio in rules.ratios}, outcomes_of_series=dict.fromkeys(rules.outcomes, Sums())
    )


def match_report(settings: Json, summary: Summary, rules: Ruleset) -> Json:
    """A match's settings and statistics as plain data, which `renegade match --json` prints.

    Args:
        settings: The match's settings, with which the report begins.
        summary: The sums of its rows.
        rules: Its rules, which give the order of the roles and of the outcomes.
    """
    report = dict(settings)
    if "positions" in settings:
        report["positions"] = len(settings["positions"])
    report["games_played"] = summary.games
    report["truncation_rate"] = summary.outcome_rate("truncated").value
    report["outcomes"] = [
        {"outcome": outcome, **_as_json("share", summary.outcome_rate(outcome))}
        for outcome in rules.outcomes
        if outcome in summary.outcomes
    ]
    for by, groups in summary.wins.items():
        report[f"by_{by[0]}"] = _win_rates(by, groups, summary.adjusted_wins.get(by, {}), rules.role_names)
    report["measures"] = _measures(summary)
    report["fallbacks"] = [
        {"agent": agent, "fallbacks": int(sums.x), "bot_calls": int(sums.n), **_as_json("share", sums.rate())}
        for agent, sums in _by_agent(summary.fallbacks)
    ]
    report["bans_lifted"] = [
        {"agent": agent, "decisions": int(sums.x)} for agent, sums in _by_agent(summary.bans_lifted) if sums.x > 0
    ]
    return report


def _groupings(rows: pl.DataFrame) -> list[tuple[str, ...]]:
    """The columns of each table of win rates."""
    groupings: list[tuple[str, ...]] = [("agent",), ("seat", "agent")]
    if "role" in rows.columns:
        groupings = [("role", "agent")]
    return groupings + [(name, "agent") for name in ("member", "game_in_series") if name in rows.columns]


def _accumulate(totals: GroupSums, part: GroupSums) -> None:
    for key, sums in part.items():
        totals[key] = totals.get(key, Sums()).plus(sums)


def _win_rates(by: tuple[str, ...], groups: GroupSums, adjusted: GroupSums, role_names: Sequence[str]) -> list[Json]:
    rows = []
    for key, sums in groups.items():
        row = dict(zip(by, key, strict=True)) | _as_json("win_rate", sums.rate())
        if key in adjusted:
            row |= without_nan(AdjustedRate.of(sums, adjusted[key])._asdict())
        rows.append(row)
    if "role" in by:
        return sorted(rows, key=lambda row: (role_names.index(row["role"]), row["agent"]))
    return sorted(rows, key=lambda row: [row[column] for column in by])


def _measures(summary: Summary) -> list[Json]:
    rows = []
    for ratio, groups in summary.measures.items():
        for agent, sums in _by_agent(groups):
            estimate = sums.rate() if ratio.is_share else sums.mean()
            names = {"measure": ratio.measure, "role": ratio.role, "agent": agent, "is_share": ratio.is_share}
            rows.append(names | _as_json("value", estimate))
    return rows


def _by_agent(groups: GroupSums) -> list[tuple[str, Sums]]:
    """Each agent's name with its sums, in the order of the names."""
    return sorted((str(agent), sums) for (agent,), sums in groups.items())


def _as_json(name: str, estimate: Estimate | Mean) -> Json:
    """JSON has no NaN, so the ends of a withheld interval are null. Only then is there a reason, under `withheld`."""
    figures: Json = {name: estimate.value, "low": estimate.low, "high": estimate.high, "games": estimate.games}
    if isinstance(estimate, Mean) and estimate.withheld:
        return figures | {"low": None, "high": None, "withheld": estimate.withheld}
    return figures
