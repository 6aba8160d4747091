"""Tables for the terminal."""

from collections.abc import Iterable, Sequence

import polars as pl
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tabletop.core.ruleset import Json
from tabletop.inputs.json_numbers import without_nan
from tabletop.inputs.terminal import printable, printable_lines, say

VARIANCE_RATIO = "variance reduced"
"""The heading over `variance_ratio_cell`."""
_LOG_WIDTH = 200  # characters: so wide that a log file does not fold names
_PERCENT = ".1%"
_DECIMAL = ".2f"
_WIN_RATE_TABLES = {
    "by_role": ["role", "agent"],
    "by_agent": ["agent"],
    "by_seat": ["seat", "agent"],
    "by_member": ["member", "agent"],
    "by_game_in_series": ["game_in_series", "agent"],
}
"""The key of each in a report, with the columns that name its rows."""


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]], names: int) -> None:
    """Print a table. Its text is never read as markup or as control codes, so it may hold users' names.

    Args:
        title: The line above the table.
        headings: One for each column.
        rows: The cells of each row.
        names: How many columns hold text. They come first, and the rest hold numbers.
    """
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in headings[:names]:
        table.add_column(Text(printable(heading)), overflow="fold")
    for heading in headings[names:]:
        table.add_column(Text(printable(heading)), justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))

    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = _LOG_WIDTH
    console.print(Text(printable_lines(title), style="bold"))
    console.print(table)


def print_match(report: Json) -> None:
    """Print the tables of a report from `match_report`."""
    print(f"{report['env_id']}, {report['options']['players']} players, seed {report['seed']}\n")
    if "series" in report:
        print(f"The games were played in series of {report['series']}, so the column `games` counts whole series.\n")
    for key, columns in _WIN_RATE_TABLES.items():
        if key in report:
            _print_win_rates(report[key], columns)
    _print_measures(report["measures"])
    if any(row["fallbacks"] for row in report["fallbacks"]):
        _print_fallbacks(report["fallbacks"])
    for row in report["bans_lifted"]:
        say(
            f"The action constraint on {row['agent']} allowed no legal move in {row['decisions']:,} decisions, and "
            "was lifted for those."
        )
    outcomes = [[row["outcome"], *_estimate_cells(row, "share")] for row in report["outcomes"]]
    print_table("Outcomes", ["outcome", "share", "95% interval", "games"], outcomes, names=1)
    print(f"Truncated: {report['truncation_rate']:.2%} of {report['games_played']:,} games")


def print_comparison(comparison: pl.DataFrame) -> None:
    """Print the frame that `compare` gives."""
    place = comparison.columns[0]  # "role" or "seat"
    rows = comparison.to_dicts()
    headings = [place, "first", "second", "first wins", "second wins", "points", "95% interval", "deals"]
    cells = [[row[place], *_comparison_cells(row)] for row in rows]
    print_table("Paired difference in win rate, first minus second", headings, cells, names=3)
    if "adjusted_difference" in comparison.columns:
        _print_adjusted_comparison(without_nan(rows), place)
    print(f"Truncated: at most {max(comparison['truncation_rate']):.2%} of a row's games")
    for row in rows:
        for side in ("first", "second"):
            _print_notes_on_side(row, side, place)
        if row.get("others_fallbacks"):
            counts = f"{row['others_fallbacks']:,} of {row['others_bot_calls']:,} decisions"
            say(f"Fallbacks of the other seats ({place} {row[place]}): {counts}")


def _print_win_rates(rows: list[Json], columns: list[str]) -> None:
    cells = []
    for row in rows:
        names = [row[column] for column in columns]
        cells.append([*names, *_estimate_cells(row, "win_rate")])
    print_table(f"Win rate by {columns[0]}", [*columns, "win rate", "95% interval", "games"], cells, names=len(columns))
    if "adjusted_rate" in rows[0]:
        cells = [[*(row[column] for column in columns), *_adjusted_cells(row)] for row in rows]
        headings = [*columns, "win rate", "95% interval", VARIANCE_RATIO]
        print_table(f"Luck-adjusted win rate by {columns[0]}", headings, cells, names=len(columns))


def _adjusted_cells(row: Json) -> list[str]:
    interval = "withheld"
    if row["adjusted_low"] is not None:
        interval = f"{row['adjusted_low']:{_PERCENT}} to {row['adjusted_high']:{_PERCENT}}"
    return [format(row["adjusted_rate"], _PERCENT), interval, variance_ratio_cell(row["variance_ratio"])]


def variance_ratio_cell(ratio: float | None) -> str:
    """How much the adjustment of luck has reduced a variance, in words if it has not."""
    if ratio is None:
        return "unknown"
    return f"{ratio:.1f} times" if ratio > 1 else "not at all"


def _print_adjusted_comparison(rows: list[Json], place: str) -> None:
    cells = []
    for row in rows:
        interval = "withheld"
        if row["adjusted_low"] is not None:
            interval = f"{100 * row['adjusted_low']:+.1f} to {100 * row['adjusted_high']:+.1f}"
        rates = [format(row[f"{side}_adjusted_rate"], _PERCENT) for side in ("first", "second")]
        points = f"{100 * row['adjusted_difference']:+.1f}"
        cells.append([row[place], *rates, points, interval, variance_ratio_cell(row["variance_ratio"])])
    headings = [place, "first wins", "second wins", "points", "95% interval", VARIANCE_RATIO]
    print_table("The same, adjusted for luck", headings, cells, names=1)


def _print_measures(rows: list[Json]) -> None:
    cells_by_measure: dict[str, list[list[str]]] = {}
    for row in rows:
        number_format = _PERCENT if row["is_share"] else _DECIMAL
        row_cells = [row["role"], row["agent"], *_estimate_cells(row, "value", number_format)]
        cells_by_measure.setdefault(row["measure"], []).append(row_cells)
    for measure, cells in cells_by_measure.items():
        headings = ["role", "agent", measure, "95% interval", "games"]
        print_table(f"{measure.capitalize()} by role", headings, cells, names=2)
        _print_reasons_for_withholding([row for row in rows if row["measure"] == measure])


def _print_reasons_for_withholding(rows: list[Json]) -> None:
    """A line for each reason. In the table's own cells, they would squeeze the names on a narrow terminal."""
    names_by_reason: dict[str, list[str]] = {}
    for row in rows:
        if "withheld" in row:
            names_by_reason.setdefault(row["withheld"], []).append(f"{row['role']} ({row['agent']})")
    for reason, names in names_by_reason.items():
        say(f"The interval is withheld for {', '.join(names)}: {reason}.")
    if names_by_reason:
        print()


def _print_fallbacks(rows: list[Json]) -> None:
    cells = [
        [row["agent"], f"{row['fallbacks']:,}", f"{row['bot_calls']:,}", *_estimate_cells(row, "share")] for row in rows
    ]
    print_table("Fallbacks", ["agent", "fallbacks", "of decisions", "share", "95% interval", "games"], cells, names=1)


def _estimate_cells(row: Json, name: str, number_format: str = _PERCENT) -> list[str]:
    """The value under `name`, its interval, and its number of games."""
    value = format(row[name], number_format)
    interval = "withheld" if "withheld" in row else f"{row['low']:{number_format}} to {row['high']:{number_format}}"
    return [value, interval, f"{row['games']:,}"]


def _comparison_cells(row: Json) -> list[str]:
    return [
        row["first"],
        row["second"],
        f"{row['first_rate']:.1%}",
        f"{row['second_rate']:.1%}",
        f"{100 * row['difference']:+.1f}",
        f"{100 * row['low']:+.1f} to {100 * row['high']:+.1f}",
        f"{row['games']:,}",
    ]


def _print_notes_on_side(row: Json, side: str, place: str) -> None:
    who = f"{row[side]} ({place} {row[place]})"
    fallbacks = row.get(f"{side}_fallbacks")
    if fallbacks:
        calls = row[f"{side}_bot_calls"]
        say(f"Fallbacks of {who}: {fallbacks:,} of {calls:,} decisions")
    bans_lifted = row.get(f"{side}_bans_lifted")
    if bans_lifted:
        say(f"Action constraints lifted for {who}: {bans_lifted:,} decisions")
