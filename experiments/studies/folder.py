"""The folder that a study writes."""

import json
from pathlib import Path

import polars as pl

from experiments.evaluation import results
from experiments.evaluation.parts import Frames
from experiments.frame_files import scan_frame
from experiments.settings_files import read_settings, write_settings
from tabletop.core.ruleset import Json, game_of
from tabletop.inputs.checks import plain
from tabletop.inputs.files import user_path
from tabletop.inputs.outputs import check_kind, checked_destination

_TABLE = results.kind_with("a study's table", "tables")


class StudyFolder:
    def __init__(self, path: results.PathLike) -> None:
        self.path = user_path(path)
        self.settings = self.path / "settings.toml"
        self.rows = self.table("rows")
        self.parts = self.path / "rows.parts"
        self.report = self.path / "report.html"
        self.figures = self.path / "figures"
        self.estimates = self.path / "tables"

    def table(self, name: str) -> Path:
        return self.path / f"{name}.parquet"

    def env_id(self, game: str) -> str | None:
        """That of the study in this folder, if one has begun. `game` is the one that is asked for."""
        if not self._has_begun():
            return None
        named = plain(str(read_settings(self.settings).get("game", game_of(plain(game)))))
        return f"{named}_v0" if named == game_of(named) else named

    def is_from_first_release(self) -> bool:
        return self._has_begun() and not _names_a_version(read_settings(self.settings))

    def _has_begun(self) -> bool:
        return self.settings.is_file() and any(map(Path.exists, (self.rows, self.parts, self.path / "training")))

    def claim(self, settings: Json) -> None:
        """Keep the settings here, unless that would overwrite other work."""
        advice = "Choose another folder, or delete that one."
        earlier = [read_settings(self.settings)] if self.settings.exists() else []
        if self.rows.exists():  # the settings file may have been edited since these were played
            earlier.append(results.read_header(self.rows).get("settings", {}))
        for theirs in earlier:
            if not _names_a_version(theirs) and theirs.get("game") in (None, game_of(settings["game"])):
                theirs["game"] = self.env_id(settings["game"]) or settings["game"]
            if differ := [key for key in settings | theirs if settings.get(key) != theirs.get(key)]:
                listing = "study" if "study" in differ else ", ".join(differ)
                raise ValueError(f"{self.path} holds work with other settings: they differ in {listing}. {advice}")
        for path in (self.report, self.figures, self.estimates):
            if not earlier and path.exists():
                raise ValueError(f"{path} is in the way, and no study wrote it. {advice}")
        checked_destination(self.rows)
        if not self._has_begun() and not (earlier and _names_a_version(read_settings(self.settings))):
            write_settings(self.settings, settings)

    def write(self, tables: Frames, head: Json) -> None:
        head = {"format_version": results.FORMAT_VERSION, **head, "tables": sorted(tables)}
        for name in tables:
            check_kind(self.table(name), _TABLE)
        self.rows.resolve().unlink(missing_ok=True)
        self.report.resolve().unlink(missing_ok=True)
        for name in sorted(tables, key=lambda name: name == "rows"):  # the rows come last, and mark it as played
            results.write_rows(self.table(name), tables[name], head)

    def awaits_its_report(self, matches: list[Json]) -> bool:
        """Whether these very matches have been played here, and the study was stopped while it drew."""
        return (
            self.rows.exists()
            and not self.report.exists()
            and self.header()["matches"] == json.loads(json.dumps(matches))
        )

    def header(self) -> Json:
        head = results.read_header(self.rows) if self.rows.is_file() else {}
        if "tables" not in head:
            raise ValueError(f"{self.path} holds no finished study.")
        return head


def _names_a_version(settings: Json) -> bool:
    """The first release's settings do not."""
    named = plain(str(settings.get("game", "")))
    return named != game_of(named)


def read_study(out: results.PathLike) -> dict[str, pl.DataFrame]:
    """A finished study's tables by name. Every study has `rows`."""
    folder = StudyFolder(out)
    others = [name for name in folder.header()["tables"] if name != "rows"]
    rows = results.read_results(folder.rows)  # warns if the rules have changed
    return {"rows": rows} | {name: scan_frame(folder.table(name)).collect() for name in others}
