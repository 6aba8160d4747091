"""Running a study from its settings to its report."""

from dataclasses import asdict, replace
from importlib import metadata
from pathlib import Path
from typing import Any

from agents.games import continued, env_id_of
from experiments.results import PathLike
from experiments.studies.folder import StudyFolder, read_study
from experiments.studies.playing import describe, play
from experiments.studies.settings import Given, load_study, module_of, study_name
from experiments.workers import Workers


def run_study(
    name: str,
    out: PathLike,
    settings: Given = None,
    *,
    quick: bool = False,
    workers: int = 1,
    ray: str | None = None,
    progress: bool = False,
    **changes: Any,
) -> Path:
    """Play a study, write its rows, figures and report to the folder `out`, and give the report's path.

    settings: a TOML file or a mapping. What it leaves out keeps the study's own value.
    quick: far fewer games, as the table `quick` of the settings says.
    workers, ray: local processes, or a cluster's address. The rows do not depend on them.
    changes: single settings, which come before all others.
    """
    name, folder, pool = study_name(name), StudyFolder(out), Workers(workers, ray)
    study = load_study(name, settings, quick, changes)
    study = replace(study, game=env_id_of(continued(study.game, folder.env_id(study.game))))
    study.check(folder.path)
    used = {"study": name, **asdict(study)}
    folder.claim(used)
    study.prepare(folder.path, pool, progress)
    matches = study.matches(folder.path)
    if folder.is_from_first_release():
        matches = [replace(match, plan=replace(match.plan, released_streams=True)) for match in matches]
    described = [describe(match) for match in matches]
    tables, seconds = play(matches, folder.parts, pool, progress)
    rules = matches[0].plan.rules
    head: dict[str, Any] = {
        "env_id": rules.env_id,
        "rules_hash": rules.rules_hash,
        "settings": used,
        "matches": described,
    }
    head |= {"quick": quick, "processor_seconds": seconds, "version": metadata.version("renegade-rl")}
    folder.write(tables, head)
    return redraw_study(folder.path)


def redraw_study(out: PathLike) -> Path:
    """Make a finished study's figures, tables and report again from its rows. No game is played."""
    from experiments.studies.pages import write_report  # imports Matplotlib

    folder = StudyFolder(out)
    head, tables = folder.header(), read_study(out)
    name = head["settings"]["study"]
    report = module_of(name, "report").report(load_study(name, head["settings"] | {"game": head["env_id"]}), tables)
    write_report(report, head, tables["rows"], folder)
    return folder.report
