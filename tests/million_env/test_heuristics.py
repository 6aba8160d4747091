"""The Millions of Dollars heuristic: its strength, its styles, and its moves in set positions."""

import polars as pl
import pytest

import agents
import experiments
import million_env
from tests.million_env.scenes import heist, planned, said

ALWAYS_SNITCH = agents.heuristic(name="snitch", snitch=1e6)


def first_seat(agent, table, games=1000, **options):
    """The rows of an agent in seat 0 of a match."""
    rows = experiments.match("million", table=table, seats={0: agent}, games=games, seed=4, **options)
    return rows.filter(pl.col("seat") == 0)


def totals(rows):
    return rows.sum().row(0, named=True)


def interval(shares):
    """The 95% interval of the mean."""
    half = 1.96 * shares.std() / len(shares) ** 0.5
    return shares.mean() - half, shares.mean() + half


@pytest.mark.parametrize("options", [{"players": 4}, {"players": 5}, {"players": 8}, {"official": True}], ids=str)
@pytest.mark.parametrize("table", ["random", "heuristic:stubborn", "heuristic:driver"])
@pytest.mark.slow
def test_one_heuristic_takes_more_than_a_fair_share(table, options):
    low, _ = interval(first_seat("heuristic", table, 2000, **options)["win_share"])
    assert low > 1 / options.get("players", 5)


@pytest.mark.parametrize("agent", ["heuristic:stubborn", "heuristic:driver", ALWAYS_SNITCH])
@pytest.mark.slow
def test_simple_plans_gain_little_against_heuristics(agent):
    _, high = interval(first_seat(agent, "heuristic", 3000)["win_share"])
    assert high < 1.25 / 5


def test_each_style_lives_up_to_its_name():
    def totals_of(style):
        return totals(first_seat(f"heuristic:{style}", "random", 1000, binding=False))

    honest = totals_of("honest")
    assert honest["claims"] > 0
    assert honest["lies"] == 0
    assert honest["promises_kept"] > 0
    assert honest["promises_broken"] == 0
    assert honest["leaves"] > 0

    bluffer = totals_of("bluffer")
    assert bluffer["lies"] > bluffer["claims"] / 2
    assert bluffer["promises_kept"] == 0
    assert bluffer["promises_broken"] > 0

    assert totals_of("stubborn")["leaves"] == 0

    driver = totals_of("driver")
    assert driver["chose_driver"] == driver["rounds"]


def test_it_mixes_its_roles():
    counts = totals(first_seat("heuristic", "heuristic", 300))
    for role in ("brute", "driver", "crook", "snitch"):
        assert 0 < counts[f"chose_{role}"] < counts["rounds"] / 2


def test_it_plays_alike_from_every_seat():
    for seed in range(12):
        position = {"players": [{}] * 5}
        games = [million_env.from_position(position | {"leader": leader}, seed=seed) for leader in (0, 2)]
        for number in range(80):
            if games[0].is_over and games[1].is_over:
                break
            first, second = (agents.choose("heuristic", game, seed * 100 + number).action for game in games)
            assert first == second
            for game in games:
                game.apply(first)


def test_it_bargains_with_a_rival_that_it_has_seen():
    game = said(planned("crook driver crook brute", threats=3), "0: pass, 0: peek 1, 0: peek 2, 0: peek 3")
    said(game, "0: claim crook, 1: pass, 2: pass, 3: pass, 0: pass")
    assert agents.choose("heuristic", game, seed=0).target == 2


@pytest.mark.parametrize(("third", "answer"), [("crook", "accept"), ("driver", "reject")])
def test_it_sells_its_place_only_when_it_is_doomed(third, answer):
    game = planned(f"crook driver {third} driver", cash=7, threats=3, loot=[{"amount": 12, "ante": 2}])
    said(game, "0: pass, 0: peek 1, 0: peek 2, 0: peek 3, 0: pass, 1: offer 0 5")
    assert agents.choose("heuristic", game, seed=0) == answer


def test_its_snitch_names_the_one_other_survivor():
    game = said(planned("snitch driver driver crook driver", threats=4), "0: pass, 0: peek 1, 0: peek 2, 0: peek 3")
    assert agents.choose("heuristic", heist(said(game, "0: peek 4")), seed=0) == "name crook"
