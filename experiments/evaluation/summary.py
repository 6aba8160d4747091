"""A match's figures as plain data, and as tables for the terminal."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Self

import polars as pl
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from experiments.analysis.rates import Estimate, Sums, sum_by, wilson
from tabletop.core.ruleset import Json, Ratio, Ruleset
from tabletop.inputs.files import replacing
from tabletop.inputs.terminal import printable, printable_lines, say

_FALLBACKS = Ratio("fallback rate", "any", "fallbacks", "bot_calls", is_share=True)
_LIFTED = Ratio("bans lifted", "any", "bans_lifted", "players", is_share=False)


@dataclass
class Summary:
    """The figures of a match, gathered part by part."""

    ratios: Sequence[Ratio]
    games: int
    outcomes: dict[str, int]
    tables: dict[tuple[str, ...], dict[tuple[object, ...], Sums]]  # by the columns that they are grouped by
    measures: dict[Ratio, dict[tuple[object, ...], Sums]]  # each by agent

    @classmethod
    def empty(cls, ratios: Sequence[Ratio] = ()) -> Self:
        return cls(ratios, 0, {}, {}, {})

    def add(self, rows: pl.DataFrame) -> None:
        for outcome, count in rows.filter(pl.col("seat") == 0)["outcome"].value_counts().rows():
            self.outcomes[outcome] = self.outcomes.get(outcome, 0) + count
            self.games += count
        for by in [("role", "agent")] if "role" in rows.columns else [("agent",), ("seat", "agent")]:
            _accumulate(self.tables.setdefault(by, {}), sum_by(rows, by, pl.col("win_share"), pl.lit(1)))
        for ratio in self.ratios:
            if ratio == _LIFTED and ratio.numerator not in rows.columns:  # only a match with a ban has it
                continue
            part = sum_by(rows, ["agent"], pl.col(ratio.numerator), pl.col(ratio.denominator))
            _accumulate(self.measures.setdefault(ratio, {}), part)

    def outcome_rate(self, outcome: str) -> Estimate:
        rate = self.outcomes.get(outcome, 0) / self.games
        return Estimate(rate, *wilson(rate, self.games), self.games)


def _accumulate(totals: dict[tuple[object, ...], Sums], part: dict[tuple[object, ...], Sums]) -> None:
    for key, sums in part.items():
        totals[key] = totals.get(key, Sums()).plus(sums)


def empty_summary(rules: Ruleset) -> Summary:
    return Summary.empty([*rules.ratios, _FALLBACKS, _LIFTED])


def _figures(name: str, estimate: Estimate) -> Json:
    low, high = (None if math.isnan(end) else end for end in (estimate.low, estimate.high))
    return {name: estimate.value, "low": low, "high": high, "games": estimate.games}


def match_report(settings: Json, summary: Summary, rules: Ruleset) -> Json:
    def order(key: tuple[object, ...]) -> list[object]:
        return [rules.role_names.index(part) if part in rules.role_names else part for part in key[:-1]] + [key[-1]]

    report = settings | {"games_played": summary.games, "truncation_rate": summary.outcome_rate("truncated").value}
    report["outcomes"] = [
        {"outcome": outcome, **_figures("share", summary.outcome_rate(outcome))}
        for outcome in rules.outcomes
        if outcome in summary.outcomes
    ]
    for by, groups in summary.tables.items():
        report[f"by_{by[0]}"] = [
            {**dict(zip(by, key, strict=True)), **_figures("win_rate", groups[key].rate())}
            for key in sorted(groups, key=order)
        ]
    report["measures"] = [
        {"measure": ratio.measure, "role": ratio.role, "agent": key[0], "is_share": ratio.is_share}
        | _figures("value", sums.rate() if ratio.is_share else sums.mean())
        for ratio, groups in summary.measures.items()
        for key, sums in sorted(groups.items(), key=lambda group: str(group[0]))
        if ratio not in (_FALLBACKS, _LIFTED)
    ]
    report["fallbacks"] = [
        {"agent": key[0], "fallbacks": int(sums.x), "bot_calls": int(sums.n), **_figures("share", sums.rate())}
        for key, sums in sorted(summary.measures.get(_FALLBACKS, {}).items(), key=lambda group: str(group[0]))
    ]
    lifted = sorted(summary.measures.get(_LIFTED, {}).items(), key=lambda group: str(group[0]))
    report["bans_lifted"] = [{"agent": key[0], "decisions": int(sums.x)} for key, sums in lifted if sums.x]
    return report | ({"positions": len(settings["positions"])} if "positions" in settings else {})


def print_table(
    title: str, headings: Sequence[str], rows: Iterable[Sequence[object]], names: int, out: Path | None = None
) -> None:
    """The first `names` columns are text, and the rest numbers. Users' names are never read as markup.

    `out` is a JSON file that keeps the table as it is printed, for the docs.
    """
    rows = list(rows)
    columns = [
        Column(Text(printable(heading)), overflow="fold")
        if index < names
        else Column(Text(printable(heading)), justify="right", no_wrap=True)
        for index, heading in enumerate(headings)
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(highlight=False)
    console.width = console.width if console.is_terminal else 200  # a log file should not fold names
    console.print(Text(printable_lines(title), style="bold"))
    console.print(table)
    if out is not None:
        with replacing(out) as scratch:
            scratch.write_text(json.dumps({"title": title, "headings": headings, "rows": rows}, indent=1) + "\n")


def _cells(row: Json, name: str, form: str = ".1%") -> list[str]:
    interval = "-" if row["low"] is None else f"{row['low']:{form}} to {row['high']:{form}}"
    return [f"{row[name]:{form}}", interval, f"{row['games']:,}"]


def print_match(report: Json) -> None:
    print(f"{report['env_id']}, {report['options']['players']} players, seed {report['seed']}\n")
    for key, names in (("by_role", ["role", "agent"]), ("by_agent", ["agent"]), ("by_seat", ["seat", "agent"])):
        if key in report:
            rows = [[*(row[name] for name in names), *_cells(row, "win_rate")] for row in report[key]]
            print_table(f"Win rate by {names[0]}", [*names, "win rate", "95% interval", "games"], rows, len(names))
    for measure in dict.fromkeys(row["measure"] for row in report["measures"]):
        rows = [
            [row["role"], row["agent"], *_cells(row, "value", ".1%" if row["is_share"] else ".2f")]
            for row in report["measures"]
            if row["measure"] == measure
        ]
        print_table(f"{measure.capitalize()} by role", ["role", "agent", measure, "95% interval", "games"], rows, 2)
    if any(row["fallbacks"] for row in report["fallbacks"]):
        rows = [
            [row["agent"], f"{row['fallbacks']:,}", f"{row['bot_calls']:,}", *_cells(row, "share")]
            for row in report["fallbacks"]
        ]
        print_table("Fallbacks", ["agent", "fallbacks", "of decisions", "share", "95% interval", "games"], rows, 1)
    for row in report.get("bans_lifted", ()):
        say(f"A ban on {row['agent']} left no move in {row['decisions']:,} decisions, and was lifted there.")
    rows = [[row["outcome"], *_cells(row, "share")] for row in report["outcomes"]]
    print_table("Outcomes", ["outcome", "share", "95% interval", "games"], rows, 1)
    print(f"Truncated: {report['truncation_rate']:.2%} of {report['games_played']:,} games")


def print_comparison(comparison: pl.DataFrame) -> None:
    place = comparison.columns[0]
    rows = [
        [
            *(row[name] for name in (place, "first", "second")),
            f"{row['first_rate']:.1%}",
            f"{row['second_rate']:.1%}",
            f"{100 * row['difference']:+.1f}",
            f"{100 * row['low']:+.1f} to {100 * row['high']:+.1f}",
            f"{row['games']:,}",
        ]
        for row in comparison.iter_rows(named=True)
    ]
    headings = [place, "first", "second", "first wins", "second wins", "points", "95% interval", "deals"]
    print_table("Paired difference in win rate, first minus second", headings, rows, 3)
    print(f"Truncated: at most {max(comparison['truncation_rate']):.2%} of a row's games")
    for row, side in product(comparison.iter_rows(named=True), ("first", "second")):
        who = f"{row[side]} ({place} {row[place]})"
        if count := row.get(f"{side}_fallbacks"):
            say(f"Fallbacks of {who}: {count:,} of {row[f'{side}_bot_calls']:,} decisions")
        if count := row.get(f"{side}_bans_lifted"):
            say(f"Bans lifted for {who}: {count:,} decisions")
