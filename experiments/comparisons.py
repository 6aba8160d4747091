"""The paired comparison of two agents."""

from collections.abc import Callable, Mapping
from typing import Any

import polars as pl

from agents.games import rules_of
from agents.names import place_named
from experiments.plans import Plan, play_part
from experiments.progress import progress_bar
from experiments.stats import Sums, difference_of, sum_by
from experiments.workers import Workers
from tabletop.ruleset import Json


def compare(
    game: str,
    first: Any,
    second: Any,
    *,
    role: str | int | None = None,
    table: Any = "heuristic",
    seats: Mapping[Any, Any] | None = None,
    games: int = 1000,
    seed: int = 0,
    workers: int = 1,
    ray: str | None = None,
    progress: bool = False,
    **options: Any,
) -> pl.DataFrame:
    """Put two agents in the same place, on the same deals, against the same table.

    role: a role or a seat's number. By default each role in turn, or seat 0 in a game without lasting roles.

    A row has both win rates and `difference`, the first less the second, with the interval of that paired difference.
    """
    base, pool = Plan(rules_of(game, **options), table, seats, games, seed), Workers(workers, ray)
    places = [place_named(base.rules, role)] if role is not None else _every_place(base)
    for place in places:
        if place in {place_named(base.rules, key) for key in seats or {}}:
            raise ValueError(f"{place!r} is being compared, so it cannot also be given an agent: choose a role.")
    pairs = [(place, base.with_agent(place, first), base.with_agent(place, second)) for place in places]
    with progress_bar("Comparing", 2 * base.games * len(places), progress) as advance:
        return pl.DataFrame([_compare_at(*pair, pool, advance) for pair in pairs])


def _every_place(plan: Plan) -> list[str | int]:
    roles = sorted(set(plan.rules.roles(plan.rules.blank)[0].tolist()) - {-1})
    return [plan.rules.role_names[role] for role in roles] or [0]


def _compare_at(place: str | int, first: Plan, second: Plan, workers: Workers, advance: Callable[[int], None]) -> Json:
    column = "role" if isinstance(place, str) else "seat"
    # A seat that is given an agent by number keeps it, whatever its role.
    theirs = (pl.col(column) == place) & ~pl.col("seat").is_in([seat for seat in first.lineup.by_seat if seat != place])
    parts = workers.map(play_part, ((plan, part) for part in first.parts() for plan in (first, second)))
    sums, truncated = [Sums(), Sums()], 0
    games, total, squares = 0, 0.0, 0.0
    for pair in zip(parts, parts, strict=True):
        shares = []
        for side, rows in enumerate(pair):
            advance(len(rows) // first.rules.players)
            truncated += len(rows.filter(pl.col("outcome") == "truncated", pl.col("seat") == 0))
            own = rows.filter(theirs).group_by("game", maintain_order=True).agg(pl.col("win_share").mean())
            for part in sum_by(own.with_columns(all=0), ["all"], pl.col("win_share"), pl.lit(1)).values():
                sums[side] = sums[side].plus(part)
            shares.append(own["win_share"])
        gap = shares[0] - shares[1]
        games, total, squares = games + len(gap), total + float(gap.sum()), squares + float((gap * gap).sum())
    if games == 0:
        raise ValueError(f"No game left a seat with the role {place!r} to the agents that are being compared.")
    difference = difference_of(games, total, squares)
    row: Json = {column: place}
    for label, plan, own_sums in zip(("first", "second"), (first, second), sums, strict=True):
        lineup, rate = plan.lineup, own_sums.rate()
        index = lineup.by_seat[place] if isinstance(place, int) else lineup.by_role[plan.rules.role_number(place)]
        row |= {label: lineup.agents[index].name, f"{label}_rate": rate.value}
        row |= {f"{label}_low": rate.low, f"{label}_high": rate.high}
    row |= {"difference": difference.value, "low": difference.low, "high": difference.high, "games": games}
    return row | {"truncation_rate": truncated / (2 * first.games)}
