"""The paired comparison of two agents."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from agents.games import rules_of
from agents.names import place_named
from experiments.analysis.differences import PairSums
from experiments.evaluation.plans import Plan, play_part
from experiments.progress import progress_bar
from experiments.workers import Workers
from tabletop.core.ruleset import Json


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
    average: bool = False,
    **options: Any,
) -> pl.DataFrame:
    """Put two agents in the same place, on the same deals, against the same table.

    role: a role or a seat's number. By default each role in turn, or seat 0 in a game without lasting roles.
    average: add a row for the mean over roles. In a game without lasting roles it is the only row, over all seats.

    A row has both win rates and `difference`, the first minus the second, with the interval of that paired difference.
    """
    base, pool = Plan(rules_of(game, **options), table, seats, games, seed), Workers(workers, ray)
    places = [place_named(base.rules, role)] if role is not None else _every_place(base, average)
    for place in places:
        if place in {place_named(base.rules, key) for key in seats or {}}:
            raise ValueError(f"{place!r} is being compared, so it cannot also be given an agent: choose a role.")
    sides = [(base.with_agent(place, first), base.with_agent(place, second)) for place in places]
    parts = max((plan.parts() for plan in sides[0]), key=len)
    played = pool.map(play_part, ((plan, part) for part in parts for pair in sides for plan in pair))
    pairs, mean = [_Pair() for _ in places], _Pair()
    with progress_bar("Comparing", 2 * base.games * len(places), progress) as advance:
        for part in parts:
            deals = [
                _by_deal(place, plan, next(played), next(played))
                for place, (plan, _) in zip(places, sides, strict=True)
            ]
            for pair, own in zip(pairs, deals, strict=True):
                pair.add(own)
            # The roles share their deals, so the mean is taken within each deal.
            mean.add(pl.concat(deals).group_by("game", maintain_order=True).mean())
            advance(2 * len(part) * len(places))
        next(played, None)  # lets the workers close in good order
    rows = [_row(place, plans, pair) for place, plans, pair in zip(places, sides, pairs, strict=True)]
    if average and len(places) > 1:
        column = "role" if "role" in rows[0] else "seat"
        rows = [*(rows if column == "role" else []), _row(places[0], sides[0], mean) | {column: "average"}]
    for row in rows:
        if row["first"] == row["second"] and first != second and not isinstance(second, str):
            row["second"] += "#2"  # as a match tells two objects of one name apart
    return pl.DataFrame(rows)


def _every_place(plan: Plan, all_seats: bool) -> list[str | int]:
    roles = sorted(set(plan.rules.roles(plan.rules.blank)[0].tolist()) - {-1})
    return [plan.rules.role_names[role] for role in roles] or list(range(plan.rules.players if all_seats else 1))


def _by_deal(place: str | int, plan: Plan, first: pl.DataFrame, second: pl.DataFrame) -> pl.DataFrame:
    """Each agent's share of the win in each deal, and the share of the two games that were truncated."""
    # A seat that is given an agent by number keeps it, whatever its role.
    taken = pl.col("seat").is_in([seat for seat in plan.lineup.by_seat if seat != place])
    truncated = ((first["outcome"] == "truncated").cast(float) + (second["outcome"] == "truncated").cast(float)) / 2
    rows = first.with_columns(first="win_share", second=second["win_share"], truncated=truncated)
    theirs = rows.filter(pl.col("role" if isinstance(place, str) else "seat") == place, ~taken)
    return theirs.group_by("game", maintain_order=True).agg(pl.col("first", "second", "truncated").mean())


@dataclass
class _Pair:
    """Sums over deals, gathered part by part."""

    sums: PairSums = field(default_factory=lambda: PairSums.of([], [], [], []))
    truncated: float = 0.0

    def add(self, deals: pl.DataFrame) -> None:
        self.sums = self.sums.plus(PairSums.of(deals["first"], 1, deals["second"], 1))
        self.truncated += float(deals["truncated"].sum())


def _row(place: str | int, plans: tuple[Plan, Plan], pair: _Pair) -> Json:
    sides = pair.sums.sides()
    if sides[0].games == 0:
        raise ValueError(f"No game left a seat with the role {place!r} to the agents that are being compared.")
    row: Json = {"role" if isinstance(place, str) else "seat": place}
    for label, plan, sums in zip(("first", "second"), plans, sides, strict=True):
        lineup, rate = plan.lineup, sums.rate()
        index = lineup.by_seat[place] if isinstance(place, int) else lineup.by_role[plan.rules.role_number(place)]
        row |= {label: lineup.agents[index].name, f"{label}_rate": rate.value}
        row |= {f"{label}_low": rate.low, f"{label}_high": rate.high}
    (difference, low, high, games), _ = pair.sums.difference()
    row |= {"difference": difference, "low": low, "high": high, "games": games}
    return row | {"truncation_rate": pair.truncated / games}
