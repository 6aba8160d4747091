"""A score as a figure."""

from pathlib import Path

import polars as pl

from experiments.benchmark.report import breakdown, labels, with_interval
from experiments.benchmark.scores import Score
from experiments.plots import plot_estimates, save_figure


def draw_score(score: Score, path: Path) -> None:
    """Plot the score for each role, table size and opponent, and save the plot at `path`."""
    shares = breakdown(score).with_columns(pl.col("score", "low", "high") / 100)
    shares = shares.rename({"score": "value", "part": "scenarios"})
    headline = f"{score.agent} on {score.suite}: {with_interval(score.figures())}."
    title = " ".join([headline, *labels(score)])
    figure = plot_estimates(shares, "scenarios", label="share of the wins", title=title, reference=score.score / 100)
    save_figure(figure, path)
