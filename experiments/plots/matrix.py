"""A heat map of shares, such as each agent's win rate against each other."""

import numpy as np

from experiments.analysis.frames import Frame
from experiments.plots.files import Plot
from experiments.plots.frames import levels_of, plottable, value_column
from experiments.plots.labels import column_title, escaped, format_ticks, noting_withheld, set_title, wrapped_name

_DARK_FROM = 0.6  # the share of the highest value above which a cell needs white text
_COLUMN_NAME_WIDTH = 15  # characters


def plot_matrix(frame: Frame, down: str, across: str, *, label: str, title: str = "") -> Plot:
    """Draw a table of shaded cells, each of which gives its share and its interval.

    Args:
        frame: Shares with their intervals, as `rates` gives them.
        down: The column whose levels are the table's rows.
        across: The column whose levels are the table's columns.
        label: The label of the colour bar.
        title: The figure's title.
    """
    frame = plottable(frame)
    value = value_column(frame)
    row_names = levels_of(frame, down)
    column_names = levels_of(frame, across)
    width = max(3.4 + 1.25 * len(column_names), 7)
    height = 1.6 + 0.62 * len(row_names)
    figure = Plot(figsize=(width, height), layout="constrained")
    axes = figure.subplots()

    highest = max(frame[value].to_list()) or 1.0
    shades = np.full((len(row_names), len(column_names)), np.nan)
    for cell in frame.iter_rows(named=True):
        row = row_names.index(cell[down])
        column = column_names.index(cell[across])
        shades[row, column] = cell[value]
        interval = "no interval" if np.isnan(cell["low"]) else f"{100 * cell['low']:.1f} to {100 * cell['high']:.1f}"
        text = f"{cell[value]:.1%}\n{interval}"
        text_colour = "white" if cell[value] > _DARK_FROM * highest else "black"
        axes.text(column, row, text, ha="center", va="center", size=9, color=text_colour)
    image = axes.imshow(shades, cmap="Purples", vmin=0, vmax=highest, aspect="auto")

    colour_bar = figure.colorbar(image, label=escaped(label))
    format_ticks(colour_bar.ax.yaxis, 5, percent=True)
    axes.set_xticks(range(len(column_names)), [wrapped_name(name, _COLUMN_NAME_WIDTH) for name in column_names], size=9)
    axes.set_yticks(range(len(row_names)), [wrapped_name(name) for name in row_names], size=9)
    axes.set(xlabel=noting_withheld(column_title(across), frame), ylabel=column_title(down))
    set_title(figure, title)
    return figure
