"""The paired comparison of two agents."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from agents.names import agent_spec
from experiments.analysis.frames import ADJUSTED_SHARE
from experiments.evaluation import results
from experiments.evaluation.adjusted_pairs import ADJUSTED_SIDES, AdjustedDeals
from experiments.evaluation.driver import rows_only, run_job, store_for
from experiments.evaluation.pair_sums import COUNTS_BY_SIDE, OTHERS_COUNTS, SIDES, MeanOverPlaces, PlaceSums
from experiments.evaluation.parts import Job, Part, PlayedPart
from experiments.evaluation.plans import Plan
from experiments.evaluation.rows import COUNTS
from experiments.evaluation.transcripts import Transcript, transcribing
from experiments.workers import Workers
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.outputs import check_apart, claimed
from tabletop.play.places import NO_ROLE, Place, PlaceChoice, assign_seats, read_place

_COMPARISON = results.kind_with("a comparison", "comparison")


class Pairing(NamedTuple):
    """The two matches in which each agent takes one place, such as a role or a seat."""

    place: Place
    first: Plan
    second: Plan

    @property
    def plans(self) -> tuple[Plan, Plan]:
        return self.first, self.second

    @property
    def column(self) -> str:
        """The column of the result that names the place."""
        return "role" if self.place.roles else "seat"

    def is_compared(self, rows: pl.DataFrame) -> pl.Series:
        """For each of a match's rows, whether it is the compared agent's. Narrower places keep their own agents."""
        rules = self.first.rules
        places = list(self.first.lineup.by_place)
        roles = np.full(len(rows), NO_ROLE, np.int8)
        if self.place.roles:
            numbers = {name: number for number, name in enumerate(rules.role_names)}
            roles = rows["role"].replace_strict(numbers, return_dtype=pl.Int8).to_numpy()
        seeds = rows["seed"].to_numpy()[:: rules.players].copy()
        holders = assign_seats(places, roles.reshape(-1, rules.players), seeds)
        return pl.Series(holders.flatten() == places.index(self.place))


def compare(
    game: str,
    first: Any,
    second: Any,
    *,
    role: PlaceChoice | None = None,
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
    series: int | None = None,
    adjust_luck: bool = False,
    **options: Any,
) -> pl.DataFrame:
    """Compare two agents in the same seats, on the same deals, against the same opponents.

    Args:
        game: A game's name, or an env id.
        first: An agent.
        second: The agent to compare the first one with.
        role: The place that they take: a role, a side, several roles, one seat of those such as "outlaw:one", or a
            seat's number. By default they take each role in turn, or seat 0 in a game without fixed roles.
        average: Add a row for the mean over roles. In a game without fixed roles it is the only row, over all seats.
        out: Also write the result to this Parquet file. A comparison that was stopped there is resumed.

    The other arguments are those of `match`.

    Returns:
        A row for each place, with both win rates and `difference`. The difference is the first agent's rate minus the
        second's, and `low` and `high` are the 95% interval of that paired difference. Each side's `bot_calls` and
        `fallbacks` are counted too. If Python bots sat in the other seats, so are `others_bot_calls` and
        `others_fallbacks`. With `adjust_luck` there are also `first_adjusted_rate`, `second_adjusted_rate`,
        `adjusted_difference`, `adjusted_low`, `adjusted_high`, and `variance_ratio`: the plain difference's variance
        over the adjusted one's.

    Example:
        >>> experiments.compare("bang", "expert", "heuristic", role="renegade", games=5000)
    """
    more = {"series": series, "is_transcribed": transcript is not None, "adjusts_luck": adjust_luck}
    base = Plan.of(game, options, positions, table, seats, games, seed, **more)
    pairings = pairings_of(base, first, second, role, average)
    pool = Workers(workers, ray, concurrency)
    check_apart(out, transcript)
    job = _job(pairings, out, transcript)

    with nullcontext() if out is None else claimed(out, _COMPARISON) as file, run_job(job, pool, progress) as parts:
        sums = [PlaceSums() for _ in pairings]
        mean = MeanOverPlaces(len(pairings))
        adjusted = AdjustedDeals(len(pairings))
        with transcribing(transcript) as calls:
            for deals_by_place in _paired_deals(pairings, parts, calls):
                for place_sums, deals in zip(sums, deals_by_place, strict=True):
                    place_sums.add(deals)
                mean.add(deals_by_place)
                adjusted.add(deals_by_place)

        rows = [_row(pairing, place_sums) for pairing, place_sums in zip(pairings, sums, strict=True)]
        rows = [row | adjusted.figures([place]) for place, row in enumerate(rows)]
        if average and len(pairings) > 1:
            column = pairings[0].column
            average_row = _row(pairings[0], mean.as_one_place(sums)) | {column: "average"}
            average_row |= adjusted.figures(range(len(pairings)))
            rows = [*rows, average_row] if column == "role" else [average_row]
        _tell_namesakes_apart(rows, first, second, base.rules)
        comparison = pl.DataFrame(rows)
        if not comparison["others_bot_calls"].sum():
            comparison = comparison.drop(OTHERS_COUNTS)
        if file is not None:
            results.write_rows(file, comparison, job.header, _COMPARISON)
    return comparison


def pairings_of(base: Plan, first: Any, second: Any, role: PlaceChoice | None, average: bool) -> list[Pairing]:
    """The matches that a comparison plays."""
    choices = _every_place(base, all_seats=average) if role is None else [role]
    pairings = []
    for choice in choices:
        place = read_place(base.rules, choice)
        if place in base.lineup.by_place:
            raise ValueError(f"{place.name!r} is being compared, so it cannot also be given an agent: choose a role.")
        pairings.append(Pairing(place, base.with_agent(place.name, first), base.with_agent(place.name, second)))
    return pairings


def _every_place(plan: Plan, all_seats: bool) -> Sequence[str | int]:
    rules = plan.rules
    (dealt_roles,) = rules.roles(rules.blank).tolist()
    roles = [rules.role_names[role] for role in sorted(set(dealt_roles)) if role >= 0]
    if roles and plan.series_length == 1:  # in a series, an agent keeps its seat and not its role
        return roles
    return range(rules.players) if all_seats else [0]


def _job(pairings: Sequence[Pairing], out: results.PathLike | None, transcript: results.PathLike | None) -> Job:
    """All the matches play one range of deals before any plays the next, so that each range can be summed at once."""
    plans = [plan for pairing in pairings for plan in pairing.plans]
    ranges = max((plan.part_ranges() for plan in pairings[0].plans), key=len)  # the smaller parts, of the slower agent
    parts = [
        Part(f"{number:02}-{games.start:013}.parquet", games, partial(rows_only, plan.only_for(games)), [plan])
        for games in ranges
        for number, plan in enumerate(plans)
    ]
    store = store_for(plans, out, transcript)
    header = {} if store is None else {"comparison": [plan.settings() for plan in plans]}
    return Job("comparison", "Comparing", parts, store, header)


def _paired_deals(
    pairings: Sequence[Pairing], parts: Iterator[PlayedPart], transcript: Transcript
) -> Iterator[list[pl.DataFrame]]:
    """For each range of deals, every place's results by deal."""
    deals_by_place: list[pl.DataFrame] = []
    for first_part in parts:
        second_part = next(parts)
        pairing = pairings[len(deals_by_place)]
        first = transcript.take_from(first_part.rows, place=pairing.place.name, side="first")
        second = transcript.take_from(second_part.rows, place=pairing.place.name, side="second")
        deals_by_place.append(_by_deal(pairing, first, second))
        if len(deals_by_place) == len(pairings):
            yield deals_by_place
            deals_by_place = []


def _by_deal(pairing: Pairing, first: pl.DataFrame, second: pl.DataFrame) -> pl.DataFrame:
    """In each deal: each agent's wins, the seats that it held, and the share of the two games that were truncated."""
    first_truncated = (first["outcome"] == "truncated").cast(float)
    second_truncated = (second["outcome"] == "truncated").cast(float)
    counts = {
        f"{side}_{name}": rows.get_column(name, default=pl.lit(0, pl.Int32))
        for side, rows in zip(SIDES, (first, second), strict=True)
        for name in COUNTS
    }
    adjusted = {
        name: rows[ADJUSTED_SHARE]
        for name, rows in zip(ADJUSTED_SIDES, (first, second), strict=True)
        if ADJUSTED_SHARE in rows.columns
    }
    both = first.with_columns(
        first=first["win_share"],
        second=second["win_share"],
        truncated=(first_truncated + second_truncated) / 2,
        seats=pairing.is_compared(first),
        **counts,
        **adjusted,
    )
    unit_of_sampling = "series" if "series" in both.columns else "game"
    return both.group_by(unit_of_sampling, maintain_order=True).agg(
        (pl.col(*SIDES, *adjusted) * pl.col("seats")).cast(pl.Float64).sum(),
        (pl.col(COUNTS_BY_SIDE) * pl.col("seats")).sum(),
        *(_in_other_seats(name) for name in ("bot_calls", "fallbacks")),
        pl.col("seats").sum(),
        pl.col("truncated").mean() * pl.col("seats").any(),
    )


def _in_other_seats(count: str) -> pl.Expr:
    in_both_games = pl.col(f"first_{count}") + pl.col(f"second_{count}")
    return in_both_games.filter(~pl.col("seats")).sum().alias(f"others_{count}")


def _row(pairing: Pairing, place_sums: PlaceSums) -> Json:
    sums_by_side = place_sums.sums.sides()
    if sums_by_side[0].games == 0:
        raise ValueError(f"No game left a seat of {pairing.place.name!r} to the agents that are being compared.")
    row: Json = {pairing.column: pairing.place.name}
    for side, plan, sums in zip(SIDES, pairing.plans, sums_by_side, strict=True):
        rate = sums.rate()
        row[side] = plan.lineup.agents[plan.lineup.by_place[pairing.place]].name
        row[f"{side}_rate"] = rate.value
        row[f"{side}_low"] = rate.low
        row[f"{side}_high"] = rate.high
    difference, _ = place_sums.sums.difference()
    row |= {"difference": difference.value, "low": difference.low, "high": difference.high, "games": difference.games}
    row["truncation_rate"] = place_sums.truncated / difference.games
    return row | {name: place_sums.counts[name] for name in (*COUNTS_BY_SIDE, *OTHERS_COUNTS)}


def _tell_namesakes_apart(rows: list[Json], first: Any, second: Any, rules: Ruleset) -> None:
    """Of two different agents with one name, an object gets a number. A name always means its own agent."""
    if first is second:
        return
    if not agent_spec(second, rules).is_name:
        side, suffix = "second", "#2"
    elif not agent_spec(first, rules).is_name:
        side, suffix = "first", "#1"
    else:
        return
    for row in rows:
        if row["first"] == row["second"]:
            row[side] += suffix
