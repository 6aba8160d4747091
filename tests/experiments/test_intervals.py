"""Intervals stay sound with few games, at rates near 0 and 1, and far from zero."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import stats

import experiments
from experiments import fit_ratings, paired_differences
from experiments.analysis.rates import wilson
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
def test_a_paired_difference_of_means_is_scipys_in_any_unit_in_a_large_sample(unit, offset):
    first, second = np.random.default_rng(0).normal([[0.5], [0]], size=(2, 120)) * unit + offset
    rows = pl.DataFrame({"game": [*range(120)] * 2, "arm": ["a"] * 120 + ["b"] * 120, "x": [*first, *second]})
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
def test_a_means_interval_is_students_at_any_offset_in_a_large_sample(offset):
    values = np.random.default_rng(0).normal(size=120) + offset
    found = experiments.means(pl.DataFrame({"game": range(120), "x": values}), "x").row(0, named=True)
    assert found["high"] - found["value"] == pytest.approx(stats.t.ppf(0.975, 119) * stats.sem(values), rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("trial", coverage.TRIALS, ids=lambda trial: trial.__name__)
def test_intervals_cover_at_small_samples_and_at_the_ends(trial):
    repeats = 20 if trial.__name__.startswith("gap") else 100
    assert np.mean([coverage.coverage(trial, 20, rate, repeats) for rate in (0.05, 0.5)]) >= 0.89
    assert np.mean([coverage.coverage(trial, 10, rate, repeats // 2) for rate in (0, 1)]) >= 0.85


def test_a_gap_leaves_room_above_an_agent_that_won_every_game():
    assert coverage.coverage(coverage.gap_of_ratings, 5, 1.0, 20) >= 0.85


def test_ratings_from_a_few_deals_have_no_interval():
    rows = pl.DataFrame({"game": [0, 1] * 2, "agent": [*"aabb"], "table": [*"bbaa"], "win_share": [1.0, 1, 0, 0]})
    ladder = fit_ratings(rows, 20)
    for frame in (ladder.ratings, ladder.gaps):
        assert frame["low"].is_nan().all()
        assert set(frame["withheld"]) == {"fewer than 5 games"}
    assert ladder.gaps["p"].item() == 1


def resampled(rows, games, trials):
    """Many small matches, numbered in the column `trial`, of whole games drawn from these rows."""
    drawn = np.random.default_rng(0).choice(rows["game"].unique().sort(), games * trials)
    samples = pl.DataFrame({"game": drawn, "seed": range(len(drawn)), "trial": np.arange(trials).repeat(games)})
    return samples.join(rows.drop("seed"), on="game")


def share_covered(estimates, truth):
    """Among the intervals that are shown."""
    shown = estimates.filter(pl.col("low").is_not_nan())
    return ((shown["low"] <= truth) & (truth <= shown["high"])).mean()


@pytest.fixture(scope="module")
def million_rows():
    return experiments.match("million", players=5, table="heuristic", games=4000, seed=0)


@pytest.mark.parametrize("games", [10, 20, 50, 200])
@pytest.mark.parametrize(("tally", "per"), [("loss_brute", "chose_brute"), ("chose_brute", 1), ("peeks", 1)])
def test_the_mean_of_a_rare_tally_is_covered(million_rows, tally, per, games):
    rows = million_rows.select("game", "seed", "loss_brute", "chose_brute", "peeks")
    truth = experiments.means(rows, tally, per=per)["value"].item()
    estimates = experiments.means(resampled(rows, games, trials=500), tally, "trial", per)
    assert share_covered(estimates, truth) >= 0.9


def test_students_interval_alone_misses_a_rare_tally(million_rows):
    samples = resampled(million_rows.select("game", "seed", "chose_brute"), games=20, trials=500)
    games = samples.group_by("trial", "seed").agg(x=pl.col("chose_brute").mean())
    margin = stats.t.ppf(0.975, 19) * pl.col("x").std() / np.sqrt(20)
    students = games.group_by("trial").agg(low=pl.mean("x") - margin, high=pl.mean("x") + margin)
    assert share_covered(students, million_rows["chose_brute"].mean()) < 0.85


@pytest.mark.parametrize("games", [10, 50])
def test_a_rare_tally_is_covered_in_a_small_group_against_the_rest(games):
    rng = np.random.default_rng(0)
    trial, game = np.indices((300, 10 * games)).reshape(2, -1)
    x = rng.exponential(size=len(game)) * (rng.random(len(game)) < 1 / games)
    rows = pl.DataFrame({"trial": trial, "game": game, "is_few": game < games, "x": x})
    found = experiments.differences_from_rest(rows, "x", "is_few", "trial", share=False)
    assert share_covered(found, truth=0) >= 0.9


@pytest.mark.parametrize("games", [1, 2, 5, 20, 200])
def test_a_rates_exact_coverage_is_at_least_90_percent_at_every_rate(games):
    wins = np.arange(games + 1)
    low, high = np.transpose([wilson(count / games, games) for count in wins])
    truth = np.geomspace(1e-4, 1 - 1e-4, 2000)[:, None]
    covers = (low <= truth) & (truth <= high)
    assert stats.binom.pmf(wins, games, truth).sum(1, where=covers).min() >= 0.9


@pytest.mark.parametrize("games", [1, 2, 5, 20, 50])
def test_a_one_sided_advantage_is_covered_at_every_size(games):
    gains = np.arange(games + 1)
    _, low, high, _ = np.transpose([experiments.paired_difference(np.arange(games) < count) for count in gains])
    truth = np.linspace(0, 1, 501)[:, None]
    covers = (low <= truth) & (truth <= high)
    assert stats.binom.pmf(gains, games, truth).sum(1, where=covers).min() >= 0.9


@pytest.mark.parametrize("games", [2, 5, 20])
def test_a_survival_curve_of_a_few_games_is_covered_early_and_late(games):
    rows = experiments.match("bang", games=2000, seed=0).select("game", "seed", "turns", "eliminated_turn")
    truth = experiments.survival_curves(rows)["value"]
    curves = experiments.survival_curves(resampled(rows, games, trials=150), "trial")
    for turn in (5, 20, 40):
        assert share_covered(curves.filter(turn=turn), truth[turn]) >= 0.9


@pytest.mark.parametrize(
    ("values", "reason"),
    [([1, 2, 3, 4], "fewer than 5 games"), ([0] * 50, "the same value"), ([0.1] * 50, "the same value")],
)
def test_a_withheld_interval_gives_its_reason_and_is_no_evidence(values, reason):
    first = pl.DataFrame({"game": range(len(values)), "arm": "a", "x": values})
    rows = pl.concat([first, first.with_columns(arm=pl.lit("b"), x=pl.col("x") * 3)])
    (mean,) = experiments.means(first, "x").to_dicts()
    (difference,) = paired_differences(rows, "x", "arm", "b", share=False).to_dicts()
    for found in (mean, difference):
        assert np.isnan([found["low"], found["high"]]).all()
        assert reason in found["withheld"]
    assert difference["p"] == 1


def test_a_skewed_difference_is_significant_just_when_its_interval_excludes_zero():
    trial, game = np.indices((200, 30)).reshape(2, -1)
    x = np.random.default_rng(0).exponential(size=len(game)) - 0.5 - trial % 2 * 1.5
    first = pl.DataFrame({"trial": trial, "game": game, "arm": "a", "x": x})
    rows = pl.concat([first, first.with_columns(arm=pl.lit("b"), x=0.0)])
    found = paired_differences(rows, "x", "arm", "b", "trial", share=False)
    excludes_zero = (found["low"] > 0) | (found["high"] < 0)
    assert 0.2 < excludes_zero.mean() < 0.9
    assert (excludes_zero == (found["p"] < 0.05)).all()


def test_a_matchs_report_has_the_intervals_and_the_reasons_of_its_rows(renegade):
    command = "match million --players 5 --table heuristic --games 12 --seed 0"
    rows = experiments.match("million", players=5, table="heuristic", games=12, seed=0)
    printed = " ".join(renegade(command)[1].split())
    losses = [row for row in json.loads(renegade(f"{command} --json")[1])["measures"] if "loss" in row["measure"]]
    assert {"withheld" in row for row in losses} == {True, False}
    for row in losses:
        (mean,) = experiments.means(rows, f"loss_{row['role']}", per=f"chose_{row['role']}").to_dicts()
        assert row.get("withheld") == mean["withheld"]
        if mean["withheld"]:
            assert row["low"] is None
            assert mean["withheld"] in printed
        else:
            assert [row["low"], row["high"]] == pytest.approx([mean["low"], mean["high"]])
