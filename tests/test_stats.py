import numpy as np
import polars as pl
import pytest

from experiments import paired_difference, win_rates
from experiments.stats import Sums, wilson


def test_wilsons_interval_has_its_textbook_values():
    assert wilson(0.5, 100) == pytest.approx((0.4038, 0.5962), abs=1e-4)
    assert wilson(0.0, 10) == pytest.approx((0.0, 0.2775), abs=1e-4)


def frame(shares):
    games, seats = shares.shape
    return pl.DataFrame(
        {"game": np.arange(games).repeat(seats), "agent": "a", "win_share": shares.ravel().astype(float)}
    )


def test_seats_that_win_together_count_as_one_game():
    wins = np.arange(100)[:, None] < 30
    assert win_rates(frame(wins.repeat(3, axis=1))).row(0)[1:] == pytest.approx((0.3, *wilson(0.3, 100), 100))


def sums_of(x, n):
    return Sums(len(x), x.sum(), n.sum(), (x * x).sum(), (x * n).sum(), (n * n).sum())


@pytest.mark.parametrize("rate", [0.03, 0.4])
@pytest.mark.parametrize("together", [0.0, 0.5, 1.0])
def test_a_rates_interval_covers_the_truth_95_times_in_100(rate, together):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(2000):
        first = rng.random(400) < rate
        second = np.where(rng.random(400) < together, first, rng.random(400) < rate)
        estimate = sums_of(first.astype(float) + second, np.full(400, 2.0)).rate()
        covered += estimate.low <= rate <= estimate.high
    assert 0.93 < covered / 2000 < 0.97


def test_a_means_interval_covers_the_truth_95_times_in_100():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(2000):
        times = rng.integers(1, 6, 300).astype(float)
        estimate = sums_of(times * rng.exponential(2.0, 300), times).mean()
        covered += estimate.low <= 2.0 <= estimate.high
    assert 0.93 < covered / 2000 < 0.97


@pytest.mark.parametrize("chances", [(0.15, 0.75, 0.1), (0.012, 0.986, 0.002)])
def test_a_paired_interval_covers_the_truth_95_times_in_100(chances):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(2000):
        estimate = paired_difference(rng.choice([1.0, 0.0, -1.0], 500, p=chances))
        covered += estimate.low <= chances[0] - chances[2] <= estimate.high
    assert 0.93 < covered / 2000 < 0.985


def test_no_observed_difference_is_not_certainty():
    estimate = paired_difference([0.0] * 100)
    assert estimate.low < estimate.value == 0 < estimate.high
