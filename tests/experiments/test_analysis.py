"""The statistics give textbook values, and their intervals cover the truth as often as they claim."""

import itertools

import numpy as np
import polars as pl
import pytest
import scipy

from experiments import (
    across_runs,
    differences_from_rest,
    fit_ratings,
    holm,
    means,
    paired_difference,
    paired_differences,
    rates,
    survival_curves,
    win_rates,
)
from experiments.analysis.rates import Sums, wilson
from experiments.analysis.ratings import POINTS


def interval_of(row):
    return row["low"], row["high"]


def test_wilsons_interval_has_its_textbook_values():
    assert wilson(0.5, 100) == pytest.approx((0.4038, 0.5962), abs=1e-4)
    assert wilson(0.0, 10) == pytest.approx((0.0, 0.2775), abs=1e-4)


def rows_of_one_agent(shares):
    """From win shares indexed `[game, seat]`."""
    games, seats = shares.shape
    return pl.DataFrame(
        {"game": np.arange(games).repeat(seats), "agent": "a", "win_share": shares.ravel().astype(float)}
    )


def test_seats_that_win_together_count_as_one_game():
    wins = np.arange(100)[:, None] < 30
    (found,) = win_rates(rows_of_one_agent(wins.repeat(3, axis=1))).to_dicts()
    assert found["win_rate"] == pytest.approx(0.3)
    assert interval_of(found) == pytest.approx(wilson(0.3, 100))
    assert found["games"] == 100


def sums_of(x, n):
    products = [x, n, x * x, x * n, n * n, x**3, x * x * n, x * n * n, n**3]
    return Sums(len(x), *(product.sum() for product in products))


@pytest.mark.parametrize("rate", [0.03, 0.4])
@pytest.mark.parametrize("together", [0.0, 0.5, 1.0])
def test_a_rates_interval_covers_the_truth_95_times_in_100(rate, together):
    rng = np.random.default_rng(0)
    covered = 0
    for _ in range(2000):
        first = rng.random(400) < rate
        second = np.where(rng.random(400) < together, first, rng.random(400) < rate)
        estimate = sums_of(first.astype(float) + second, np.full(400, 2.0)).rate()
        covered += estimate.low <= rate <= estimate.high
    assert 0.93 < covered / 2000 < 0.97


def test_a_means_interval_covers_the_truth_95_times_in_100():
    rng = np.random.default_rng(0)
    covered = 0
    for _ in range(2000):
        times = rng.integers(1, 6, 300).astype(float)
        estimate = sums_of(times * rng.exponential(2.0, 300), times).mean()
        covered += estimate.low <= 2.0 <= estimate.high
    assert 0.93 < covered / 2000 < 0.98


@pytest.mark.parametrize("probs", [(0.15, 0.75, 0.1), (0.012, 0.986, 0.002)])
def test_a_paired_interval_covers_the_truth_95_times_in_100(probs):
    rng = np.random.default_rng(0)
    covered = 0
    for _ in range(2000):
        estimate = paired_difference(rng.choice([1.0, 0.0, -1.0], 500, p=probs))
        covered += estimate.low <= probs[0] - probs[2] <= estimate.high
    assert 0.93 < covered / 2000 < 0.985


def test_no_observed_difference_is_not_certainty():
    estimate = paired_difference([0.0] * 100)
    assert estimate.value == 0
    assert estimate.low < 0 < estimate.high


def test_rates_and_means_leave_out_nulls_and_name_their_faults():
    rows = pl.DataFrame({"game": [0, 0, 1, 2], "x": [1, None, 3, 2], "n": [4, 9, 4, 4]})
    assert rates(rows, "x", per="n").row(0, named=True)["value"] == 0.5
    assert means(rows, "x")["value"].item() == 2.0
    assert means(rows, "x")["games"].item() == 3
    with pytest.raises(ValueError, match="Take a mean"):
        rates(rows, "x")
    with pytest.raises(ValueError, match="Did you mean 'game'"):
        means(rows, "x", by="gaem")


def test_holm_has_its_textbook_values():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.7]) == pytest.approx([1.0, 1.0])


def two_arms(first, second):
    """The rows of two arms, from their values indexed `[trial, game]`."""
    trial, game = np.indices(first.shape).reshape(2, -1)
    arms = {"first": first, "second": second}
    return pl.concat(
        pl.DataFrame({"trial": trial, "game": game, "arm": name, "x": x.ravel().astype(float)})
        for name, x in arms.items()
    )


@pytest.mark.parametrize(("probs", "together"), [((0.3, 0.2), 0.0), ((0.3, 0.2), 0.8), ((0.05, 0.03), 0.5)])
def test_a_difference_of_rates_covers_the_truth_95_times_in_100(probs, together):
    rng = np.random.default_rng(0)
    luck = rng.random((500, 400))
    other = np.where(rng.random(luck.shape) < together, luck, rng.random(luck.shape))
    found = paired_differences(two_arms(luck < probs[0], other < probs[1]), "x", "arm", "second", "trial")
    truth = probs[0] - probs[1]
    covers = (found["low"] <= truth) & (truth <= found["high"])
    assert 0.925 < covers.mean() < 0.98
    excludes_zero = (found["low"] > 0) | (found["high"] < 0)
    assert (excludes_zero == (found["p"] < 0.05)).all()


def test_a_difference_of_means_is_the_paired_t_test():
    rng = np.random.default_rng(0)
    shared = rng.normal(30, 10, (1, 2000))
    first = shared + rng.normal(0.1, 2, shared.shape)
    second = shared + rng.normal(0, 2, shared.shape)
    found = paired_differences(two_arms(first, second), "x", "arm", "second", share=False).row(0, named=True)
    test = scipy.stats.ttest_rel(first[0], second[0])
    assert interval_of(found) == pytest.approx(tuple(test.confidence_interval()), abs=1e-3)
    assert found["p"] == pytest.approx(test.pvalue, rel=0.02)


def test_a_mean_of_a_few_games_is_seldom_told_from_the_rest():
    rng = np.random.default_rng(0)
    (trial, game) = np.indices((300, 100)).reshape(2, -1)
    rows = pl.DataFrame({"trial": trial, "game": game, "is_rare": game < 3, "x": rng.normal(0, 3, len(game))})
    found = differences_from_rest(rows, "x", "is_rare", "trial", share=False)
    assert (found["p"] < 0.05).mean() < 0.07


def test_a_pair_is_compared_on_the_deals_that_both_played():
    rows = pl.DataFrame({"game": [0, 1, 0, 1, 2, 3], "arm": [*"aabbbb"], "x": [1, 0, 1, 0, 1, 1]})
    found = paired_differences(rows, "x", "arm", "b").row(0, named=True)
    assert found["difference"] == 0
    assert found["games"] == 2
    assert found["p"] == 1
    assert found["low"] < 0 < found["high"]


def test_characters_that_are_all_alike_are_seldom_told_apart():
    rng = np.random.default_rng(0)
    (trial, game, _) = np.indices((120, 1200, 2)).reshape(3, -1)
    wins = (rng.random(120 * 1200) < 0.15).repeat(2)  # two Outlaws
    rows = pl.DataFrame({"trial": trial, "game": game, "character": rng.integers(8, size=len(game)), "won": wins})
    found = differences_from_rest(rows, "won", "character", "trial")
    assert 0.03 < (found["p"] < 0.05).mean() < 0.07
    has_false_claim = [holm(part["p"]).min() < 0.05 for part in found.partition_by("trial")]
    assert np.mean(has_false_claim) < 0.09

    planted = rows.filter(pl.col("trial") < 10).with_columns(
        game=pl.col("game") + 1200 * pl.col("trial"), won=pl.col("won") & (pl.col("character") != 3)
    )
    lowest = differences_from_rest(planted, "won", "character").sort("difference").row(0, named=True)
    assert lowest["character"] == 3
    assert lowest["low"] < -0.15 < lowest["high"]


def test_an_interval_across_runs_is_students():
    found = across_runs([1.0, 2.0, 3.0])
    assert interval_of(found) == pytest.approx((-0.4841, 4.4841), abs=1e-4)
    assert found["p"] == pytest.approx(0.0742, abs=1e-4)


@pytest.mark.parametrize("figures", [[0.1, 0.1, 0.1], [0.3, 0.1 + 0.2, 0.3]], ids=["exactly", "but for rounding"])
def test_runs_that_agree_are_no_evidence(figures):
    assert across_runs(figures)["p"] == 1


def lives(falls, ends, game=None):
    """Rows of seats that would be eliminated in the turns `falls`, in games that last until the turns `ends`."""
    if game is None:
        game = np.arange(len(falls))
    rows = pl.DataFrame({"game": game, "eliminated_turn": falls, "turns": ends})
    return rows.with_columns(pl.when(pl.col("eliminated_turn") <= pl.col("turns")).then("eliminated_turn"))


def random_falls_and_ends(seats):
    rng = np.random.default_rng(0)
    return rng.integers(1, 60, seats), rng.integers(5, 40, seats)


def test_a_survival_curve_is_scipys_when_each_game_has_one_seat():
    falls, ends = random_falls_and_ends(300)
    curve = survival_curves(lives(falls, ends)).filter(pl.col("turn").is_between(5, 35))
    censored = scipy.stats.CensoredData.right_censored(np.minimum(falls, ends), falls > ends)
    scipys = scipy.stats.ecdf(censored).sf
    interval = scipys.confidence_interval(method="log-log")
    turns = curve["turn"].to_numpy()
    assert curve["value"].to_numpy() == pytest.approx(scipys.evaluate(turns))
    assert curve["low"].to_numpy() == pytest.approx(interval.low.evaluate(turns))
    assert curve["high"].to_numpy() == pytest.approx(interval.high.evaluate(turns))


def test_seats_that_fall_together_do_not_narrow_a_survival_curve():
    falls, ends = random_falls_and_ends(100)
    single = survival_curves(lives(falls, ends))
    double = survival_curves(lives(falls.repeat(2), ends.repeat(2), game=np.arange(100).repeat(2)))
    assert double["low"].to_numpy() == pytest.approx(single["low"].to_numpy(), nan_ok=True)


def test_a_survival_curve_recovers_a_known_risk_and_its_bounds_hold_whatever_the_censoring():
    rng = np.random.default_rng(0)
    falls = rng.geometric(0.05, 20_000)
    fair = survival_curves(lives(falls, rng.integers(1, 50, len(falls)))).row(20, named=True)
    assert fair["low"] < 0.95**20 < fair["high"]
    # Half of the games end just before the fall, which hides it.
    unfair_ends = np.where(rng.random(len(falls)) < 0.5, falls - 1, 50)
    unfair = survival_curves(lives(falls, unfair_ends)).row(20, named=True)
    assert unfair["in_play"] < 0.95**20 < unfair["low"] < unfair["not_eliminated"]


def cross_play(strengths, games, rng):
    """The pairings share half of their luck, as those on the same deals do."""
    roles = {"easy": 1.0, "hard": -2.0}
    luck = rng.random(games)
    rows = []
    for agent, table, role in itertools.product(strengths, strengths, roles):
        prob = scipy.special.expit(roles[role] + (strengths[agent] - strengths[table]) / POINTS)
        wins = np.where(rng.random(games) < 0.5, luck, rng.random(games)) < prob
        rows.append(
            pl.DataFrame({"game": range(games), "agent": agent, "table": table, "role": role, "win_share": wins})
        )
    return pl.concat(rows).cast({"win_share": pl.Float64})


def test_ratings_recover_a_planted_order_though_the_best_agent_had_the_worst_roles():
    planted = {"best": 150.0, "good": 50.0, "twin": 50.0, "worst": -250.0}
    rows = cross_play(planted, 3000, np.random.default_rng(0))
    rows = rows.filter((pl.col("agent") != "best") | (pl.col("role") == "hard"))
    assert win_rates(rows, "agent").sort("win_rate")["agent"][-1] != "best"
    ladder = fit_ratings(rows, 200)
    assert ladder.ratings["agent"].gather([0, 3]).to_list() == ["best", "worst"]
    assert dict(ladder.ratings.select("agent", "value").rows()) == pytest.approx(planted, abs=10)
    (unclear,) = ladder.gaps.filter(pl.col("p_holm") >= 0.05).select("agent", "rival").rows()
    assert set(unclear) == {"good", "twin"}


@pytest.mark.slow
def test_a_ratings_interval_covers_the_truth_about_95_times_in_100():
    rng = np.random.default_rng(0)
    planted = {"a": 80.0, "b": 0.0, "c": -80.0}
    covered = []
    for _ in range(60):
        ratings = fit_ratings(cross_play(planted, 200, rng), 100).ratings
        covered += [row["low"] <= planted[row["agent"]] <= row["high"] for row in ratings.to_dicts()]
    assert 0.87 < np.mean(covered) < 0.99


def test_ratings_stay_finite_for_an_agent_that_never_wins_and_refuse_what_they_cannot_tell():
    rows = cross_play({"a": 5000.0, "b": 0.0}, 50, np.random.default_rng(0))
    assert 200 < fit_ratings(rows, 20).ratings["value"][0] < 2000
    with pytest.raises(ValueError, match="cannot tell"):
        fit_ratings(rows.filter(pl.col("agent") == pl.col("table")))
