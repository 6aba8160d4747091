"""Figures keep their colours, show names as they are, and refuse frames that they cannot draw."""

from itertools import pairwise

import polars as pl
import pytest
from matplotlib.colors import to_hex
from matplotlib.text import Text

from experiments import means, plots
from experiments.training import curves


def estimates(**columns):
    return pl.DataFrame(columns).with_columns(value=0.5, low=0.4, high=0.6)


def colours(figure):
    return [to_hex(line.get_color()).upper() for line in figure.legends[0].legend_handles]


def test_a_role_keeps_its_colour_in_any_company_and_no_agent_takes_it():
    roles = estimates(role=["loner", "sheriff"], size=[4, 5])
    assert colours(plots.plot_estimates(roles, "size", "role", label="x")) == ["#009E73", "#E69F00"]
    assert colours(plots.plot_curves(roles.head(1), "size", "role", label="x")) == ["#009E73"]
    agents = estimates(agent=[f"bot {number}" for number in range(7)], size=4)
    theirs = set(colours(plots.plot_estimates(agents, "size", "agent", label="x")))
    assert len(theirs) == 7
    assert not theirs & set(plots.ROLE_COLOURS.values())


def test_an_agent_of_an_enum_keeps_its_colour_when_others_are_left_out():
    agents = estimates(agent=["a", "b"], size=4).cast({"agent": pl.Enum(["a", "b"])})
    both = colours(plots.plot_curves(agents, "size", "agent", label="x"))
    last = colours(plots.plot_curves(agents.tail(1), "size", "agent", label="x"))
    assert last == both[1:]


def test_a_name_is_not_read_as_a_formula_or_hidden(tmp_path):
    name = r"_$\nonsense{$"  # Matplotlib cannot parse this as a formula, and hides labels that start with _
    frame = estimates(agent=[name], table=[name], role=["outlaw"], x=[1])
    figures = [
        plots.plot_estimates(frame, "agent", "agent", "table", label=name, title=name),
        plots.plot_matrix(frame, "agent", "table", label=name, title=name),
        plots.plot_win_rates(frame.rename({"value": "win_rate"}), "agent", name),
    ]
    assert all(figure.png(dpi=30).startswith(b"\x89PNG") for figure in figures)
    assert len(figures[0].legends[0].texts) == 1


def test_a_difference_is_hollow_unless_it_passes_holm():
    frame = estimates(agent=["a", "b"], p_holm=[0.01, 0.2]).rename({"value": "difference"})
    (axes,) = plots.plot_estimates(frame, "agent", label="x").axes
    significant, unclear = [line for line in axes.lines if line.get_marker() == "o"]
    assert significant.get_markerfacecolor() != "white"
    assert unclear.get_markerfacecolor() == "white"


def test_a_frame_without_intervals_is_refused():
    with pytest.raises(ValueError, match="Unknown column 'low'"):
        plots.plot_estimates(pl.DataFrame({"agent": ["a"], "value": [0.5]}), "agent", label="x")


def test_a_misspelt_x_column_is_named():
    with pytest.raises(ValueError, match="Did you mean 'players'"):
        plots.plot_curves(estimates(players=[4, 5]), "playres", label="x")


def test_learning_curves_of_a_folder_of_seeds_ask_for_each_seeds_own(tmp_path):
    with pytest.raises(ValueError, match="each run's own folder"):
        curves.plot_learning_curves([tmp_path], tmp_path / "curves.png")


@pytest.mark.parametrize("seconds", [(0.5, 1.0), (70.0, 3000.0), (300.0, 900.0), (100.0, 900_000.0)])
def test_the_times_under_learning_curves_do_not_overlap(seconds, tmp_path, monkeypatch):
    roles = pl.DataFrame({"role": ["sheriff", "deputy", "outlaw", "renegade"], "difference": 0.5})
    rows = estimates(seconds=seconds).join(roles, how="cross")
    rows.write_parquet(tmp_path / "evaluations.parquet")
    drawn = []
    monkeypatch.setattr(curves, "save_figure", lambda figure, _: drawn.append(figure))
    curves.plot_learning_curves([tmp_path], tmp_path / "curves.png")
    drawn[0].draw_without_rendering()
    labels = [label for label in drawn[0].axes[0].get_xticklabels(which="both") if label.get_text()]
    boxes = sorted((label.get_window_extent() for label in labels), key=lambda box: box.x0)
    assert len(boxes) >= 2
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))


def test_a_withheld_interval_is_left_out_and_the_figure_says_why():
    rows = pl.DataFrame({"game": range(12), "agent": ["a"] * 10 + ["b"] * 2, "size": 4, "x": [0.1, 0.4] * 6})
    frame = means(rows, "x", ["agent", "size"])
    figures = [
        plots.plot_estimates(frame, "agent", label="x"),
        plots.plot_curves(frame, "size", "agent", label="x"),
        plots.plot_scatter(frame, frame, "agent", x_label="x", label="x"),
        plots.plot_matrix(frame, "agent", "size", label="x"),
    ]
    for figure in figures:
        figure.draw_without_rendering()
        text = " ".join(each.get_text() for each in figure.findobj(Text))
        assert "withheld: fewer than 5 games" in text
        assert "nan" not in text
