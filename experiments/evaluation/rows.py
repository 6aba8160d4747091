"""A match's rows, one for each seat of each game, from the games' last states."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from experiments.analysis.frames import UNFINISHED
from tabletop.core.engine import Ints
from tabletop.core.ruleset import Ruleset
from tabletop.jit.structs import Structs
from tabletop.play.arena import Arena

Columns: TypeAlias = dict[str, NDArray[Any]]

COUNTS = ("bot_calls", "fallbacks", "bans_lifted")
"""The columns that count what happened around a seat's decisions, which its moves do not show."""
_FIRST_COLUMNS = ("game", "seat", "role", "agent", "member")
_WIDE_COLUMNS = ("game", "seed", "series")


def counts_of(arena: Arena) -> dict[str, Ints]:
    """The arena's own array, by table and seat, for each of `COUNTS`."""
    arrays = (arena.bot_games.calls, arena.bot_games.fallbacks, arena.constraints_lifted)
    return dict(zip(COUNTS, arrays, strict=True))


def with_others_fallbacks(kept: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Some of a match's rows. If a bot fell back in the rest, the first row carries the totals of those seats.

    A model that moved at random spoils every seat's figures, so its count must not vanish with its rows.
    """
    totals = {f"others_{name}": int(rows[name].sum()) - int(kept[name].sum()) for name in ("bot_calls", "fallbacks")}
    if not totals["others_fallbacks"]:
        return kept
    is_first_row = pl.int_range(pl.len()) == 0
    return kept.with_columns((is_first_row * total).cast(pl.Int64).alias(name) for name, total in totals.items())


def total_of(rows: pl.DataFrame, name: str) -> int:
    """The sum of `bot_calls` or `fallbacks` over all seats, with those whose rows were left out."""
    columns = [column for column in (name, f"others_{name}") if column in rows.columns]
    return sum(int(rows[column].sum()) for column in columns)


def result_columns(
    rules: Ruleset, states: Structs, games: Ints, seeds: Ints, seating: Ints, decisions: Ints
) -> Columns:
    """The columns of some finished games, with codes where the rows will have names. All the arrays are copies."""
    players = rules.players
    shares = states["win_shares"][:, :players].flatten()
    tallies = rules.tallies(states)
    return {
        "game": games.repeat(players),
        "seat": np.tile(np.arange(players), len(games)),
        "agent": seating.flatten(),
        "won": shares > rules.losing_share,
        "win_share": shares,
        "reward": states["returns"][:, :players].flatten(),
        "outcome": states["outcome"].repeat(players),
        "seed": seeds.repeat(players),
        "players": np.full(len(shares), players),
        "decisions": decisions.repeat(players),
        **{name: tallies[name].flatten() for name in rules.tallies_type.FIELDS},
    }


def rows_of(rules: Ruleset, columns: Columns, agents: Sequence[str]) -> pl.DataFrame:
    """The columns as a frame, with names in place of codes. `agents` names the codes in `agent` and `member`."""
    labels = {"agent": agents, "member": agents, "outcome": [UNFINISHED, *rules.outcomes[1:]], **rules.tally_labels}
    first = [name for name in _FIRST_COLUMNS if name in columns]
    others = [name for name in columns if name not in first]
    # Only Polars' eager operations are used, because each query costs a small match as much as a game does.
    series = []
    for name in first + others:
        values = columns[name]
        column = pl.Series(name, values)
        if column.dtype.is_integer() and name not in _WIDE_COLUMNS:
            column = column.cast(pl.Int32)  # wide enough for users' arithmetic
            if name in rules.tallies_type.FIELDS and values.min() < 0:
                column = column.scatter(np.flatnonzero(values < 0), None)  # a negative tally has no value
        if name in labels:
            column = pl.Series(name, labels[name], pl.String).gather(column)
        series.append(column)
    return pl.DataFrame(series)
