"""The folder that a study writes."""

import json
from pathlib import Path

import polars as pl

from experiments.evaluation import results
from experiments.evaluation.parts import ROWS, Frames
from experiments.frame_files import have_same_rows, scan_frame
from experiments.settings_files import read_settings, write_settings
from experiments.studies.upgrading import env_id_in, lacks_env_id, upgraded_settings
from tabletop.core.ruleset import Json
from tabletop.inputs.earlier_versions import keep_files_of
from tabletop.inputs.files import user_path
from tabletop.inputs.outputs import check_kind, checked_destination

_TABLE = results.kind_with("a study's table", "tables")
_ADVICE = "Choose another folder, or delete this one first."


class StudyFolder:
    """The paths of a study's files, and the checks that keep it from overwriting other work."""

    def __init__(self, path: results.PathLike) -> None:
        self.path = user_path(path)
        self.settings = self.path / "settings.toml"
        self.rows = self.table(ROWS)
        self.parts = self.path / "rows.parts"
        self.training = self.path / "training"
        self.report = self.path / "report.html"
        self.figures = self.path / "figures"
        self.estimates = self.path / "tables"

    def table(self, name: str) -> Path:
        """The Parquet file of one of the study's tables."""
        return self.path / f"{name}.parquet"

    def begun_settings(self) -> Json | None:
        """The stored settings, or None if nothing has been played or trained here."""
        has_work = self.rows.exists() or self.parts.exists() or self.training.exists()
        if has_work and self.settings.is_file():
            return read_settings(self.settings)
        return None

    def claim(self, settings: Json) -> None:
        """Store the settings in this folder, after checking that the study may use it.

        Raises:
            ValueError: If the folder holds work with other settings, or files that the study would overwrite.
        """
        begun = self.begun_settings()
        env_id = settings["game"] if begun is None else env_id_in(begun, settings["game"])
        earlier = self._stored_settings()
        for stored in earlier:
            self._refuse_differences(settings, upgraded_settings(stored, env_id))
        if not earlier:
            for path in (self.report, self.figures, self.estimates):
                if path.exists():
                    raise ValueError(f"{path} already exists, and no study wrote it. {_ADVICE}")
        checked_destination(self.rows)

        is_complete_already = self.settings.exists() and not lacks_env_id(read_settings(self.settings))
        if begun is None and not is_complete_already:
            write_settings(self.settings, settings)

    def write(self, tables: Frames, header: Json) -> None:
        """Write the study's tables. An earlier study whose games differ is kept beside the folder, with its report."""
        header = {"format_version": results.FORMAT_VERSION, **header, "tables": sorted(tables)}
        for name in tables:
            check_kind(self.table(name), _TABLE)
        if self.rows.exists() and not self._holds(tables):
            self._keep_earlier_study()
        self.rows.resolve().unlink(missing_ok=True)
        self.report.resolve().unlink(missing_ok=True)
        others = [name for name in tables if name != ROWS]
        for name in [*others, ROWS]:  # the rows come last, because their file marks the study as played
            results.write_rows(self.table(name), tables[name], header)

    def awaits_its_report(self, matches: list[Json]) -> bool:
        """Whether exactly these matches have been played here, but the study was stopped before it wrote its report."""
        if self.report.exists() or not self.rows.exists():
            return False
        as_stored: list[Json] = json.loads(json.dumps(matches))  # with lists for tuples
        return bool(self.header()["matches"] == as_stored)

    def header(self) -> Json:
        """The metadata of the study's tables.

        Raises:
            ValueError: If no study has finished here.
        """
        header = results.read_header(self.rows) if self.rows.is_file() else {}
        if "tables" not in header:
            raise ValueError(f"There is no finished study in {self.path}.")
        return header

    def _holds(self, tables: Frames) -> bool:
        return all(
            self.table(name).exists() and have_same_rows(scan_frame(self.table(name)), frame.lazy())
            for name, frame in tables.items()
        )

    def _keep_earlier_study(self) -> None:
        tables = [self.table(name) for name in self.header()["tables"]]
        keep_files_of(self.path, [*tables, self.report, self.figures, self.estimates], "study")

    def _stored_settings(self) -> list[Json]:
        """The settings in the file and those in the rows' header, since the file may have been edited afterwards."""
        stored = []
        if self.settings.exists():
            stored.append(read_settings(self.settings))
        if self.rows.exists():
            stored.append(results.read_header(self.rows).get("settings", {}))
        return stored

    def _refuse_differences(self, settings: Json, stored: Json) -> None:
        different = [key for key in settings | stored if settings.get(key) != stored.get(key)]
        if "study" in different:  # then nearly every other key differs too
            different = ["study"]
        if different:
            listing = ", ".join(different)
            raise ValueError(f"{self.path} holds a study with other settings. They differ in {listing}. {_ADVICE}")


def read_study(out: results.PathLike) -> dict[str, pl.DataFrame]:
    """Read a finished study's tables, and return them by name. Every study has the table `rows`.

    Args:
        out: The folder that `run_study` wrote.

    Raises:
        ValueError: If the folder holds no finished study.
    """
    folder = StudyFolder(out)
    others = [name for name in folder.header()["tables"] if name != ROWS]
    rows = results.read_results(folder.rows)  # warns if the rules have changed
    return {ROWS: rows} | {name: scan_frame(folder.table(name)).collect() for name in others}
