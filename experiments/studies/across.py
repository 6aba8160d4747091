"""From each population's estimates to one across them all, and to whether a finding holds for the game."""

import math
from collections.abc import Mapping, Sequence

import polars as pl

from experiments.analysis.differences import across_runs, with_holm
from experiments.plots import plot_estimates
from experiments.studies.sections import PASSES, Form, Section, estimate, joined
from tabletop.core.ruleset import Json

POPULATION = "population"
HOLDS, ONE_RUN, EACH_RUN, NOT_SHOWN, DISAGREE = VERDICTS = (
    "holds",
    "one run",
    "in each run, but varies",
    "not shown",
    "runs disagree",
)
METHOD = (
    "Each population is one agent in every seat, on deals of its own. A figure is the mean over the populations, with "
    f"Student's interval across them. A difference {HOLDS} only if it passes Holm's correction over its table with the "
    "same sign in every population, and that interval excludes zero too. With one population the interval covers the "
    f"deals alone, and a clear difference is labelled '{ONE_RUN}'."
)
_ALL = "all"


def across(frame: pl.DataFrame, is_share: bool = True) -> pl.DataFrame:
    """A row for each group of rows that differ by population alone. Its keys are the columns before the figures."""
    name = "difference" if "difference" in frame.columns else "value"
    keys = [
        key
        for key in frame.columns[: frame.columns.index("first" if name == "difference" else name)]
        if key != POPULATION
    ]
    frame, rows = with_holm(frame) if name == "difference" else frame, []
    for part in _groups(frame, keys):
        found = across_runs(part[name]) if len(part) > 1 else part.row(0, named=True) | {"difference": part[name][0]}
        low, high = (min(part["low"]), max(part["high"])) if math.isnan(found["low"]) else (found["low"], found["high"])
        # A few runs can agree by chance, more closely than their deals allow.
        below, above = (math.hypot(*(part[end] - part[name])) / len(part) for end in ("low", "high"))
        low, high = min(low, found["difference"] - below), max(high, found["difference"] + above)
        if is_share:
            low, high = max(low, -1.0 if name == "difference" else 0.0), min(high, 1.0)
        row = {key: part[key][0] for key in keys} | {name: found["difference"], "low": low, "high": high}
        row |= {"least": part[name].min(), "most": part[name].max(), "runs": len(part), "games": part["games"].sum()}
        rows.append(row | ({"verdict": _verdict(part, low, high)} if name == "difference" else {}))
    schema = {key: frame.schema[key] for key in keys} | dict.fromkeys(
        [name, "low", "high", "least", "most"], pl.Float64()
    )
    schema |= {"runs": pl.Int64(), "games": pl.Int64()} | ({"verdict": pl.String()} if name == "difference" else {})
    together = pl.DataFrame(rows, schema)
    return together.sort(keys) if keys else together


def _groups(frame: pl.DataFrame, keys: Sequence[str]) -> list[pl.DataFrame]:
    if frame.is_empty():
        return []
    return frame.partition_by(keys) if keys else [frame]


def _verdict(runs: pl.DataFrame, low: float, high: float) -> str:
    signs = runs.filter(PASSES)["difference"].sign().to_list()
    if len(set(signs)) > 1:
        return DISAGREE
    if len(signs) < len(runs):
        return NOT_SHOWN
    return ONE_RUN if len(runs) == 1 else HOLDS if low > 0 or high < 0 else EACH_RUN


def stacked(column: str, frames: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    kind = pl.Enum(list(frames))
    labelled = [frame.select(pl.lit(name, kind).alias(column), pl.all()) for name, frame in frames.items()]
    return pl.concat(labelled, how="vertical_relaxed")


def judged(row: Json, form: Form = "share") -> str:
    """`+3.2 points (+2.7 to +3.8; holds)`"""
    label = row.get("verdict", ONE_RUN * (row["runs"] == 1))
    return f"{estimate(row, form)[:-1]}; {label})" if label else estimate(row, form)


def listing(frame: pl.DataFrame, name: str = "", form: Form = "share") -> str:
    """Each row as `name`, which is a template of its columns, and its figure."""
    phrases = [f"{name.format(**row)} {judged(row, form)}".strip() for row in frame.iter_rows(named=True)]
    return joined(phrases) if phrases else "not measured (too few games)"


def present(section: Section, name: str, caption: str, runs: pl.DataFrame, form: Form = "share") -> pl.DataFrame:
    """Add the tables across the populations and for each, and give the first."""
    together = across(runs, form == "share")
    section.show(name, f"{caption}, across the populations", together, form)
    section.show(
        f"{name}_by_run", f"{caption}, in each population", with_holm(runs) if "p" in runs.columns else runs, form
    )
    return together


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
    """Each population's estimate, beside that of all."""
    if runs.is_empty():
        return
    own = runs.drop("p_holm", strict=False).cast({POPULATION: pl.String})
    together = across(runs, form == "share").filter(pl.col("runs") > 1).with_columns(population=pl.lit(_ALL))
    caption = f"A population's interval covers the deals alone. That of '{_ALL}' covers the luck of training too."
    both = pl.concat([own, together], how="diagonal_relaxed")
    section.draw(
        name,
        caption,
        plot_estimates,
        both,
        category,
        POPULATION,
        panels,
        label=label,
        title=title,
        percent=form == "share",
        same_scale=False,
    )
