"""Plots for the frames that the statistics functions return. Each returns a Matplotlib figure, without using pyplot.

A role has the same colour in every figure. Anything else, such as an agent, gets its colour, marker and line style from
its order in the frame. To keep those the same from figure to figure, make its column a `polars.Enum`.
"""

from experiments.plots.bars import plot_win_rates
from experiments.plots.curves import plot_curves, plot_survival
from experiments.plots.estimates import plot_estimates
from experiments.plots.files import FIGURE, Plot, save_figure
from experiments.plots.matrix import plot_matrix
from experiments.plots.scatter import plot_scatter
from experiments.plots.styles import ROLE_COLOURS

__all__ = [
    "FIGURE",
    "ROLE_COLOURS",
    "Plot",
    "plot_curves",
    "plot_estimates",
    "plot_matrix",
    "plot_scatter",
    "plot_survival",
    "plot_win_rates",
    "save_figure",
]
