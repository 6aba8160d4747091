"""A match's rows, one for each seat of each game, from the games' last states."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from tabletop.core.engine import Ints
from tabletop.core.ruleset import Ruleset
from tabletop.jit.structs import Structs


def result_columns(
    rules: Ruleset, states: Structs, games: Ints, seeds: Ints, seating: Ints, decisions: Ints
) -> dict[str, Any]:
    players, tallies = rules.players, rules.tallies(states)
    shares = states["win_shares"][:, :players].flatten()
    return {
        "game": games.repeat(players),
        "seat": np.tile(np.arange(players), len(games)),
        "agent": seating.flatten(),
        "won": shares > 0,
        "win_share": shares,
        "reward": states["returns"][:, :players].flatten(),
        "outcome": states["outcome"].repeat(players),
        "seed": seeds.repeat(players),
        "players": np.full(len(shares), players),
        "decisions": decisions.repeat(players),
        **{name: tallies[name].flatten() for name in rules.tallies_type.FIELDS},
    }


def rows_of(rules: Ruleset, columns: Mapping[str, Any], agents: Sequence[str]) -> pl.DataFrame:
    labels = {"agent": agents, "outcome": rules.outcomes, **rules.tally_labels}
    series = []
    for name, values in columns.items():
        column = pl.Series(name, values)
        if column.dtype.is_integer() and name not in ("game", "seed"):
            column = column.cast(pl.Int32)  # wide enough for users' arithmetic
            if name in rules.tallies_type.FIELDS and values.min() < 0:
                column = column.set(column < 0, None)
        series.append(pl.Series(name, labels[name], pl.String).gather(column) if name in labels else column)
    front = [name for name in ("game", "seat", "role", "agent") if name in columns]
    return pl.DataFrame(series).select(*front, pl.exclude(front))
