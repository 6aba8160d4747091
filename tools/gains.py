"""One agent's gain over another, in the rows that `strength` and `baselines` store."""

from typing import NamedTuple

import joblib
import polars as pl

from experiments.evaluation.comparisons import compare
from tabletop.core.ruleset import Json
from tools.tables import labelled

SEED = 500  # no training used these deals


class Variant(NamedTuple):
    game: str
    options: Json


def _walking_dead(expansion: bool, walkers: bool) -> Variant:
    return Variant("bang", {"edition": "walking_dead", "expansion": expansion, "walkers": walkers})


# By the name that they have in the column `rules`.
VARIANTS = {
    "classic": Variant("bang", {}),
    "Walking Dead": _walking_dead(expansion=False, walkers=False),
    "with expansion": _walking_dead(expansion=True, walkers=False),
    "with Walkers": _walking_dead(expansion=False, walkers=True),
    "with both": _walking_dead(expansion=True, walkers=True),
    "Millions": Variant("million", {}),
}
_CLASSIC_ROLES = {"leader": "sheriff", "survivor": "deputy", "savior": "outlaw", "loner": "renegade"}
_FIGURES = ("first_rate", "second_rate", "difference", "low", "high", "games", "truncation_rate")


def gain(
    rules: str, agent: str, *, rival: str, table: str, games: int, seed: int = SEED, players: int | None = None
) -> pl.DataFrame:
    """The paired difference of two agents, in each role or seat and on average.

    Args:
        rules: A key of `VARIANTS`.
        agent: The agent that is measured.
        rival: The agent that it is compared with.
        table: The agent in the other seats.
        games: The number of deals.
        seed: Decides the deals.
        players: The number of players, which then gets a column. By default the game's usual number.
    """
    game, options = VARIANTS[rules]
    size: Json = {} if players is None else {"players": players}
    workers = joblib.cpu_count()
    rows = compare(
        game, agent, rival, table=table, games=games, seed=seed, average=True, workers=workers, **options, **size
    )
    return labelled(stored_columns(rows), rules=rules, agent=agent, rival=rival, table=table, **size)


def stored_columns(comparison: pl.DataFrame) -> pl.DataFrame:
    """A comparison's figures. Its first column, a role or a seat, becomes `role`, with the classic game's names."""
    role = pl.first().cast(pl.String).replace(_CLASSIC_ROLES).alias("role")
    return comparison.select(role, *_FIGURES)
