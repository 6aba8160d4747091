"""The results of the heuristics and the pools: `python -m tools.baselines docs/results/baselines [TABLE...]`."""

from itertools import product
from pathlib import Path
from typing import Annotated

import polars as pl
import typer

from agents.pools.members import TEST
from experiments.analysis.rates import means, rates
from experiments.benchmark.suites import SUITES
from experiments.evaluation.matches import match
from tabletop.core.ruleset import Json
from tools import pool_checks
from tools.gains import SEED, VARIANTS, gain
from tools.tables import Frames, labelled, write_missing

_BANG_DEALS = 20_000
_MILLION_DEALS = 10_000
_POOL_DEALS = 2000
_OUTCOMES = ("law", "outlaws", "renegade", "walkers", "nobody", "truncated")


def sides() -> Frames:
    for players in range(4, 9):
        yield from _outcome_shares("classic", "heuristic", players)
    for rules in ("with expansion", "with Walkers", "with both"):
        yield from _outcome_shares(rules, "heuristic", players=5)
    for rules in ("with Walkers", "with both"):
        yield from _outcome_shares(rules, "random", players=5)


def _outcome_shares(rules: str, table: str, players: int) -> Frames:
    game, options = VARIANTS[rules]
    rows = match(game, table=table, players=players, games=_BANG_DEALS, seed=SEED, **options)
    games = rows.filter(seat=0)
    for outcome in _OUTCOMES:
        if (games["outcome"] == outcome).any():
            share = rates(games, pl.col("outcome") == outcome)
            yield labelled(share, rules=rules, table=table, players=players, side=outcome)


def over_weaker_players() -> Frames:
    yield gain("classic", "heuristic", rival="heuristic:naive", table="heuristic", games=_BANG_DEALS)
    for rules in ("classic", "with expansion", "with both"):
        yield gain(rules, "heuristic", rival="random", table="heuristic", games=_BANG_DEALS)


def renegade_styles() -> Frames:
    for style in ("balancer", "loyalist", "raider", "lurker"):
        by_role = gain("classic", f"heuristic:{style}", rival="heuristic", table="heuristic", games=_BANG_DEALS)
        yield by_role.filter(role="renegade")


def million_seats() -> Frames:
    """The wins of one agent in seat 0, with another in the other seats."""
    pairs = [
        ("heuristic", "random"),
        ("heuristic", "heuristic:stubborn"),
        ("heuristic", "heuristic:driver"),
        ("random", "heuristic"),
        ("heuristic:honest", "heuristic"),
        ("heuristic:bluffer", "heuristic"),
        ("heuristic:stubborn", "heuristic"),
        ("heuristic:driver", "heuristic"),
    ]
    options_by_rules: dict[str, Json] = {
        "4 players": {"players": 4},
        "5 players": {"players": 5},
        "8 players": {"players": 8},
        "5, official": {"official": True},
    }
    for (agent, table), rules in product(pairs, options_by_rules):
        options = options_by_rules[rules]
        rows = match("million", table=table, seats={0: agent}, games=_MILLION_DEALS, seed=SEED, **options)
        yield labelled(rates(rows.filter(seat=0), "win_share"), agent=agent, table=table, rules=rules)


def million_roles() -> Frames:
    rows = match("million", games=_MILLION_DEALS, seed=SEED)
    for role in ("brute", "driver", "crook", "snitch"):
        chosen = pl.col(f"chose_{role}")
        yield labelled(rates(rows, chosen, per="rounds"), role=role, measure="chosen", form="share")
        yield labelled(rates(rows, f"survived_{role}", per=chosen), role=role, measure="survives", form="share")
        for money in ("take", "loss"):
            mean = means(rows, f"{money}_{role}", per=chosen).drop("withheld")
            yield labelled(mean, role=role, measure=money, form="number")


def pools() -> Frames:
    for suite in SUITES.values():
        players = pool_checks.pool_players(suite)
        agreement = pool_checks.agreement(suite, players)
        test_pool = [players.index(player) for player in suite.tables(TEST)]
        for number, player in enumerate(players):
            strength = pool_checks.strength(suite, player, _POOL_DEALS)
            with_test_pool = [agreement.shares[number, other] for other in test_pool if other != number]
            row = {
                "suite": suite.name,
                "player": player,
                "measure": "minus random",
                "wins": strength["first_rate"],
                "difference": strength["difference"],
                "low": strength["low"],
                "high": strength["high"],
                "games": strength["games"],
                "with_itself": agreement.shares[number, number],
                "with_the_nearest": max(with_test_pool),
                "choices": agreement.choices,
            }
            yield pl.DataFrame(row)


MEASUREMENTS = [sides, over_weaker_players, renegade_styles, million_seats, million_roles, pools]


def main(folder: Path, tables: Annotated[list[str] | None, typer.Argument(help="By default, all.")] = None) -> None:
    """Measure the tables that FOLDER has no CSV file for."""
    write_missing(MEASUREMENTS, folder, tables)


if __name__ == "__main__":
    typer.run(main)
