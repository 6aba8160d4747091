"""Figures of the frames that the statistics give. Each function returns a Matplotlib figure, and needs no pyplot.

A role has one colour everywhere. Anything else, such as an agent, gets a colour, a marker and dashes by its order in
the frame. To keep those the same from figure to figure, make its column a `polars.Enum`.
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
