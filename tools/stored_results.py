"""The results that the docs quote are CSV files in `docs/results`. This puts them into words and tables.

`python -m tools.stored_results docs/results STUDY_FOLDER...` stores those of finished studies.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from experiments.analysis.differences import ALPHA
from experiments.frame_files import write_csv
from experiments.studies.folder import StudyFolder, read_study
from experiments.studies.sections import Form, figure, interval
from tabletop.core.ruleset import Json

_MARKS = {
    "holds": "",
    "one run": "",
    "in each run, but varies": " \N{DAGGER}",
    "not shown": " n.s.",
    "runs disagree": " \N{DOUBLE DAGGER}",
}


def _selected(folder: Path, name: str, where: Json) -> pl.DataFrame:
    frame = pl.read_csv(folder / f"{name}.csv", infer_schema_length=None)
    found = frame.filter(
        True, *(pl.col(key).is_in(own if isinstance(own, list) else [own]) for key, own in where.items())
    )
    if found.is_empty():
        raise ValueError(f"{name} has no rows with {where}.")
    return found


def _cell(row: Json, form: Form, column: str | None) -> str:
    """A row's estimate with its interval, or else one of its columns. A row may name its own form."""
    form = row.get("form", form)
    if column is not None:
        value = row[column]
        return (
            f"{value:,}"
            if isinstance(value, int)
            else figure(value, form)
            if isinstance(value, float)
            else str(value or "")
        )
    is_difference = "difference" in row
    text = figure(row["difference" if is_difference else "value"], form, is_difference)
    unit = "%" if form == "share" and not is_difference else ""
    verdict = row.get("verdict", "not shown" if row.get("p_holm", 0) >= ALPHA else "holds")
    return f"{text}{unit} ({interval(row, form)}){_MARKS.get(verdict, '')}"


def one_figure(
    folder: Path, name: str, where: Json | None = None, form: Form = "share", column: str | None = None
) -> str:
    (row,) = _selected(folder, name, where or {}).to_dicts()
    return _cell(row, form, column)


def table(
    folder: Path,
    name: str,
    down: Sequence[str],
    across: str | None = None,
    where: Json | None = None,
    form: Form = "share",
    column: str | None = None,
    more: Sequence[str] = (),
    heading: str | None = None,
) -> tuple[list[str], list[list[str]]]:
    """Headings and rows: one for each level of `down`, with a cell for each level of `across`, and `more` columns.

    In place of `across`, a `heading` gives one column of estimates.
    """
    frame, rows = _selected(folder, name, where or {}), []
    if heading:
        frame, across = frame.with_columns(heading=pl.lit(heading)), "heading"
    levels = frame[across].unique(maintain_order=True).to_list() if across else []
    for key, part in frame.partition_by(list(down), as_dict=True).items():
        by_level = {row.get(across or ""): row for row in part.to_dicts()}
        if len(by_level) < len(part):
            raise ValueError(f"{name} has several rows for one cell of {key}.")
        cells = [_cell(by_level[level], form, column) if level in by_level else "" for level in levels]
        rows.append([*map(str, key), *cells, *(_cell(part.row(-1, named=True), form, each) for each in more)])
    return [str(each).replace("_", " ") for each in (*down, *levels, *more)], rows


def store(folder: Path, study: StudyFolder) -> None:
    """Its tables across the populations, and how it was run."""
    head, rows = study.header(), read_study(study.path)["rows"].unique(["match", "game"])
    own = folder / head["settings"]["study"]
    for file in study.estimates.glob("*.csv"):
        if not file.stem.endswith("_by_run") or file.stem == "sides_by_run":
            write_csv(
                own / file.name, pl.read_csv(file, infer_schema_length=None).with_columns(pl.selectors.float().round(5))
            )
    about = {
        "games": len(rows),
        "truncated": (rows["outcome"] == "truncated").mean(),
        "minutes": round(head["processor_seconds"] / 60),
    }
    write_csv(own / "about.csv", pl.DataFrame(about))


if __name__ == "__main__":
    for path in sys.argv[2:]:
        store(Path(sys.argv[1]), StudyFolder(path))
