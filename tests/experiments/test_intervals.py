import numpy as np
import polars as pl
import pytest
from scipy import stats

import experiments
from experiments.analysis.differences import paired_differences
from experiments.analysis.ratings import fit_ratings
from tools import coverage


def test_a_win_rate_is_the_same_in_a_match_and_a_comparison():
    given = {"seats": {0: "random"}, "games": 3000}
    rates = experiments.win_rates(experiments.match("bang", **given)).filter(agent="heuristic")
    rows = experiments.compare("bang", "heuristic", "random", average=True, **given)
    for row in rates.iter_rows(named=True):
        found = rows.filter(role=row["role"]).select("first_rate", "first_low", "first_high", "games").row(0)
        assert found == pytest.approx((row["win_rate"], row["low"], row["high"], row["games"]))
    *roles, mean = rows.to_dicts()
    for name in ("first_rate", "second_rate", "difference"):
        assert mean[name] == pytest.approx(np.mean([row[name] for row in roles]))
    assert 0 < mean["high"] - mean["low"] < np.mean([row["high"] - row["low"] for row in roles])


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-3, 0), (1e-12, 0), (1e6, 0), (1, 1e9)])
def test_a_paired_difference_of_means_is_scipys_in_any_unit(unit, offset):
    first, second = np.random.default_rng(0).normal([[0.5], [0]], size=(2, 12)) * unit + offset
    rows = pl.DataFrame({"game": [*range(12)] * 2, "arm": ["a"] * 12 + ["b"] * 12, "x": [*first, *second]})
    found, test = paired_differences(rows, "x", "arm", "b", share=False), stats.ttest_rel(first, second)
    assert found.select("p", "low", "high").row(0) == pytest.approx((test.pvalue, *test.confidence_interval()), 1e-9, 0)


@pytest.mark.parametrize(("wins", "is_clear"), [(0, False), (3, False), (12, True), (20, True)])
def test_a_few_wins_against_none_are_no_clear_gap(wins, is_clear):
    pairings = {"agent": ["a"] * 20 + ["b"] * 20, "table": ["b"] * 20 + ["a"] * 20}
    rows = pl.DataFrame({"game": [*range(20)] * 2, "win_share": [1.0] * wins + [0.0] * (40 - wins)} | pairings)
    gap = fit_ratings(rows).gaps.row(0, named=True)
    assert (gap["low"] > 0) == (gap["p"] < 0.05) == is_clear


@pytest.mark.parametrize("winners", [{"ab"}, {"ab", "aa"}, {"ab", "aa", "bb"}])
def test_nor_are_they_beside_the_agents_own_tables(winners):
    def gap(wins):
        cells = [
            (*cell, game, float(game < wins and cell in winners))
            for cell in ("aa", "ab", "ba", "bb")
            for game in range(20)
        ]
        return fit_ratings(pl.DataFrame(cells, ["agent", "table", "game", "win_share"], orient="row")).gaps.row(
            0, named=True
        )

    few, many = gap(3), gap(12)
    assert few["low"] <= 0 < many["low"]
    assert many["p"] < 0.05 <= few["p"]


@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_a_means_interval_is_students_at_any_offset(offset):
    values = np.random.default_rng(0).normal(size=12) + offset
    found = experiments.means(pl.DataFrame({"game": range(12), "x": values}), "x").row(0, named=True)
    assert found["high"] - found["value"] == pytest.approx(stats.t.ppf(0.975, 11) * stats.sem(values), 1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("trial", coverage.TRIALS, ids=lambda trial: trial.__name__)
def test_intervals_cover_at_small_samples_and_at_the_ends(trial):
    least = (
        0.85 if trial is coverage.mean_of_a_skewed_count else 0.89
    )  # Student's interval is known to fall short there
    repeats = 20 if trial.__name__.startswith("gap") else 100
    assert np.mean([coverage.coverage(trial, 20, rate, repeats) for rate in (0.05, 0.5)]) >= least
    assert np.mean([coverage.coverage(trial, 10, rate, repeats // 2) for rate in (0, 1)]) >= 0.85


def test_a_gap_leaves_room_above_an_agent_that_won_every_game():
    assert coverage.coverage(coverage.gap_of_ratings, 5, 1.0, 20) >= 0.85
