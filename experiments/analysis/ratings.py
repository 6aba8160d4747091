"""Ratings from cross-play, adjusted for the roles' unequal win rates, with bootstrap intervals over the deals."""

import itertools
import math
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from experiments.analysis.differences import ALPHA, with_holm
from experiments.analysis.frames import Frame, as_polars
from experiments.analysis.rates import column_names, deal_columns
from tabletop.inputs.checks import whole_number

Floats = NDArray[np.float64]

POINTS = 400 / math.log(10)
"""Elo's scale: 400 points multiply the odds of a win by ten."""
_PRIOR_SPREAD = 5.0  # in log odds: so wide that it only keeps the rating of an agent that never wins finite


class Ladder(NamedTuple):
    ratings: pl.DataFrame  # each agent's `value`, best first; their mean is 0
    gaps: pl.DataFrame  # each agent minus each `rival` below it
    cells: pl.DataFrame  # the `observed` and `fitted` win rate of each agent in each role at each table


def fit_ratings(rows: Frame, resamples: int = 1000, seed: int = 0) -> Ladder:
    """Fit: the log odds of a win = the role's own + the agent's rating - the table's rating.

    `rows` has the seats of the `agent` under test, the `table` that filled the other seats, `win_share` and, if the
    game has lasting roles, `role`. The bootstrap is the Bayesian one, which draws a weight for each whole deal,
    because every pairing may have played the same ones.
    """
    whole_number("resamples", resamples, 20, 10**6)
    rows = as_polars(rows)
    keys = [*column_names(rows, ["agent", "table"]), *(["role"] if "role" in rows.columns else [])]
    games = (
        rows.group_by(*keys, *deal_columns(rows))
        .agg(pl.col(column_names(rows, "win_share")).sum(), _seats=pl.col("win_share").count())
        .with_columns(pl.col("win_share", "_seats") / pl.col("_seats").mean().over(keys))  # a deal counts 1 on average
        .with_columns(_cell=pl.struct(keys).rank("dense") - 1, _deal=pl.struct(deal_columns(rows)).rank("dense") - 1)
    )
    cells = games.unique("_cell").sort("_cell").select(keys)
    deals = games["_deal"].n_unique()
    wins, played = np.zeros((2, deals, len(cells)))
    where = games["_deal"].to_numpy(), games["_cell"].to_numpy()
    wins[where], played[where] = games["win_share"].to_numpy(), games["_seats"].to_numpy()

    agents = list(dict.fromkeys([*cells["agent"], *cells["table"]]))
    design = _design(cells, agents)
    best = _fit(design, wins.sum(0), played.sum(0), np.zeros(design.shape[1]))
    # Each agent gets half an imagined win and half a loss (Jeffreys' prior), or one that never won would seem certain.
    own = np.maximum(design[:, : len(agents)].T, 0)  # at its own table it shows nothing of its rating
    own /= np.maximum(own.sum(1, keepdims=True), 1)
    more_wins, more_played = np.vstack([wins, own, 0 * own]), np.vstack([played, own, own])
    rng = np.random.default_rng(seed)
    counts = np.where(np.arange(len(more_wins)) < deals, 1, 0.5)

    def resample() -> Floats:
        # The prior's centre is drawn too: where an agent won every game, nothing else says how strong it may be.
        weights, centre = rng.gamma(counts), rng.normal(0, _PRIOR_SPREAD, len(best))
        return _fit(design, weights @ more_wins, weights @ more_played, best, centre)

    fits = np.array([best, *(resample() for _ in range(resamples))])[:, : len(agents)]
    points = POINTS * (fits - fits.mean(1, keepdims=True))  # the first row is the estimate

    order = np.argsort(-points[0], kind="stable").tolist()
    ratings = pl.DataFrame([{"agent": agents[one], **_interval("value", points[:, one])} for one in order])
    gaps = pl.DataFrame(
        {"agent": agents[one], "rival": agents[two]}
        | _gap(points[:, one] - points[:, two], _score_test(design, wins, played, one, two))
        for one, two in itertools.combinations(order, 2)
    )
    cells = cells.with_columns(observed=wins.sum(0) / played.sum(0), fitted=1 / (1 + np.exp(-design @ best)))
    return Ladder(ratings.with_columns(games=deals), with_holm(gaps.with_columns(games=deals)), cells)


def _design(cells: pl.DataFrame, agents: list[str]) -> Floats:
    """A row for each cell; a column for each agent, and then for each role."""
    if len(agents) < 2:
        raise ValueError("Ratings need at least two agents.")
    own, table = (np.eye(len(agents))[[agents.index(name) for name in cells[side]]] for side in ("agent", "table"))
    roles = cells["role"].to_dummies().to_numpy() if "role" in cells.columns else np.ones((len(cells), 1))
    design: Floats = np.hstack([own - table, roles])
    if np.linalg.matrix_rank(design) < design.shape[1] - 1:  # one freedom is left: adding to every rating
        raise ValueError("These pairings cannot tell the agents' strengths apart: let each play at the others' tables.")
    return design


def _fit(design: Floats, wins: Floats, played: Floats, start: Floats, centre: Floats | float = 0) -> Floats:
    from scipy import optimize, special

    def gradient(strengths: Floats) -> tuple[Floats, Floats]:
        probs = special.expit(design @ strengths)
        slope = design.T @ (played * probs - wins) + (strengths - centre) / _PRIOR_SPREAD**2
        curvature = design.T * (played * probs * (1 - probs)) @ design + np.eye(len(start)) / _PRIOR_SPREAD**2
        return slope, curvature

    return np.asarray(optimize.root(gradient, start, jac=True, method="lm").x, np.float64)


def _interval(name: str, draws: Floats) -> dict[str, float]:
    low, high = np.quantile(draws[1:], [0.025, 0.975])
    return {name: draws[0], "low": min(low, draws[0]), "high": max(high, draws[0])}


def _score_test(design: Floats, wins: Floats, played: Floats, one: int, two: int) -> float:
    """The z of two agents' being equal. It is at most the root of the number of deals that tell them apart."""
    from scipy import special

    joint = np.delete(design + np.outer(design[:, two], np.arange(design.shape[1]) == one), two, 1)
    probs = special.expit(joint @ _fit(joint, wins.sum(0), played.sum(0), np.zeros(joint.shape[1])))
    scale, contrast = np.sqrt(played.sum(0) * probs * (1 - probs)), design[:, one] - design[:, two]
    contrast -= joint @ np.linalg.lstsq(joint * scale[:, None], contrast * scale)[0]  # what the other terms can mimic
    scores = (wins - played * probs) @ contrast
    return abs(float(scores.sum())) / max(math.sqrt(scores @ scores), 1e-6)


def _gap(draws: Floats, z: float) -> dict[str, float]:
    """A bootstrap is too sure of a gap that a few deals make, so the score test must find it too."""
    # Two agents that play alike differ by rounding alone, which must not pass for evidence.
    z = min(z, min(abs(draws[0]), abs(draws[1:].mean())) / max(float(draws[1:].std(ddof=1)), 1e-3))
    gap, p = _interval("difference", draws), math.erfc(z / math.sqrt(2))
    if p >= ALPHA or gap["low"] <= 0:
        return gap | {"low": min(gap["low"], 0.0), "p": max(p, ALPHA)}
    return gap | {"p": p}
