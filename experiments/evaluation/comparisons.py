"""The paired comparison of two agents."""

import shutil
from collections import Counter
from collections.abc import Mapping
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from agents.names import is_name, place_named
from experiments.analysis.differences import PairSums
from experiments.evaluation import results
from experiments.evaluation.journal import COUNTS
from experiments.evaluation.parts import ROWS, Part, folder_of, keeper_of, play_parts, rows_in
from experiments.evaluation.plans import Plan
from experiments.evaluation.transcripts import transcribing
from experiments.workers import Workers
from experiments.workers.progress import progress_bar
from tabletop.core.ruleset import Json
from tabletop.inputs.outputs import check_apart, claimed

_SIDES = ("first", "second")
_BY_SIDE = [f"{side}_{name}" for side in _SIDES for name in COUNTS]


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
    positions: Any = None,
    concurrency: int = 1,
    out: results.PathLike | None = None,
    transcript: results.PathLike | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Put two agents in the same place, on the same deals, against the same table.

    role: a role or a seat's number. By default each role in turn, or seat 0 in a game without lasting roles.
    average: add a row for the mean over roles. In a game without lasting roles it is the only row, over all seats.
    positions, concurrency, transcript: as for `match`.
    out: also write the result to this Parquet file. A run that was stopped there goes on.

    A row has both win rates and `difference`, the first minus the second, with the interval of that paired difference.
    """
    base = Plan.of(game, options, positions, table, seats, games, seed, is_transcribed=transcript is not None)
    places, sides = paired_plans(base, first, second, role, average)
    plans, pool = [plan for pair in sides for plan in pair], Workers(workers, ray, concurrency)
    check_apart(out, transcript)
    slowest = max(plans, key=lambda plan: (plan.has_unnamed_code(), plan.has_bots()))
    keeper, ranges = keeper_of(slowest, out, transcript), max((plan.parts() for plan in sides[0]), key=len)
    head = {"comparison": [plan.settings() for plan in plans]} if keeper else {}
    parts = [
        Part(
            partial(rows_in, plan), some, folder_of(keeper or Path("nowhere")) / f"{number:02}-{some.start:013}.parquet"
        )
        for some in ranges
        for number, plan in enumerate(plans)
    ]
    with nullcontext() if out is None else claimed(out, _COMPARISON) as file:
        pairs, mean = [_Pair() for _ in places], _Mean()
        with (
            transcribing(transcript) as transcribe,
            closing(play_parts(parts, slowest, head, keeper, pool, "comparison")) as played,
            progress_bar("Comparing", base.games * len(plans), progress) as advance,
        ):
            for some in ranges:
                deals = [
                    _by_deal(place, plan, *(transcribe(next(played)[ROWS], place=place, side=side) for side in _SIDES))
                    for place, (plan, _) in zip(places, sides, strict=True)
                ]
                for pair, own in zip(pairs, deals, strict=True):
                    pair.add(own)
                mean.add(deals)
                advance(len(some) * len(plans))
            next(played, None)  # lets the workers close in good order
        found = _table(places, sides, pairs, mean if average else None, first, second)
        if file is not None:
            results.write_rows(file, found, head)
        if keeper:
            shutil.rmtree(folder_of(keeper))
    return found


def paired_plans(
    base: Plan, first: Any, second: Any, role: str | int | None, average: bool
) -> tuple[list[str | int], list[tuple[Plan, Plan]]]:
    """The places that are compared, and the two matches of each."""
    places = [place_named(base.rules, role)] if role is not None else _every_place(base, average)
    for place in places:
        if place in {place_named(base.rules, key) for key in base.seats or {}}:
            raise ValueError(f"{place!r} is being compared, so it cannot also be given an agent: choose a role.")
    return places, [(base.with_agent(place, first), base.with_agent(place, second)) for place in places]


_COMPARISON = results.kind_with("a comparison", "comparison")


def _table(
    places: list[str | int],
    sides: list[tuple[Plan, Plan]],
    pairs: list["_Pair"],
    mean: "_Mean | None",
    first: Any,
    second: Any,
) -> pl.DataFrame:
    rows = [_row(place, plans, pair) for place, plans, pair in zip(places, sides, pairs, strict=True)]
    if mean and len(places) > 1:
        column = "role" if "role" in rows[0] else "seat"
        rows = [
            *(rows if column == "role" else []),
            _row(places[0], sides[0], mean.as_pair(pairs)) | {column: "average"},
        ]
    for row in rows:
        if row["first"] == row["second"] and first is not second and not (is_name(first) and is_name(second)):
            marked, number = ("first", 1) if is_name(second) else ("second", 2)  # a name always means its own agent
            row[marked] += f"#{number}"
    return pl.DataFrame(rows)


def _every_place(plan: Plan, all_seats: bool) -> list[str | int]:
    roles = sorted(set(plan.rules.roles(plan.rules.blank)[0].tolist()) - {-1})
    return [plan.rules.role_names[role] for role in roles] or list(range(plan.rules.players if all_seats else 1))


def _by_deal(place: str | int, plan: Plan, first: pl.DataFrame, second: pl.DataFrame) -> pl.DataFrame:
    """In each deal: each agent's wins, the seats that it held, and the share of the two games that were truncated."""
    # A seat that is given an agent by number keeps it, whatever its role.
    taken = pl.col("seat").is_in([seat for seat in plan.lineup.by_seat if seat != place])
    is_theirs = (pl.col("role" if isinstance(place, str) else "seat") == place) & ~taken
    truncated = ((first["outcome"] == "truncated").cast(float) + (second["outcome"] == "truncated").cast(float)) / 2
    rows = first.with_columns(first="win_share", second=second["win_share"], truncated=truncated, seats=is_theirs)
    rows = rows.with_columns(
        side.get_column(name, default=pl.lit(0, pl.Int32)).alias(f"{label}_{name}")
        for label, side in zip(_SIDES, (first, second), strict=True)
        for name in COUNTS
    )
    return rows.group_by("game", maintain_order=True).agg(
        (pl.col("first", "second") * pl.col("seats")).cast(pl.Float64).sum(),
        (pl.col(_BY_SIDE) * pl.col("seats")).sum(),
        pl.col("seats").sum(),
        pl.col("truncated").first() * pl.col("seats").any(),
    )


@dataclass
class _Pair:
    """Sums over deals, gathered part by part. As in a match, a win rate is the wins over the seats."""

    sums: PairSums = field(default_factory=lambda: PairSums.of([], [], [], []))
    truncated: float = 0.0
    counts: Counter[str] = field(default_factory=Counter)

    def add(self, deals: pl.DataFrame) -> None:
        first, second, seats = deals.select("first", "second", "seats").to_numpy().T
        self.sums = self.sums.plus(PairSums.of(first, seats, second, seats))
        self.truncated += float(deals["truncated"].sum())
        self.counts.update(deals.select(_BY_SIDE).sum().row(0, named=True))


class _Mean:
    """The mean of several places' win rates. They share their deals, so the sums of all their products are kept."""

    moments: Any = 0.0

    def add(self, places: list[pl.DataFrame]) -> None:
        terms = [each[name].to_numpy() for each in places for name in ("first", "second", "seats")]
        rows = np.array([*terms, np.ones(len(terms[0]))], float)
        self.moments = self.moments + np.einsum("id,jd->ij", rows, rows)

    def as_pair(self, pairs: list[_Pair]) -> _Pair:
        """By the delta method, it is the mean of a number for each deal that is linear in that deal's terms."""
        deals, totals = self.moments[-1, -1], self.moments[-1, :-1].reshape(-1, 3)
        slopes = np.zeros((2, 3, len(self.moments)))  # of each side's x, n and whether n > 0
        slopes[:, 1:, -1] = 1
        for place, (*wins, seats) in enumerate(totals):
            for side, rate in enumerate(np.divide(wins, seats)):
                own, weight = slopes[side, 0], deals / seats / len(totals)
                own[3 * place + side], own[3 * place + 2] = weight, -rate * weight
                own[-1] += rate / len(totals)
        flat = slopes.reshape(6, -1)
        truncated = np.mean([pair.truncated / pair.sums.sides()[0].games for pair in pairs])
        return _Pair(
            PairSums(flat @ self.moments @ flat.T),
            float(truncated * deals),
            sum((pair.counts for pair in pairs), Counter()),
        )


def _row(place: str | int, plans: tuple[Plan, Plan], pair: _Pair) -> Json:
    sides = pair.sums.sides()
    if sides[0].games == 0:
        raise ValueError(f"No game left a seat with the role {place!r} to the agents that are being compared.")
    row: Json = {"role" if isinstance(place, str) else "seat": place}
    for label, plan, sums in zip(_SIDES, plans, sides, strict=True):
        lineup, rate = plan.lineup, sums.rate()
        index = lineup.by_seat[place] if isinstance(place, int) else lineup.by_role[plan.rules.role_number(place)]
        row |= {label: lineup.agents[index].name, f"{label}_rate": rate.value}
        row |= {f"{label}_low": rate.low, f"{label}_high": rate.high}
    (difference, low, high, games), _ = pair.sums.difference()
    row |= {"difference": difference, "low": low, "high": high, "games": games}
    return row | {"truncation_rate": pair.truncated / games} | {name: pair.counts[name] for name in _BY_SIDE}
