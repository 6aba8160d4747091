"""Ratings from cross-play, adjusted for the roles' unequal win rates, with bootstrap intervals over the deals.

The model is a logistic regression. A cell is one agent in one role against one kind of opponent, and its log odds of a
win are the role's own, plus the agent's rating, minus the opponents' rating.
"""

import itertools
import math
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from experiments.analysis.differences import ALPHA, two_sided_p, with_holm
from experiments.analysis.frames import Frame, deal_columns, finished_rows, require_columns
from experiments.analysis.rates import Z
from experiments.analysis.student import MIN_GAMES, TOO_FEW_GAMES, student_t
from tabletop.inputs.checks import whole_number

Floats: TypeAlias = NDArray[np.float64]

POINTS = 400 / math.log(10)
"""Rating points for one unit of log odds. This is Elo's scale: 400 points multiply the odds of a win by ten."""

_PRIOR_STD = 5.0  # in log odds: so wide that it only keeps the rating of an agent that never wins finite
# Two agents that play alike differ by rounding alone. These floors keep that from passing for evidence.
_MIN_BOOTSTRAP_STD = 1e-3
_MIN_SCORE_STD = 1e-6


class Ladder(NamedTuple):
    """What `fit_ratings` finds.

    Attributes:
        ratings: Each agent's rating as `value`, with its 95% interval, best first. The ratings' mean is 0.
        gaps: The `difference` between each agent and each `rival` below it, with its interval, `p` and `p_holm`.
        cells: The `observed` and the `fitted` win rate of each agent in each role against each kind of opponent.
    """

    ratings: pl.DataFrame
    gaps: pl.DataFrame
    cells: pl.DataFrame


class _Counts(NamedTuple):
    """Wins and games played, each indexed `[deal, cell]`."""

    wins: Floats
    played: Floats


def fit_ratings(rows: Frame, resamples: int = 1000, seed: int = 0) -> Ladder:
    """Rate agents on Elo's scale, from games in which they played against each other.

    The intervals come from the Bayesian bootstrap. It draws a weight for each whole deal, because every pairing may
    have played the same deals. With fewer than 5 deals their ends are NaN, and the column `withheld` says why.

    Args:
        rows: A row for each seat of an agent under test. It has the `agent`, the agent that filled the other seats as
            `table`, `win_share`, `seed` or `game`, and `role` if the game has fixed roles.
        resamples: The number of bootstrap resamples.
        seed: The seed of the bootstrap.

    Returns:
        The ratings, the gaps between them, and how well they fit.

    Raises:
        ValueError: If there are fewer than two agents, or the pairings cannot tell their strengths apart.
    """
    whole_number("resamples", resamples, 20, 10**6)
    cells, counts = _count_cells(finished_rows(rows))
    agents = list(dict.fromkeys([*cells["agent"], *cells["table"]]))
    design = _design_matrix(cells, agents)
    total_wins = counts.wins.sum(0)
    total_played = counts.played.sum(0)

    best_fit = _fit(design, total_wins, total_played, start=np.zeros(design.shape[1]))
    refits = _bootstrap(design, counts, len(agents), best_fit, resamples, np.random.default_rng(seed))
    strengths = np.array([best_fit, *refits])[:, : len(agents)]
    points = POINTS * (strengths - strengths.mean(1, keepdims=True))
    estimates = points[0]
    draws = points[1:]  # [resample, agent]

    deals = len(counts.wins)
    best_first = np.argsort(-estimates, kind="stable").tolist()
    ratings = []
    for agent in best_first:
        low, high = _percentile_interval(estimates[agent], draws[:, agent], deals)
        ratings.append({"agent": agents[agent], "value": estimates[agent], "low": low, "high": high})

    gaps = []
    for agent, rival in itertools.combinations(best_first, 2):
        score_z = _score_test(design, counts, agent, rival)
        gap = _gap(estimates[agent] - estimates[rival], draws[:, agent] - draws[:, rival], score_z, deals)
        gaps.append({"agent": agents[agent], "rival": agents[rival], **gap})

    reason = TOO_FEW_GAMES if deals < MIN_GAMES else None
    sample = {"games": pl.lit(deals), "withheld": pl.lit(reason, pl.String)}
    return Ladder(
        ratings=pl.DataFrame(ratings).with_columns(**sample),
        gaps=with_holm(pl.DataFrame(gaps).with_columns(**sample)),
        cells=cells.with_columns(observed=total_wins / total_played, fitted=1 / (1 + np.exp(-design @ best_fit))),
    )


def _count_cells(rows: pl.DataFrame) -> tuple[pl.DataFrame, _Counts]:
    """A frame that names each cell, and the cells' counts in each deal."""
    require_columns(rows, "agent", "table", "win_share")
    cell_columns = [name for name in ("agent", "table", "role") if name in rows.columns]
    deal = deal_columns(rows)
    # Dividing by this makes a deal count as one game on average, however many seats the agent has in it.
    mean_seats = pl.col("_played").mean().over(cell_columns)
    games = (
        rows.group_by(*cell_columns, *deal)
        .agg(_wins=pl.col("win_share").sum(), _played=pl.col("win_share").count())
        .with_columns(
            pl.col("_wins", "_played") / mean_seats,
            _cell=pl.struct(cell_columns).rank("dense") - 1,
            _deal=pl.struct(deal).rank("dense") - 1,
        )
    )
    cells = games.unique("_cell").sort("_cell").select(cell_columns)

    shape = (games["_deal"].n_unique(), len(cells))
    counts = _Counts(wins=np.zeros(shape), played=np.zeros(shape))
    entries = (games["_deal"].to_numpy(), games["_cell"].to_numpy())
    counts.wins[entries] = games["_wins"].to_numpy()
    counts.played[entries] = games["_played"].to_numpy()
    return cells, counts


def _design_matrix(cells: pl.DataFrame, agents: list[str]) -> Floats:
    """A row for each cell, and a column for each agent and then for each role."""
    if len(agents) < 2:
        raise ValueError("Ratings need at least two agents.")
    one_hot = np.eye(len(agents))
    under_test = one_hot[[agents.index(name) for name in cells["agent"]]]
    opponents = one_hot[[agents.index(name) for name in cells["table"]]]
    roles = cells["role"].to_dummies().to_numpy() if "role" in cells.columns else np.ones((len(cells), 1))
    design: Floats = np.hstack([under_test - opponents, roles])
    # One degree of freedom is always left, since adding the same amount to every rating changes nothing.
    if np.linalg.matrix_rank(design) < design.shape[1] - 1:
        raise ValueError(
            "These pairings cannot tell the agents' strengths apart: let each agent play against each of the others."
        )
    return design


def _fit(design: Floats, wins: Floats, played: Floats, start: Floats, prior_mean: Floats | float = 0) -> Floats:
    """The most probable coefficients of the logistic regression, under a normal prior."""
    from scipy import optimize, special  # slow to import

    def gradient_and_hessian(coefficients: Floats) -> tuple[Floats, Floats]:
        probs = special.expit(design @ coefficients)
        gradient = design.T @ (played * probs - wins) + (coefficients - prior_mean) / _PRIOR_STD**2
        variances = played * probs * (1 - probs)
        hessian = (design.T * variances) @ design + np.eye(len(start)) / _PRIOR_STD**2
        return gradient, hessian

    solution = optimize.root(gradient_and_hessian, start, jac=True, method="lm")
    return np.asarray(solution.x, np.float64)


def _bootstrap(
    design: Floats, counts: _Counts, agent_count: int, best_fit: Floats, resamples: int, rng: np.random.Generator
) -> list[Floats]:
    """Fit the model again and again, with random weights on the deals."""
    # Each agent gets half a win and half a loss more (Jeffreys' prior), or one that never won would seem certain.
    # They are spread over its cells against other agents: playing against itself shows nothing of its rating.
    prior_games = np.maximum(design[:, :agent_count].T, 0)  # [agent, cell]
    prior_games /= np.maximum(prior_games.sum(1, keepdims=True), 1)
    # The rows are the deals, then each agent's extra win, and then each agent's extra loss.
    wins = np.vstack([counts.wins, prior_games, np.zeros_like(prior_games)])
    played = np.vstack([counts.played, prior_games, prior_games])
    mean_weights = np.full(len(wins), 0.5)
    mean_weights[: len(counts.wins)] = 1

    fits = []
    for _ in range(resamples):
        weights = rng.gamma(mean_weights)
        # The prior's mean is drawn too: where an agent won every game, nothing else says how strong it may be.
        prior_mean = rng.normal(0, _PRIOR_STD, len(best_fit))
        fits.append(_fit(design, weights @ wins, weights @ played, best_fit, prior_mean))
    return fits


def _percentile_interval(estimate: float, draws: Floats, deals: int) -> tuple[float, float]:
    """The middle 95% of the draws, widened if need be to hold the estimate.

    A bootstrap of a few deals varies too little, so the interval is stretched as Student's is over the normal one.
    """
    if deals < MIN_GAMES:
        return math.nan, math.nan
    low, high = np.quantile(draws, [0.025, 0.975])
    stretch = student_t(deals) / Z * math.sqrt((deals + 1) / (deals - 1))
    return estimate - stretch * max(estimate - low, 0), estimate + stretch * max(high - estimate, 0)


def _score_test(design: Floats, counts: _Counts, agent: int, rival: int) -> float:
    """The z-score against equal ratings. It is at most the root of the number of deals that tell the two apart."""
    from scipy import special  # slow to import

    # Under the null hypothesis the two agents share one coefficient.
    null_design = design.copy()
    null_design[:, agent] += design[:, rival]
    null_design = np.delete(null_design, rival, axis=1)
    total_played = counts.played.sum(0)
    null_fit = _fit(null_design, counts.wins.sum(0), total_played, start=np.zeros(null_design.shape[1]))
    probs = special.expit(null_design @ null_fit)

    # Remove the part of the contrast that the other coefficients can mimic, by weighted least squares.
    contrast = design[:, agent] - design[:, rival]
    weights = np.sqrt(total_played * probs * (1 - probs))
    mimicking, *_ = np.linalg.lstsq(null_design * weights[:, None], contrast * weights)
    contrast -= null_design @ mimicking

    scores = (counts.wins - counts.played * probs) @ contrast  # one for each deal
    return abs(float(scores.sum())) / max(math.sqrt(scores @ scores), _MIN_SCORE_STD)


def _gap(estimate: float, draws: Floats, score_z: float, deals: int) -> dict[str, float]:
    """A bootstrap is too sure of a gap that a few deals make, so a significant gap must pass the score test too."""
    size = min(abs(estimate), abs(draws.mean()))
    bootstrap_z = size / max(float(draws.std(ddof=1)), _MIN_BOOTSTRAP_STD)
    p = two_sided_p(min(score_z, bootstrap_z))
    low, high = _percentile_interval(estimate, draws, deals)
    if math.isnan(low):
        p = 1.0
    elif p >= ALPHA or low <= 0:  # make the interval and the p-value agree that the gap is not significant
        low = min(low, 0.0)
        p = max(p, ALPHA)
    return {"difference": estimate, "low": low, "high": high, "p": p}
