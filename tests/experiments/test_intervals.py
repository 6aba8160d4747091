"""Intervals stay sound with few games, at rates near 0 and 1, and far from zero."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import experiments
from experiments import fit_ratings, paired_differences
from tools import coverage


def test_a_win_rate_is_the_same_in_a_match_and_a_comparison():
    given = {"seats": {0: "random"}, "games": 3000}
    rates = experiments.win_rates(experiments.match("bang", **given)).filter(agent="heuristic")
    rows = experiments.compare("bang", "heuristic", "random", average=True, **given)
    for row in rates.iter_rows(named=True):
        (compared,) = rows.filter(role=row["role"]).to_dicts()
        assert compared["first_rate"] == pytest.approx(row["win_rate"])
        assert compared["first_low"] == pytest.approx(row["low"])
        assert compared["first_high"] == pytest.approx(row["high"])
        assert compared["games"] == row["games"]
    *roles, mean = rows.to_dicts()
    for name in ("first_rate", "second_rate", "difference"):
        assert mean[name] == pytest.approx(np.mean([row[name] for row in roles]))
    assert 0 < mean["high"] - mean["low"] < np.mean([row["high"] - row["low"] for row in roles])


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-3, 0), (1e-12, 0), (1e6, 0), (1, 1e9)])
def test_a_paired_difference_of_means_is_scipys_in_any_unit(unit, offset):
    first, second = np.random.default_rng(0).normal([[0.5], [0]], size=(2, 12)) * unit + offset
    rows = pl.DataFrame({"game": [*range(12)] * 2, "arm": ["a"] * 12 + ["b"] * 12, "x": [*first, *second]})
    (found,) = paired_differences(rows, "x", "arm", "b", share=False).to_dicts()
    test = stats.ttest_rel(first, second)
    interval = test.confidence_interval()
    assert found["p"] == pytest.approx(test.pvalue, rel=1e-9, abs=0)
    assert found["low"] == pytest.approx(interval.low, rel=1e-9, abs=0)
    assert found["high"] == pytest.approx(interval.high, rel=1e-9, abs=0)


def gap_between_two(pairings, winners, wins):
    """The gap when each pairing plays 20 games. The pairings in `winners` win the first `wins`, and the rest none.

    A pairing such as "ab" is the agent `a` against opponents `b`.
    """
    rows = []
    for pairing in pairings:
        agent, opponents = pairing
        for game in range(20):
            has_won = pairing in winners and game < wins
            rows.append({"agent": agent, "table": opponents, "game": game, "win_share": float(has_won)})
    (gap,) = fit_ratings(pl.DataFrame(rows)).gaps.to_dicts()
    return gap


@pytest.mark.parametrize(("wins", "is_clear"), [(0, False), (3, False), (12, True), (20, True)])
def test_a_few_wins_against_none_are_no_clear_gap(wins, is_clear):
    gap = gap_between_two(["ab", "ba"], {"ab"}, wins)
    assert (gap["low"] > 0) == is_clear
    assert (gap["p"] < 0.05) == is_clear


@pytest.mark.parametrize("winners", [{"ab"}, {"ab", "aa"}, {"ab", "aa", "bb"}])
def test_a_few_wins_are_no_clear_gap_when_agents_also_play_themselves(winners):
    pairings = ["aa", "ab", "ba", "bb"]
    few = gap_between_two(pairings, winners, wins=3)
    assert few["low"] <= 0
    assert few["p"] >= 0.05
    many = gap_between_two(pairings, winners, wins=12)
    assert many["low"] > 0
    assert many["p"] < 0.05


@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_a_means_interval_is_students_at_any_offset(offset):
    values = np.random.default_rng(0).normal(size=12) + offset
    found = experiments.means(pl.DataFrame({"game": range(12), "x": values}), "x").row(0, named=True)
    assert found["high"] - found["value"] == pytest.approx(stats.t.ppf(0.975, 11) * stats.sem(values), rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("trial", coverage.TRIALS, ids=lambda trial: trial.__name__)
def test_intervals_cover_at_small_samples_and_at_the_ends(trial):
    # Student's interval is known to fall short on a skewed count.
    least = 0.85 if trial is coverage.mean_of_a_skewed_count else 0.89
    repeats = 20 if trial.__name__.startswith("gap") else 100
    assert np.mean([coverage.coverage(trial, 20, rate, repeats) for rate in (0.05, 0.5)]) >= least
    assert np.mean([coverage.coverage(trial, 10, rate, repeats // 2) for rate in (0, 1)]) >= 0.85


def test_a_gap_leaves_room_above_an_agent_that_won_every_game():
    assert coverage.coverage(coverage.gap_of_ratings, 5, 1.0, 20) >= 0.85
