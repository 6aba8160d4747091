"""Combines the populations' estimates, and judges whether a finding is about the game or only about one agent.

A population is one agent playing in every seat. Each usually comes from a separate training run, so the code and the
stored tables also call it a run.
"""

import math
from collections.abc import Mapping, Sequence

import polars as pl

from experiments.analysis.differences import across_runs, with_holm
from experiments.plots import plot_estimates
from experiments.studies.sections import PASSES, Form, Section
from experiments.studies.wording import displayed_frame, displayed_heading
from tabletop.core.ruleset import Json

POPULATION = "population"

# These are stored in the column `verdict`. `wording.py` has the words that a report displays for them.
HOLDS = "holds"
ONE_RUN = "one run"
EACH_RUN = "in each run, but varies"
NOT_SHOWN = "not shown"
DISAGREE = "runs disagree"
VERDICTS = (HOLDS, ONE_RUN, EACH_RUN, NOT_SHOWN, DISAGREE)

POPULATIONS = "A population is one agent playing in every seat, and each population plays its own deals."
METHOD = (
    "An estimate is the mean over the populations, with Student's t interval across them. A difference is called "
    "significant only if it is significant in every population after Holm's correction, always with the same sign, and "
    "the interval across the populations also excludes zero. A difference that is significant in only some populations "
    "is called not significant. With a single population, the interval covers only the randomness of the deals, and "
    "the result applies only to that agent."
)
_ALL = "all"


def across(frame: pl.DataFrame, is_share: bool = True) -> pl.DataFrame:
    """Combine each group of rows that differ by population alone into one row.

    Args:
        frame: Estimates or differences, with a `population` column. The columns before the numbers are the keys.
        is_share: Whether the numbers are shares, whose intervals are then clipped to what a share can be.

    Returns:
        The keys, the mean over the populations and its interval, the lowest and highest run (`least`, `most`), and the
        numbers of `runs` and `games`. Differences also get a `verdict`.
    """
    is_difference = "difference" in frame.columns
    column = "difference" if is_difference else "value"
    first_number = frame.columns.index("first" if is_difference else "value")
    keys = [key for key in frame.columns[:first_number] if key != POPULATION]

    schema = {key: frame.schema[key] for key in keys}
    schema |= dict.fromkeys([column, "low", "high", "least", "most"], pl.Float64())
    schema |= dict.fromkeys(["runs", "games"], pl.Int64())
    schema["withheld"] = pl.String()
    if is_difference:
        schema["verdict"] = pl.String()
        frame = with_holm(frame)

    rows = []
    for runs in _groups(frame, keys):
        labels = {key: runs[key][0] for key in keys}
        rows.append(labels | _combine(runs, column, is_share))
    combined = pl.DataFrame(rows, schema)
    return combined.sort(keys) if keys else combined


def _groups(frame: pl.DataFrame, keys: Sequence[str]) -> list[pl.DataFrame]:
    if frame.is_empty():
        return []
    return frame.partition_by(keys) if keys else [frame]


def _combine(runs: pl.DataFrame, column: str, is_share: bool) -> Json:
    """The numbers of one row of `across`."""
    mean, low, high = _mean_and_interval(runs, column)
    if is_share:
        low = max(low, -1.0 if column == "difference" else 0.0)
        high = min(high, 1.0)
    row = {
        column: mean,
        "low": low,
        "high": high,
        "least": runs[column].min(),
        "most": runs[column].max(),
        "runs": len(runs),
        "games": runs["games"].sum(),
    }
    if math.isnan(low) and "withheld" in runs.columns:
        row["withheld"] = runs["withheld"].drop_nulls().first()
    if column == "difference":
        row["verdict"] = _verdict(runs, low, high)
    return row


def _mean_and_interval(runs: pl.DataFrame, column: str) -> tuple[float, float, float]:
    values = runs[column]
    if len(runs) == 1:
        mean, low, high = values[0], runs["low"][0], runs["high"][0]
    else:
        student = across_runs(values)
        mean, low, high = student["difference"], student["low"], student["high"]
    if math.isnan(low):
        low = min(runs["low"])
        high = max(runs["high"])
    # A few runs can agree by chance, so the interval is never narrower than the randomness of their deals allows.
    margin_below = math.hypot(*(runs["low"] - values)) / len(runs)
    margin_above = math.hypot(*(runs["high"] - values)) / len(runs)
    return mean, min(low, mean - margin_below), max(high, mean + margin_above)


def _verdict(runs: pl.DataFrame, low: float, high: float) -> str:
    significant = runs.filter(PASSES)
    if significant["difference"].sign().n_unique() > 1:
        return DISAGREE
    if len(significant) < len(runs):
        return NOT_SHOWN
    if len(runs) == 1:
        return ONE_RUN
    excludes_zero = low > 0 or high < 0
    return HOLDS if excludes_zero else EACH_RUN


def stacked(column: str, frames: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Concatenate the frames, with a new first column that holds each one's key."""
    labels = pl.Enum(list(frames))
    labelled = [frame.select(pl.lit(name, labels).alias(column), pl.all()) for name, frame in frames.items()]
    return pl.concat(labelled, how="vertical_relaxed")


def present(section: Section, name: str, caption: str, runs: pl.DataFrame, form: Form = "share") -> pl.DataFrame:
    """Add two tables to a section: `NAME` across the populations, and `NAME_by_run` with each population's rows.

    Returns:
        The table across the populations.
    """
    combined = across(runs, is_share=form == "share")
    section.show(name, f"{caption} (mean of the populations)", combined, form)
    if "p" in runs.columns:
        runs = with_holm(runs)
    section.show(f"{name}_by_run", f"{caption} (each population)", runs, form)
    return combined


def draw_runs(
    section: Section,
    name: str,
    title: str,
    runs: pl.DataFrame,
    category: str,
    panels: Sequence[str],
    label: str,
    form: Form = "share",
) -> None:
    """Add a figure of each population's estimate, beside the estimate across them all.

    Args:
        section: The section to add it to.
        name: The stem of the figure's files.
        title: The figure's title.
        runs: Each population's estimates.
        category: The column whose levels are listed down the side.
        panels: The columns whose levels get a panel each.
        label: The label of the axis of values.
        form: How the values are written. Shares are drawn in percent.
    """
    if runs.is_empty():
        return
    is_share = form == "share"
    separate = runs.drop("p_holm", strict=False).cast({POPULATION: pl.String})
    combined = across(runs, is_share).filter(pl.col("runs") > 1).with_columns(population=pl.lit(_ALL))
    heading = displayed_heading(category)
    estimates = displayed_frame(pl.concat([separate, combined], how="diagonal_relaxed"))
    section.draw(
        name,
        "Bars are 95% intervals. A single population's interval covers only the randomness of the deals. "
        f"The interval of '{_ALL}', their mean, also covers the variation between the populations.",
        plot_estimates,
        estimates.rename({category: heading}),
        category=heading,
        series=POPULATION,
        panels=panels,
        label=label,
        title=title,
        percent=is_share,
        same_scale=False,
    )
