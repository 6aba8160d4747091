"""The results that the docs quote are CSV files in `docs/results`. This turns them into tables.

`python -m tools.stored_results docs/results STUDY_FOLDER...` stores the tables of finished studies there.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl
import typer

from experiments.analysis.differences import ALPHA
from experiments.frame_files import write_csv
from experiments.studies.folder import StudyFolder, read_study
from experiments.studies.sections import Form, figure, interval
from tabletop.core.ruleset import Json
from tools.tables import Table, labelled, write_rounded

# What follows an estimate, by its verdict. The other verdicts have no note.
_NOTES = {
    "in each run, but varies": ", varies by run",
    "not shown": ", not significant",
    "runs disagree": ", runs disagree",
}
# The docs quote results across the training runs, and only these run by run.
_QUOTED_BY_RUN = {"balance/sides_by_run"}
_EVERY_STUDY = "*/"


def table(
    folder: Path,
    name: str,
    down: Sequence[str] = (),
    across: str | None = None,
    where: Json | None = None,
    form: Form = "share",
    column: str | None = None,
    more: Sequence[str] = (),
    heading: str | None = None,
    beside: Sequence[Json] = (),
    rename: Mapping[str, str] | None = None,
) -> Table:
    """Pivot a stored CSV file into a table.

    Args:
        folder: The folder of results.
        name: The file's path in it, without `.csv`. `*/NAME` stacks every study's file, and adds a column `study`.
        down: The columns whose values name the table's rows. Without any, the table has one row.
        across: The column whose values name the table's columns.
        where: Keeps the rows that have this value in each named column, or one of a list of values.
        form: How to write numbers, unless the file has a column `form`.
        column: What to show in each cell, in place of the estimate and its interval.
        more: Further columns to show on the right.
        heading: In place of `across`, the heading of a single column of estimates.
        beside: The arguments of further tables with the same `down`, whose columns are added on the right.
        rename: New text for headings and cells, by the text that they would otherwise have.
    """
    frame = _select(folder, name, where)
    if heading:
        frame = frame.with_columns(heading=pl.lit(heading))
        across = "heading"
    levels = frame[across].unique(maintain_order=True).to_list() if across else []
    groups = frame.partition_by(list(down), as_dict=True) if down else {(): frame}

    rows = []
    for key, group in groups.items():
        records = group.to_dicts()
        by_level = {record[across] if across else None: record for record in records}
        if len(by_level) < len(records):
            raise ValueError(f"{name} has several rows for one cell of {key}.")
        cells = [str(value) for value in key]
        cells += [_cell(by_level[level], form, column) if level in by_level else "" for level in levels]
        cells += [_cell(records[-1], form, extra) for extra in more]
        rows.append(cells)
    result = Table([str(each).replace("_", " ") for each in (*down, *levels, *more)], rows)

    for arguments in beside:
        result = _joined(result, table(folder, down=down, **arguments), len(down))
    return renamed(result, rename)


def renamed(original: Table, rename: Mapping[str, str] | None = None) -> Table:
    """The table with new text for each heading and cell whose whole text is a key of `rename`."""
    new_text = rename or {}
    headings, *rows = [[new_text.get(text, text) for text in line] for line in (original.headings, *original.rows)]
    return Table(headings, rows)


def _joined(left: Table, right: Table, key_columns: int) -> Table:
    """Two tables side by side. The first `key_columns` cells of a row identify it in both."""
    right_cells = {tuple(row[:key_columns]): row[key_columns:] for row in right.rows}
    rows = [row + right_cells[tuple(row[:key_columns])] for row in left.rows]
    return Table(left.headings + right.headings[key_columns:], rows)


def _read(file: Path) -> pl.DataFrame:
    return pl.read_csv(file, infer_schema_length=None)


def _select(folder: Path, name: str, where: Json | None) -> pl.DataFrame:
    if name.startswith(_EVERY_STUDY):
        frames = [labelled(_read(file), study=file.parent.name) for file in sorted(folder.glob(f"{name}.csv"))]
        frame = pl.concat(frames, how="vertical_relaxed")
    else:
        frame = _read(folder / f"{name}.csv")
    for column, wanted in (where or {}).items():
        values = wanted if isinstance(wanted, list) else [wanted]
        frame = frame.filter(pl.col(column).is_in(values))
    if frame.is_empty():
        raise ValueError(f"{name} has no rows with {where}.")
    return frame


def _cell(row: Json, form: Form, column: str | None) -> str:
    form = row.get("form", form)
    if column is None:
        return _estimate(row, form)
    value = row[column]
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return figure(value, form)
    return str(value or "")


def _estimate(row: Json, form: Form) -> str:
    if "difference" in row:
        text = figure(row["difference"], form, signed=True)
    else:
        unit = "%" if form == "share" else ""
        text = figure(row["value"], form) + unit
    return f"{text} ({interval(row, form)}){_note(row)}"


def _note(row: Json) -> str:
    if "verdict" in row:
        return _NOTES.get(row["verdict"], "")
    if "p_holm" in row and row["p_holm"] >= ALPHA:
        return _NOTES["not shown"]
    return ""


def store(folder: Path, study: StudyFolder) -> None:
    """Copy a finished study's tables into the folder of results, with `about.csv` on how it was run.

    They are stored under the name of the study's own folder, because one study may be run with several settings.
    """
    header = study.header()
    name = study.path.name
    for file in study.estimates.glob("*.csv"):
        if not file.stem.endswith("_by_run") or f"{name}/{file.stem}" in _QUOTED_BY_RUN:
            write_rounded(folder / name / file.name, _read(file))

    games = read_study(study.path)["rows"].unique(["match", "game"])
    about = {
        "games": len(games),
        "truncated": (games["outcome"] == "truncated").mean(),
        "minutes": round(header["processor_seconds"] / 60),
    }
    write_csv(folder / name / "about.csv", pl.DataFrame(about))


def main(results: Path, studies: list[Path]) -> None:
    """Store the tables of the finished STUDIES in the folder RESULTS."""
    for study in studies:
        store(results, StudyFolder(study))


if __name__ == "__main__":
    typer.run(main)
