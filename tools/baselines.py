"""The heuristics' and the pools' results: `python -m tools.baselines FOLDER [TABLE...]`

Each table is a CSV file, and one that is there already is left alone.
"""

import sys
from itertools import product
from pathlib import Path
from typing import Any

import polars as pl

from agents.pools.members import TEST
from experiments.analysis.rates import means, rates
from experiments.benchmark.suites import SUITES
from experiments.evaluation.matches import match
from tools import pool_checks
from tools.strength import GAMES, SEED, SIDES, Frames, gain, labelled, write_missing

DEALS = 20_000
_POOL_DEALS = 2000


def sides() -> Frames:
    tables = [("classic", "heuristic", players) for players in range(4, 9)]
    tables += [(rules, "heuristic", 5) for rules in ("with expansion", "with Walkers", "with both")]
    tables += [(rules, "random", 5) for rules in ("with Walkers", "with both")]
    for rules, table, players in tables:
        game, options = GAMES[rules]
        games = match(game, table=table, players=players, games=DEALS, seed=SEED, **options).filter(seat=0)
        for side in (*SIDES, "walkers", "nobody", "truncated"):
            if (games["outcome"] == side).any():
                share = rates(games, pl.col("outcome") == side)
                yield labelled(share, rules=rules, table=table, players=players, side=side)


def over_weaker_players() -> Frames:
    yield gain("classic", "heuristic", "heuristic:naive", "heuristic", DEALS)
    for rules in ("classic", "with expansion", "with both"):
        yield gain(rules, "heuristic", "random", "heuristic", DEALS)


def renegade_styles() -> Frames:
    for style in ("balancer", "loyalist", "raider", "lurker"):
        yield gain("classic", f"heuristic:{style}", "heuristic", "heuristic", DEALS).filter(role="renegade")


def million_seats() -> Frames:
    styles = [f"heuristic:{style}" for style in ("honest", "bluffer", "stubborn", "driver")]
    pairs = [*product(["heuristic"], ["random", *styles[2:]]), *product(["random", *styles], ["heuristic"])]
    sizes: dict[str, dict[str, Any]] = {f"{players} players": {"players": players} for players in (4, 5, 8)}
    for (agent, table), (rules, options) in product(pairs, (sizes | {"5, official": {"official": True}}).items()):
        rows = match("million", table=table, seats={0: agent}, games=DEALS // 2, seed=SEED, **options)
        yield labelled(rates(rows.filter(seat=0), "win_share"), agent=agent, table=table, rules=rules)


def million_roles() -> Frames:
    rows = match("million", games=DEALS // 2, seed=SEED)
    for role in ("brute", "driver", "crook", "snitch"):
        chosen = pl.col(f"chose_{role}")
        yield labelled(rates(rows, chosen, per="rounds"), role=role, measure="chosen", form="share")
        yield labelled(rates(rows, f"survived_{role}", per=chosen), role=role, measure="survives", form="share")
        for name in ("take", "loss"):
            yield labelled(means(rows, f"{name}_{role}", per=chosen), role=role, measure=name, form="number")


def pools() -> Frames:
    for suite in SUITES.values():
        players, shares, asked = pool_checks.agreement_of_pools(suite, _POOL_DEALS)
        for number, player in enumerate(players):
            row = pool_checks.strength(suite, player, _POOL_DEALS)
            nearest = max(shares[number, other] for other in range(len(suite.tables(TEST))) if other != number)
            yield pl.DataFrame(
                {"suite": suite.name, "player": player, "measure": "minus random", "wins": row["first_rate"]}
                | {name: row[name] for name in ("difference", "low", "high", "games")}
                | {"with_itself": shares[number, number], "with_the_nearest": nearest, "choices": asked}
            )


TABLES = [sides, over_weaker_players, renegade_styles, million_seats, million_roles, pools]

if __name__ == "__main__":
    write_missing(TABLES, Path(sys.argv[1]), *sys.argv[2:])
